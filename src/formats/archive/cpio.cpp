// Reads cpio archives: "newc" and its checksummed twin, the portable "odc", and the old binary form.
#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "archive/formats.h"
#include "archive/hard_links.h"
#include "base/error.h"
#include "base/reader.h"
#include "base/text.h"

namespace binsmith::archive {
namespace {

constexpr std::string_view end_marker = "TRAILER!!!";

struct Entry {
  const char* dialect = "";
  size_t alignment = 1;
  uint64_t inode = 0, mode = 0, uid = 0, gid = 0, links = 0, mtime = 0, size = 0, name_size = 0;
  std::pair<uint64_t, uint64_t> host_device, device;
  std::optional<uint64_t> checksum;
  std::string_view name;
  Bytes name_slack, data, padding;
};

// Readers differ on blanks in a number, so none is allowed.
uint64_t read_number(Reader& in, size_t width, int base) {
  const std::optional<uint64_t> number = parse_number(in.take(width, "a header"), base);
  if (!number) in.fail("a header field is not a number");
  return *number;
}

void read_newc(Reader& in, Entry& entry, bool has_checksum) {
  entry.dialect = has_checksum ? "crc" : "newc";
  entry.alignment = 4;
  for (uint64_t* field : {&entry.inode, &entry.mode, &entry.uid, &entry.gid, &entry.links, &entry.mtime, &entry.size,
                          &entry.host_device.first, &entry.host_device.second, &entry.device.first,
                          &entry.device.second, &entry.name_size}) {
    *field = read_number(in, 8, 16);
  }
  const uint64_t checksum = read_number(in, 8, 16);
  if (has_checksum || checksum != 0) entry.checksum = checksum;
}

// The two old forms hold the same fields, as octal text or as 16-bit words.
template <typename Short, typename Long>
void read_old(Entry& entry, Short read_short, Long read_long) {
  for (uint64_t* field : {&entry.host_device.second, &entry.inode, &entry.mode, &entry.uid, &entry.gid, &entry.links}) {
    *field = read_short();
  }
  const uint64_t device = read_short();
  entry.device = {device >> 8, device & 0xff};
  entry.mtime = read_long();
  entry.name_size = read_short();
  entry.size = read_long();
}

Entry read_entry(Reader& in) {
  Entry entry;
  if (in.rest().starts_with("070701") || in.rest().starts_with("070702")) {
    read_newc(in, entry, in.take(6).back() == '2');
  } else if (in.skip("070707")) {
    entry.dialect = "odc";
    read_old(entry, [&] { return read_number(in, 6, 8); }, [&] { return read_number(in, 11, 8); });
  } else if (in.rest().starts_with("\xc7\x71") || in.rest().starts_with("\x71\xc7")) {
    entry.dialect = "binary";
    entry.alignment = 2;
    const std::endian order = in.take(2)[0] == '\x71' ? std::endian::big : std::endian::little;
    Reader words(in.take(24, "a header"), "cpio header", order);
    read_old(
        entry, [&] { return words.u16(); },
        [&] {
          const uint64_t high = words.u16();
          return high << 16 | words.u16();
        });
  } else {
    in.fail(in.remaining() < 6 ? "truncated: the end marker is missing" : "no header is where one should be");
  }
  const size_t name_start = in.offset();
  entry.name = until_nul(in.take(entry.name_size, "a name"));
  if (entry.name.size() == entry.name_size) in.fail("a name has no end");
  in.align(entry.alignment);
  entry.name_slack = in.since(name_start + entry.name.size());
  entry.data = in.take(std::min<uint64_t>(entry.size, in.remaining()));
  entry.padding = in.align(entry.alignment);
  return entry;
}

class Cpio final : public Container {
 public:
  Cpio(const Blob& bytes, Budget& budget) : Container(cpio_format, bytes, budget) {
    Reader in(bytes.bytes(), "cpio archive");
    try {
      while (read_member(in)) {
      }
      read_trailer(in.rest());
    } catch (const FormatError& error) {
      note_damage(members_.empty() ? error.what() : fmt::format("after {}: {}", members_.back().name, error.what()));
    }
    share_linked_content();
  }

