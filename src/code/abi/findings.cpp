#include "abi/findings.h"

#include "base/error.h"
#include "base/text.h"

namespace binsmith::abi {
namespace {

constexpr size_t line_width = 120;

// A new release of OpenSSL changes dozens of the structs that it hides.
constexpr size_t most_opaque_lines = 3;

bool is_doubtful(const Finding& finding) { return finding.exposure >= Exposure::perhaps_opaque; }

bool breaks(const Finding& finding) { return std::ranges::any_of(finding.details, &Detail::breaks_callers); }

// The end of a qualified name tells most, and its template arguments least.
std::string shortened(const std::string& name, size_t width) {
  if (character_count(name) <= width) return name;
  const std::string stem = contains(name, "operator") ? name : without_template_arguments(name);
  const auto [keyword, rest] = cut(stem, ' ');
  if (rest.empty() || keyword.size() > 8) return elide_start(stem, width);
  return fmt::format("{} {}", keyword, elide_start(rest, width - keyword.size() - 1));
}

std::string line_of(Finding finding) {
  if (!finding.whole_line.empty() && character_count(finding.whole_line) <= line_width) return finding.whole_line;
  std::string ending;
  if (!finding.user.empty()) {
    ending =
        fmt::format(" ({}used by {})", is_doubtful(finding) ? "perhaps opaque; " : "", shortened(finding.user, 32));
  }
  Details& details = finding.details;
  std::ranges::stable_sort(details, {},
                           [](const Detail& d) { return std::tuple(d.is_size, d.is_consequence, !d.breaks_callers); });

  // The size sums up whatever finds no room.
  if (details.size() > 1 && details.back().is_size) {
    ending = fmt::format("; {}{}", details.back().text, ending);
    details.pop_back();
  }
  std::string line = fmt::format("{}: {}", shortened(finding.subject, 44), elide_end(details.front().text, line_width));
  size_t shown = 1;
  for (; shown < details.size(); ++shown) {
    const std::string longer = fmt::format("{}; {}", line, details[shown].text);
    const size_t room_for_count = shown + 1 < details.size() ? 8 : 0;
    if (character_count(longer + ending) + room_for_count > line_width) break;
    line = longer;
  }
  if (shown < details.size()) line += fmt::format("; {} more", details.size() - shown);
  return line + ending;
}

}  // namespace

std::vector<Change> ranked_changes(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    const int rank = is_doubtful(finding) ? 1 : 0;
    return std::pair(breaks(finding) ? rank : 2 + rank, finding.exposure);
  });
  std::vector<Change> changes;
  std::vector<std::string> folded;
  size_t opaque_lines = 0;
  for (const Finding& finding : findings) {
    if (!is_doubtful(finding)) {
      changes.push_back({line_of(finding), breaks(finding)});
    } else if (finding.exposure == Exposure::perhaps_opaque && opaque_lines++ < most_opaque_lines) {
      changes.push_back({line_of(finding), false});
    } else {
      folded.push_back(shortened(finding.subject, 30));
    }
  }
  if (!folded.empty()) {
    changes.push_back(
        {fmt::format("{} that callers may never see changed: {}", counted(folded.size(), "type"), some_of(folded, 2)),
         false});
  }
  return changes;
}

}  // namespace binsmith::abi
