// Reads a disk's table of partitions: an MBR with its chain of logical partitions, or a GPT as UEFI defines it.
#include <algorithm>
#include <array>

#include "archive/decoder.h"
#include "base/text.h"
#include "base/utf16.h"
#include "volume/formats.h"
#include "volume/volume.h"

namespace binsmith::volume {
namespace {

constexpr uint64_t mbr_sector = 512;

Structure mbr_entry(const Structure& sector, size_t index) { return sector.part(446 + 16 * index, 16, "MBR entry"); }

// Two bytes of magic would match too much.
bool is_disk(Bytes bytes) {
  if (clamped(bytes, 510, 2) != "\x55\xaa") return false;
  bool has_partition = false;
  for (size_t index = 0; index < 4; ++index) {
    const Structure entry = mbr_entry({bytes, "MBR"}, index);
    if ((entry.u8(0) & 0x7fU) != 0 || (entry.u8(4) != 0 && entry.u32(12) == 0)) return false;
    has_partition |= entry.u8(4) != 0 && entry.u32(8) != 0;
  }
  return has_partition;
}

// Without such an entry, a GPT is only what an earlier use of the disk left behind.
bool protects_a_gpt(const Structure& mbr) {
  return std::ranges::any_of(std::array<size_t, 4>{0, 1, 2, 3},
                             [&](size_t index) { return mbr_entry(mbr, index).u8(4) == 0xee; });
}

// Its first three parts are little-endian.
std::string guid_text(Bytes field) {
  std::string bytes(field);
  for (const auto& [begin, end] : {std::pair{0, 4}, {4, 6}, {6, 8}})
    std::reverse(bytes.begin() + begin, bytes.begin() + end);
  return uuid_text(bytes);
}

class Disk final : public Volume {
 public:
  Disk(const Blob& bytes, Budget& budget) : Volume(disk_format, bytes, budget, "disk image") {
    try_reading("", [&] {
      fields_.add(FieldKind::content, "size", byte_size(image_.size()));
      fields_.add_digest(FieldKind::content, "boot code", image_.field(0, 440));
      add_identifier("disk id", fmt::format("{:08x}", image_.u32(440)), image_.field(440, 4), fields_);
      const uint64_t sector = clamped(image_.bytes(), mbr_sector, 8) == "EFI PART" ? mbr_sector : 4 * KiB;
      const bool has_gpt = protects_a_gpt(image_) && clamped(image_.bytes(), sector, 8) == "EFI PART";
      fields_.add(FieldKind::demand, "table", has_gpt ? "GPT" : "MBR");
      has_gpt ? read_gpt(sector) : read_mbr();
    });
  }

  Fields fields_of(const Member& member) const override { return partitions_[member.index]; }

 private:
  void add_identifier(std::string_view name, std::string text, Bytes field, Fields& fields) {
    fields.add(FieldKind::identifier, name, text);
    skeleton_->identifiers.push_back(std::move(text));
    skeleton_->omit(field);
  }

  Fields& add_partition(uint64_t number, uint64_t sector, uint64_t first, uint64_t count) {
    if (first > image_.size() / sector || count > image_.size() / sector - first)
      throw FormatError("truncated: partition {} ends past the image", number);
    const Bytes bytes = image_.field(first * sector, count * sector);
    add_file(fmt::format("partition {}", number), MemberType::file, {bytes.size(), {{0, bytes}}});
    Fields& fields = partitions_.emplace_back();
    fields.add(FieldKind::content, "sectors", fmt::format("{} from {}", with_commas(count), with_commas(first)));
    return fields;
  }

  void add_mbr_partition(uint64_t number, const Structure& entry, uint64_t base) {
    Fields& fields = add_partition(number, mbr_sector, base + entry.u32(8), entry.u32(12));
    fields.add(FieldKind::content, "type", fmt::format("{:#04x}{}", entry.u8(4), entry.u8(0) != 0 ? ", bootable" : ""));
  }

  void read_mbr() {
    uint64_t next_logical = 5;
    for (size_t index = 0; index < 4; ++index) {
      const Structure entry = mbr_entry(image_, index);
      const bool is_extended = entry.u8(4) == 0x05 || entry.u8(4) == 0x0f || entry.u8(4) == 0x85;
      // One that starts with the table is the image itself, as in an ISO that also boots from a stick.
      if (entry.u8(4) != 0 && entry.u32(8) != 0 && !is_extended) add_mbr_partition(index + 1, entry, 0);
      for (uint64_t at = entry.u32(8), link = is_extended ? 1 : 0; link != 0; at = entry.u32(8) + link) {
        const Structure table = image_.part(at * mbr_sector, mbr_sector, "table of a logical partition");
        spend(mbr_sector);
        if (mbr_entry(table, 0).u8(4) != 0) add_mbr_partition(next_logical++, mbr_entry(table, 0), at);
        link = mbr_entry(table, 1).u32(8);
      }
    }
  }

  // Returns the entries that it leads to.
  Structure check_gpt_header(const Structure& header, uint64_t sector) {
    if (header.u32(84) < 128 || header.u32(12) < 92 || header.u64(72) > image_.size() / sector)
      header.fail("its sizes are impossible");
    const Structure entries =
        image_.part(header.u64(72) * sector, uint64_t{header.u32(80)} * header.u32(84), "GPT entries");
    skeleton_->expect(header.field(16, 4),
                      archive::crc32_of(std::string(header.field(0, header.u32(12))).replace(16, 4, 4, '\0')));
    skeleton_->expect(header.field(88, 4), archive::crc32_of(entries.bytes()));
    return entries;
  }

  void read_gpt(uint64_t sector) {
    const Structure header = image_.part(sector, sector, "GPT header");
    const Structure entries = check_gpt_header(header, sector);
    add_identifier("disk GUID", guid_text(header.field(56, 16)), header.field(56, 16), fields_);

    // An image that is meant to be grown may lack the copy at its end.
    Bytes copies;
    const Bytes last = header.u64(32) > 1 && header.u64(32) < image_.size() / sector
                           ? image_.field(header.u64(32) * sector, sector)
                           : "";
    if (last.starts_with("EFI PART")) {
      copies = check_gpt_header({last, "GPT header"}, sector).bytes();
      skeleton_->expect(last.substr(56, 16), header.field(56, 16));
    }
    for (uint64_t index = 0; index < header.u32(80); ++index) {
      const Structure entry = entries.part(index * header.u32(84), 128, "GPT entry");
      if (all_zero(entry.field(0, 16))) continue;
      Fields& fields = add_partition(index + 1, sector, entry.u64(32), entry.u64(40) + 1 - entry.u64(32));
      fields.add(FieldKind::content, "type", guid_text(entry.field(0, 16)));
      fields.add(FieldKind::content, "name", until_nul(utf16_name(entry.field(56, 72))));
      fields.add(FieldKind::content, "attributes", fmt::format("{:#x}", entry.u64(48)));
      add_identifier("GUID", guid_text(entry.field(16, 16)), entry.field(16, 16), fields);
      skeleton_->expect(clamped(copies, index * header.u32(84) + 16, 16), entry.field(16, 16));
    }
  }

  std::vector<Fields> partitions_;
};

}  // namespace

std::unique_ptr<archive::Container> open_disk(const Blob& bytes, Budget& budget, archive::Surroundings /*around*/) {
  return is_disk(bytes.bytes()) ? std::make_unique<Disk>(bytes, budget) : nullptr;
}

}  // namespace binsmith::volume
