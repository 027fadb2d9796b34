// A minified script is one line of 3 MB, so a diff of lines says only that it changed. A diff of its tokens says where,
// but there are 1.5 million of those, and most are brackets and letters that match anywhere.
//
// So we align twice. First the texts are cut into pieces of some 64 bytes, at places that the last few bytes choose.
// After an insertion, both sides are soon cut alike again, and most pieces occur only once, which makes them anchors.
// Then only the pieces that differ are split into tokens.
#include "diff/evidence/places.h"

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace binsmith::diff {
namespace {

constexpr size_t longest_token = 32;

// Aligning costs about 100 bytes for each pair of tokens. A longer passage is one place.
constexpr size_t most_bytes_in_tokens = 4 * MiB;

bool is_within_character(Bytes text, size_t at) {
  return at > 0 && at < text.size() && (static_cast<uint8_t>(text[at]) & 0xc0U) == 0x80;
}

// A version, a date or a time of day is one word.
bool is_of_word(Bytes text, size_t at) {
  const char c = text[at];
  if (c != '.' && c != '-' && c != ':') return is_word_character(c) || (c & 0x80) != 0;
  return at > 0 && at + 1 < text.size() && is_digit(text[at - 1]) && is_digit(text[at + 1]);
}

// Marks such as "…" and "→" are not letters.
bool is_in_punctuation(Bytes text, size_t at) {
  for (size_t step = 0; step < 2 && is_within_character(text, at); ++step) --at;
  return text[at] == '\xe2';
}

bool is_within_word(Bytes text, size_t at) {
  if (at == 0 || at >= text.size() || !is_of_word(text, at - 1) || !is_of_word(text, at)) return false;
  return is_within_character(text, at) || (!is_in_punctuation(text, at - 1) && !is_in_punctuation(text, at));
}

std::vector<Bytes> split_tokens(Bytes text) {
  std::vector<Bytes> tokens;
  for (size_t start = 0, end = 1; start < text.size(); start = end++) {
    while (end - start < longest_token && is_within_word(text, end)) ++end;
    tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

// `usual_size` is a power of two.
std::vector<Bytes> split_pieces(Bytes text, size_t usual_size) {
  std::vector<Bytes> pieces;
  const uint64_t rare = UINT64_MAX / usual_size;
  uint64_t recent = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    recent = recent << 5U ^ static_cast<uint8_t>(text[at]);
    const size_t size = at + 1 - start;
    const bool is_chosen = size >= usual_size / 4 && recent * 0x9e3779b97f4a7c15U < rare;
    if (!is_chosen && size < 16 * usual_size && at + 1 < text.size()) continue;
    pieces.push_back(text.substr(start, size));
    start = at + 1;
  }
  return pieces;
}

bool repeats_itself(Bytes text) {
  const size_t period = text.substr(0, KiB).find(text.substr(0, std::min(longest_token, text.size() / 2)), 1);
  return period != Bytes::npos && text.starts_with(text.substr(period));
}

class PlaceFinder {
 public:
  PlaceFinder(Both<Bytes> texts, const Budget& clock) : texts_(texts), clock_(clock) {}

  std::vector<Edit> run() {
    const Edit all = narrowed({{0, texts_.a.size()}, {0, texts_.b.size()}});
    if (longer_side(all) <= KiB) {
      align_tokens(all);
    } else {
      for (const Edit& region : differing_pieces(all)) align_tokens(narrowed(region));
    }
    return whole_words();
  }

 private:
  static size_t longer_side(const Edit& region) { return std::max(region.a.size(), region.b.size()); }

  Edit narrowed(Edit region) const {
    const size_t head = common_prefix(part_of_text(texts_.a, region.a), part_of_text(texts_.b, region.b));
    for (const Side side : sides) region[side].begin += head;
    const size_t tail = common_suffix(part_of_text(texts_.a, region.a), part_of_text(texts_.b, region.b));
    for (const Side side : sides) region[side].end -= tail;
    return region;
  }

  template <typename Split>
  std::vector<Edit> align(const Edit& region, Split split_text) const {
    const auto items = for_both([&](Side side) { return split_text(part_of_text(texts_[side], region[side])); });
    std::vector<Edit> edits = diff_sequences({items.a, items.b}, clock_);
    for (const Side side : sides) {
      const auto offset = [&](size_t index) {
        return index < items[side].size() ? static_cast<size_t>(items[side][index].data() - texts_[side].data())
                                          : region[side].end;
      };
      for (Edit& edit : edits) edit[side] = {offset(edit[side].begin), offset(edit[side].end)};
    }
    return edits;
  }

  // The pieces of "0,0,0,…" match at any distance, so around such a run, only tokens find the shortest edits.
  std::vector<Edit> differing_pieces(const Edit& all) const {
    const size_t usual_size = std::bit_ceil(std::max<size_t>(64, longer_side(all) / MiB));
    std::vector<Edit> regions;
    for (const Edit& edit : align(all, [&](Bytes text) { return split_pieces(text, usual_size); })) {
      const bool joins_last = !regions.empty() &&
                              longer_side({{regions.back().a.begin, edit.a.end},
                                           {regions.back().b.begin, edit.b.end}}) <= most_bytes_in_tokens &&
                              repeats_itself(part_of_text(texts_.a, {regions.back().a.end, edit.a.begin}));
      if (!joins_last) regions.push_back(edit);
      for (const Side side : sides) regions.back()[side].end = edit[side].end;
    }
    return regions;
  }

  void align_tokens(const Edit& region) {
    if (region.a.empty() || region.b.empty() || longer_side(region) > most_bytes_in_tokens) {
      if (longer_side(region) > 0) exact_.push_back(region);
      return;
    }
    for (const Edit& edit : align(region, split_tokens)) {
      if (const Edit place = narrowed(edit); longer_side(place) > 0) exact_.push_back(place);
    }
  }

  // How far an edge must move to stand between words, or else between characters. `room` is what equal bytes allow.
  size_t way_out(Both<size_t> edge, bool is_forward, size_t room) const {
    const auto is_within = [&](auto test, size_t way) {
      return test(texts_.a, is_forward ? edge.a + way : edge.a - way) ||
             test(texts_.b, is_forward ? edge.b + way : edge.b - way);
    };
    size_t way = 0;
    while (way < room && way <= longest_token / 2 && is_within(is_within_word, way)) ++way;
    if (way <= longest_token / 2) return way;
    for (way = 0; way < 3 && is_within(is_within_character, way);) ++way;
    return way;
  }

  std::vector<Edit> whole_words() const {
    std::vector<Edit> places;
    for (size_t index = 0; index < exact_.size(); ++index) {
      Edit place = exact_[index];
      const size_t last_end = places.empty() ? 0 : places.back().a.end;
      const size_t next_begin = index + 1 < exact_.size() ? exact_[index + 1].a.begin : texts_.a.size();
      const size_t before = way_out({place.a.begin, place.b.begin}, false, place.a.begin - last_end);
      const size_t after = way_out({place.a.end, place.b.end}, true, next_begin - place.a.end);
      const bool joins_last = !places.empty() && place.a.begin - before == last_end;
      if (!joins_last) places.push_back(place.map([&](Range range) { return Range{range.begin - before, 0}; }));
      for (const Side side : sides) places.back()[side].end = place[side].end + after;
    }
    return places;
  }

  Both<Bytes> texts_;
  const Budget& clock_;
  std::vector<Edit> exact_;  // To the byte.
};

// Moves a cut towards `limit`.
size_t settle_cut(Bytes text, size_t cut, size_t limit) {
  constexpr size_t most_lost = 10;
  const auto moved = [&](auto is_within, size_t most) {
    size_t at = cut;
    for (; most > 0 && at != limit && is_within(text, at); --most) at = at < limit ? at + 1 : at - 1;
    return at;
  };
  const size_t between_words = moved(is_within_word, most_lost);
  return is_within_word(text, between_words) ? moved(is_within_character, 3) : between_words;
}

}  // namespace

std::vector<Edit> changed_places(Both<Bytes> texts, const Budget& clock) { return PlaceFinder(texts, clock).run(); }

size_t cut_before(Bytes text, size_t at, size_t most) { return settle_cut(text, at - std::min(at, most), at); }

size_t cut_after(Bytes text, size_t at, size_t most) {
  return settle_cut(text, at + std::min(text.size() - at, most), at);
}

}  // namespace binsmith::diff
