// Reads FAT12, FAT16 and FAT32, with long names. Offsets are those of Microsoft's "FAT32 File System Specification".
#include "archive/dos_time.h"
#include "base/text.h"
#include "base/utf16.h"
#include "volume/formats.h"
#include "volume/volume.h"

namespace binsmith::volume {
namespace {

constexpr size_t fat_entry_size = 32;

// A disk's first sector ends as a FAT's does, and some boot loaders start it with the same jump.
bool is_fat(Bytes bytes) {
  if (bytes.size() < 512 || (bytes[0] != '\xeb' && bytes[0] != '\xe9')) return false;
  const Structure boot(bytes, "FAT boot sector");
  return boot.u16(11) >= 512 && boot.u16(11) <= 4096 && std::has_single_bit(boot.u16(11)) &&
         std::has_single_bit(boot.u8(13)) && boot.u16(14) != 0 && (boot.u8(16) == 1 || boot.u8(16) == 2) &&
         (boot.u8(21) == 0xf0 || boot.u8(21) >= 0xf8);
}

// The volume's id and then its label. Empty in the oldest boot sectors.
Bytes id_and_label(const Structure& boot) {
  const size_t signature = boot.u16(22) == 0 ? 66 : 38;
  return boot.u8(signature) == 0x29 ? boot.field(signature + 1, 15) : Bytes();
}

std::string short_name(const Structure& entry) {
  const auto part = [&](size_t offset, size_t size, uint8_t lower_case_flag) {
    const Bytes name = trim(entry.field(offset, size), " ");
    return (entry.u8(12) & lower_case_flag) != 0 ? lower_case(name) : std::string(name);
  };
  const std::string extension = part(8, 3, 0x10);
  std::string stem = part(0, 8, 0x08);
  if (entry.u8(0) == 0x05) stem.front() = '\xe5';  // As it is, that byte would mark the entry as deleted.
  return extension.empty() ? stem : stem + '.' + extension;
}

// A long name is spread over entries before the file's own, its end first.
class LongName {
 public:
  void add(const Structure& entry) {
    if ((entry.u8(0) & 0x40U) != 0 || units_.size() > 512) units_.clear();
    units_.insert(0, fmt::format("{}{}{}", entry.field(1, 10), entry.field(14, 12), entry.field(28, 4)));
    checksum_ = entry.u8(13);
  }

  // A program that knows no long names may have put another file in the entry.
  std::string take_for(const Structure& entry) {
    uint8_t sum = 0;
    for (const char byte : entry.field(0, 11)) sum = static_cast<uint8_t>(std::rotr(sum, 1) + byte);
    const std::string units = std::exchange(units_, {});
    size_t size = 0;
    while (size < units.size() && !all_zero(Bytes(units).substr(size, 2))) size += 2;
    return size > 0 && sum == checksum_ ? utf16_name(Bytes(units).substr(0, size)) : short_name(entry);
  }

 private:
  std::string units_;
  uint8_t checksum_ = 0;
};

class Fat final : public Volume {
 public:
  Fat(const Blob& bytes, Budget& budget) : Volume(fat_format, bytes, budget, "FAT file system") {
    try_reading("", [&] {
      folders_.emplace_back(".", read_boot_sector());
      while (!folders_.empty()) {
        const auto [path, content] = std::move(folders_.back());
        folders_.pop_back();
        read_folder(path, content);
      }
      fields_.add_digest(FieldKind::time, "times of its other entries", other_times_);
    });
  }

  Fields fields_of(const Member& member) const override {
    const Structure& entry = entries_[member.index];
    Fields fields;
    fields.add(FieldKind::access, "attributes", fmt::format("{:#04x}", entry.u8(11)));
    fields.add(FieldKind::time, "mtime", archive::dos_time_text(entry.u32(22)));
    fields.add(FieldKind::time, "created",
               fmt::format("{} and {} ms", archive::dos_time_text(entry.u32(14)), 10 * entry.u8(13)));
    fields.add(FieldKind::time, "accessed", archive::dos_time_text(uint32_t{entry.u16(18)} << 16U).substr(0, 10));
    return fields;
  }

