#include "dwarf/sections.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/parallel.h"
#include "base/unpack.h"
#include "elf/tables.h"

namespace binsmith::dwarf {
namespace {

constexpr uint32_t compressed_with_zstd = 2;  // ELFCOMPRESS_ZSTD, which <elf.h> lacks before glibc 2.37.

struct AbsoluteRelocations {
  uint16_t machine;
  uint32_t of_4_bytes;
  uint32_t of_8_bytes;
};

constexpr std::array<AbsoluteRelocations, 5> absolute_relocations = {{
    {EM_X86_64, R_X86_64_32, R_X86_64_64},
    {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64},
    {EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64},
    {EM_RISCV, R_RISCV_32, R_RISCV_64},
    {EM_S390, R_390_32, R_390_64},
}};

Blob decompress(const elf::Section& section, uint32_t method, uint64_t size, Bytes packed) {
  if (method == ELFCOMPRESS_ZLIB || method == compressed_with_zstd) {
    if (auto content = unpack_whole(method == ELFCOMPRESS_ZLIB ? Packed::zlib : Packed::zstd, packed, size))
      return *content;
  }
  throw FormatError("cannot decompress {} to the {} bytes that it claims", section.name, size);
}

Blob unpacked(const elf::File& file, const elf::Section& section) {
  if ((section.flags & SHF_COMPRESSED) != 0) {
    Reader in = file.reader(section.bytes, "compressed debug section");
    const uint32_t method = in.u32();
    if (file.is_64_bit()) in.u32();
    const uint64_t size = in.word(file.is_64_bit());
    in.word(file.is_64_bit());  // The alignment.
    return decompress(section, method, size, in.rest());
  }
  Reader in(section.bytes, "compressed debug section", std::endian::big);
  if (!section.name.starts_with(".zdebug") || !in.skip("ZLIB")) return {nullptr, section.bytes};
  const uint64_t size = in.u64();
  return decompress(section, ELFCOMPRESS_ZLIB, size, in.rest());
}

Blob relocated(const elf::File& file, const elf::Section& relocations, Bytes original) {
  const auto* types = std::ranges::find(absolute_relocations, file.header().machine, &AbsoluteRelocations::machine);
  if (types == absolute_relocations.end()) return {};
  const bool is_wide = file.is_64_bit();
  const bool is_big_endian = file.header().identity[EI_DATA] == ELFDATA2MSB;
  const std::vector<elf::Symbol> symbols = read_symbols(file, file.section(relocations.link));

  std::string bytes(original);
  for (Reader in = file.reader(relocations.bytes, "relocations of a debug section"); !in.at_end();) {
    const uint64_t offset = in.word(is_wide);
    const uint64_t info = in.word(is_wide);
    uint64_t value = in.word(is_wide);
    const uint64_t type = is_wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info);
    const uint64_t index = is_wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    if (type != types->of_4_bytes && type != types->of_8_bytes) continue;
    const size_t size = type == types->of_4_bytes ? 4 : 8;
    if (index >= symbols.size() || clamped(bytes, offset).size() < size) in.fail("one is out of range");

    const elf::Symbol& symbol = symbols[index];
    const bool is_code = symbol.section < file.sections().size() && file.section(symbol.section).is_code();
    value += is_code ? object_address(symbol.section, symbol.value) : symbol.value;
    for (size_t i = 0; i < size; ++i)
      bytes[offset + (is_big_endian ? size - 1 - i : i)] = static_cast<char>(value >> (8 * i));
  }
  return Blob(std::move(bytes));
}

Sections empty_sections(const elf::File& file) {
  return {.order = file.header().identity[EI_DATA] == ELFDATA2MSB ? std::endian::big : std::endian::little};
}

void fill(Sections& sections, const elf::File& file, size_t index) {
  sections.contents[index] =
      read_debug_section(file, std::string_view(section_names[index]).substr(std::strlen(".debug_")));
}

}  // namespace

Sections read_sections(const elf::File& file) {
  Sections sections = empty_sections(file);
  parallel_for(section_names.size(), [&](size_t index) { fill(sections, file, index); });
  return sections;
}

Sections read_sections(const elf::File& file, std::initializer_list<Section> wanted) {
  Sections sections = empty_sections(file);
  for (const Section section : wanted) fill(sections, file, static_cast<size_t>(section));
  return sections;
}

Blob read_debug_section(const elf::File& file, std::string_view kind) {
  const std::string name = fmt::format(".debug_{}", kind);
  const std::string old_name = fmt::format(".zdebug_{}", kind);
  // Those in groups hold only types.
  const auto section = std::ranges::find_if(file.sections(), [&](const elf::Section& candidate) {
    return (candidate.name == name || candidate.name == old_name) && (candidate.flags & SHF_GROUP) == 0;
  });
  if (section == file.sections().end() || section->bytes.empty()) return {};

  Blob content = unpacked(file, *section);
  if (file.header().type != ET_REL) return content;
  // With SHT_REL, offsets into other debug sections are in place already.
  for (const elf::Section& table : file.sections()) {
    if (table.type == SHT_RELA && table.info == section->index) return relocated(file, table, content.bytes());
  }
  return content;
}

}  // namespace binsmith::dwarf
