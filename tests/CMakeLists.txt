find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(FILTER sources EXCLUDE REGEX /tests/jit/)
endif()
add_executable(binsmith-tests ${sources})
target_include_directories(binsmith-tests PRIVATE .)
# The JIT comes last, so that its copies of a few files of base/ and elf/ are not taken as well.
target_link_libraries(binsmith-tests PRIVATE binsmith_batch binsmith_diff binsmith_profile binsmith_reach binsmith_trace
  binsmith_elf binsmith_base binsmith_jit_static zydis)
target_link_libraries(binsmith-tests PRIVATE GTest::gmock ${RAPIDCHECK} PkgConfig::libarchive PkgConfig::liblz4 PkgConfig::libzstd)
# Optimising the tests' own code triples their build time and gains nothing.
target_compile_options(binsmith-tests PRIVATE -O0 -g0)
if(BINSMITH_SANITIZE)
  target_compile_definitions(binsmith-tests PRIVATE BINSMITH_SANITIZED)
endif()
add_dependencies(binsmith-tests binsmith jit)

# The tests run in the root of the checkout, and find binsmith beside their own executable.
gtest_discover_tests(binsmith-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST)
