#pragma once

#include "isa/isa.h"

namespace binsmith::isa {

const Isa& x86_64();
const Isa& aarch64();

}  // namespace binsmith::isa
