// Where the values that one function compares, passes, stores and returns come from, as expressions.
#pragma once

#include <functional>
#include <map>

#include "isa/semantics.h"
#include "program/program.h"

namespace binsmith::reach {

// A value plus a constant. Keeping constants apart makes "field 8 of that pointer" and "slot -24 of the frame" plain.
struct Term {
  static constexpr uint32_t zero = 0;  // Indexes of the values that every function has.
  static constexpr uint32_t unknown = 1;
  static constexpr uint32_t stack = 2;  // The stack pointer at its entry.

  uint32_t value = unknown;
  int64_t offset = 0;

  bool is_number() const { return value == zero; }
  auto operator<=>(const Term&) const = default;
};

inline Term plus(Term term, uint64_t more) {
  return {term.value, static_cast<int64_t>(static_cast<uint64_t>(term.offset) + more)};
}

struct Value {
  enum class Kind : uint8_t {
    fixed,      // One of Term's three.
    argument,   // By `index`, from zero.
    result,     // Of the call with that index.
    merge,      // Of the terms with that index, which arrive by different ways.
    load,       // From `first`.
    operation,  // On `first` and `second`, and for a choice on `flags`.
  };

  Kind kind = Kind::fixed;
  isa::Operation operation = isa::Operation::move;
  isa::Condition condition = isa::Condition::other;
  uint8_t size = 8;
  uint32_t index = 0;
  Term first{Term::zero};
  Term second{Term::zero};
  Term flags{Term::zero};

  bool is(isa::Operation wanted) const { return kind == Kind::operation && operation == wanted; }
  auto operator<=>(const Value&) const = default;
};

struct Values {
  struct Branch {
    Address address = 0;
    Address target = 0;
    isa::Condition condition = isa::Condition::other;
    Term flags;
  };

  // With tail calls and jumps through tables.
  struct Call {
    Address address = 0;
    Address through = 0;  // The function, stub or slot that it names, if any.
    Term target;
    std::array<Term, 6> arguments;
  };

  struct Store {
    Term place;
    Term term;
    uint8_t size = 0;
  };

  std::vector<Value> all;
  std::vector<std::vector<Term>> merges;
  std::vector<Branch> branches;
  std::vector<Call> calls;
  std::vector<Store> stores;
  std::vector<std::pair<Address, Term>> returns;

  const Value& operator[](Term term) const { return all[term.value]; }
  bool is_in_frame(Term place) const;
  const Call* call_at(Address address) const;

  // Looks through merges that have only one input.
  Term plain(Term term) const;
};

// A value that is, or may be, an address outside the frame.
struct FormedAddress {
  enum class Kind : uint8_t {
    loaded_from,
    stored_to,
    computed,   // Perhaps only a step on the way to another.
    passed_on,  // As an argument or a result, or to memory.
  };

  Address instruction = 0;
  Term term;
  Kind kind = Kind::computed;
  uint8_t size = 0;  // Of an access.
};

// To be filled in with what a register holds just before an instruction.
using Probes = std::map<std::pair<Address, isa::Register>, Term>;

// Follows only the blocks that `is_followed` picks. `is_harmless` tells the calls that write none of the caller's data.
Values find_values(const program::Program& program, const program::Function& function, const program::Body& body,
                   const std::function<bool(uint32_t block)>& is_followed,
                   const std::function<bool(Address through)>& is_harmless, Probes* probes = nullptr);

// Follows every block, and also lists the addresses that they form.
Values find_addresses(const program::Program& program, const program::Function& function, const program::Body& body,
                      std::vector<FormedAddress>& formed);

}  // namespace binsmith::reach
