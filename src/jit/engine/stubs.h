// What stubs.S defines, and what it calls.
#pragma once

#include <atomic>

#include "jit/ir/machine.h"

namespace binsmith::jit {

struct Tree;
struct Exit;

// A hook counts down the one that its id chooses. Programs are compiled against this layout.
using Counters = std::array<uint16_t, 0x10000>;

// What a thread's compiled code uses.
struct Local {
  int64_t passages_left = 0;  // Loops and calls that traces may pass before they look at the clock.
  std::array<Tree*, BINSMITH_JIT_RECENT_COUNT> recent_trees = {};
};

struct alignas(32) PadWords {
  uint64_t target;
  std::atomic<uint64_t> next;
  uint64_t return_address;
  RegisterSet passed;
};

extern "C" {

[[gnu::visibility("default")]] extern Counters binsmith_jit_counters;
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Local* binsmith_jit_local;
extern std::array<PadWords, BINSMITH_JIT_PAD_COUNT> binsmith_jit_pad_words;

void binsmith_jit_cold();
void binsmith_jit_tick();
void binsmith_jit_exit();
void binsmith_jit_pads();

// Each is given the interpreter's registers, and changes them to those with which it is to go on.
void binsmith_jit_on_hook(Machine* machine) noexcept;
void binsmith_jit_on_link(Machine* machine) noexcept;
void binsmith_jit_on_tick(Machine* machine) noexcept;
void binsmith_jit_on_exit(Machine* machine) noexcept;
void binsmith_jit_on_return(Machine* machine) noexcept;
}

}  // namespace binsmith::jit
