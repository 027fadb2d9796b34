#include "isa/encoder.h"

#include <elf.h>

namespace binsmith::isa {

const Encoder& encoder_for(uint16_t machine) { return machine == EM_X86_64 ? x86_64_encoder() : aarch64_encoder(); }

}  // namespace binsmith::isa
