# LLVM 19, linked statically and by component: loading its shared library would cost every run 16 ms.
find_program(LLVM_CONFIG llvm-config-19 REQUIRED)

function(ask_llvm variable)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

# Its compiler flags turn exceptions off, and its system libraries include Z3, so we take neither.
ask_llvm(llvm_headers --includedir)
ask_llvm(llvm_archives --link-static --libfiles demangle transformutils
         aarch64desc aarch64disassembler aarch64info x86desc x86disassembler x86info)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_headers})
target_link_libraries(llvm INTERFACE ${llvm_archives} PkgConfig::libzstd PkgConfig::zlib Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(llvm INTERFACE LINKER:--gc-sections)
