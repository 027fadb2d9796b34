// Code and tables whose addresses are not chosen yet.
#pragma once

#include <string>

#include "isa/instruction.h"

namespace binsmith::isa {

// Something to refer to.
struct Goal {
  enum class Space : uint8_t {
    none,
    old_data,   // An address in the original, which stays what it is.
    old_code,   // An address that control goes to. It stands for its copy, if it has one.
    node,       // Of this function's graph. Laying the function out turns it into one of the next two.
    hot,        // An offset into this function's main part,
    cold,       // its cold part,
    tables,     // or its jump and exception tables.
    counter,    // One of this function's, by number.
    call_site,  // Likewise.
    runtime,    // An offset into the run-time, with which the new code starts.
  };

  Space space = Space::none;
  uint64_t value = 0;

  explicit operator bool() const { return space != Space::none; }
  bool operator==(const Goal&) const = default;
};

struct Fixup {
  enum class Kind : uint8_t {
    relative_32,
    absolute_32,
    absolute_64,
    from_runtime_32,
    branch_26,  // These four are AArch64's.
    page_21,
    add_12,
    load_12,
  };

  uint32_t offset = 0;
  Kind kind = Kind::relative_32;
  Goal::Space space = Goal::Space::none;
  int64_t addend = 0;
  uint64_t value = 0;

  // `target` has no addend yet. False if it is out of reach.
  bool apply(char* field, Address place, Address target, Address runtime) const;
};

struct Code {
  // From `offset` on, the stack pointer is `depth` lower than the original's.
  struct StackShift {
    uint32_t offset = 0;
    uint32_t depth = 0;
  };

  std::string bytes;
  std::vector<Fixup> fixups;
  std::vector<StackShift> shifts;

  uint32_t size() const { return static_cast<uint32_t>(bytes.size()); }

  // For the field that starts `distance` before the end.
  void refer(uint32_t distance, Fixup::Kind kind, Goal goal, int64_t addend = 0) {
    fixups.push_back({size() - distance, kind, goal.space, addend, goal.value});
  }
  void append_field(Fixup::Kind kind, Goal goal, int64_t addend = 0) {
    refer(0, kind, goal, addend);
    bytes.append(kind == Fixup::Kind::absolute_64 ? 8 : 4, '\0');
  }
  void shift_stack(uint32_t depth) { shifts.push_back({size(), depth}); }
};

}  // namespace binsmith::isa
