# binsmith_folder(NAME [USES folder...] [LIBRARIES library...])
#
# Makes a library of src/NAME. Static linking would let any folder reach any other, so the build also checks that the
# folder includes headers only from those that it names.
function(binsmith_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)

  string(JOIN "|" allowed ${name} runtime ${folder_USES})
  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  add_custom_command(
    OUTPUT ${name}.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${name} -DALLOWED=${allowed} -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    DEPENDS ${files} ${check}
    COMMENT "Checking what ${name}/ includes"
    VERBATIM)

  add_library(binsmith_${name} STATIC ${files} ${name}.checked)
  list(TRANSFORM folder_USES PREPEND binsmith_)
  target_include_directories(binsmith_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(binsmith_${name} PUBLIC ${folder_USES} fmt::fmt PRIVATE ${folder_LIBRARIES})
endfunction()
