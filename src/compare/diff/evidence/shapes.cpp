#include "diff/evidence/shapes.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.h"

namespace binsmith::diff {
namespace {

constexpr Bytes months = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec";

std::string with_fields(std::string_view pattern) {
  return fmt::format(
      fmt::runtime(pattern), fmt::arg("y", R"((?:19|20)\d\d)"), fmt::arg("m", fmt::format("(?:{})", months)),
      fmt::arg("d", R"((?:[12]\d|3[01]|[ 0]?[1-9]))"), fmt::arg("w", "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"),
      fmt::arg("t", R"((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)"),
      fmt::arg("z", R"((?:UTC|GMT|[CEMP][DS]T|[CEW]ES?T|[BIJKS]ST|MSK|A[CEW][DS]T|NZ[DS]T|[-+]\d\d:?\d\d))"),
      fmt::arg("date", fmt::format(R"((?:{}) (?: [1-9]|[12]\d|3[01]) (?:19|20)\d\d)", months)));
}

// ISO 8601, date(1) and RFC 2822; then, in the first group, the compiler's forms with their joint in the next two.
const RE2& stamp_pattern() {
  static const RE2 pattern(with_fields(R"((?:\b{y}[-/]\d\d[-/]\d\d(?:[T _]{t}(?:\.\d+)?(?:Z| ?{z})?)?)"
                                       R"(|\b(?:{w} )?{m} {d} {t}(?: {z})? {y})"
                                       R"(|\b(?:{w},? )?\d?\d {m} {y} {t}(?: [AP]M)?(?: {z})?)"
                                       R"(|({date}(?:(\D{{1,8}}){t})?|\b{t}(?:(\D{{1,8}}){date})?))\b)"),
                           RE2::Latin1);
  return pattern;
}

// Empty if the calendar has no such day.
std::optional<int64_t> day_in(Bytes text) {
  static const RE2 numeric(R"(^(\d{4})[-/](\d\d)[-/](\d\d))");
  static const RE2 month_first(fmt::format(R"(({}) +(\d+) (?:\d\d:\S+ (?:\S+ )?)?(\d{{4}})\b)", months), RE2::Latin1);
  static const RE2 day_first(fmt::format(R"((\d+) ({}) (\d{{4}}))", months), RE2::Latin1);
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  if (!RE2::PartialMatch(text, numeric, &year, &month, &day)) {
    std::string name;
    if (!RE2::PartialMatch(text, day_first, &day, &name, &year) &&
        !RE2::PartialMatch(text, month_first, &name, &day, &year))
      return std::nullopt;
    month = static_cast<unsigned>(months.find(name) / 4 + 1);
  }
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  return date.ok() ? std::optional<int64_t>(std::chrono::sys_days(date).time_since_epoch().count()) : std::nullopt;
}

void read_time_of_day(Stamp& stamp) {
  static const RE2 time(R"((\d\d):(\d\d):(\d\d))", RE2::Latin1);
  static const RE2 zone(R"(:\d\d(?:\.\d+)?(?: [AP]M)? ?([-+])(\d\d):?(\d\d))", RE2::Latin1);
  int64_t hour = 0;
  int64_t minute = 0;
  int64_t second = 0;
  if (!RE2::PartialMatch(stamp.text, time, &hour, &minute, &second)) return;
  if (contains(stamp.text, " AM") || contains(stamp.text, " PM"))
    hour = hour % 12 + (contains(stamp.text, " PM") ? 12 : 0);
  stamp.second = (hour * 60 + minute) * 60 + second;
  if (std::string sign; RE2::PartialMatch(stamp.text, zone, &sign, &hour, &minute))
    stamp.zone_offset = (sign == "-" ? -60 : 60) * (hour * 60 + minute);
}

Bytes view_of(re2::StringPiece piece) { return {piece.data(), piece.size()}; }

}  // namespace

std::optional<Stamp> find_stamp(Bytes text, size_t from) {
  std::array<re2::StringPiece, 4> groups;
  while (stamp_pattern().Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), groups.size())) {
    Stamp stamp{.text = view_of(groups[0]),
                .has_compilers_form = !groups[1].empty(),
                .joint = view_of(groups[2].empty() ? groups[3] : groups[2])};
    stamp.day = day_in(stamp.text);
    read_time_of_day(stamp);
    if (stamp.day || stamp.text.size() == Bytes("hh:mm:ss").size()) return stamp;
    from = static_cast<size_t>(stamp.text.end() - text.begin());
  }
  return std::nullopt;
}

