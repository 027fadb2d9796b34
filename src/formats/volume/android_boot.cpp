// Reads Android's boot images, of versions 0 to 4 of AOSP's bootimg.h: a header, and then each part from a new page.
#include "archive/sealed.h"
#include "base/digest.h"
#include "base/text.h"
#include "volume/formats.h"
#include "volume/volume.h"

namespace binsmith::volume {
namespace {

class AndroidBoot final : public archive::Container {
 public:
  AndroidBoot(const Blob& bytes, Budget& budget)
      : Container(android_boot_format, bytes, budget), header_(bytes.bytes(), "Android boot image") {
    try_reading("", [&] {
      // Before there were versions, some vendors kept the size of a device tree in this field.
      const uint32_t version = header_.u32(40);
      version == 3 || version == 4 ? read_new_header(version) : read_old_header(version);
    });
  }

  Fields fields_of(const Member& /*member*/) const override { return {}; }

 private:
  void add_text(std::string_view name, size_t offset, size_t size) {
    const Bytes field = header_.field(offset, size);
    fields_.add(FieldKind::content, name, field.substr(0, field.find_last_not_of('\0') + 1));
  }

  void add_number(std::string_view name, size_t offset, bool is_wide = false) {
    fields_.add(FieldKind::content, name, fmt::format("{:#x}", header_.word(offset, is_wide)));
  }

  // Each part is given by its name and the offset of its size. Returns what the image's id is the hash of.
  std::string read_parts(uint64_t header_size, uint64_t page, const std::vector<std::pair<Bytes, size_t>>& parts) {
    if (page < header_size || !std::has_single_bit(page)) header_.fail("its pages have an impossible size");
    Reader in = header_.from(header_size);
    fields_.add_slack("bytes after the header", in.align(page));
    std::string hashed;
    for (const auto& [name, size] : parts) {
      const Bytes content = in.take(header_.u32(size), "a part");
      if (!content.empty()) add({.name = name, .stored = content});
      hashed.append(content).append(header_.field(size, 4));
      fields_.add_slack(fmt::format("bytes after the {}", name), in.align(page));
    }
    // Verified boot appends a hash of all that came before.
    if (all_zero(in.rest())) {
      fields_.add(FieldKind::padding, "size", header_.size());
    } else {
      fields_.add_digest(FieldKind::signature, "what follows the parts", in.rest());
      archive::add_signed_bytes(header_.bytes(), fields_);
    }
    return hashed;
  }

  void read_old_header(uint32_t version) {
    std::vector<std::pair<Bytes, size_t>> parts = {{"kernel", 8}, {"ramdisk", 16}, {"second stage", 24}};
    if (version == 1 || version == 2) parts.emplace_back("recovery overlay", 1632);
    if (version >= 2) parts.emplace_back("device tree", version == 2 ? 1648 : 40);
    fields_.add(FieldKind::demand, "version", version <= 2 ? version : 0);
    add_number("kernel address", 12);
    add_number("ramdisk address", 20);
    add_number("second stage's address", 28);
    add_number("tags address", 32);
    add_number("page size", 36);
    add_number("system version", 44);
    add_text("name", 48, 16);
    add_text("command line", 64, 512);
    add_text("rest of the command line", 608, 1024);
    if (version == 1 || version == 2) {
      add_number("recovery overlay's offset", 1636, true);
      add_number("header size", 1644);
    }
    if (version == 2) add_number("device tree's address", 1652, true);
    const std::string hashed = read_parts(version == 1 ? 1648 : version == 2 ? 1660 : 1632, header_.u32(36), parts);
    const bool is_right =
        hex_digest("sha1", hashed) == to_hex(header_.field(576, 20)) && all_zero(header_.field(596, 12));
    fields_.add(is_right ? FieldKind::checksum : FieldKind::content, "id", to_hex(header_.field(576, 32)));
    fields_.add(FieldKind::demand, "its id is its hash", is_right ? "yes" : "no");
  }

  void read_new_header(uint32_t version) {
    std::vector<std::pair<Bytes, size_t>> parts = {{"kernel", 8}, {"ramdisk", 12}};
    if (version == 4) parts.emplace_back("signature", 1580);
    if (version == 4 && header_.u32(1580) != 0) archive::add_signed_bytes(header_.bytes(), fields_);
    fields_.add(FieldKind::demand, "version", version);
    add_number("system version", 16);
    add_number("header size", 20);
    fields_.add_slack("reserved bytes", header_.field(24, 16));
    add_text("command line", 44, 1536);
    read_parts(version == 4 ? 1584 : 1580, 4 * KiB, parts);
  }

  Structure header_;
};

}  // namespace

std::unique_ptr<archive::Container> open_android_boot(const Blob& bytes, Budget& budget,
                                                      archive::Surroundings /*around*/) {
  const bool is_boot_image = bytes.bytes().starts_with("ANDROID!") && !looks_like_text(bytes.bytes().substr(0, KiB));
  return is_boot_image ? std::make_unique<AndroidBoot>(bytes, budget) : nullptr;
}

}  // namespace binsmith::volume