 private:
  // Returns the top folder.
  Content read_boot_sector() {
    const uint64_t sector = image_.u16(11);
    const bool is_32_bit = image_.u16(22) == 0;
    const uint64_t table_size = sector * (is_32_bit ? image_.u32(36) : image_.u16(22));
    const uint64_t size = sector * (image_.u16(19) != 0 ? image_.u16(19) : image_.u32(32));
    const uint64_t root = sector * image_.u16(14) + image_.u8(16) * table_size;
    const uint64_t root_size = (image_.u16(17) * fat_entry_size + sector - 1) / sector * sector;
    if (size > image_.size())
      throw FormatError("truncated: the FAT file system has {} of {}", with_commas(image_.size()),
                        counted(size, "byte"));
    // FAT32 may keep only one of its tables up to date, and then says which.
    const uint64_t active = is_32_bit && (image_.u16(40) & 0x80U) != 0 ? image_.u16(40) & 0xfU : 0;
    if (active >= image_.u8(16)) throw FormatError("the FAT file system's active table is missing");
    table_ = image_.part(sector * image_.u16(14) + active * table_size, table_size, "FAT table");
    clusters_ = image_.part(root + root_size, size - root - root_size, "FAT clusters");
    cluster_size_ = sector * image_.u8(13);
    bits_ = is_32_bit ? 32 : clusters_.size() / cluster_size_ < 4085 ? 12 : 16;

    fields_.add(FieldKind::demand, "type", fmt::format("FAT{}", bits_));
    fields_.add(FieldKind::content, "size", byte_size(size));
    fields_.add(FieldKind::content, "made by", trim(image_.field(3, 8), " "));
    if (const Bytes named = id_and_label(image_); !named.empty()) {
      const Bytes id = named.substr(0, 4);
      fields_.add(FieldKind::content, "label", trim(named.substr(4), " "));
      fields_.add(FieldKind::identifier, "volume id",
                  skeleton_->identifiers.emplace_back(
                      fmt::format("{:04X}-{:04X}", Structure(id, "").u16(2), Structure(id, "").u16(0))));
      skeleton_->omit(id);
      const uint64_t copy = is_32_bit && image_.u16(50) < image_.u16(14) ? sector * image_.u16(50) : 0;
      if (copy != 0) skeleton_->expect(image_.field(copy + image_.offset_of(id), 4), id);
    }
    return is_32_bit ? chain(image_.u32(44), UINT64_MAX) : Content{root_size, {{0, image_.field(root, root_size)}}};
  }

  // Zero at the end of a chain.
  uint32_t cluster_after(uint64_t cluster) const {
    const uint32_t mask = (1U << std::min(bits_, 28U)) - 1;
    const uint32_t next = bits_ == 32 ? table_.u32(4 * cluster)
                                      : static_cast<uint32_t>(table_.u16(cluster * bits_ / 8) >> (cluster * bits_ % 8));
    return (next & mask) >= mask - 7 ? 0 : next & mask;
  }

  // A folder has no size, and ends with its chain.
  Content chain(uint32_t cluster, uint64_t size) {
    Content content{size};
    uint64_t position = 0;
    for (; cluster >= 2 && position < size; position += cluster_size_, cluster = cluster_after(cluster)) {
      claimed_ += cluster_size_;
      if (claimed_ > clusters_.size()) throw FormatError("chains of clusters cross or loop");
      content.add(position, clusters_.field((cluster - 2) * cluster_size_, cluster_size_));
    }
    if (size != UINT64_MAX && position < size) throw FormatError("its chain of clusters ends early");
    return content;
  }

  void add_entry(const std::string& path, const Structure& entry) {
    const uint32_t first = entry.u16(26) | (bits_ == 32 ? uint32_t{entry.u16(20)} << 16U : 0);
    const bool is_folder = (entry.u8(11) & 0x10U) != 0;
    if (is_folder) folders_.emplace_back(path, chain(first, UINT64_MAX));
    add_file(path, is_folder ? MemberType::directory : MemberType::file,
             is_folder ? Content() : chain(first, entry.u32(28)));
    entries_.push_back(entry);
  }

  void read_folder(const std::string& folder, const Content& content) {
    LongName long_name;
    for (const Content::Run& run : content.runs) {
      for (Reader in(run.bytes, "FAT folder"); in.remaining() >= fat_entry_size;) {
        const Structure entry(in.take(fat_entry_size), "FAT entry");
        if (entry.u8(0) == 0) return;
        if (entry.u8(0) == 0xe5) continue;  // Deleted.
        if ((entry.u8(11) & 0x3fU) == 0x0f) {
          long_name.add(entry);
          continue;
        }
        const std::string name = long_name.take_for(entry);
        const bool is_member = (entry.u8(11) & 0x08U) == 0 && name != "." && name != "..";
        for (const Bytes time : {entry.field(13, 7), entry.field(22, 4)}) {
          skeleton_->omit(time);
          if (!is_member) other_times_ += time;
        }
        if (!is_member) continue;
        const std::string path = path_in(folder, name, budget_);
        try_reading(path, [&] { add_entry(path, entry); });
      }
    }
  }

  Structure table_{{}, ""};
  Structure clusters_{{}, ""};
  uint64_t cluster_size_ = 0;
  unsigned bits_ = 0;
  uint64_t claimed_ = 0;
  std::vector<Structure> entries_;                        // By member.
  std::vector<std::pair<std::string, Content>> folders_;  // Yet to be read.
  std::string other_times_;
};

}  // namespace

std::unique_ptr<archive::Container> open_fat(const Blob& bytes, Budget& budget, archive::Surroundings /*around*/) {
  return is_fat(bytes.bytes()) ? std::make_unique<Fat>(bytes, budget) : nullptr;
}

}  // namespace binsmith::volume
