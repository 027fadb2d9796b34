# binsmith_link_statically(TARGET library...)
#
# Links TARGET with those of our libraries, and with Debian 12's archives of all that they use.
function(binsmith_link_statically target)
  # As files and not as targets, which would bring their shared libraries along.
  add_dependencies(${target} ${ARGN})
  list(TRANSFORM ARGN REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE ours)
  set(archives archive bz2 deflate dw elf lz4 lzma nettle re2 seccomp xml2 xxhash z zstd)
  list(TRANSFORM archives PREPEND -l)
  target_link_libraries(${target} PRIVATE -Wl,--start-group ${ours} ${llvm_archives} ${archives} -Wl,--end-group)
  set(replaced dlopen getaddrinfo gethostbyname getpwnam_r getpwuid_r iconv_open nl_langinfo)
  list(TRANSFORM replaced PREPEND LINKER:--wrap=)
  target_link_options(${target} PRIVATE -static-pie ${packed_relocations} ${replaced} LINKER:--gc-sections)
endfunction()

# The target `portable`: the same objects as binsmith's, linked statically with Debian 12's archives.
add_executable(portable EXCLUDE_FROM_ALL src/main.cpp
  packaging/static/character_sets.cpp packaging/static/fmt.cpp packaging/static/no_plugins.cpp)
set_target_properties(portable PROPERTIES
  OUTPUT_NAME binsmith RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable UNITY_BUILD OFF)
target_include_directories(portable PRIVATE src src/core)

get_directory_property(folders DIRECTORY src BUILDSYSTEM_TARGETS)
list(FILTER folders INCLUDE REGEX "^binsmith_")
list(REMOVE_ITEM folders binsmith_runtime)
binsmith_link_statically(portable ${folders} zydis)
target_link_options(portable PRIVATE -s LINKER:-Map=${PROJECT_BINARY_DIR}/portable.map)

add_custom_command(TARGET portable POST_BUILD
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-notices ${PROJECT_BINARY_DIR} ${CMAKE_FIND_ROOT_PATH}
  BYPRODUCTS portable/NOTICES
  VERBATIM)
