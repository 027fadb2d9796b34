#include "symbols/legacy_rust.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"

namespace binsmith::symbols {
namespace {

bool is_hash(std::string_view part) {
  return part.size() == 17 && part[0] == 'h' && std::ranges::all_of(part.substr(1), is_lower_hex);
}

// For what stands between two dollar signs.
std::optional<char> escaped_character(std::string_view code) {
  static constexpr std::array<std::pair<std::string_view, char>, 8> codes = {
      {{"SP", '@'}, {"BP", '*'}, {"RF", '&'}, {"LT", '<'}, {"GT", '>'}, {"LP", '('}, {"RP", ')'}, {"C", ','}}};
  for (const auto& [name, character] : codes) {
    if (code == name) return character;
  }
  const uint64_t number = code.starts_with('u') ? parse_number(code.substr(1), 16).value_or(0) : 0;
  if (number < ' ' || number > '~') return {};
  return static_cast<char>(number);
}

void append_unescaped(std::string_view part, std::string& out) {
  if (part.starts_with("_$")) part.remove_prefix(1);
  while (!part.empty()) {
    const size_t close = part[0] == '$' ? part.find('$', 1) : std::string_view::npos;
    const auto character =
        close == std::string_view::npos ? std::nullopt : escaped_character(part.substr(1, close - 1));
    if (character) {
      out += *character;
      part.remove_prefix(close + 1);
    } else if (part.starts_with("..")) {
      out += "::";
      part.remove_prefix(2);
    } else {
      out += part[0];
      part.remove_prefix(1);
    }
  }
}

}  // namespace

std::string demangle_legacy_rust(std::string_view symbol) {
  if (!symbol.starts_with("_ZN") || !contains(symbol, "17h")) return "";
  std::string path;
  for (std::string_view rest = symbol.substr(3);;) {
    size_t size = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    rest.remove_prefix(static_cast<size_t>(end - rest.data()));
    if (error != std::errc() || size > rest.size()) return "";
    const std::string_view part = rest.substr(0, size);
    rest.remove_prefix(size);
    if (rest == "E" || rest.starts_with("E.")) return is_hash(part) ? path : "";
    if (!path.empty()) path += "::";
    append_unescaped(part, path);
  }
}

}  // namespace binsmith::symbols
