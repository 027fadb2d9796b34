# binsmith_folder(PATH [USES folder...] [LIBRARIES library...] [APART file...])
#
# Makes a library of src/PATH. A folder goes by its last name alone, both in USES and in #include lines: formats/elf is
# the target binsmith_elf, and has "elf/file.h". The files under APART share no unit with others, as their headers
# or their names would clash.
function(binsmith_folder path)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "USES;LIBRARIES;APART")
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH group)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${path}/*.cpp ${path}/*.h)

  add_library(binsmith_${name} STATIC ${files})
  set_target_properties(binsmith_${name} PROPERTIES FOLDER ${path})
  foreach(file ${folder_APART})
    set_source_files_properties(${path}/${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endforeach()
  binsmith_check_includes(binsmith_${name} ${CMAKE_CURRENT_SOURCE_DIR}/${path} ${name} runtime ${folder_USES})
  list(TRANSFORM folder_USES PREPEND binsmith_)
  target_include_directories(binsmith_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/${group})
  target_link_libraries(binsmith_${name} PUBLIC ${folder_USES} fmt::fmt PRIVATE ${folder_LIBRARIES})
endfunction()

# binsmith_check_includes(TARGET FOLDER allowed...)
#
# Static linking would let any folder reach any other, so building TARGET also checks that FOLDER includes only those that
# it names. The check is a target of its own: as a step of a library, it would wait for all libraries below that one.
function(binsmith_check_includes target folder)
  file(GLOB_RECURSE files ${folder}/*.cpp ${folder}/*.h)
  string(JOIN "|" allowed ${ARGN})
  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  cmake_path(GET folder FILENAME name)
  add_custom_command(
    OUTPUT ${name}.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DALLOWED=${allowed} -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    DEPENDS ${files} ${check}
    COMMENT "Checking what ${name}/ includes"
    VERBATIM)
  add_custom_target(check_${name} DEPENDS ${name}.checked)
  add_dependencies(${target} check_${name})
endfunction()
