// Compares many pairs into one folder. A report appears whole or not at all, and is the only record that its pair is
// done, so a run can be killed at any moment, and shards need not know of each other.
#pragma once

#include <functional>

#include "batch/entry.h"
#include "batch/pairs.h"
#include "diff/options.h"

namespace binsmith::batch {

// It lists the reports that the folder is to hold.
inline constexpr std::string_view manifest_name = "batch.json";

struct Options {
  std::string folder;
  diff::Options comparison;
  std::string spelled;  // The options that bear on a report. One that was made with others is made again.
  uint64_t shard = 1;
  uint64_t shards = 1;
  unsigned cores = 0;  // Zero for all.
  std::optional<uint64_t> most_memory;
  bool writes_pages = false;
  uint64_t most_page_bytes = 0;
  std::function<void(size_t done, size_t all)> on_progress = [](size_t, size_t) {};
};

struct Run {
  std::vector<Entry> entries;  // Of this shard.
  size_t resumed = 0;
};

Run compare_pairs(const std::vector<Pair>& pairs, const Options& options);

// The HTML report that may stand beside a JSON one.
std::string page_beside(const std::string& report);

}  // namespace binsmith::batch
