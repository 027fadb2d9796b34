#pragma once

#include <string>

namespace binsmith::test {

// The source of a program with tangled control flow, which prints a hash of the way that it went. Given an argument, it
// also abandons frames: by longjmp in C, and by exceptions in C++.
std::string random_program(unsigned seed, bool is_cpp);

}  // namespace binsmith::test
