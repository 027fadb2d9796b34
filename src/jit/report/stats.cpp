#include "jit/report/stats.h"

#include <fmt/core.h>

#include <algorithm>

namespace binsmith::jit {

std::string_view kind_of_tree(Hook hook) { return hook == Hook::loop ? "loop" : hook == Hook::call ? "call" : "join"; }

std::string format_stats(std::vector<Tally> tallies, const Totals& totals) {
  std::ranges::sort(tallies, std::greater{}, [](const Tally& tally) {
    return std::pair((tally.entries + tally.iterations) * tally.recorded, tally.id);
  });
  static constexpr std::string_view row = "{:4} {:>14} {:>11} {:>11} {:>8} {:>8} {:>6} {:>5} {:>7}{}{}\n";
  std::string text = fmt::format(row, "kind", "id", "entries", "iterations", "exits", "recorded", "kept", "sides",
                                 "bytes", "  ", "gave up");
  Tally sum;
  for (const Tally& tally : tallies) {
    text += fmt::format(row, kind_of_tree(tally.hook), fmt::format("{:#x}", tally.id), tally.entries,
                        tally.entries + tally.iterations, tally.exits, tally.recorded, tally.kept, tally.side_traces,
                        tally.code_bytes, tally.gave_up == Reason::none ? "" : "  ", describe(tally.gave_up));
    sum.traces += tally.traces;
    sum.entries += tally.entries;
    sum.exits += tally.exits;
    sum.code_bytes += tally.code_bytes;
  }
  text += totals.advice;
  if (totals.speedup)
    text += fmt::format("timed: traces made the program {:.2f} times as fast when last tried, apart from short loops\n",
                        *totals.speedup);
  return text + fmt::format(
                    "total: {} traces, {} entries, {} exits, {} bytes of code, {} bytes of cache, {} flushes, {:.1f} "
                    "ms compiling\n",
                    sum.traces, sum.entries, sum.exits, sum.code_bytes, totals.cache_bytes, totals.flushes,
                    totals.time_spent.count());
}

}  // namespace binsmith::jit
