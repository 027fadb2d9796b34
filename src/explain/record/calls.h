// What each system call means for the record of its process.
#pragma once

#include "explain/record/history.h"

namespace binsmith::explain {

void record_entry(History& history, ProcessId id, const trace::Event& event);
void record_return(History& history, ProcessId id, const trace::Event& event);

// The calls that a live run must stop at. It asks the kernel what a descriptor is, and so needs no dup, close or read.
std::vector<std::string_view> calls_worth_stopping_at();

// Without "." and doubled slashes. A ".." stays, as a symbolic link may lie before it.
std::string joined(std::string_view folder, std::string_view name);

// What `descriptor`, as an argument spells it, is open on. Empty if that is not known.
std::string target_of(const Dossier& dossier, std::string_view descriptor);

// Of a sockaddr: "127.0.0.1:80", "[::1]:80", or a path.
std::string address_in(std::string_view sockaddr);

}  // namespace binsmith::explain
