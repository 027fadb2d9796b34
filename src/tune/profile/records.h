// What other tools record, before it is fitted to a program's blocks.
#pragma once

#include <map>

#include "profile/profile.h"
#include "program/program.h"

namespace binsmith::profile {

// All by link-time address. Zero stands for a place outside the program.
struct Records {
  std::map<std::pair<Address, Address>, uint64_t> branches;  // From an instruction to the next one run.
  std::map<std::pair<Address, Address>, uint64_t> runs;      // From a branch's target straight on to the next branch.
  std::map<Address, uint64_t> samples;
  uint64_t unknown_places = 0;
};

// Each throws a FormatError that says what is wrong.
Records read_fdata(Bytes text, const program::Program& program);
Records read_perf_script(Bytes text, const program::Program& program, std::string_view path);
Profile profile_from(const Records& records, const program::Program& program);

// Reads a profile of ours, a .fdata file or the text of `perf script`. Throws an Error that names the file if it is
// none of these, or is damaged, empty or of another program.
Profile read_any_profile(const std::string& path, const program::Program& program, const std::string& program_path);

}  // namespace binsmith::profile
