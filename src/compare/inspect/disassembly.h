#pragma once

#include "listing/input.h"
#include "listing/listing.h"

namespace binsmith::inspect {

// The function with this mangled or demangled name, or that holds this "0x…" address. Unless there is exactly one, it
// throws an Error that names the candidates.
listing::Listing disassemble(listing::Input& input, std::string_view wanted);

}  // namespace binsmith::inspect
