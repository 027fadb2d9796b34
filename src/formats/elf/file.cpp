#include "elf/file.h"

#include <algorithm>

#include "base/error.h"

namespace binsmith::elf {
namespace {

// A relocatable cubin has types of its own for global, local, shared and reserved memory that starts out empty.
bool takes_no_room(uint16_t machine, uint32_t type) {
  const uint32_t own = type - SHT_LOPROC;
  return type == SHT_NOBITS || type == SHT_NULL ||
         (machine == EM_CUDA && (own == 7 || own == 9 || own == 10 || own == 21));
}

}  // namespace

bool is_elf(Bytes bytes) { return bytes.starts_with(ELFMAG); }

File::File(Bytes bytes) : bytes_(bytes) {
  header_.identity = Reader(bytes, "ELF header").take(EI_NIDENT, "the identity");
  const char word_size = header_.identity[EI_CLASS];
  const char byte_order = header_.identity[EI_DATA];
  if ((word_size != ELFCLASS32 && word_size != ELFCLASS64) ||
      (byte_order != ELFDATA2LSB && byte_order != ELFDATA2MSB)) {
    throw FormatError("ELF header: the class or byte order is unknown");
  }
  is_64_bit_ = word_size == ELFCLASS64;
  order_ = byte_order == ELFDATA2LSB ? std::endian::little : std::endian::big;

  Reader in = reader(bytes, "ELF header").seek(EI_NIDENT);
  Table segments;
  Table sections;
  header_.type = in.u16();
  header_.machine = in.u16();
  header_.version = in.u32();
  header_.entry = in.word(is_64_bit_);
  segments.offset = in.word(is_64_bit_);
  sections.offset = in.word(is_64_bit_);
  header_.flags = in.u32();
  const uint16_t header_size = in.u16();
  segments.entry_size = in.u16();
  segments.count = in.u16();
  sections.entry_size = in.u16();
  sections.count = in.u16();
  names_index_ = in.u16();
  if (header_size != in.offset()) in.fail("its size is wrong");
  tables_.push_back(in.since(0));

  if (sections.offset != 0) read_sections(sections, segments);
  if (names_index_ >= sections_.size()) names_index_ = 0;
  if (segments.count != 0) read_segments(segments);
}

Reader File::read_table(const Table& table, size_t entry_size, const char* structure) {
  Reader in = reader(bytes_, structure).seek(table.offset);
  if (table.entry_size != entry_size) in.fail("its entries have the wrong size");
  if (table.count > bytes_.size()) in.fail("it has more entries than the file has bytes");
  return reader(tables_.emplace_back(in.take(table.count * entry_size, "the table")), structure);
}

Section File::read_section(Reader& in, uint32_t& name_offset) const {
  name_offset = in.u32();
  return {.type = in.u32(),
          .flags = in.word(is_64_bit_),
          .address = in.word(is_64_bit_),
          .offset = in.word(is_64_bit_),
          .size = in.word(is_64_bit_),
          .link = in.u32(),
          .info = in.u32(),
          .alignment = in.word(is_64_bit_),
          .entry_size = in.word(is_64_bit_)};
}

void File::read_sections(Table table, Table& segments) {
  // Counts that do not fit the header stand in the null section.
  uint32_t unused_name = 0;
  const Section first = read_section(reader(bytes_, "ELF section table").seek(table.offset), unused_name);
  if (table.count == 0) table.count = first.size;
  if (names_index_ == SHN_XINDEX) names_index_ = first.link;
  if (segments.count == PN_XNUM) segments.count = first.info;

  Reader in = read_table(table, is_64_bit_ ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), "ELF section table");
  std::vector<uint32_t> name_offsets(table.count);
  uint64_t total = 0;
  for (uint32_t index = 0; index < table.count; ++index) {
    Section& section = sections_.emplace_back(read_section(in, name_offsets[index]));
    section.index = index;
    if (takes_no_room(header_.machine, section.type) || section.size == 0) continue;
    section.bytes = reader(bytes_, "ELF section").seek(section.offset).take(section.size, "its content");
    // A cubin's sections share bytes, but not without bound: work on a file must stay in proportion to its size.
    total += section.size;
    if (total / 4 > bytes_.size()) in.fail("the sections overlap");
  }
  if (names_index_ == SHN_UNDEF) return;
  const Section& names = section(names_index_);
  for (Section& section : sections_) section.name = string_at(names, name_offsets[section.index]);
}

void File::read_segments(const Table& table) {
  Reader in = read_table(table, is_64_bit_ ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), "ELF program header table");
  while (!in.at_end()) {
    Segment& segment = segments_.emplace_back();
    segment.type = in.u32();
    if (is_64_bit_) segment.flags = in.u32();
    for (uint64_t* field :
         {&segment.offset, &segment.address, &segment.physical_address, &segment.file_size, &segment.memory_size}) {
      *field = in.word(is_64_bit_);
    }
    if (!is_64_bit_) segment.flags = in.u32();
    segment.alignment = in.word(is_64_bit_);
  }
}

const Section* File::find(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Section::type);
  return found == sections_.end() ? nullptr : &*found;
}

const Section* File::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

const Section& File::section(uint64_t index) const {
  if (index >= sections_.size()) throw FormatError("ELF section {} does not exist", index);
  return sections_[index];
}

std::string_view File::string_at(const Section& table, uint64_t offset) const {
  return reader(table.bytes, "ELF string table").seek(offset).c_string();
}

std::vector<Gap> File::gaps() const {
  std::vector<Bytes> parts = tables_;
  for (const Section& section : sections_) {
    if (!section.bytes.empty()) parts.push_back(section.bytes);
  }
  parts.push_back(bytes_.substr(bytes_.size()));
  std::ranges::sort(parts, {}, [](Bytes part) { return part.begin(); });

  std::vector<Gap> gaps;
  const char* covered = bytes_.begin();
  for (const Bytes part : parts) {
    if (part.begin() > covered)
      gaps.push_back({static_cast<uint64_t>(covered - bytes_.begin()), {covered, part.begin()}});
    covered = std::max(covered, part.end());
  }
  return gaps;
}

}  // namespace binsmith::elf
