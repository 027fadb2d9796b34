// Names what a call's arguments refer to.
#pragma once

#include "explain/record/process.h"

namespace binsmith::explain {

// Or any other small number. -1 if there is none.
int descriptor_in(std::string_view value);

// Without "." and doubled slashes. A ".." stays, as a symbolic link may lie before it.
std::string joined(std::string_view folder, std::string name);

// What `descriptor`, as an argument spells it, is open on. Empty if that is not known.
std::string target_of(const Dossier& dossier, std::string_view descriptor);

// Of a sockaddr: "127.0.0.1:80", "[::1]:80", or a path.
std::string address_in(std::string_view sockaddr);

}  // namespace binsmith::explain
