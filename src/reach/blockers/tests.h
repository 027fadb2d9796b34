// What a branch really compares, once the compiler's way of saying it is undone.
#pragma once

#include "reach/graph/values.h"

namespace binsmith::reach {

struct Test {
  isa::Condition wanted = isa::Condition::other;  // Never one of the unsigned orders.
  Term left;
  Term right;  // If one side is a number, it is this one.
  uint8_t size = 8;
  int way = 0;  // Where `||` gives several ways through, tests of different ways need not pass together.

  bool is_equality() const { return wanted == isa::Condition::equal || wanted == isa::Condition::not_equal; }
  bool is_against(int64_t number) const { return right.is_number() && signed_number() == number; }
  uint64_t number() const;  // Cut to the size.
  int64_t signed_number() const;
};

// The tests that make `flags` meet the condition. A comparison of many bytes has several; unknown flags have none.
std::vector<Test> tests_of(const Values& values, Term flags, isa::Condition wanted);
std::vector<Test> simplified(const Values& values, Test test);

// An inlined memcmp tests words that lie side by side, or overlap. Any other test is a signature of one word.
struct Signature {
  std::vector<Test> words;
  std::string bytes;
};

std::vector<Signature> signatures_in(const Values& values, std::vector<Test> tests);

}  // namespace binsmith::reach
