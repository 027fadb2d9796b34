# binsmith_embed(FOLDER NAME file...)
#
# Joins text files into the constant binsmith::embedded::NAME, for the folder's library, so that style sheets and scripts
# are edited as what they are and the program stays one file. The build runs this same file as a script to do it.
if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file ${FILES})
    file(READ ${file} part)
    string(APPEND text "${part}")
  endforeach()
  file(WRITE ${OUTPUT} "#include <string_view>\nnamespace binsmith::embedded {\n"
    "extern const std::string_view ${NAME} = R\"embedded(\n${text})embedded\";\n}\n")
  return()
endif()

function(binsmith_embed folder name)
  get_target_property(path binsmith_${folder} FOLDER)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${path}/ OUTPUT_VARIABLE files)
  add_custom_command(
    OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DOUTPUT=${name}.cpp "-DFILES=${files}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${name}"
    VERBATIM)
  target_sources(binsmith_embedded PRIVATE ${name}.cpp)
  target_link_libraries(binsmith_${folder} PRIVATE binsmith_embedded)
endfunction()
