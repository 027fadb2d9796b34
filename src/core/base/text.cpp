#include "base/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <span>
#include <utility>

namespace binsmith {
namespace {

bool is_continuation(char c) { return (static_cast<uint8_t>(c) & 0xc0) == 0x80; }

struct Character {
  uint32_t code = 0;
  size_t length = 0;  // Zero if the bytes are not UTF-8.
};

Character first_character(Bytes bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > bytes.size()) return {};
  uint32_t code = lead & (0x7fU >> length);
  for (const char c : bytes.substr(1, length - 1)) {
    if (!is_continuation(c)) return {};
    code = code << 6 | (static_cast<uint8_t>(c) & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> least = {0, 0, 0x80, 0x800, 0x10000};
  if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return {};
  return {code, length};
}

bool is_unsafe(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
}

std::string spelled(uint32_t code) {
  switch (code) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
  }
}

// Reports pass every line through here, and most are plain ASCII.
const char* find_special(Bytes bytes) {
  constexpr size_t block = 16;
  const auto is_special = [](char c) { return static_cast<uint8_t>(c - ' ') > '~' - ' '; };
  const char* at = bytes.begin();
  for (uint8_t any = 0; std::cmp_greater_equal(bytes.end() - at, block); at += block) {
#pragma omp simd reduction(| : any)
    for (size_t index = 0; index < block; ++index) any |= static_cast<uint8_t>(is_special(at[index]));
    if (any != 0) break;
  }
  return std::find_if(at, bytes.end(), is_special);
}

template <typename Predicate>
std::string escape(Bytes bytes, Predicate must_spell) {
  std::string out;
  out.reserve(bytes.size());
  while (true) {
    const char* special = find_special(bytes);
    out.append(bytes.begin(), special);
    bytes = {special, bytes.end()};
    if (bytes.empty()) return out;
    const auto [code, length] = first_character(bytes);
    if (length == 0) {
      out += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    } else if (must_spell(code)) {
      out += spelled(code);
    } else {
      out += bytes.substr(0, length);
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
}

// The byte at which character number `index` starts.
size_t character_offset(std::string_view text, size_t index) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && index-- == 0) return at;
  }
  return text.size();
}

}  // namespace

std::string_view trim(std::string_view text, std::string_view blanks) {
  const size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool has_word(std::string_view text, std::string_view word) {
  if (word.empty() || word.size() > text.size()) return false;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !is_word_character(text[at - 1])) && (end == text.size() || !is_word_character(text[end])))
      return true;
  }
  return false;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  return out;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    out.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return out.append(text);
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end =
        std::min(separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text = clamped(text, end + 1);
  }
  return pieces;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return lines;
}

std::string_view base_name(std::string_view path) { return path.substr(folder_of(path).size()); }
std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::optional<uint64_t> parse_number(std::string_view digits, int base) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return number;
}

std::string to_hex(Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out(bytes.size() * 2, '\0');
  char* digit = out.data();
  for (const uint8_t byte : std::span(unsigned_data(bytes), bytes.size())) {
    *digit++ = digits[byte >> 4];
    *digit++ = digits[byte & 15];
  }
  return out;
}

std::string with_commas(uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with("ry")) return fmt::format("{} {}ies", with_commas(count), noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}s", with_commas(count), noun);
}

std::string byte_size(uint64_t size) {
  for (const auto& [unit, name] : {std::pair(GiB, "GiB"), {MiB, "MiB"}, {KiB, "KiB"}}) {
    if (size >= unit)
      return size % unit == 0 ? fmt::format("{} {}", size / unit, name)
                              : fmt::format("{:.1f} {}", static_cast<double>(size) / static_cast<double>(unit), name);
  }
  return counted(size, "byte");
}

std::string utc_time(int64_t seconds) {
  constexpr int64_t year_10000 = 253'402'300'800;
  if (seconds < 0 || seconds >= year_10000) return fmt::format("@{}", seconds);
  // gmtime_r takes a process-wide lock, which threads that compare members would queue for.
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(seconds / 86400))};
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), seconds / 3600 % 24,
                     seconds / 60 % 60, seconds % 60);
}

std::string some_of(const std::vector<std::string>& items, size_t most) {
  const std::span shown(items.data(), std::min(most, items.size()));
  const std::string text = fmt::to_string(fmt::join(shown, ", "));
  return shown.size() == items.size() ? text : fmt::format("{} and {} more", text, with_commas(items.size() - most));
}

bool looks_like_text(Bytes bytes) {
  if (bytes.find('\0') != Bytes::npos) return false;
  const Bytes sample = bytes.substr(0, 4 * KiB);
  const auto is_odd_control = [](uint8_t c) { return c < ' ' && (c < '\a' || c > '\r') && c != '\x1b'; };
  return static_cast<size_t>(std::ranges::count_if(sample, is_odd_control)) * 50 <= sample.size();
}

std::string valid_utf8(Bytes bytes) {
  return escape(bytes, [](uint32_t) { return false; });
}

std::string printable(Bytes bytes, std::string_view keep) {
  return escape(bytes, [keep](uint32_t code) {
    return is_unsafe(code) && (code >= 0x80 || keep.find(static_cast<char>(code)) == std::string_view::npos);
  });
}

size_t character_count(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

std::string elide_end(std::string_view text, size_t width) {
  if (text.size() <= width || character_offset(text, width) == text.size()) return std::string(text);
  return fmt::format("{}…", text.substr(0, character_offset(text, std::max<size_t>(width, 1) - 1)));
}

std::string elide_start(std::string_view text, size_t width) {
  const size_t count = character_count(text);
  if (count <= width) return std::string(text);
  return fmt::format("…{}", text.substr(character_offset(text, count - width + 1)));
}

}  // namespace binsmith
