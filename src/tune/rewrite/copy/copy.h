// A function's new code and tables, ready to be given addresses.
#pragma once

#include "rewrite/copy/graph.h"

namespace binsmith::rewrite {

// Where a stretch of new code came from.
struct Span {
  enum class Kind : uint8_t {
    verbatim,  // Byte for byte from `origin` on.
    changed,   // All of it does the work of the one instruction at `origin`.
    added,     // It is ours, and runs in the frame that `origin` has.
  };

  uint32_t offset = 0;
  Kind kind = Kind::added;
  Address origin = 0;

  bool is_verbatim() const { return kind == Kind::verbatim; }
};

// An FDE that lacks its addresses.
struct Frame {
  uint32_t offset = 0;
  uint32_t size = 0;
  const elf::Cie* cie = nullptr;
  std::optional<uint32_t> exception_table;  // Its offset among the copy's tables.
  std::string instructions;
};

struct Fragment {
  isa::Code code;
  std::vector<Span> spans;
  std::vector<Span> dropped_jumps;  // Where each would have been, had its goal not come next.
  std::vector<Frame> frames;
  uint32_t alignment = 16;

  uint32_t size_of(const Span& span) const {
    return (&span == &spans.back() ? code.size() : (&span + 1)->offset) - span.offset;
  }
};

struct Copy {
  struct Entrance {
    Address old = 0;
    Goal goal;
    bool is_patched = false;
  };

  Reason reason = Reason::none;  // Why there is no copy, or how it falls short.
  Fragment hot;
  Fragment cold;
  isa::Code tables;
  std::vector<Entrance> entrances;               // By their old addresses.
  std::vector<isa::Instruction> calls_in_place;  // Without a copy: calls in the old code that are to lead to copies.
  bool takes_over_address = false;               // Pointers and symbols are to lead to the start of `hot`.
  uint32_t counters = 0;
  uint32_t call_sites = 0;

  bool exists() const { return !entrances.empty(); }
};

// `recorder` is the run-time's function for the targets of indirect calls.
Copy make_copy(const Original& original, const Graph& graph, Goal recorder = {});

// Describes the frames and exceptions of both fragments, from their spans. Returns why it cannot, if so.
Reason add_unwind_tables(const Original& original, Copy& copy);

}  // namespace binsmith::rewrite
