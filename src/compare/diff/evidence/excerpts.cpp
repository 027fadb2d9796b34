// Two long values mostly agree, so their first 40 characters are likely to be the same 40. What a reader needs, in this
// order, is each place that differs, then enough of a long place to recognise it, and then what stands around it.
//
// One number, the detail, says how many bytes of each place are shown, and the surroundings grow with it. We take as
// many places as fit at a low detail, and then the highest detail at which those fit.
#include "diff/evidence/excerpts.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::diff {
namespace {

constexpr size_t most_places = 6;
constexpr size_t low_detail = 16;

size_t characters_in(const Both<std::string>& texts) { return character_count(texts.a) + character_count(texts.b); }

// Copies parts of a value in order, and marks what it skips.
class Cutting {
 public:
  explicit Cutting(Bytes value) : value_(value) {}

  void keep(Range range) {
    if (range.empty() || range.end <= done_) return;
    skip_to(range.begin);
    append(part_of_text(value_, {done_, range.end}));
    done_ = range.end;
  }

  std::string finish() {
    skip_to(value_.size());
    return std::move(text_);
  }

 private:
  static constexpr Bytes mark = "…";

  // The value may have been shortened before, and one mark is enough.
  void append(Bytes part) { text_ += part.substr(text_.ends_with(mark) && part.starts_with(mark) ? mark.size() : 0); }

  void skip_to(size_t at) {
    if (at > done_) append(at == done_ + 1 ? value_.substr(done_, 1) : mark);
    done_ = std::max(done_, at);
  }

  Bytes value_;
  std::string text_;
  size_t done_ = 0;
};

}  // namespace

Excerpts::Excerpts(Both<Bytes> values) : values_(values) {
  // Unrelated passages have blanks and short words in common, and are still one place.
  constexpr size_t least_gap = 6;
  for (const Edit& place : changed_places(values, Budget())) {
    const bool is_close = !places_.empty() && place.a.begin - places_.back().a.end < least_gap;
    if (!is_close && places_.size() == most_places) break;
    if (!is_close) places_.push_back(place);
    for (const Side side : sides) places_.back()[side].end = place[side].end;
  }
  if (places_.empty()) places_.push_back(values.map([](Bytes value) { return Range{0, value.size()}; }));
}

Both<std::string> Excerpts::spell(size_t place_count, size_t detail) const {
  const size_t around = detail - std::min(detail, low_detail);
  return for_both([&](Side side) {
    const Bytes value = values_[side];
    Cutting cutting(value);
    for (size_t index = 0; index < place_count; ++index) {
      const Edit& edit = places_[index];
      const auto [begin, end] = edit[side];
      // What only one side has needs a neighbour, for the other side to show where.
      const size_t before = edit.a.empty() || edit.b.empty() ? std::max(around, detail / 2) : around;
      const size_t next = index + 1 < places_.size() ? places_[index + 1][side].begin : value.size();
      cutting.keep({cut_before(value, begin, before), begin});
      if (end - begin <= detail) {
        cutting.keep({begin, end});
      } else {
        cutting.keep({begin, cut_after(value, begin, detail - detail / 3)});
        cutting.keep({cut_before(value, end, detail / 3), end});
      }
      cutting.keep({end, std::min(next, cut_after(value, end, before / 2))});
    }
    return cutting.finish();
  });
}

size_t Excerpts::least_room() const { return characters_in(spell(places_.size(), low_detail)); }

Both<std::string> Excerpts::fit(size_t room) const {
  size_t count = places_.size();
  while (count > 1 && characters_in(spell(count, low_detail)) > room) --count;
  size_t fits = 0;
  for (size_t too_much = 8 * room + low_detail; fits + 1 < too_much;) {
    const size_t detail = (fits + too_much) / 2;
    (characters_in(spell(count, detail)) <= room ? fits : too_much) = detail;
  }
  Both<std::string> parts = spell(count, fits);
  if (characters_in(parts) <= room) return parts;
  return parts.map([&](const std::string& part) { return room < 2 ? "" : elide_end(part, room / 2); });
}

Both<std::string> changed_parts(Both<Bytes> values) {
  constexpr size_t short_value = 48;
  constexpr size_t context = 16;
  constexpr size_t longest = 160;
  const auto is_word = [](char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; };
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  const size_t longer = std::max(values.a.size(), values.b.size());

  // Cut between words, so that a number or a character is shown whole.
  size_t head = 0;
  size_t tail = 0;
  if (longer > short_value) {
    head = common_prefix(values.a, values.b);
    tail = common_suffix(values.a.substr(head), values.b.substr(head));
    head -= std::min(head, context);
    tail -= std::min(tail, context / 2);
    for (size_t step = 0; step < context && head > 0 && is_word(values.a[head - 1]); ++step) --head;
    for (size_t step = 0; step < context && tail > 0 && is_word(values.a[values.a.size() - tail]); ++step) --tail;
    while (head > 0 && continues(values.a[head])) --head;
    while (tail > 0 && continues(values.a[values.a.size() - tail])) --tail;
    if (head < context) head = 0;
    if (tail < 4) tail = 0;
  }
  Both<std::string> parts =
      longer - head - tail > longest ? Excerpts(values).fit(2 * longest) : values.map([&](Bytes value) {
        return fmt::format("{}{}{}", head > 0 ? "…" : "", value.substr(head, value.size() - head - tail),
                           tail > 0 ? "…" : "");
      });
  for (const Side side : sides) {
    if (values[side].empty()) parts[side] = "(none)";
  }
  return parts;
}

std::string elide_middle(std::string_view text, size_t width) {
  if (character_count(text) <= width || width < 3) return elide_end(text, width);
  constexpr size_t mark_size = std::string_view("…").size();
  const size_t front = (width + 1) / 2;
  return elide_end(text, front) + elide_start(text, width - front + 1).substr(mark_size);
}

}  // namespace binsmith::diff
