// Takes a stopped thread out of a stub or the recorder, to where it would be if it made its own calls.
#pragma once

#include "trace/fast/address_space.h"
#include "trace/fast/cpu.h"

namespace binsmith::trace {

struct Evacuation {
  enum class From : uint8_t {
    program,      // It is in the program's code, or a copy of that.
    before_call,  // It goes back to the call's instruction.
    call,         // It is at the recorder's own instruction for the call.
    kernel,       // It has come back from that, or is on its way, and the kernel may yet restart it.
    after_call,
  };

  From from = From::program;
  std::optional<Cpu> cpu;  // What its registers are to be. Empty if they stay.
};

// `lane` is the thread's, if it has one. Nothing is changed yet.
Evacuation plan_evacuation(Tid thread, const AddressSpace& space, const recorder::Lane* lane,
                           const recorder::Directory& directory);

}  // namespace binsmith::trace
