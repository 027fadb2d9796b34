#include "diff/evidence/witnesses.h"

#include <algorithm>
#include <ctime>

#include "base/json.h"
#include "base/text.h"
#include "diff/packages/package.h"

namespace binsmith::diff {
namespace {

// A build configures its stamp first, and compiles and packs afterwards.
constexpr int64_t longest_build = 60 * 60;
constexpr int64_t most_lateness = 60;

std::optional<Stamp> time_of(const archive::Container& container, const archive::Member& member) {
  std::optional<Stamp> time;
  for (const auto& [kind, name, value] : container.fields_of(member)) {
    if (kind != archive::FieldKind::time || name != "mtime") continue;
    time = find_stamp(value);
    if (time) time->text = {};  // It would outlive the field.
  }
  return time;
}

// info/paths.json may list many thousands of files, so only this one's entry is parsed.
std::string placeholder_of(const Package& package, const archive::Member& member) {
  const std::optional<Blob> list = read_member(*package.records, "info/paths.json");
  const std::string path = archive::plain_path(member.name);
  const Bytes text = list ? list->bytes() : "";
  const size_t at = text.find(json_string(path));
  const size_t start = text.rfind('{', at);
  if (at == Bytes::npos || start == Bytes::npos) return {};
  const std::optional<Json> entry = parse_json(text.substr(start, text.find('}', at) + 1 - start));
  return entry && (*entry)["_path"].text == path ? (*entry)["prefix_placeholder"].text : "";
}

}  // namespace

std::optional<Both<Stamp>> member_times(const Scope& scope) {
  if (scope.members.a == nullptr) return std::nullopt;
  const std::optional<Stamp> a = time_of(*scope.containers.a, *scope.members.a);
  const std::optional<Stamp> b = time_of(*scope.containers.b, *scope.members.b);
  return a && b ? std::optional(Both<Stamp>{*a, *b}) : std::nullopt;
}

// A clock seldom gives a whole minute twice, and a person seldom anything else but an hour's last second.
bool is_from_a_clock(const Both<Stamp>& stamps) {
  return !stamps.all([](const Stamp& stamp) {
    const int64_t second = stamp.second.value_or(0);
    return second % 60 == 0 || second % 3600 == 3599;
  });
}

bool vouch_for(const Both<Stamp>& witnesses, const Both<Stamp>& stamps, Bytes words) {
  if (!stamps.a.day || !witnesses.a.day) return false;
  // People write today's date into what they edit, as a version to pin or a day to count from.
  if (!stamps.a.second || !witnesses.a.second) {
    return (says_when_made(words) || is_from_a_clock(stamps)) && stamps.a.day != stamps.b.day &&
           stamps.a.day == witnesses.a.day && stamps.b.day == witnesses.b.day;
  }

  // A witness does not say whether it is in local time.
  const auto leads_in = [&](bool utc) {
    const Both<int64_t> lead = for_both([&](Side side) {
      return witnesses[side].seconds() - stamps[side].seconds() + (utc ? stamps[side].zone_offset : 0);
    });
    // Two builds of one minute cannot vouch for stamps that lie half an hour apart.
    return lead.all([](int64_t seconds) { return seconds >= -most_lateness && seconds <= longest_build; }) &&
           std::abs(lead.a - lead.b) < std::abs(witnesses.a.seconds() - witnesses.b.seconds());
  };
  return leads_in(false) || leads_in(true);
}

bool is_after_the_build(const Scope& scope, const Both<Stamp>& stamps) {
  // Tests of reproducibility set the compiler's clock ahead by over a year.
  constexpr int64_t most_ahead = seconds_in_day * 2 * 365;
  constexpr int64_t year_2000 = 946'684'800;
  // Times that a packer made equal, or set to the start of an epoch, tell nothing. Still no file is newer than today.
  const std::optional<Both<Stamp>> times = member_times(scope);
  const bool are_real = times && times->a.seconds() != times->b.seconds() &&
                        times->all([](const Stamp& time) { return time.seconds() > year_2000; });
  return std::ranges::any_of(sides, [&](Side side) {
    return stamps[side].seconds() > (are_real ? (*times)[side].seconds() : std::time(nullptr)) + most_ahead;
  });
}

std::optional<Both<std::string>> replaced_prefix(const Scope& scope) {
  if (scope.package == nullptr || scope.members.a == nullptr) return std::nullopt;
  Both<std::string> prefix;
  for (const Side side : sides) {
    const Package& package = (*scope.package)[side];
    if (!package.is(conda_package) || package.records == nullptr || package.files != scope.containers[side])
      return std::nullopt;
    prefix[side] = placeholder_of(package, *scope.members[side]);
  }
  return prefix.all(could_be_build_path) && !prefix.same() ? std::optional(prefix) : std::nullopt;
}

}  // namespace binsmith::diff
