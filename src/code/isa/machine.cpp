#include "isa/machine.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "isa/encoder.h"
#include "isa/semantics.h"

namespace binsmith::isa {

const Machine* machine_numbered(uint16_t number) {
  static const auto machines = std::to_array<Machine>({
      {EM_X86_64, "x86_64", x86_64(), x86_64_relocations, &x86_64_semantics(), &x86_64_encoder()},
      {EM_AARCH64, "aarch64", aarch64(), aarch64_relocations, &aarch64_semantics(), &aarch64_encoder()},
  });
  const auto* found = std::ranges::find(machines, number, &Machine::number);
  return found != machines.end() ? found : nullptr;
}

const Semantics& semantics_of(const Machine& machine) {
  if (machine.semantics == nullptr) throw Error("cannot follow the values in code for {}", machine.name);
  return *machine.semantics;
}

const Encoder& encoder_of(const Machine& machine) {
  if (machine.encoder == nullptr) throw Error("cannot write code for {}", machine.name);
  return *machine.encoder;
}

}  // namespace binsmith::isa
