#pragma once

#include <optional>
#include <span>

#include "isa/code.h"

namespace binsmith::isa {

// The state that a counter could disturb, a bit for each part: on x86-64 the flags that `inc` changes, and on AArch64
// the monitor between an exclusive load and its store.
using State = uint8_t;

struct StateUse {
  State reads = 0;
  State writes = 0;
  State may_write = 0;  // With what it leaves alone only for some operands, as a shift by zero does.
};

// A direct jump, or with `condition` a branch that tests what that instruction does, or the opposite.
struct Branch {
  const Instruction* condition = nullptr;
  bool is_inverted = false;
};

struct Diversion {
  Address from = 0;
  Goal to;
};

// Writes code for one architecture. What it adds leaves every register and the memory below the stack pointer that the
// ABI protects as they were. Threads may share one.
class Encoder {
 public:
  struct Facts {
    uint64_t page_size = 0;      // The largest that a kernel may use.
    uint64_t stack_pointer = 0;  // Its number in DWARF.

    uint64_t jump_reach = 0;             // Past which a veneer helps.
    State passed_between_functions = 0;  // What hand-written code might pass.
    bool can_keep_state = false;         // Whether a counter can stand where state is live.
    bool has_far_conditions = false;     // Whether a conditional branch reaches as far as a jump.
    bool can_clone_tables = false;       // Whether a jump table's entries reach a copy, and table_proof.h applies.
    char trap = 0;                       // A byte to fill with.
  };

  virtual ~Encoder() = default;
  virtual Facts facts() const = 0;

  // Acts as `original` did at its old address. Not for direct jumps and branches.
  virtual void move(const Instruction& original, Code& out) const = 0;

  virtual bool can_invert(const Instruction& condition) const = 0;
  virtual void far_branch(Branch branch, Goal goal, Code& out) const = 0;

  // A jump that reaches as far as an address can be formed. It may change what a linker's veneer may, so it is only for
  // going to a function. If `is_guarded`, its goal needs no landing mark.
  virtual void veneer(Goal goal, bool is_guarded, Code& out) const = 0;

  // The shortest form, or nothing if that cannot go `distance` from its own start.
  virtual std::string near_branch(Branch branch, int64_t distance) const = 0;
  virtual void pad(size_t size, std::string& out) const = 0;

  // What must stay the first instruction at a place that is jumped to indirectly, in a form that does nothing else.
  // Empty if `code` starts with no such mark.
  virtual Bytes landing_mark(Bytes code) const = 0;

  // Whether the function that `code` starts does nothing but tell its caller where the call was.
  virtual bool yields_return_address(Bytes code) const = 0;

  virtual StateUse state_use(const Instruction& instruction) const = 0;
  virtual void count(Goal counter, bool is_atomic, bool keeps_state, Code& out) const = 0;

  // Hands the target of an indirect call to the run-time's `recorder`. False, with nothing written, if it cannot.
  virtual bool record_target(const Instruction& call, Goal site, Goal recorder, Code& out) const = 0;

  // Goes before an indirect jump, and leaves for a diversion's goal if the jump is bound for its address. Likewise.
  virtual bool divert(const Instruction& jump, std::span<const Diversion> diversions, Code& out) const = 0;

  // If `instruction` is the load from a jump table at `table`, writes one that reads `clone` and returns true.
  virtual bool load_from_clone(const Instruction& instruction, Address table, Goal clone, Code& out) const = 0;

  // Likewise, but an index past the clone's `entries` still reads the old table. It changes the flags.
  virtual bool load_from_clone_or_table(const Instruction& instruction, Address table, Goal clone, uint32_t entries,
                                        Code& out) const = 0;

  // Calls the address that a slot holds. False, with nothing written, if that would be no quicker than a stub.
  virtual bool call_through(Address slot, Code& out) const = 0;

  // Every address that any bytes of `code` could compute, wherever its instructions start, if the code is
  // position-independent and its GOT is at `got`. Empty if an address can take several instructions.
  virtual std::optional<std::vector<Address>> addresses_computed(Bytes code, Address start,
                                                                 std::span<const Address> gots) const = 0;
};

const Encoder& x86_64_encoder();
const Encoder& aarch64_encoder();

}  // namespace binsmith::isa
