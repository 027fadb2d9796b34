// What one decision is found to be, and how it is put into words.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

struct Reading {
  Blocker::Kind kind = Blocker::Kind::other;
  std::string summary = "has a way that was never taken";
  std::string value;
  std::vector<std::string> tokens;
  std::string letter;  // The wanted byte, if it is too small to be a token by itself.
  bool is_failed_call = false;

  // It compares a flag or a length with a constant. That makes it `constant` in the end, but tells too little to stand
  // for a test further on.
  bool has_constant = false;

  // Whether it names a cause that the user can do something about.
  bool is_telling() const { return kind <= Blocker::Kind::harness; }
};

Reading never_matched(std::string_view what, std::string value, std::vector<std::string> tokens);
Reading input_never_matched(Bytes bytes);

bool is_plain_text(Bytes bytes);
std::string quoted(Bytes bytes);
std::string number_text(int64_t number);
std::string label_of(const Routine& routine);

}  // namespace binsmith::reach
