// LLVM could do this too, but its reader of object files ends the process on some kinds of damage.
#include "symbols/debug_section.h"

#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "elf/tables.h"

namespace binsmith::symbols {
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
  if (size > 64 * MiB && size / 2000 > packed.size())
    throw FormatError("{} claims to unpack from {} to {} bytes", section.name, packed.size(), size);

  // Not cleared, so a size that lies costs no resident memory.
  const std::shared_ptr<void> memory(std::malloc(size + 1), std::free);
  if (!memory) throw FormatError("{} claims {} bytes, which do not fit in memory", section.name, size);
  bool is_whole = false;
  if (method == ELFCOMPRESS_ZLIB) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    is_whole = libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), memory.get(), size, nullptr) ==
               LIBDEFLATE_SUCCESS;
  } else if (method == compressed_with_zstd) {
    is_whole = ZSTD_decompress(memory.get(), size, packed.data(), packed.size()) == size;
  }
  if (!is_whole) throw FormatError("cannot decompress {}", section.name);
  return {memory, Bytes(static_cast<const char*>(memory.get()), size)};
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

}  // namespace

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

}  // namespace binsmith::symbols