  Fields fields_of(const Member& member) const override {
    if (member.record.empty()) return {};
    Reader in(member.record, "cpio archive");
    const Entry entry = read_entry(in);
    Fields fields;
    fields.add_mode(entry.mode);
    if (member.type == MemberType::file) fields.add_odd_type(entry.mode);
    fields.add_time("mtime", static_cast<int64_t>(entry.mtime));
    fields.add(owner_kind(entry.mode), "uid", entry.uid);
    fields.add(owner_kind(entry.mode), "gid", entry.gid);
    fields.add(FieldKind::layout, "cpio format", entry.dialect);
    // The kernel reads only newc and crc, and an initramfs is known by the program that it starts.
    if (entry.alignment != 4 && plain_path(entry.name) == "init")
      fields.add_demand("a form that the kernel cannot unpack");
    // These come from the packer's disk or count members, so one member more can shift them all.
    fields.add(FieldKind::padding, "inode",
               fmt::format("{} on {},{}", entry.inode, entry.host_device.first, entry.host_device.second));
    fields.add(FieldKind::padding, "link count", entry.links);
    if (member.type == MemberType::character_device || member.type == MemberType::block_device) {
      fields.add(FieldKind::access, "device", fmt::format("{},{}", entry.device.first, entry.device.second));
    }
    if (entry.checksum) {
      const std::span data(unsigned_data(entry.data), entry.data.size());
      const bool holds = *entry.checksum == std::accumulate(data.begin(), data.end(), uint32_t{0});
      fields.add(holds || member.type != MemberType::file ? FieldKind::checksum : FieldKind::stale, "checksum",
                 *entry.checksum);
    }
    if (member.type != MemberType::file && member.type != MemberType::symbolic_link)
      fields.add_slack("unused data", entry.data);
    fields.add_slack("bytes after the name", entry.name_slack);
    fields.add_slack("padding", entry.padding);
    links_.add_fields(member, fields);
    return fields;
  }

 private:
  bool read_member(Reader& in) {
    const size_t start = in.offset();
    const Entry entry = read_entry(in);
    if (entry.name == end_marker) {
      fields_.add_slack("bytes in the end marker",
                        std::string(entry.name_slack).append(entry.data).append(entry.padding));
      fields_.add(FieldKind::padding, "end marker", in.since(start).substr(0, in.since(start).find(end_marker)));
      return false;
    }
    Member& member = add({.name = entry.name,
                          .stored = entry.data,
                          .record = in.since(start),
                          .type = type_of_mode(entry.mode),
                          .is_cut = entry.data.size() < entry.size});
    if (member.is_cut) note_damage(fmt::format("truncated in {}", member.name));
    if (member.type == MemberType::file && entry.links > 1) {
      links_.add(files_.try_emplace({entry.host_device, entry.inode}, files_.size()).first->second, member);
    }
    return true;
  }

  // An initramfs is several archives in a row, the later ones compressed.
  void read_trailer(Bytes rest) {
    const size_t zeros = std::min(rest.find_first_not_of('\0'), rest.size());
    fields_.add_trailer(rest.substr(0, zeros));
    if (zeros < rest.size()) add({.name = "(trailing bytes)", .stored = rest.substr(zeros)});
  }

  // newc stores the content with the last name only.
  void share_linked_content() {
    links_.finish(*this);
    for (const auto& [file, names] : links_.groups()) {
      Bytes content;
      for (const Member* member : names) content = member->stored.empty() ? content : member->stored;
      for (Member* member : names) member->stored = member->stored.empty() ? content : member->stored;
    }
  }

  std::map<std::pair<std::pair<uint64_t, uint64_t>, uint64_t>, uint64_t> files_;
  HardLinks links_;
};

bool is_cpio(Bytes bytes) {
  if (bytes.starts_with("\xc7\x71") || bytes.starts_with("\x71\xc7")) {
    // Two bytes of magic would match too much.
    return contains(bytes.substr(bytes.size() - std::min<size_t>(bytes.size(), 64 * KiB)), end_marker);
  }
  // The NUL after the first name tells an archive from a text of digits.
  return (bytes.starts_with("070701") || bytes.starts_with("070702") || bytes.starts_with("070707")) &&
         bytes.find_first_not_of("0123456789abcdefABCDEF") >= 76 && !looks_like_text(bytes.substr(0, 8 * KiB));
}

}  // namespace

std::unique_ptr<Container> open_cpio(const Blob& bytes, Budget& budget, Surroundings /*surroundings*/) {
  return is_cpio(bytes.bytes()) ? std::make_unique<Cpio>(bytes, budget) : nullptr;
}

}  // namespace binsmith::archive
