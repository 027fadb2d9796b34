// A summary is plain text by the time that a report knows its width, and may have been read from a stored report. So
// its parts are found again here. In
//
//     usage: "tide 2.1 of March" → "tide 2.2 of March", used by main
//
// nothing marks where the old value starts or the new one ends. But the two resemble each other, so what the left has
// before all that they share is a name, and what the right has after it is a remark. A wrong guess costs only some
// room, as names and remarks are shown too.
#include "diff/evidence/shorten.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "diff/evidence/excerpts.h"

namespace binsmith::diff {
namespace {

constexpr Bytes change_arrow = " → ";
constexpr size_t change_arrow_width = 3;

std::vector<size_t> offsets_of(Bytes text, Bytes mark) {
  std::vector<size_t> offsets;
  for (size_t at = text.find(mark); at != Bytes::npos; at = text.find(mark, at + mark.size())) offsets.push_back(at);
  return offsets;
}

// `own` is what only the left starts with, and `others` what the right has in its place.
size_t size_of_name(Bytes own, Bytes others) {
  if (others.empty()) return own.size();
  if (own.find(": ") != Bytes::npos && !contains(others, ": ")) return own.rfind(": ") + 2;
  const std::vector<size_t> blanks = offsets_of(own, " ");
  const size_t in_value = offsets_of(others, " ").size();
  return in_value <= 2 && blanks.size() > in_value ? blanks[blanks.size() - 1 - in_value] + 1 : 0;
}

// Likewise for what only the right ends with.
size_t size_of_remark(Bytes own, Bytes others) {
  size_t start = own.size();
  for (const Bytes mark : {", ", "; ", " and ", " at "}) {
    if (!contains(others, mark)) start = std::min(start, own.find(mark));
  }
  return own.size() - start;
}

struct StatedChange {
  Bytes name;
  Both<Bytes> values;
  Bytes remark;
};

StatedChange parse_change(Both<Bytes> halves) {
  // The blanks of a name also match those of a value, so places that are this close count as one.
  constexpr size_t least_gap = 4;
  std::vector<Edit> places;
  for (const Edit& place : changed_places(halves, Budget())) {
    if (places.empty() || place.a.begin - places.back().a.end >= least_gap) places.push_back(place);
    for (const Side side : sides) places.back()[side].end = place[side].end;
  }
  if (places.empty()) return {"", halves, ""};
  const auto [first, last] = std::pair(places.front(), places.back());
  const size_t name =
      first.a.begin < least_gap ? size_of_name(halves.a.substr(0, first.a.end), halves.b.substr(0, first.b.end)) : 0;
  const size_t remark = halves.a.size() - last.a.end < least_gap
                            ? size_of_remark(halves.b.substr(last.b.begin), halves.a.substr(last.a.begin))
                            : 0;
  const size_t end = halves.b.size() - remark;
  return {halves.a.substr(0, name), {halves.a.substr(name), halves.b.substr(0, end)}, halves.b.substr(end)};
}

std::string shorten_change(Bytes text, size_t width) {
  constexpr size_t narrowest = 12;
  const std::vector<size_t> arrows = offsets_of(text, change_arrow);
  if (character_count(text) <= width || arrows.empty() || width < narrowest) return elide_end(text, width);
  // If the values have arrows of their own, they probably have as many.
  const size_t arrow = arrows[arrows.size() / 2];
  const auto [name, values, remark] = parse_change({text.substr(0, arrow), text.substr(arrow + change_arrow.size())});
  const Excerpts excerpts(values);

  // The differences come first, then the name, then the remark, and what is left goes to the values' other parts.
  const size_t room = width - change_arrow_width;
  const size_t spare = room - std::min(room, excerpts.least_room());
  const size_t for_name = std::min(character_count(name), std::clamp(spare, room / 3, room / 2));
  const size_t for_remark =
      std::min(character_count(remark), std::clamp<size_t>(spare - std::min(spare, for_name), 1, room / 4));
  const Both<std::string> parts = excerpts.fit(room - for_name - for_remark);
  const size_t left = room - character_count(parts.a) - character_count(parts.b);
  const std::string shown_name = elide_middle(name, left - for_remark);
  return fmt::format("{}{}{}{}{}", shown_name, parts.a, change_arrow, parts.b,
                     elide_end(remark, left - character_count(shown_name)));
}

// Where the new value ends in `rest`, which runs from its arrow to the next. It ends as the old one does, or else has
// as many commas.
size_t end_of_change(Bytes left, Bytes rest) {
  std::vector<size_t> joints = offsets_of(rest, ", ");
  std::ranges::copy(offsets_of(rest, "; "), std::back_inserter(joints));
  if (joints.empty()) return Bytes::npos;
  std::ranges::sort(joints);
  const auto likeness = [&](size_t joint) { return common_suffix(left, rest.substr(0, joint)); };
  const size_t most_alike = *std::ranges::max_element(joints, {}, likeness);
  return likeness(most_alike) > 0 ? most_alike : joints[std::min(offsets_of(left, ", ").size(), joints.size() - 1)];
}

// Each has one arrow, and all but the first start with the two characters that join them.
std::vector<Bytes> split_changes(Bytes summary) {
  const std::vector<size_t> arrows = offsets_of(summary, change_arrow);
  std::vector<Bytes> changes;
  size_t start = 0;
  for (size_t index = 0; index + 1 < arrows.size(); ++index) {
    const size_t right = arrows[index] + change_arrow.size();
    const size_t size = end_of_change(part_of_text(summary, {changes.empty() ? 0 : start + 2, arrows[index]}),
                                      part_of_text(summary, {right, arrows[index + 1]}));
    if (size == Bytes::npos) return {summary};
    changes.push_back(part_of_text(summary, {start, right + size}));
    start = right + size;
  }
  changes.push_back(summary.substr(start));
  return changes;
}

}  // namespace

std::string shorten_summary(std::string_view summary, size_t width) {
  constexpr size_t least_share = 40;
  constexpr size_t joint = 2;
  constexpr size_t more_width = 3;
  if (character_count(summary) <= width) return std::string(summary);
  std::vector<Bytes> changes = split_changes(summary);
  if (changes.size() == 1 || width < least_share) return shorten_change(changes.front(), width);

  const auto width_at = [&](size_t share) {
    size_t sum = 0;
    for (const Bytes change : changes) sum += std::min(character_count(change), share);
    return sum;
  };
  const size_t count = changes.size();
  changes.resize(std::min(count, width / change_arrow_width));
  const auto room = [&] { return width - (changes.size() < count ? more_width : 0); };
  while (changes.size() > 1 && width_at(least_share) > room()) changes.pop_back();
  size_t share = room();
  while (width_at(share) > room()) --share;

  std::string text = shorten_change(changes.front(), share);
  for (const Bytes change : std::span(changes).subspan(1))
    text.append(change.substr(0, joint)).append(shorten_change(change.substr(joint), share - joint));
  return changes.size() < count ? text + ", …" : text;
}

}  // namespace binsmith::diff
