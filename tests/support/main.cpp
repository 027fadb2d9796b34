#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Properties are seeded, so that a failure repeats. Set RC_PARAMS to explore further.
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  // A sanitizer's report must not pass for "the inputs differ".
  setenv("ASAN_OPTIONS", "exitcode=99", 0);
  setenv("UBSAN_OPTIONS", "exitcode=99", 0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
