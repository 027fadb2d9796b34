// A command line does not name every input: a binary leads to its debug file, and make finds its makefile. So a file
// that an output is to replace is watched, and if it is read meanwhile, the output does not take its place.
#pragma once

#include <string>

namespace binsmith {

// Before any thread starts.
void watch_replaced_file(const std::string& path);

// Costs nothing while no file is watched.
void note_input(const std::string& path);

bool was_read(const std::string& replaced);

}  // namespace binsmith
