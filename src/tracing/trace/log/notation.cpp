#include "trace/log/notation.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace binsmith::trace {
namespace {

constexpr size_t npos = std::string_view::npos;

// Unlike trim, it calls nothing, and leaves an empty view in its place.
std::string_view without_blanks(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Each of these takes the place of an opening mark, and gives that of its closing mark, or the size of the text.
size_t end_of_string(std::string_view text, size_t at) {
  while ((at = text.find('"', at + 1)) != npos) {
    size_t backslashes = 0;
    while (text[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// -xx spells even the slash in hexadecimal.
bool is_path(std::string_view target) { return target.starts_with('/') || target.starts_with("\\x2f"); }

// A path has its own "<" and ">" escaped. Only a socket's description holds a bare one, in "->" within brackets.
size_t end_of_target(std::string_view text, size_t at) {
  const bool may_be_socket = !is_path(clamped(text, at + 1));
  bool is_socket = false;
  for (size_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '<') {
      ++depth;
    } else if (c == '>') {
      const bool is_arrow = is_socket && text[at - 1] == '-';
      if (!is_arrow && --depth == 0) return at;
    } else if (c == '[') {
      is_socket = is_socket || (may_be_socket && text[at - 1] == ':');
    } else if (c == '"' && is_socket) {
      at = end_of_string(text, at);
    }
  }
  return text.size();
}

// Not the "<<" of "1<<CAP_CHOWN".
bool starts_target(std::string_view text, size_t at) {
  return at > 0 && is_word_character(text[at - 1]) && at + 1 < text.size() && text[at + 1] != '<';
}

bool may_start_opaque(char c) { return c == '"' || c == '<' || c == '/'; }

constexpr auto shapes_a_list = [] {
  std::array<bool, 256> table{};
  for (const char c : std::string_view("()[]{},\"</")) table[static_cast<uint8_t>(c)] = true;
  return table;
}();

// Up to a comma or a closing bracket that belongs to no bracket within it.
std::string_view first_item(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (!shapes_a_list[static_cast<uint8_t>(c)]) continue;
    if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      if (depth-- == 0) return text.substr(0, at);
    } else if (c == ',' && depth == 0) {
      return text.substr(0, at);
    } else if (may_start_opaque(c)) {
      at = end_of_opaque(text, at);
    }
  }
  return text;
}

// `text` starts after a backslash. Removes the escape from it.
char take_escape(std::string_view& text) {
  const bool is_hex = text[0] == 'x';
  const std::string_view digits = is_hex ? text.substr(1, 2) : text.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8);
  if (error == std::errc()) {
    text = {end, text.end()};
    return static_cast<char>(code);
  }
  const char letter = text[0];
  text.remove_prefix(1);
  const size_t known = std::string_view("tnvfr").find(letter);
  return known == npos ? letter : static_cast<char>('\t' + known);
}

std::string unescaped(std::string_view text) {
  std::string bytes;
  for (size_t at = text.find('\\'); at != npos && at + 1 < text.size(); at = text.find('\\')) {
    bytes += text.substr(0, at);
    text.remove_prefix(at + 1);
    bytes += take_escape(text);
  }
  return bytes.append(text);
}

}  // namespace

size_t end_of_opaque(std::string_view text, size_t at) {
  if (text[at] == '"') return end_of_string(text, at);
  if (text[at] == '<' && starts_target(text, at)) return end_of_target(text, at);
  if (text[at] != '/' || !text.substr(at).starts_with("/*")) return at;
  const size_t end = text.find("*/", at + 2);
  return end == npos ? text.size() : end + 1;
}

std::string_view Items::next() {
  const std::string_view item = first_item(rest_);
  rest_ = without_blanks(clamped(rest_, item.size() + 1));
  return without_blanks(item);
}

std::string_view without_name(std::string_view item) {
  const auto* const after_name = std::ranges::find_if_not(item, is_word_character);
  return after_name != item.end() && *after_name == '=' ? std::string_view(after_name + 1, item.end()) : item;
}

std::string_view argument(std::string_view list, size_t index) {
  Items items(list);
  for (; index > 0; --index) items.next();
  return without_name(items.next());
}

std::string_view field(std::string_view text, std::string_view name) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (may_start_opaque(text[at])) at = end_of_opaque(text, at);
    if (at >= text.size() || text[at] != '=' || !text.substr(0, at).ends_with(name)) continue;
    if (at == name.size() || !is_word_character(text[at - name.size() - 1])) return first_item(text.substr(at + 1));
  }
  return {};
}

std::vector<std::string_view> elements(std::string_view value) {
  std::vector<std::string_view> result;
  if (!value.starts_with('[') && !value.starts_with('{')) return result;
  for (Items items(value.substr(1)); !items.at_end();) {
    const std::string_view item = items.next();
    if (!item.empty()) result.push_back(item);
    if (!without_blanks({item.end(), value.end()}).starts_with(',')) break;
  }
  return result;
}

std::optional<int64_t> number_in(std::string_view value) {
  if (value.size() == 1 && is_digit(value[0])) return value[0] - '0';  // Most are descriptors.
  const bool is_negative = value.starts_with('-');
  value.remove_prefix(is_negative ? 1 : 0);
  const int base = value.starts_with("0x") ? 16 : value.starts_with('0') ? 8 : 10;
  uint64_t number = 0;
  if (std::from_chars(value.begin() + (base == 16 ? 2 : 0), value.end(), number, base).ec != std::errc()) return {};
  return static_cast<int64_t>(is_negative ? 0 - number : number);
}

std::optional<Quoted> string_in(std::string_view value) {
  const size_t start = value.find('"');
  if (start == npos) return {};
  const size_t end = end_of_string(value, start);
  return Quoted{unescaped(value.substr(start + 1, end - start - 1)),
                end == value.size() || value.substr(end + 1).starts_with("...")};
}

std::optional<std::string> target_in(std::string_view descriptor) {
  const size_t start = descriptor.find('<');
  if (start == npos || !starts_target(descriptor, start)) return {};
  std::string_view target = descriptor.substr(start + 1, end_of_target(descriptor, start) - start - 1);
  if (is_path(target)) target = cut(target, '<').first;  // -yy adds a device's numbers.
  return unescaped(target);
}

}  // namespace binsmith::trace
