// What other tools record, before it is fitted to a program's blocks.
#pragma once

#include <map>

#include "profile/carry_over.h"
#include "profile/sampled_file.h"

namespace binsmith::profile {

// All by link-time address. Zero stands for a place outside the program.
struct Records {
  using Branch = std::pair<SampledMappings::Place, SampledMappings::Place>;

  std::map<std::pair<Address, Address>, uint64_t> branches;  // From an instruction to the next one run.
  std::map<std::pair<Address, Address>, uint64_t> runs;      // From a branch's target straight on to the next branch.
  std::map<Address, uint64_t> samples;
  uint64_t unknown_places = 0;
  bool goes_by_names = false;  // So it may be right for some functions of another build.
  std::string other_build;     // If it has nothing else, because it was recorded from this file.

  // One sample's, the newest first.
  void add_branches(std::span<const Branch> stack);
};

// Each throws a FormatError that says what is wrong.
Records read_fdata(Bytes text, const program::Program& program);
Records read_perf_script(Bytes text, const program::Program& program, std::string_view path);
Records read_perf_data(Bytes bytes, const program::Program& program, std::string_view path);
Fitted profile_from(const Records& records, const program::Program& program);

}  // namespace binsmith::profile
