#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith {

// A JSON value as it was written. A comparison must see what an ordinary tree forgets: the order of keys, repeated
// keys, and digits past a double's precision.
struct Json {
  enum class Kind : uint8_t { literal, string, array, object };  // A literal is a number, true, false or null.

  Kind kind = Kind::literal;
  std::string key;   // Its key, if it is in an object.
  std::string text;  // A string's value or a literal's spelling.
  std::vector<Json> items;

  // The last item with this key, which is the one that readers keep; an empty value if there is none.
  const Json& operator[](std::string_view wanted) const;

  // On one line, without spaces.
  std::string spelled() const;
};

// Empty if `text` is not JSON, or nests over 200 deep.
std::optional<Json> parse_json(Bytes text);

// The root's arrays and objects that have `skipped` keys are checked, and left out.
std::optional<Json> parse_json_without(Bytes text, std::initializer_list<std::string_view> skipped);

// A JSON string with its quotes. Bytes that are not UTF-8 are spelled \xNN within it.
std::string json_string(Bytes text);

}  // namespace binsmith
