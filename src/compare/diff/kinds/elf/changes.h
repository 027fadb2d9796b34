// What differs between two paired programs, before any cause is named.
#pragma once

#include "diff/kinds/elf/program_pair.h"

namespace binsmith::diff {

struct DataChange {
  Both<NodeId> nodes{};
  Both<Bytes> bytes;          // From the place that is pointed at.
  std::vector<NodeId> users;  // A's nodes that point at it.
  std::string pointer;        // Describes the first pointer that differs, if one does.

  // It differs only past the part that is known to be used, where a neighbour may begin on one side alone.
  bool is_in_the_margin = false;

  // Neither padding nor the length of its strings explains its size.
  bool is_resized = false;
};

struct ProgramChanges {
  std::vector<Both<NodeId>> functions;  // One is no_node for a function that was added or removed.
  std::vector<NodeId> unwinding;        // A's functions whose unwind or exception tables alone differ.
  std::vector<DataChange> data;
  Both<std::vector<NodeId>> unpaired;  // Data, stubs and slots.
  size_t function_count = 0;

  // Two of A's nodes that B has the other way round.
  std::optional<std::pair<NodeId, NodeId>> swapped_functions;
  std::optional<std::pair<NodeId, NodeId>> swapped_data;
};

ProgramChanges find_changes(const ProgramPair& programs, const Budget& clock);

}  // namespace binsmith::diff
