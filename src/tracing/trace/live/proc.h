// What /proc says of a thread. It may end at any moment, so whatever cannot be read is empty.
#pragma once

#include <string>
#include <vector>

#include "trace/event.h"

namespace binsmith::trace {

// The whole of a file that does not know its size.
std::string read_pseudo_file(const std::string& path);

std::string proc_file(Tid thread, std::string_view name);
std::string proc_link(Tid thread, std::string_view name);

// The strings of "cmdline" or "environ".
std::vector<std::string> strings_in(std::string_view list);

// The entries of "task" or "fd", in order.
std::vector<int> proc_numbers(Tid thread, std::string_view folder);

std::vector<Tid> all_processes();

// What follows "KEY:" on its line of a file such as status.
std::string_view proc_value(std::string_view text, std::string_view key);
uint64_t proc_number(std::string_view text, std::string_view key, int base = 10);

bool has_handler(Tid thread, int signal);

}  // namespace binsmith::trace
