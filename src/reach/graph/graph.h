// One graph of a harness and its libraries: blocks and pieces of data, and every way in which one leads to another.
#pragma once

#include <ranges>

#include "isa/semantics.h"
#include "reach/loading/module.h"
#include "reach/pointers/unmarked_pointers.h"

namespace binsmith::reach {

using Vertex = uint32_t;  // The blocks come first, and then the data.
using RoutineId = uint32_t;

// A function of any module. One that is not decoded has a single empty block.
struct Routine {
  // The instructions of one block that belong to one inlined scope.
  struct Piece {
    Vertex block = 0;
    uint32_t scope = 0;
    Address address = 0;
    uint32_t size = 0;
    uint32_t instructions = 0;
    bool has_transfer = false;  // A call or jump, which no compiler moves out of its place.
    bool ends_block = false;
  };

  uint32_t module = 0;
  Address address = 0;
  const program::Function* function = nullptr;
  std::string_view symbol;
  std::string name;
  Vertex first_block = 0;  // They are in the order of its Body.
  uint32_t block_count = 0;
  Vertex entry = 0;
  std::vector<Piece> inlined;
  Fold fold = Fold::none;

  auto blocks() const { return std::views::iota(first_block, first_block + block_count); }
};

struct Block {
  Address address = 0;
  uint32_t size = 0;
  uint32_t instructions = 0;
  RoutineId routine = 0;
  uint16_t decisions = 0;  // Its ways out, less one. None if a sanitizer chooses the way.
  uint8_t last_size = 0;   // Of its last instruction.
  bool is_folded = false;
  bool is_sanitizers = false;  // Only a sanitizer's check or bookkeeping leads to it, so it is counted nowhere.
  Coverage coverage = Coverage::no_data;
  uint64_t count = 0;

  Address last() const { return address + size - last_size; }
  bool counts_as_run() const { return coverage == Coverage::run && !is_sanitizers; }
};

struct Datum {
  uint32_t module = no_index;  // None for a vertex that only joins others.
  program::Extent extent;
  std::string_view symbol;  // Or what such a vertex stands for.
  bool is_writable = false;

  bool is_relative_table() const { return names_relative_table(symbol); }
  size_t slot_size() const { return is_relative_table() ? 4 : 8; }
};

struct Edge {
  enum class Kind : uint8_t {
    flow,
    exception,  // From a call to its landing pad.
    unknown,    // From a function's entry to code that nothing is known to lead to.
    call,       // Or tail call.
    observed,   // An indirect call that was seen.
    pointer,    // It holds, reads or takes the address.
  };

  Address from = 0;  // The instruction or slot.
  Vertex to = 0;
  Kind kind = Kind::flow;

  bool is_inner() const { return kind < Kind::call; }
};

class Graph {
 public:
  explicit Graph(std::deque<Module> loaded);

  std::deque<Module> modules;
  std::vector<Routine> routines;
  std::vector<Block> blocks;
  std::vector<Datum> data;
  std::vector<std::vector<Edge>> edges;  // By vertex. A block's are by address.

  bool is_block(Vertex vertex) const { return vertex < blocks.size(); }
  const Datum& datum(Vertex vertex) const { return data[vertex - blocks.size()]; }
  const Routine& routine_of(Vertex block) const { return routines[blocks[block].routine]; }
  const Module& module_of(const Routine& routine) const { return modules[routine.module]; }

  // What an address in a module leads to: a block, through any stub or GOT slot, or data that holds pointers or may
  // come to.
  std::optional<Vertex> vertex_at(uint32_t module, Address address) const;

  // Likewise, but only a function at its entry.
  const Routine* routine_at(uint32_t module, Address address) const;

  std::optional<Vertex> block_at(const Routine& routine, Address address) const;
  std::vector<std::pair<isa::Instruction, std::vector<isa::Effect>>> effects_of(Vertex block) const;
  Vertex add_datum(const Datum& datum);
  Vertex add_joint(std::string_view label) { return add_datum({.symbol = label}); }

  // Calls `visit` with each edge by which control or a pointer leaves the function.
  template <typename Visit>
  void for_each_exit(const Routine& routine, Visit visit) const {
    for (const Vertex block : routine.blocks()) {
      for (const Edge& edge : edges[block]) {
        if (!edge.is_inner()) visit(block, edge);
      }
    }
  }

  // Which data lies in an extent of a module, wholly or in part.
  std::ranges::iota_view<Vertex, Vertex> data_in(uint32_t module, program::Extent extent) const;

  // Marks what the roots lead to, by the edges that `passes` lets through.
  std::vector<bool> closure(std::vector<Vertex> roots, const std::function<bool(const Edge&)>& passes) const;

 private:
  friend class GraphBuilder;

  struct Index {
    std::vector<RoutineId> routines;              // By the function's index in its Program. None for a stub.
    std::unordered_map<Address, Vertex> imports;  // By stub or slot.
    Vertex first_datum = 0;
    Vertex end_of_data = 0;
  };

  std::vector<Index> indexes_;  // By module.
};

}  // namespace binsmith::reach
