#pragma once

#include "profile/profile.h"
#include "rewrite/outcome.h"

namespace binsmith::rewrite {

struct OptimizeOptions {
  Choice choice;
  bool copies_all = false;
  bool splits = true;
  bool orders_blocks = true;
  bool aligns = true;
  bool clones_tables = true;
  bool orders_functions = true;
  bool leaves_cold = true;
  bool redirects_pointers = true;
  bool bypasses_plt = true;
  std::string debug_link;  // The name that a new debug file would have.
};

// How the profiled run would fare in one layout.
struct Footprint {
  struct Stretch {
    Address address = 0;
    uint32_t size = 0;
    uint32_t function = 0;  // An index into Optimization::names.
    uint64_t count = 0;
  };

  uint64_t taken_branches = 0;
  std::vector<Stretch> code;  // All that ran.

  // How many aligned units of this size hold code that ran.
  uint64_t units_touched(uint64_t size) const;
};

// How long the training commands took, at best, in seconds by the clock.
struct Trial {
  double before = 0;
  double after = 0;
  unsigned rounds = 0;
};

struct Optimization {
  struct Source {
    std::string path;
    double share = 1;  // That fits this build.
  };

  Outcome outcome;
  std::vector<Source> profiles;
  std::optional<Trial> trial;
  uint64_t ran = 0;  // Functions.
  uint64_t cloned_tables = 0;
  Footprint before;
  Footprint after;
  std::vector<std::string_view> names;
};

// The profile must be of this original.
Optimization optimize(const Original& original, const profile::Profile& profile, const OptimizeOptions& options,
                      OutputFile& out);

}  // namespace binsmith::rewrite
