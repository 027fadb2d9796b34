// What a row of the table of system calls is made of.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "trace/actions/verb.h"

namespace binsmith::trace {

class Decoder;
class Names;

// Writes one argument or result, given its register.
using Writer = void(Decoder& out, uint64_t value);

struct Type {
  constexpr Type() = default;
  constexpr Type(Writer& writer) : writer(&writer) {}    // NOLINT(google-explicit-constructor): for the table's sake
  constexpr Type(const Names& names) : names(&names) {}  // NOLINT(google-explicit-constructor)

  bool exists() const { return writer != nullptr || names != nullptr; }

  Writer* writer = nullptr;
  const Names* names = nullptr;
  bool is_filled = false;
};

// A pointer to what the kernel fills: it is read after the return, and only if the call succeeded.
constexpr Type filled(Type type) {
  type.is_filled = true;
  return type;
}

struct Signature {
  std::string_view name;
  Verb verb;
  std::string_view classes;  // With spaces between.
  std::array<Type, 6> arguments;
  Type result;  // A decimal number if absent.
};

std::span<const Signature> signatures();

// The unknown signature if there is no such call.
const Signature& signature_named(std::string_view name);

// How many registers the call takes. A few writers take more than one.
size_t argument_count(const Signature& row);

// Six numbers in hexadecimal.
extern const Signature unknown_signature;

struct Numbered {
  std::string_view name;
  uint64_t number;
};

// The native calls, in the order of their numbers.
std::span<const Numbered> numbered_syscalls();

}  // namespace binsmith::trace
