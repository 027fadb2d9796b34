// Reads Apple's universal ("fat") binaries, which hold a Mach-O file or a static library for each processor.
#include "archive/coverage.h"
#include "archive/formats.h"
#include "base/apple_processors.h"
#include "base/error.h"
#include "base/structure.h"

namespace binsmith::archive {
namespace {

std::string processor_name(uint32_t type, uint32_t subtype) {
  const std::string_view name = apple_processor(type, subtype).name;
  return name.empty() ? fmt::format("processor {:#x}.{}", type, subtype % 256) : std::string(name);
}

class Universal final : public Container {
 public:
  Universal(const Blob& bytes, Budget& budget) : Container(universal_format, bytes, budget) {
    try_reading("", [&] {
      const Structure file(bytes.bytes(), "universal binary", std::endian::big);
      const bool is_wide = file.u8(3) == 0xbf;
      Coverage used(file.bytes());
      Reader in = file.from(8);
      for (uint32_t count = file.u32(4); count > 0; --count) {
        const uint32_t type = in.u32();
        const uint32_t subtype = in.u32();
        const uint64_t offset = in.word(is_wide);
        add({.name = keep(processor_name(type, subtype)), .stored = used.add(file.field(offset, in.word(is_wide)))});
        budget.add_unpacked(members_.back().stored.size());  // Parts may share their bytes.
        Fields& fields = slices_.emplace_back();
        fields.add(FieldKind::content, "processor", fmt::format("{:#x}.{:#x}", type, subtype));
        const uint32_t alignment = in.u32();
        fields.add(FieldKind::demand, "alignment", alignment);
        if (alignment >= 32 || offset % (1U << alignment) != 0) fields.add_demand("a place that is not aligned");
        fields.add(FieldKind::padding, "offset", offset);
        fields.add_slack("reserved bytes", in.take(is_wide ? 4 : 0));
      }
      used.add(in.since(0));
      used.add_rest("unused bytes", fields_);
      fields_.add(FieldKind::demand, "offsets", is_wide ? "64-bit" : "32-bit");
      fields_.add(FieldKind::padding, "size", file.size());
    });
    slices_.resize(members_.size());
  }

  Fields fields_of(const Member& member) const override { return slices_[member.index]; }

 private:
  std::vector<Fields> slices_;
};

}  // namespace

// A Java class starts alike, but has a version of 45 or more where this has its count.
std::unique_ptr<Container> open_universal(const Blob& bytes, Budget& budget, Surroundings /*surroundings*/) {
  const Bytes start = bytes.bytes().substr(0, 8);
  const bool is_universal = start.size() == 8 && start.starts_with("\xca\xfe\xba") &&
                            (start[3] == '\xbe' || start[3] == '\xbf') && all_zero(start.substr(4, 3)) &&
                            start[7] > 0 && start[7] < 45;
  return is_universal ? std::make_unique<Universal>(bytes, budget) : nullptr;
}

}  // namespace binsmith::archive
