// Names what a call's arguments refer to.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

// Without "." and doubled slashes. A ".." stays, as a symbolic link may lie before it.
std::string joined(std::string_view folder, std::string name);

// What it is open on. Empty if that is not known.
std::string target_of(const Dossier& dossier, const trace::Slot& slot);

}  // namespace binsmith::explain
