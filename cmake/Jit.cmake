# libbinsmith-jit, shared and static, with its headers, CMake package and pkg-config file.
include(CMakePackageConfigHelpers)

set(jit ${PROJECT_SOURCE_DIR}/src/jit)
add_library(binsmith_jit_objects OBJECT)
set_target_properties(binsmith_jit_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_sources(binsmith_jit_objects PRIVATE ${jit}/elsewhere.cpp)
target_include_directories(binsmith_jit_objects PRIVATE src src/core src/formats include)
binsmith_check_includes(binsmith_jit_objects ${jit} jit base elf)
# fmt and Zydis are compiled in, so that a user need not have them.
target_link_libraries(binsmith_jit_objects PRIVATE fmt::fmt-header-only zydis)
target_compile_options(binsmith_jit_objects PRIVATE -ffunction-sections)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  enable_language(ASM)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${jit}/*/*.cpp ${jit}/*/*.S)
  # What the listing needs to read symbols. They are compiled in, so that the static library stands alone.
  # They make an object of their own, which a program that has them already need not take.
  set(borrowed src/core/base/reader.cpp src/core/base/text.cpp src/formats/elf/file.cpp src/formats/elf/names.cpp
    src/formats/elf/tables.cpp)
  set_target_properties(binsmith_jit_objects PROPERTIES UNITY_BUILD_MODE GROUP)
  set_source_files_properties(${borrowed} PROPERTIES UNITY_GROUP borrowed)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP own)
  target_sources(binsmith_jit_objects PRIVATE ${sources} ${borrowed})
  set(exports LINKER:--version-script=${jit}/exports.map)
endif()

add_library(binsmith_jit SHARED $<TARGET_OBJECTS:binsmith_jit_objects> $<TARGET_OBJECTS:zydis>)
add_library(binsmith_jit_static STATIC $<TARGET_OBJECTS:binsmith_jit_objects> $<TARGET_OBJECTS:zydis>)
set_target_properties(binsmith_jit PROPERTIES EXPORT_NAME jit VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(binsmith_jit_static PROPERTIES EXPORT_NAME jit_static)
# Return addresses and a thread's destructor point into it, so it is never unloaded.
target_link_options(binsmith_jit PRIVATE ${exports} LINKER:--gc-sections,-z,nodelete,-z,now)
set(jit_needs stdc++ m)
foreach(library binsmith_jit binsmith_jit_static)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME binsmith-jit LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${jit_needs})
endforeach()
add_custom_target(jit DEPENDS binsmith_jit binsmith_jit_static)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/binsmith)
install(TARGETS binsmith_jit binsmith_jit_static EXPORT binsmith)
install(EXPORT binsmith NAMESPACE binsmith:: FILE binsmith-config.cmake DESTINATION ${package})
write_basic_package_version_file(binsmith-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/binsmith-config-version.cmake DESTINATION ${package})
install(DIRECTORY include/ TYPE INCLUDE)

# Its paths are relative to itself, so that an installed tree can be moved.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN jit_needs " -l" jit_needs)
file(CONFIGURE OUTPUT binsmith-jit.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: binsmith-jit
Description: A tracing JIT for interpreters written in C or C++
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lbinsmith-jit
Libs.private: -l@jit_needs@
]])
install(FILES ${PROJECT_BINARY_DIR}/binsmith-jit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
