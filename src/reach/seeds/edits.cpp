#include "reach/seeds/edits.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/writer.h"

namespace binsmith::reach {
namespace {

constexpr size_t most_places = 4;

// From the cursor on, and then backwards from it.
std::vector<size_t> places_of(Bytes part, Bytes input, size_t cursor) {
  std::vector<size_t> places;
  for (size_t at = input.find(part, cursor); at != Bytes::npos && places.size() < most_places - 1;
       at = input.find(part, at + 1))
    places.push_back(at);
  for (size_t at = cursor; at > 0 && places.size() < most_places;) {
    at = input.rfind(part, at - 1);
    if (at == Bytes::npos) break;
    places.push_back(at);
  }
  return places;
}

// Empty unless it is that narrow a number, with or without its sign.
std::optional<std::string> narrowed(uint64_t number, uint8_t size, size_t width) {
  std::string bytes;
  append_raw(bytes, number);
  const Bytes rest = Bytes(bytes).substr(width, size - width);
  const bool is_negative = (bytes[width - 1] & 0x80) != 0 && rest.find_first_not_of('\xff') == Bytes::npos;
  return is_negative || rest.find_first_not_of('\0') == Bytes::npos ? std::optional(bytes.substr(0, width))
                                                                    : std::nullopt;
}

void add_number_edits(uint64_t seen, uint64_t wanted, uint8_t size, Bytes input, size_t cursor,
                      std::vector<Edit>& edits) {
  const size_t known = edits.size();
  for (size_t width = size; width > 0 && edits.size() < known + 2; width -= width > 4 ? 4 : 1) {
    std::optional<std::string> old = narrowed(seen, size, width), fresh = narrowed(wanted, size, width);
    for (size_t order = 0; old && fresh && order < std::min<size_t>(width, 2); ++order) {
      for (const size_t at : places_of(*old, input, cursor)) edits.push_back({at, width, *fresh});
      std::ranges::reverse(*old);
      std::ranges::reverse(*fresh);
    }
  }
  const std::string digits = std::to_string(seen);
  for (const size_t at :
       seen <= INT32_MAX && wanted <= INT32_MAX ? places_of(digits, input, cursor) : std::vector<size_t>()) {
    const auto is_digit_at = [&](size_t place) { return place < input.size() && is_digit(input[place]); };
    if (!is_digit_at(at - 1) && !is_digit_at(at + digits.size()))
      edits.push_back({at, digits.size(), std::to_string(wanted)});
  }
}

// A buffer may hold more than what was copied from the input, so its longest start that is found there counts.
void add_text_edits(const Site& site, Bytes seen, const std::string& wanted, Bytes input, size_t cursor,
                    std::vector<Edit>& edits) {
  if (wanted.empty()) return;
  Bytes start = seen;
  while (!start.empty() && !contains(input, start)) start.remove_suffix(1);
  if (seen.empty()) edits.push_back({std::min(cursor, input.size()), 0, wanted});
  if (start.empty() || (start.size() < std::min<size_t>(seen.size(), 3) && !input.ends_with(start))) return;
  for (const size_t at : places_of(start, input, cursor)) {
    edits.push_back({at, wanted.size(), wanted});
    if (site.kind == Site::Kind::buffers) continue;
    edits.push_back({at, start.size(), wanted});
    if (!site.length && site.kind == Site::Kind::strings) edits.push_back({at, wanted.size() + 1, wanted + '\0'});
  }
}

}  // namespace

std::string Edit::applied_to(Bytes input) const { return std::string(input).replace(at, removed, bytes); }

std::vector<Edit> direct_edits(const Sighting& sighting, Bytes input, size_t cursor) {
  const Site& site = *sighting.site;
  std::vector<Edit> edits;
  const size_t sides = site.has_constant() || site.kind == Site::Kind::search ? 1 : 2;
  for (size_t side = 0; side < sides; ++side) {
    const uint64_t seen = sighting.numbers[side], other = sighting.numbers[1 - side];
    const auto aim_at = [&](std::initializer_list<uint64_t> values) {
      for (const uint64_t wanted : values) {
        if (wanted != seen) add_number_edits(seen, wanted, site.size, input, cursor, edits);
      }
    };
    if (site.is_text()) {
      if (!sighting.is_match())
        add_text_edits(site, sighting.texts[side], sighting.texts[1 - side], input, cursor, edits);
    } else if (site.kind == Site::Kind::bits) {
      aim_at({(seen & other) != 0 ? seen & ~other : seen | other});
    } else if (site.kind == Site::Kind::order) {
      aim_at({other, seen > other ? other - 1 : other + 1, seen > other ? 1 : seen});
    } else {
      aim_at({seen == other ? other + 1 : other});
    }
  }
  std::vector<Edit> distinct;
  for (Edit& edit : edits) {
    if (std::ranges::count(distinct, edit) == 0) distinct.push_back(std::move(edit));
  }
  return distinct;
}

// As with the digits of a number, the weightiest byte is settled first. Rounding it may leave the next out of range, so
// each is reckoned from its lowest value.
std::optional<Edit> edit_along(Slopes slopes, int64_t wanted, Bytes input) {
  if (slopes.empty() || slopes.back().first - slopes.front().first >= 16) return {};
  Edit edit{slopes.front().first, slopes.back().first + 1 - slopes.front().first};
  edit.bytes = input.substr(edit.at, edit.removed);
  const bool is_falling = slopes.front().second < 0;
  const bool is_decimal = std::ranges::all_of(slopes, [&](const auto& it) {
    return is_digit(input[it.first]) && (std::abs(it.second) == 1 || it.second % 10 == 0);
  });
  const uint8_t lowest = is_decimal && slopes.size() > 1 ? '0' : 0;
  const auto weight = [&](const auto& it) {
    return is_falling ? 0 - static_cast<uint64_t>(it.second) : static_cast<uint64_t>(it.second);
  };
  uint64_t sum = weight(std::pair(0, wanted));
  for (const auto& slope : slopes) sum += weight(slope) * (static_cast<uint8_t>(input[slope.first]) - uint64_t{lowest});
  std::ranges::sort(slopes, std::greater(), weight);
  for (const auto& slope : slopes) {
    if (sum / weight(slope) > uint64_t{UINT8_MAX} - lowest) return {};
    edit.bytes[slope.first - edit.at] = static_cast<char>(lowest + sum / weight(slope));
    sum %= weight(slope);
  }
  return edit;
}

// Letters end no string, and pass for a name in most formats.
std::string filler(size_t start, size_t size) {
  constexpr Bytes letters = "qJzKxVwQjZkXvWbYgFyBfGmUpHuMhPcOdLoCiDlNrAnEaSeTsItR";
  std::string bytes;
  for (size_t at = start; at < start + size; ++at)
    bytes += letters[at * (1 + 2 * (at / letters.size() % 6)) % letters.size()];
  return bytes;
}

}  // namespace binsmith::reach
