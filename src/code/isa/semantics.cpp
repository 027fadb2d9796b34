#include "isa/semantics.h"

#include <elf.h>

namespace binsmith::isa {

const Semantics& semantics_for(uint16_t machine) {
  return machine == EM_X86_64 ? x86_64_semantics() : aarch64_semantics();
}

}  // namespace binsmith::isa
