# Any build with tests compiles the targets, so that they keep up with the parsers and clang-tidy knows their flags.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(binsmith_fuzz OBJECT ${sources} ../src/jit/engine/options.cpp)
# Its functions are named for their targets, and so for the namespaces that other files use.
set_target_properties(binsmith_fuzz PROPERTIES UNITY_BUILD OFF)
target_link_libraries(binsmith_fuzz PUBLIC binsmith_batch binsmith_diff binsmith_explain binsmith_inspect binsmith_profile
  binsmith_reach binsmith_rewrite binsmith_runtime binsmith_trace)

if(BINSMITH_FUZZ)
  add_executable(binsmith-fuzz)
  target_link_libraries(binsmith-fuzz PRIVATE binsmith_fuzz)
  target_link_options(binsmith-fuzz PRIVATE -fsanitize=fuzzer -fuse-ld=lld)
else()
  target_compile_options(binsmith_fuzz PRIVATE -O0 -g0)
endif()
