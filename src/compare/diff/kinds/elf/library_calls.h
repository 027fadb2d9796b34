// What the C and C++ libraries' functions do with a string that they are given.
#pragma once

#include <cstdint>
#include <string_view>

namespace binsmith::diff {

enum class ArgumentUse : uint8_t {
  unknown,
  shows,      // Writes it out, or does nothing with it.
  copies,     // Into the buffer that is its first argument.
  allocates,  // A copy, and stores the address through its first argument.
  returns,    // It, a part of it or a copy.
  parses,     // Or compares.
  follows,    // Opens, runs or loads what it names.
};

struct LibraryCall {
  ArgumentUse role = ArgumentUse::unknown;

  // The arguments that may be strings to read. Other registers may hold anything.
  size_t first_source = 0;
  size_t end_of_sources = SIZE_MAX;
  bool takes_list = false;  // A va_list.
};

LibraryCall library_call(std::string_view symbol);

// The C library's name for a function: "fopen" for _IO_fopen and fopen64, "sscanf" for __isoc99_sscanf.
std::string_view plain_name(std::string_view symbol);

}  // namespace binsmith::diff
