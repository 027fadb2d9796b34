# Fails if a file under FOLDER includes a project header from a folder that does not match ALLOWED.
file(GLOB_RECURSE files ${FOLDER}/*.cpp ${FOLDER}/*.h)
foreach(file ${files})
  file(STRINGS ${file} includes REGEX "^#include \"")
  list(FILTER includes EXCLUDE REGEX "\"(${ALLOWED})/")
  if(includes)
    message(FATAL_ERROR "${file} may use only ${ALLOWED}, but has ${includes}")
  endif()
endforeach()
