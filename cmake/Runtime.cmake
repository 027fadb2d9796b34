# Builds the code that is put into other programs, and makes it a constant in binsmith::embedded for a folder's library.
# Clang and lld do so for both machines on any host. The build runs this file as a script to embed it.
#
# binsmith_embed_runtime(FOLDER MACHINE)   MACHINE_runtime, for instrumented programs
# binsmith_embed_recorder(FOLDER)          recorder_code, for the programs that are traced on the target machine
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} hex HEX)
  file(SIZE ${INPUT} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
  file(WRITE ${OUTPUT} "#include <string_view>\nnamespace binsmith::embedded {\n"
    "extern const std::string_view ${NAME}{\"${escaped}\", ${size}};\n}\n")
  return()
endif()

find_program(RUNTIME_COMPILER clang HINTS ${llvm_programs} REQUIRED)

function(embed_flat_code folder name machine)
  cmake_parse_arguments(PARSE_ARGV 3 code "" "" "FILES;FLAGS")
  set(source ${PROJECT_SOURCE_DIR}/runtime)
  list(TRANSFORM code_FILES PREPEND ${source}/)
  set(compiled ${code_FILES})
  list(FILTER compiled EXCLUDE REGEX "\\.h$")
  if(machine STREQUAL aarch64)
    list(APPEND code_FLAGS -mcmodel=tiny -mno-outline-atomics)
  endif()
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${RUNTIME_COMPILER} --target=${machine}-linux-gnu ${code_FLAGS} -Wall -Wextra -Wconversion $<$<BOOL:${BINSMITH_WERROR}>:-Werror>
            -ffreestanding -nostdlibinc -fno-exceptions -fno-stack-protector -fpie -mgeneral-regs-only
            -nostdlib -static -fuse-ld=lld -Wl,-T,${source}/flat.ld,--oformat=binary,-e,0,--build-id=none
            ${compiled} -o ${name}.bin
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${name}.bin -DOUTPUT=${name}.cpp -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${code_FILES} ${source}/flat.ld ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Building ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(binsmith_embedded PRIVATE ${name}.cpp)
  target_link_libraries(binsmith_${folder} PRIVATE binsmith_embedded)
endfunction()

function(binsmith_embed_runtime folder machine)
  embed_flat_code(${folder} ${machine}_runtime ${machine} FILES ${machine}.S start.cpp interface.h FLAGS -Os)
endfunction()

function(binsmith_embed_recorder folder)
  set(files ${CMAKE_SYSTEM_PROCESSOR}.S errands.cpp record.cpp interface.h kernel.h layout.h)
  list(TRANSFORM files PREPEND recorder/)
  embed_flat_code(${folder} recorder_code ${CMAKE_SYSTEM_PROCESSOR} FILES ${files} FLAGS -std=c++20 -O2)
endfunction()
