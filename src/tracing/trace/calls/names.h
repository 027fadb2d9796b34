// Sets of named constants. It includes little, since the kernel's headers clash with most of the C library's.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace binsmith::trace {

class Names;

// A value, to be written with the names of a set.
struct Named {
  const Names& names;
  uint64_t value;
};

class Names {
 public:
  enum class Kind : uint8_t { choice, flags, wide_flags };  // Only the last has more than 32 bits.

  struct Entry {
    uint64_t value;
    std::string_view name;
  };

  // `spelling` has the names of `values`, with commas between. `unknown` is the comment on a value that has no name.
  Names(Kind kind, std::string_view unknown, std::initializer_list<int64_t> values, std::string_view spelling);

  // For flags whose bits under `mask` are a number, as O_RDONLY is. That is written first.
  Names with_field(uint64_t mask, const Names& choices) &&;

  Named operator()(auto value) const { return {*this, narrow(static_cast<int64_t>(value))}; }
  std::string_view find(int64_t value) const;  // Empty if it has no name.

  Kind kind;
  std::string_view unknown;
  std::vector<Entry> entries;
  uint64_t field_mask = 0;
  const Names* field = nullptr;

 private:
  uint64_t narrow(int64_t value) const {
    return kind == Kind::wide_flags ? static_cast<uint64_t>(value) : static_cast<uint32_t>(value);
  }
};

// Each constant is listed once, and gives both its value and its name. Flags are written in the order of the list, and
// one that is zero counts only if it is first.
#define CHOICE(unknown, ...) Names(Names::Kind::choice, unknown, {__VA_ARGS__}, #__VA_ARGS__)
#define FLAGS(unknown, ...) Names(Names::Kind::flags, unknown, {__VA_ARGS__}, #__VA_ARGS__)
#define WIDE_FLAGS(unknown, ...) Names(Names::Kind::wide_flags, unknown, {__VA_ARGS__}, #__VA_ARGS__)

}  // namespace binsmith::trace
