// Structures that are described by a table of their members, and arguments whose types depend on an earlier one.
//
// A table needs no header of the kernel's, so it can have members that are newer than the build. It also suits the many
// structures that have grown over the years and come with their size: a member is written if it starts within that.
#pragma once

#include <span>

#include "base/text.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {

// Writes what is more than a number.
using Part = void(Decoder& out, std::string_view bytes);

// A number is aligned to its size, and a part is not. A member without a name is not written.
struct Member {
  constexpr Member(std::string_view name, uint16_t width, Type type = size) : name(name), width(width), type(type) {}
  constexpr Member(std::string_view name, uint16_t width, Part& part) : name(name), width(width), part(&part) {}

  std::string_view name;
  uint16_t width;
  Type type;
  Part* part = nullptr;
  bool is_optional = false;
};

// It is left out while it is zero, as reserved members are.
constexpr Member if_set(Member member) {
  member.is_optional = true;
  return member;
}

using Members = std::span<const Member>;

// The kernel refuses a structure that claims more than a page.
constexpr uint64_t most_struct_bytes = 4096;

size_t size_of(Members layout);

// `bytes` must not be a view of what Decoder::read_bytes gave, since a member may point to more.
void write_members(Decoder& out, std::string_view bytes, Members layout);
void write_struct(Decoder& out, std::string_view bytes, Members layout);  // With braces.

// A copy that outlasts later reads. It writes the address if it fails.
std::optional<std::string> fetch_bytes(Decoder& out, uint64_t address, size_t size);

// For a structure that is `size` bytes long, of which we know `known`: the rest, unless that is all zeros.
void write_unknown_tail(Decoder& out, uint64_t address, size_t known, uint64_t size);

// One that is shorter than `least` is shown as its address.
void write_sized_struct(Decoder& out, uint64_t address, uint64_t size, size_t least, Members layout);

inline bool is_all_zero(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string_view::npos; }

// An array that has been read already. `write_item` gets each item and its index.
template <typename T>
void write_list(Decoder& out, std::string_view bytes, auto write_item) {
  Separator comma;
  out << '[';
  for (size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
    if (out.is_enough(i)) return void(out << comma() << "...]");
    out << comma();
    write_item(load<T>(bytes.substr(i * sizeof(T))), i);
  }
  out << ']';
}

void text_part(Decoder& out, std::string_view bytes);  // Up to its null, with "..." if it has none.
void byte_list(Decoder& out, std::string_view bytes);  // "[0x1, 0]"

template <const auto& layout>
void struct_part(Decoder& out, std::string_view bytes) {
  write_struct(out, bytes, layout);
}

template <const auto& layout>
void struct_at(Decoder& out, uint64_t address) {
  if (const auto bytes = fetch_bytes(out, address, size_of(layout))) write_struct(out, *bytes, layout);
}

template <const Names& names>
void commented(Decoder& out, uint64_t value) {
  write_commented(out, names(value));
}

// "[O_NONBLOCK]"
template <const Names& names, typename Number = uint32_t>
void named_at(Decoder& out, uint64_t address) {
  if (const auto value = out.fetch<Number>(address)) out << '[' << names(*value) << ']';
}

// The types of the present argument and those after it.
using Rest = std::array<Type, 5>;

// Writes them as one argument, which waits for the return at the first that the kernel fills.
void write_rest(Decoder& out, const Rest& types);

// What goes with some of the constants of a set. Tables give these by name, so that each value is written out just
// once.
template <typename Value>
struct Case {
  std::string_view names;  // With spaces between.
  Value value;
};

template <typename Value>
const Value* case_for(std::span<const Case<Value>> cases, std::string_view name) {
  const auto found = std::ranges::find_if(cases, [&](const Case<Value>& each) { return has_word(each.names, name); });
  return found != cases.end() ? &found->value : nullptr;
}

// Writes the arguments that go with `choice`.
inline void write_case(Decoder& out, std::span<const Case<Rest>> cases, Named choice, const Rest& otherwise) {
  const Rest* types = case_for(cases, choice.name());
  write_rest(out, types != nullptr ? *types : otherwise);
}

}  // namespace binsmith::trace::type
