// BINSMITH_JIT=stats: a row for each loop, function and join that was traced or given up on.
#pragma once

#include <chrono>
#include <string>

#include "jit/engine/tree.h"

namespace binsmith::jit {

struct Totals {
  uint64_t cache_bytes;
  uint64_t flushes;
  std::chrono::duration<double, std::milli> time_spent;
  std::optional<double> speedup;
  std::string advice;
};

std::string format_stats(std::vector<Tally> tallies, const Totals& totals);

std::string_view kind_of_tree(Hook hook);

}  // namespace binsmith::jit
