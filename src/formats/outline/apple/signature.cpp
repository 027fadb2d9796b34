// A code signature is a set of blobs. Its "code directory" has the hash of each page of the file, and of the other
// blobs. One that is ad hoc has no signer, so it only follows the file. Offsets are those of XNU's cs_blobs.h.
#include <fmt/core.h>

#include "base/digest.h"
#include "base/text.h"
#include "outline/apple/mach_o.h"

namespace binsmith::outline {
namespace {

constexpr uint32_t code_directory = 0xfade0c02;
constexpr uint32_t entitlements = 0xfade7171;
constexpr uint32_t signer = 0xfade0b01;

std::string_view algorithm_of(const Structure& directory) {
  return directory.u8(37) == 1 ? "sha1" : directory.u8(37) == 4 ? "sha384" : "sha256";
}

// Without the hashes of the pages, and what counts them. Empty unless it is ad hoc, and they are all there and right.
std::optional<std::string> essence_of_directory(const Structure& own, Bytes code) {
  const uint8_t hash_size = own.u8(36);
  const uint64_t page = uint64_t{1} << std::min<uint8_t>(own.u8(39), 32);
  Reader hashes = own.from(own.u32(16));
  if ((own.u32(12) & 2U) == 0 || own.u32(32) != code.size() || own.u32(16) < 44 || hash_size < 20 || page < 4 * KiB ||
      own.u32(28) != (code.size() + page - 1) / page || hashes.remaining() != uint64_t{own.u32(28)} * hash_size)
    return std::nullopt;
  for (; !code.empty(); code = clamped(code, page)) {
    const std::string right = hex_digest(algorithm_of(own), code.substr(0, page)).value_or("");
    if (!right.starts_with(to_hex(hashes.take(hash_size)))) return std::nullopt;
  }
  return std::string(own.field(0, own.u32(16))).replace(4, 4, 4, '\0').replace(28, 8, 8, '\0');
}

}  // namespace

std::optional<std::string> read_code_signature(const MachO& file, Outline& out) {
  const Structure whole(file.table(MachO::code_signature).bytes(), "Mach-O code signature", std::endian::big);
  if (whole.size() == 0) return "";
  const Bytes code = file.file.field(0, file.file.offset_of(whole.bytes()));
  bool only_follows = whole.bytes().end() == file.file.bytes().end() && whole.u32(8) <= 16;
  std::string essence(whole.field(0, 4));
  uint64_t end = 12 + 8 * uint64_t{whole.u32(8)};
  for (uint32_t index = 0; index < std::min(whole.u32(8), 16U); ++index) {
    const uint32_t offset = whole.u32(16 + 8 * index);
    const Structure blob = whole.part(offset, whole.u32(uint64_t{offset} + 4), "Mach-O code signature");
    only_follows &= offset >= end && all_zero(clamped(whole.bytes(), end, offset - end));
    end = offset + blob.size();
    essence += whole.field(12 + 8 * index, 4);
    if (blob.u32(0) == entitlements) out.add(Entry::Kind::text, "entitlements", std::string(blob.from(8).rest()));
    if (blob.u32(0) == signer && blob.size() > 8) only_follows = false;
    if (blob.u32(0) != code_directory) {
      essence += blob.bytes();
      continue;
    }
    out.add(Entry::Kind::data, "signed as", printable(until_nul(blob.from(blob.u32(20)).rest())));
    out.add_minor(Entry::Kind::checksum, "cdhash", hex_digest(algorithm_of(blob), blob.bytes()).value_or(""));
    const std::optional<std::string> rest = essence_of_directory(blob, code);
    only_follows &= rest.has_value();
    essence += rest.value_or("");
  }
  only_follows &= whole.u32(4) >= end && whole.u32(4) <= whole.size() && all_zero(clamped(whole.bytes(), end));
  out.add(only_follows ? Entry::Kind::checksum : Entry::Kind::signature, "code signature", value_text(whole.bytes()));
  return only_follows ? std::optional(essence) : std::nullopt;
}

}  // namespace binsmith::outline