std::optional<Stamp> as_stamp(Bytes text) {
  const std::optional<Stamp> stamp = find_stamp(text);
  return stamp && stamp->text == text ? stamp : std::nullopt;
}

std::vector<int64_t> compiler_days(Bytes bytes) {
  static const RE2 date(with_fields(R"(({date})\b)"), RE2::Latin1);
  std::vector<int64_t> days;
  re2::StringPiece rest(bytes);
  for (re2::StringPiece found; RE2::FindAndConsume(&rest, date, &found);) {
    if (const std::optional<int64_t> day = day_in(view_of(found))) days.push_back(*day);
  }
  return days;
}

bool says_when_made(Bytes before) {
  static const RE2 making(
      R"((?i)(?:^|[^a-z0-9_]|auto)(?:generated|built|compiled|created|produced|packaged))"
      R"((?: (?:automatically|by|with|using|from|for)(?: [\w./+@():-]+){0,8},?)?(?: (?:on|at))?["']?:?\s*["'(]?$)"
      R"(|(?:buil[dt]|compile|compilation|generated|generation|creation)[ _.-]?(?:date|time|datetime|timestamp|stamp|at|on))"
      R"(_*["']?\s*[:=]?\s*["']?$)",
      RE2::Latin1);
  return RE2::PartialMatch(before, making);
}

bool is_bare_label_of_a_time(Bytes words) {
  static const RE2 label(R"((?i)\W*(?:time|at)?\W*)", RE2::Latin1);
  return RE2::FullMatch(words, label);
}

bool speaks_of_a_deadline(Bytes words) {
  static const RE2 deadline(
      R"((?i)expir|until|valid|deadline|cutoff|\btrial|not_?(?:before|after)|\b(?:where|if|when|unless|before|after|since|ends)\b)",
      RE2::Latin1);
  return RE2::PartialMatch(words, deadline);
}

std::optional<Bytes> source_path_at(Bytes text, size_t at) {
  static const RE2 source(
      R"(.+\.(?:[chyl]|cc|hh|[ch](?:pp|xx|\+\+)|in[lc]|[it]pp|tcc|cuh?|rs|[fF](?:90|95|03)?|S|pyx))", RE2::Latin1);
  constexpr Bytes separators = " \t\n:;,'\"()[]<>=";
  const size_t start = text.substr(0, at).find_last_of(separators) + 1;
  const Bytes path = text.substr(start, text.find_first_of(separators, start) - start);
  // Not a format, nor an address on a network.
  const bool is_plain =
      !contains(path, "%") && !path.starts_with("//") && !contains(trim(cut(folder_of(path), '/').first, "."), ".");
  return is_plain && RE2::FullMatch(base_name(path), source) ? std::optional(path) : std::nullopt;
}

bool is_installed_path(std::string_view path) {
  constexpr std::array installed = {"bin",  "boot", "dev",  "etc", "lib", "lib32", "lib64", "opt",
                                    "proc", "run",  "sbin", "srv", "sys", "usr",   "var"};
  return path.starts_with('/') && std::ranges::find(installed, cut(trim(path, "/"), '/').first) != installed.end() &&
         std::ranges::none_of(std::array{"build", "bld", "/src/", "/tmp/", "/workspace/"},
                              [&](const char* sign) { return contains(path, sign); });
}

bool could_be_build_path(std::string_view path) {
  return path.starts_with('/') && split(path, "/").size() >= 2 && !contains(path, "..") && !is_installed_path(path);
}

}  // namespace binsmith::diff
