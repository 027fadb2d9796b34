// A netlink message is a header, a structure that its type calls for, and then attributes: each a length, a type and a
// value, which may be more attributes. Tables say how to write each type's value. What has no row, or is too short for
// its row, is shown as bytes.
//
// Lengths are the sender's word. One that runs past the end is cut there, and one that is too small ends the list.
#pragma once

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type::netlink {

// What the parts around a value have said.
struct Context {
  int family = 0;
  std::string_view link_kind, master_kind;  // Such as "bridge".
  int depth = 0;
};

// Messages hold messages, and routes hold routes. Past this depth they are shown as bytes, to spare our stack.
constexpr int deepest = 16;

// False, and nothing is written, if `bytes` is not such a value.
using Value = bool(Decoder& out, std::string_view bytes, Context& context);

using Values = std::span<const Case<Value*>>;

// Several records are in brackets, and one is not. `write_record` gets the header and the body.
template <typename Header, typename Length>
void write_records(Decoder& out, std::string_view bytes, Length Header::* length, auto write_record) {
  bool are_several = false;
  for (size_t count = 0;; ++count) {
    if (bytes.size() < sizeof(Header)) {
      out.binary(bytes);
      break;
    }
    if (out.is_enough(count)) {
      out << "...";
      break;
    }
    const auto header = load<Header>(bytes);
    const size_t whole = std::clamp<size_t>(header.*length, sizeof header, bytes.size()), step = (whole + 3) / 4 * 4;
    const bool is_last = header.*length < sizeof header || step >= bytes.size();
    if (!is_last && !std::exchange(are_several, true)) out << '[';
    write_record(header, bytes.substr(sizeof header, whole - sizeof header));
    if (is_last) break;
    out << ", ";
    bytes.remove_prefix(step);
  }
  if (are_several) out << ']';
}

void write_attributes(Decoder& out, std::string_view bytes, const Names& types, Values values, Context& context);

// The structure that starts a message's body, whose first byte is a family, and the attributes after it.
void write_body(Decoder& out, std::string_view bytes, Members layout, const Names& types, Values values);

Value text, host, host6, link_address;

template <size_t width, const auto& how = size>
bool number(Decoder& out, std::string_view bytes, Context&) {
  if (bytes.size() < width) return false;
  out.write(how, load<uint64_t>(bytes.substr(0, width)));
  return true;
}

template <const auto& layout>
bool record(Decoder& out, std::string_view bytes, Context&) {
  if (bytes.size() < size_of(layout)) return false;
  write_struct(out, bytes, layout);
  return true;
}

template <const Names& types, const auto& values>
bool nested(Decoder& out, std::string_view bytes, Context& context) {
  write_attributes(out, bytes, types, values, context);
  return true;
}

// links.cpp
void write_link(Decoder& out, std::string_view bytes);

// diagnosis.cpp. False if the family is none that we know.
bool write_diagnosis_body(Decoder& out, bool is_question, std::string_view bytes);

// routes.cpp. False if the type is of no kind that we know.
bool write_routing_body(Decoder& out, std::string_view type, std::string_view bytes);

}  // namespace binsmith::trace::type::netlink
