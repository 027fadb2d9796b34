// One instruction of the interpreter: how it moves control, which registers it touches, and what it means as nodes.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "jit/ir/heap.h"
#include "jit/ir/machine.h"
#include "jit/ir/node.h"

namespace binsmith::jit {

enum class Flow : uint8_t { next, branch, jump, call, ret, stop };

// Numbered as <binsmith/jit.h> encodes them.
enum class Hook : uint8_t {
  none,
  loop,
  call,
  ret,
  merge,
  untraced,
  resume,
  leave,
  promote,
  region,
  object,
  locals,
  structure,
  promote_with,
  follows,
  unshared,
  in_traces
};

// Traces start and join at these hooks, and only callee-saved registers are live there.
constexpr bool is_junction(Hook hook) {
  return hook == Hook::loop || hook == Hook::call || hook == Hook::merge || hook == Hook::resume;
}

// These count, so they measure the program's progress.
constexpr bool is_passage(Hook hook) { return is_junction(hook) && hook != Hook::merge; }

struct Instruction {
  uint64_t address = 0;
  uint64_t next = 0;    // After a hook, this is past all of its code.
  uint64_t target = 0;  // Zero if it is computed.
  uint8_t length = 0;
  Flow flow = Flow::stop;
  Condition condition = {};
  Hook hook = Hook::none;
  std::array<Register, 2> hook_arguments = {};
  RegisterSet reads = everything;
  RegisterSet overwrites = 0;

  // Filled by lift(). The push of a call's return address is not among the nodes, as the call may not be inlined.
  enum class State : uint8_t { decoded, lifted, unsupported } state = State::decoded;
  bool stores_twice = false;
  Ref destination = 0;  // Of a computed jump, call or return.
  Vector<Node> nodes;
};

constexpr size_t most_nodes_in_an_instruction = 64;

// `code` starts at the instruction. Bytes that are no instruction give Flow::stop.
Instruction decode(std::span<const uint8_t> code, uint64_t address);

// Some instructions set flags in ways that no node describes. They are supported when nothing reads those flags, which
// `reads_any` is asked about.
void lift(Instruction& instruction, std::span<const uint8_t> code,
          const std::function<bool(uint64_t flags)>& reads_any);

// Every recording works through the nodes again, so this leaves out those that change nothing.
void trim_nodes(Instruction& instruction, bool keeps_flags);

std::string disassemble(std::span<const uint8_t> code, uint64_t address);

}  // namespace binsmith::jit
