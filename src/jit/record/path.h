// What a recording saw: the instructions that ran, in order, and the addresses that they used.
#pragma once

#include <optional>

#include "jit/ir/heap.h"
#include "jit/ir/reason.h"
#include "jit/x86/instruction.h"

namespace binsmith::jit {

// The calls of the interpreted program that a trace is inside: the id from which each was made.
struct Callers {
  std::array<uint64_t, 5> ids = {};
  uint8_t depth = 0;

  bool operator==(const Callers&) const = default;
};

// A place where traces start and join. A function's inside is a different place for each caller, so that its return
// stays predictable.
struct Junction {
  uint64_t hook = 0;  // Its address in the interpreter.
  uint64_t id = 0;
  Callers callers;

  bool operator==(const Junction&) const = default;

  struct Hash {
    size_t operator()(const Junction& junction) const {
      uint64_t hash = junction.hook * 31 + junction.id;
      for (const uint64_t caller : junction.callers.ids) hash = hash * 0x9e3779b97f4a7c15 + caller;
      return hash;
    }
  };
};

// A call of the interpreter's own that has been inlined and has not returned.
struct InlinedCall {
  uint64_t site = 0;
  int32_t stack = 0;  // Before the call, from Path::stack.
};

// All that a side trace needs to take up the recording from the middle of a path.
struct Scope {
  uint64_t id = 0;  // Of the last junction.
  Callers callers;
  Vector<InlinedCall> calls;
};

struct Step {
  const Instruction* instruction = nullptr;
  uint64_t next = 0;
  uint32_t observations = 0;  // Where this step's start.
  uint32_t scope = 0;
  int32_t stack = 0;                 // After the step, from Path::stack.
  Reason stays_call = Reason::none;  // Why the callee at `next` was not inlined.
};

struct Path {
  enum class End : uint8_t { loop, link, leave };

  uint64_t start = 0;
  uint64_t stack = 0;  // The stack pointer at the root of the tree.
  Vector<Step> steps;
  // The address and value of each load, the address of each store, and the arguments of each hook.
  // After those of LOCALS come the registers that calls preserve.
  Vector<uint64_t> observations;
  Vector<Scope> scopes;
  Vector<uint64_t> unsupported_in_calls;

  End end = End::leave;
  Junction junction;             // Of the last step, for a loop or link.
  Reason reason = Reason::none;  // For leaving.
  uint64_t stopped_at = 0;
};

}  // namespace binsmith::jit
