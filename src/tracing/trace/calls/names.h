// Sets of named constants.
//
// Their values are written out, and not taken from headers: a program that is built on one kernel's headers must name
// what a later kernel has, and the kernel's headers clash with the C library's. A set is text until it is first used,
// so the thousands of names do not slow the start of every command.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace binsmith::trace {

class Names;

// A value, to be written with the names of a set.
struct Named {
  std::string_view name() const;  // Empty if it has none.

  const Names& names;
  uint64_t value;
};

class Names {
 public:
  // Only the wide ones have more than 32 bits. A decimal choice is signed, and the others are written in hexadecimal.
  enum class Kind : uint8_t { choice, wide_choice, decimal_choice, flags, wide_flags };

  struct Entry {
    uint64_t value;
    std::string_view name;
  };

  // Bits among flags that are a number, as O_RDONLY is. That is written first.
  struct Field {
    uint64_t mask;
    const Names* choices;
  };

  // `list` is such as "A=0 B=0x10 C=-1". Flags are written in its order, and one that is zero counts only if it is
  // first. `unknown` is the comment on a value that has no name.
  Names(Kind kind, std::string_view unknown, std::string_view list, Field field = {})
      : kind(kind), unknown(unknown), list(list), field(field) {}

  Named operator()(auto value) const { return {*this, narrow(static_cast<int64_t>(value))}; }
  std::string_view find(int64_t value) const;  // Empty if it has no name.

  std::span<const Entry> entries() const {
    if (!is_read_.load(std::memory_order_acquire)) read_list();
    return entries_;
  }

  const Kind kind;
  const std::string_view unknown, list;
  const Field field;

 private:
  uint64_t narrow(int64_t value) const {
    return kind == Kind::wide_flags || kind == Kind::wide_choice ? static_cast<uint64_t>(value)
                                                                 : static_cast<uint32_t>(value);
  }
  void read_list() const;

  mutable std::vector<Entry> entries_;
  mutable std::atomic<bool> is_read_ = false;
};

inline std::string_view Named::name() const { return names.find(static_cast<int64_t>(value)); }

}  // namespace binsmith::trace
