# binsmith_embed_runtime(FOLDER MACHINE flag...)
#
# Builds runtime/ for one machine into flat code, and makes that the constant binsmith::embedded::MACHINE_runtime, for the
# folder's library. Clang and lld do so for both machines on any host. The build runs this file as a script to embed it.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} hex HEX)
  file(SIZE ${INPUT} size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
  file(WRITE ${OUTPUT} "#include <string_view>\nnamespace binsmith::embedded {\n"
    "extern const std::string_view ${NAME}{\"${escaped}\", ${size}};\n}\n")
  return()
endif()

find_program(RUNTIME_COMPILER clang HINTS ${llvm_programs} REQUIRED)

function(binsmith_embed_runtime folder machine)
  set(source ${PROJECT_SOURCE_DIR}/runtime)
  set(name ${machine}_runtime)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${RUNTIME_COMPILER} --target=${machine}-linux-gnu ${ARGN} -Os -Wall -Wextra -Wconversion $<$<BOOL:${BINSMITH_WERROR}>:-Werror>
            -ffreestanding -nostdlibinc -fno-exceptions -fno-stack-protector -fpie -mgeneral-regs-only
            -nostdlib -static -fuse-ld=lld -Wl,-T,${source}/flat.ld,--oformat=binary,-e,0,--build-id=none
            ${source}/${machine}.S ${source}/start.cpp -o ${name}.bin
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${name}.bin -DOUTPUT=${name}.cpp -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${source}/${machine}.S ${source}/start.cpp ${source}/interface.h ${source}/flat.ld ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Building the run-time for ${machine}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(binsmith_embedded PRIVATE ${name}.cpp)
  target_link_libraries(binsmith_${folder} PRIVATE binsmith_embedded)
endfunction()
