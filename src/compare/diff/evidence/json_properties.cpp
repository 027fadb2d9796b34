#include "diff/evidence/json_properties.h"

#include <unordered_set>

#include "base/text.h"

namespace binsmith::diff {
namespace {

void flatten(const Json& value, const std::string& path, Properties& out) {
  constexpr size_t longest_path = 160;  // Past it, paths would cost far more than the document.
  const bool is_array = value.kind == Json::Kind::array;
  if (is_array && std::ranges::all_of(value.items, [](const Json& item) { return item.items.empty(); })) {
    std::string list;
    for (const Json& item : value.items) list += item.spelled() + '\n';
    out.push_back({Cause::text, path + "[]", std::move(list)});
    return;
  }
  if (value.items.empty() || repeats_a_key(value) || path.size() > longest_path) {
    out.push_back({Cause::text, path.empty() ? "(all)" : path, value.spelled()});
    return;
  }
  for (size_t index = 0; index < value.items.size(); ++index) {
    flatten(value.items[index], is_array ? fmt::format("{}[{}]", path, index) : json_path(path, value.items[index].key),
            out);
  }
}

}  // namespace

std::string json_path(const std::string& parent, const std::string& key) {
  const bool is_plain = !key.empty() && std::ranges::all_of(key, [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '-';
  });
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", is_plain ? key : json_string(key));
}

bool repeats_a_key(const Json& value) {
  std::unordered_set<std::string_view> keys;
  return value.kind == Json::Kind::object &&
         !std::ranges::all_of(value.items, [&](const Json& item) { return keys.insert(item.key).second; });
}

Properties json_properties(const Json& document, const std::string& path) {
  Properties properties;
  flatten(document, path, properties);
  return properties;
}

}  // namespace binsmith::diff
