#include "isa/isa.h"

#include <elf.h>

#include "isa/architectures.h"

namespace binsmith::isa {

const Isa* isa_for(uint16_t machine) {
  switch (machine) {
    case EM_X86_64: return &x86_64();
    case EM_AARCH64: return &aarch64();
    default: return nullptr;
  }
}

}  // namespace binsmith::isa
