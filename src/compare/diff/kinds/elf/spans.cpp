#include "diff/kinds/elf/spans.h"

#include "base/text.h"
#include "go/build_info.h"

namespace binsmith::diff {
namespace {

using program::Image;

void add_function_table(const Image& image, const program::GoModule& module, std::vector<Span>& spans) {
  constexpr std::array<std::string_view, go::part_count> names = {
      "Go's table of functions", "Go's names of functions", "Go's units",
      "Go's source files",       "Go's line numbers",       "Go's functions"};
  for (size_t index = 0; index < names.size(); ++index) {
    const auto part = static_cast<go::Part>(index);
    const Bytes bytes = module.table[part];
    Reader slice(image.bytes_from(module.slice_of(part) + 8), "Go's module data");
    const uint64_t length = slice.u64();
    const bool covers_the_files = part == go::Part::files && length == slice.u64() && length <= bytes.size() &&
                                  length > bytes.find_last_not_of('\0') + 1;
    const Address start = module.address_of(part);
    spans.push_back({module.slice_of(part),
                     {start, start + bytes.size()},
                     static_cast<uint8_t>(covers_the_files ? 2 : 0),
                     names.at(index)});
  }
}

}  // namespace

bool is_panic_location(Bytes text, Reader rest) {
  return rest.remaining() >= 8 && rest.u32() != 0 && rest.u32() != 0 && text.ends_with(".rs") &&
         printable(text) == text;
}

bool has_length_beside(const Image& image, Address pointer, uint64_t length) {
  const program::Region* region = image.region_at(pointer);
  if (region == nullptr) return false;
  const uint64_t offset = pointer - region->extent.begin;
  if (!region->section->is_code()) {
    Reader in(clamped(region->bytes, offset + 8), "a string's length");
    return in.remaining() >= 8 && in.u64() == length;
  }
  // x86-64 has it as a whole immediate, and AArch64 in a movz. A short one is there by chance too often.
  constexpr uint64_t near = 32;
  const Bytes code = clamped(region->bytes, offset - std::min(offset, near), 2 * near);
  for (size_t at = 0; at + 4 <= code.size() && length >= 4; ++at) {
    const uint32_t word = Reader(code.substr(at), "code").u32();
    if (word == length || (word & 0x7fffffe0) == (0x52800000 | length << 5)) return true;
  }
  return false;
}

std::vector<Span> find_spans(const Image& image, std::span<const Link> links) {
  std::vector<Span> spans;
  const program::GoModule* module = image.go_module();
  const std::optional<go::BuildInfo> build =
      module != nullptr ? go::read_build_info(image.file().find(".go.buildinfo")->bytes) : std::nullopt;
  if (module != nullptr) add_function_table(image, *module, spans);

  for (const program::Region& region : image.regions()) {
    if (!region.section->name.starts_with(".data") && !region.section->name.starts_with(".rodata")) continue;
    for (auto link = std::ranges::lower_bound(links, region.extent.begin, {}, &Link::at);
         link != links.end() && link->at < region.extent.end; ++link) {
      Reader in(clamped(region.bytes, link->at + 8 - region.extent.begin), "a string's length");
      const uint64_t length = in.remaining() >= 8 && !link->is_by_name() ? in.u64() : 0;
      if (length == 0 || length > MiB) continue;
      const Bytes text = image.bytes_from(link->target).substr(0, length);
      Span span{link->at, {link->target, link->target + length}};
      if (build && text == build->version) span.table = "Go's version";
      if (build && text == build->modules) span.table = "Go's list of modules";
      if (text.size() == length && (!span.table.empty() || is_panic_location(text, in))) spans.push_back(span);
    }
  }
  std::ranges::sort(spans, {}, &Span::pointer);
  return spans;
}

}  // namespace binsmith::diff
