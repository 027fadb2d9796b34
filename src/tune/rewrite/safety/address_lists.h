// Finds the tables in which a program lists places in its own code, to look up where a call or a fault was.
#pragma once

#include "program/program.h"

namespace binsmith::rewrite {

// The addresses that such tables hold. Throws an Error if they are the frame tables of a whole run-time.
std::vector<Address> listed_addresses(const program::Program& program);

// Whether the bytes before the address are a call.
bool follows_call(const program::Program& program, Address address);

// Whether the section may hold addresses of code that the program itself uses.
bool holds_programs_data(const elf::Section& section);

}  // namespace binsmith::rewrite
