// A place where a program makes a system call, and the stub that leads from there into the recorder. There is a source
// file for each architecture.
//
// The tempting patch puts a jump over the call's own instruction. On x86-64 that has two bytes and a jump five, so the
// jump would cover the next instruction too, to which some thread is about to return or some branch leads. And nothing
// would be left to come back to, when a signal's handler must find the thread where the unwinder expects it.
//
// So we replace one whole instruction before the call, and leave the rest. The stub runs a copy of the code from there
// up to the call. Whoever comes by another way still finds the original call, and merely stops for the tracer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "isa/instruction.h"

namespace binsmith::trace {

// Its places are offsets into a file's code, and `bias` turns one into an address.
struct Site {
  uint64_t jump = 0;  // The instruction that is replaced.
  uint64_t call = 0;
  uint64_t detour = 0;   // If `jump` has room only for a short jump, the padding that holds the long one.
  std::string original;  // From `jump` to the end of the call.
  std::string padding;
  std::optional<uint64_t> number;  // The call's, if that is a constant.
};

struct Patch {
  uint64_t address = 0;
  std::string before;
  std::string after;
};

// Where a thread that is stopped in a stub would be without us.
struct StubStep {
  uint64_t place = 0;
  bool is_copy = false;    // It is at one of the program's own instructions, so a fault there is the program's.
  bool is_parked = false;  // Some of its registers lie below its stack.
  bool is_past_call = false;
};

extern const Bytes call_instruction;
extern const uint64_t stub_distance;  // How far from its code a stub is best put, to be out of the way and in reach.
inline constexpr size_t stub_size = 64;

// `call` is where `code` has the bytes of a call. Empty if they may be part of something else, or there is no way in.
std::optional<Site> plan_site(Bytes code, uint64_t call, const std::vector<Site>& others);

// Empty if something is out of reach.
std::string stub_for(const Site& site, uint64_t bias, uint64_t stub, uint64_t recorder_entry);
std::vector<Patch> patches_for(const Site& site, uint64_t bias, uint64_t stub);

StubStep step_in_stub(const Site& site, uint64_t offset);

}  // namespace binsmith::trace
