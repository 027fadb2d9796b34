// Git's index lists each tracked file with its object, and with what stat last said of it.
//
// That looks like a mere cache, but git trusts it: a file whose times, size and inode are as the index has them is not
// read. So after an edit that kept them, `git status` is clean with one index and shows the edit with another. Which
// holds depends on the working tree, so nothing in an index is incidental.
#include <fmt/core.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/structure.h"
#include "base/text.h"
#include "outline/outline.h"

namespace binsmith::outline {
namespace {

// Version 4 gives a path as how much to drop from the one before, and what to add.
void read_path(Reader& in, uint32_t version, size_t start, std::string& path) {
  if (version < 4) {
    path = in.c_string();
    in.take(-(in.offset() - start) % 8);
    return;
  }
  uint8_t byte = in.u8();
  uint64_t dropped = byte & 0x7fU;
  while (byte >= 0x80 && dropped <= path.size()) dropped = (dropped + 1) << 7U | ((byte = in.u8()) & 0x7fU);
  if (dropped > path.size()) in.fail("a path drops more than the last one had");
  path.resize(path.size() - dropped);
  path += in.c_string();
}

std::string index_checksum(Bytes bytes, size_t hash_size) {
  return hex_digest(hash_size == 32 ? "sha256" : "sha1", bytes.substr(0, bytes.size() - hash_size)).value_or("");
}

Outline read_index_with(Bytes bytes, size_t hash_size) {
  Outline out{.essence = std::string(bytes)};
  Allowance allowance(bytes);
  out.add_checksum(bytes, "checksum", bytes.substr(bytes.size() - hash_size), index_checksum(bytes, hash_size));

  Reader in(bytes.substr(0, bytes.size() - hash_size), "git index", std::endian::big);
  const uint32_t version = in.seek(4).u32();
  out.add(Entry::Kind::data, "version", std::to_string(version));
  std::string path;
  std::string cached;
  for (uint32_t count = in.u32(); count > 0; --count) {
    const size_t start = in.offset();
    const Structure own(in.take(42 + hash_size), "git index", std::endian::big);
    const uint16_t flags = own.u16(40 + hash_size) & 0xf000U;
    const uint16_t more_flags = (flags & 0x4000U) != 0 ? in.u16() : 0;
    read_path(in, version, start, path);
    const std::string name = allowance.spelled(printable(path));
    out.add(Entry::Kind::data, name,
            fmt::format("{} of mode {:o}{}", to_hex(own.field(40, hash_size)), own.u32(24),
                        flags == 0 ? "" : fmt::format(" with flags {:#x} {:#x}", flags, more_flags)));
    cached += fmt::format("{}: modified {}.{:09}, changed {}.{:09}, inode {} on {}, owned by {}:{}, {}\n", name,
                          utc_time(own.u32(8)), own.u32(12), utc_time(own.u32(0)), own.u32(4), own.u32(20), own.u32(16),
                          own.u32(28), own.u32(32), counted(own.u32(36), "byte"));
  }
  out.add_minor(Entry::Kind::leftover, "cached status of", std::move(cached));
  while (!in.at_end()) {
    const Bytes name = in.take(4);
    out.add_minor(Entry::Kind::data, "extension " + printable(name), value_text(in.take(in.u32())));
  }
  return out;
}

// Only its checksum shows which hash the repository uses, and index.skipHash leaves zeros in its place.
Outline read_git_index(Bytes bytes) {
  const Bytes end = bytes.substr(bytes.size() - 32);
  if (index_checksum(bytes, 32) == to_hex(end)) return read_index_with(bytes, 32);
  try {
    return read_index_with(bytes, 20);
  } catch (const FormatError&) {
    if (!all_zero(end)) throw;
    return read_index_with(bytes, 32);
  }
}

}  // namespace

const Format git_index{[](Bytes bytes) { return bytes.size() >= 32 && bytes.starts_with(Bytes("DIRC\0\0\0", 7)); },
                       read_git_index};

}  // namespace binsmith::outline
