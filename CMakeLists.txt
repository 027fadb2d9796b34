cmake_minimum_required(VERSION 3.25)
project(binsmith VERSION 0.1.0 LANGUAGES C CXX)

option(BINSMITH_TESTS "Build the tests" OFF)
option(BINSMITH_WERROR "Take warnings for errors, as CI does" OFF)
option(BINSMITH_FUZZ "Link the fuzz targets with libFuzzer, which needs Clang" OFF)
option(BINSMITH_GUEST "Build trace, explain and their tests alone, for an emulated machine" OFF)
set(BINSMITH_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

# One layout serves every distribution.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Llvm.cmake)
include(cmake/Zydis.cmake)
include(cmake/Folder.cmake)
include(cmake/Embed.cmake)
include(cmake/Runtime.cmake)

add_subdirectory(src)
include(cmake/Jit.cmake)
include(cmake/Portable.cmake)

if(BINSMITH_GUEST)
  include(cmake/Guest.cmake)
endif()

if(BINSMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(BINSMITH_TESTS OR BINSMITH_FUZZ)
  add_subdirectory(fuzz fuzz-targets)  # build/fuzz belongs to the fuzz preset.
endif()

include(cmake/Package.cmake)
