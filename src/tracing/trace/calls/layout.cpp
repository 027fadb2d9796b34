#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

size_t start_of(const Member& member, size_t free) {
  return member.part != nullptr ? free : (free + member.width - 1) / member.width * member.width;
}

}  // namespace

size_t size_of(Members layout) {
  size_t end = 0;
  for (const Member& member : layout) end = start_of(member, end) + member.width;
  return end;
}

void write_members(Decoder& out, std::string_view bytes, Members layout) {
  Separator comma;
  size_t end = 0;
  for (const Member& member : layout) {
    const size_t start = start_of(member, end);
    if (start >= bytes.size()) return;
    end = start + member.width;
    const std::string_view value = bytes.substr(start, member.width);
    if (member.name.empty() || (member.is_optional && is_all_zero(value))) continue;
    out << comma() << member.name << '=';
    member.part != nullptr ? member.part(out, value) : out.write(member.type, load<uint64_t>(value));
  }
}

void write_struct(Decoder& out, std::string_view bytes, Members layout) {
  write_members(out << '{', bytes, layout);
  out << '}';
}

std::optional<std::string> fetch_bytes(Decoder& out, uint64_t address, size_t size) {
  if (const auto bytes = out.read_bytes(address, size)) return std::string(*bytes);
  out << Address(address);
  return std::nullopt;
}

void write_unknown_tail(Decoder& out, uint64_t address, size_t known, uint64_t size) {
  size = std::min(size, most_struct_bytes);
  if (size <= known) return;
  const auto tail = out.read_bytes(address + known, size - known);
  if (!tail) return void(out << ", ???");
  if (!is_all_zero(*tail)) (out << ", /* bytes " << known << ".." << size - 1 << " */ ").binary(*tail);
}

void write_sized_struct(Decoder& out, uint64_t address, uint64_t size, size_t least, Members layout) {
  if (size < least) return void(out << Address(address));
  const auto bytes = fetch_bytes(out, address, std::min(size, size_of(layout)));
  if (!bytes) return;
  write_members(out << '{', *bytes, layout);
  write_unknown_tail(out, address, bytes->size(), size);
  out << '}';
}

void text_part(Decoder& out, std::string_view bytes) {
  const std::string_view text = until_null(bytes);
  text.size() < bytes.size() || bytes.empty() ? out << Quote{text}
                                              : out << Quote{text.substr(0, text.size() - 1)} << "...";
}

void byte_list(Decoder& out, std::string_view bytes) {
  write_list<uint8_t>(out, bytes, [&](uint8_t byte, size_t) { out << Hex{byte}; });
}

void write_rest(Decoder& out, const Rest& types) {
  const size_t first = out.index;
  const size_t count = std::min(static_cast<size_t>(std::ranges::count_if(types, &Type::exists)), 6 - first);
  if (count == 0) return out.omit();
  const auto waiting = static_cast<size_t>(std::ranges::find_if(types, &Type::is_filled) - types.begin());
  const size_t start = out.has_returned && waiting < count ? waiting : 0;
  for (size_t i = start; i < count; ++i) {
    out.index = first + i;
    (out << (i > start ? ", " : "")).write(types[i], out.registers[out.index]);
    if (i == waiting && !out.has_returned) break;
  }
  out.index = first;
}

}  // namespace binsmith::trace::type
