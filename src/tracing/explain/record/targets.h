// Names what a call's arguments refer to.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

// Without "." and doubled slashes. A ".." stays, as a symbolic link may lie before it.
std::string joined(std::string_view folder, std::string name);

// What it is open on. Empty if that is not known.
std::string target_of(const Dossier& dossier, const trace::Slot& slot);

// ":80" of "127.0.0.1:80", since a server that listens on all addresses holds that too. A socket's path stays whole.
std::string port_of(std::string_view address);

}  // namespace binsmith::explain
