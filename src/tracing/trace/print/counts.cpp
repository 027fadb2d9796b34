#include "trace/print/counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "trace/print/outcome.h"

namespace binsmith::trace {
namespace {

struct Heading {
  std::string_view title;
  size_t width;
  std::string_view names;
};

// In the order of Counts::Column.
constexpr auto headings = std::to_array<Heading>({
    {"% time", 6, "time time-percent time_percent"},
    {"seconds", 11, "total-time total_time time_total time-total"},
    {"shortest", 8, "min-time shortest min_time time_min time-min"},
    {"longest", 8, "max-time longest max_time time_max time-max"},
    {"usecs/call", 11, "avg-time avg_time time_avg time-avg"},
    {"calls", 9, "calls count"},
    {"errors", 9, "errors error"},
    {"syscall", 16, "name syscall syscall_name syscall-name"},
});

double in_seconds(Time time) { return std::chrono::duration<double>(time).count(); }

}  // namespace

Counts::Column Counts::column_named(std::string_view name) {
  const auto* const found = std::ranges::find_if(headings, [&](const Heading& it) { return has_word(it.names, name); });
  if (found == headings.end())
    throw Error("'{}' is none of total-time, time-percent, min-time, max-time, avg-time, calls, errors and name", name);
  return static_cast<Column>(found - headings.begin());
}

Counts::Counts(Form form) : form_(std::move(form)) {
  if (std::ranges::count(form_.columns, Column::name) == 0) form_.columns.push_back(Column::name);
}

void Counts::Row::add(const Row& other) {
  time += other.time;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  calls += other.calls;
  errors += other.errors;
}

void Counts::take(const Event& event) {
  if (event.kind != Event::Kind::return_ || !event.duration) return;
  auto found = rows_.find(event.name);
  if (found == rows_.end()) found = rows_.emplace(event.name, Row{std::string(event.name), event.number}).first;
  const Time time = std::max(Time(), (form_.uses_wall_clock ? *event.duration : event.system_time) - form_.overhead);
  found->second.add(
      {.time = time, .shortest = time, .longest = time, .calls = 1, .errors = has_failed(event) ? 1U : 0U});
}

// The highest comes first.
int64_t Counts::rank_of(const Row& row) const {
  if (!form_.order) return -static_cast<int64_t>(row.number & INT64_MAX);
  switch (*form_.order) {
    case Column::share:
    case Column::time: return row.time.count();
    case Column::shortest: return row.shortest.count();
    case Column::longest: return row.longest.count();
    case Column::average: return row.average().count();
    case Column::calls: return static_cast<int64_t>(row.calls);
    case Column::errors: return static_cast<int64_t>(row.errors);
    case Column::name: break;
  }
  return 0;
}

std::string Counts::cell(Column column, const Row& row, const Row& total) {
  const double share = total.time > Time() ? in_seconds(row.time) / in_seconds(total.time) : &row == &total ? 1 : 0;
  switch (column) {
    case Column::share: return fmt::format("{:.2f}", 100 * share);
    case Column::time: return fmt::format("{:.6f}", in_seconds(row.time));
    case Column::shortest: return fmt::format("{:.6f}", in_seconds(row.shortest));
    case Column::longest: return fmt::format("{:.6f}", in_seconds(row.longest));
    case Column::average: return std::to_string(row.average().count() / 1000);
    case Column::calls: return std::to_string(row.calls);
    case Column::errors: return row.errors > 0 ? std::to_string(row.errors) : "";
    case Column::name: break;
  }
  return row.name;
}

std::string Counts::table() const {
  if (rows_.empty()) return {};
  std::vector<const Row*> rows;
  Row total{"total"};
  for (const auto& [name, row] : rows_) {
    rows.push_back(&row);
    total.add(row);
  }
  std::ranges::stable_sort(rows, std::greater(), [&](const Row* row) { return rank_of(*row); });

  const auto line = [&](const auto& text_of) {
    std::string text;
    for (const Column column : form_.columns) {
      const Heading& heading = headings.at(static_cast<size_t>(column));
      const std::string content = text_of(column, heading);
      text += column != Column::name           ? fmt::format("{:>{}} ", content, heading.width)
              : column != form_.columns.back() ? fmt::format("{:{}} ", content, heading.width)
                                               : content + ' ';
    }
    text.back() = '\n';
    return text;
  };
  const auto line_of = [&](const Row& row) {
    return line([&](Column column, const Heading&) { return cell(column, row, total); });
  };
  const std::string rule = line([](Column, const Heading& heading) { return std::string(heading.width, '-'); });
  std::string text = line([](Column, const Heading& heading) { return std::string(heading.title); }) + rule;
  for (const Row* row : rows) text += line_of(*row);
  return text + rule + line_of(total);
}

}  // namespace binsmith::trace
