#include "trace/print/counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "trace/print/outcome.h"

namespace binsmith::trace {

void Counts::take(const Event& event) {
  if (event.kind != Event::Kind::return_ || !event.duration) return;
  auto found = rows_.find(event.name);
  if (found == rows_.end()) found = rows_.emplace(event.name, Row()).first;
  Row& row = found->second;
  row.time += std::max(Time(), uses_wall_clock_ ? *event.duration : event.system_time);
  row.calls += 1;
  row.errors += has_failed(event) ? 1U : 0U;
}

std::string Counts::table() const {
  if (rows_.empty()) return {};
  std::vector<std::pair<std::string, Row>> rows(rows_.begin(), rows_.end());
  std::ranges::stable_sort(rows, std::greater(), [&](const auto& item) -> uint64_t {
    const auto& [time, calls, errors] = item.second;
    return order_ == Order::time     ? static_cast<uint64_t>(time.count())
           : order_ == Order::calls  ? calls
           : order_ == Order::errors ? errors
                                     : 0;
  });
  Row total;
  for (const auto& [name, row] : rows)
    total = {total.time + row.time, total.calls + row.calls, total.errors + row.errors};

  const auto seconds = [](Time time) { return std::chrono::duration<double>(time).count(); };
  const auto line = [&](std::string_view name, const Row& row, double share) {
    return fmt::format("{:6.2f} {:11.6f} {:11} {:9} {:>9} {}\n", share, seconds(row.time),
                       static_cast<uint64_t>(row.time.count()) / 1000 / row.calls, row.calls,
                       row.errors > 0 ? std::to_string(row.errors) : "", name);
  };
  const std::string rule = "------ ----------- ----------- --------- --------- ----------------\n";
  std::string text = "% time     seconds  usecs/call     calls    errors syscall\n" + rule;
  for (const auto& [name, row] : rows)
    text += line(name, row, total.time > Time() ? 100 * seconds(row.time) / seconds(total.time) : 0);
  return text + rule + line("total", total, 100);
}

}  // namespace binsmith::trace
