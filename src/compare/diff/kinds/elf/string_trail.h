#pragma once

#include "diff/kinds/elf/uses.h"

namespace binsmith::diff {

struct Call {
  std::string_view callee;  // Empty if it has no name.
  size_t argument = 0;
  std::array<Bytes, 6> strings;  // The arguments that are constant strings.
};

// What a program does with a string, and with its copies.
struct StringFate {
  std::vector<Call> calls;
  bool is_inspected = false;  // The program's own code looks at its characters.
  bool is_lost = false;       // It goes where the trail does not lead, or to a function that is not known to show it.

  bool is_only_shown() const { return !is_inspected && !is_lost; }
};

StringFate follow_string(const Graph& graph, Uses& uses, NodeId string, const Budget& clock);

}  // namespace binsmith::diff
