// An ELF file of any class, byte order and machine. Constants are those of <elf.h>.
#pragma once

#include <string>
#include <vector>

#include "base/reader.h"
#include "elf/constants.h"

namespace binsmith::elf {

struct Header {
  Bytes identity;  // e_ident
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t version = 0;
  uint64_t entry = 0;
  uint32_t flags = 0;
};

struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t physical_address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

struct Section {
  std::string_view name;
  uint32_t index = 0;
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t alignment = 0;
  uint64_t entry_size = 0;
  Bytes bytes;  // Empty if it takes no room in the file.

  bool is_loaded() const { return (flags & SHF_ALLOC) != 0; }
  bool is_code() const { return (flags & SHF_EXECINSTR) != 0; }
};

// Bytes that belong to no header, table or section.
struct Gap {
  uint64_t offset = 0;
  Bytes bytes;
};

bool is_elf(Bytes bytes);

class File {
 public:
  // Reads the header and the two tables. Throws a FormatError if they do not fit the file.
  explicit File(Bytes bytes);

  Bytes bytes() const { return bytes_; }
  bool is_64_bit() const { return is_64_bit_; }
  const Header& header() const { return header_; }
  const std::vector<Segment>& segments() const { return segments_; }

  // By index, so the first is the null section.
  const std::vector<Section>& sections() const { return sections_; }

  // The first of that type or name; null if there is none.
  const Section* find(uint32_t type) const;
  const Section* find(std::string_view name) const;

  // Throws if there is no such section.
  const Section& section(uint64_t index) const;
  const Section* section_names() const { return names_index_ == 0 ? nullptr : &sections_[names_index_]; }

  std::string_view string_at(const Section& table, uint64_t offset) const;
  std::vector<Gap> gaps() const;

  // A reader in this file's byte order.
  Reader reader(Bytes bytes, const char* structure) const { return {bytes, structure, order_}; }

 private:
  struct Table {
    uint64_t offset = 0;
    uint64_t entry_size = 0;
    uint64_t count = 0;
  };

  Reader read_table(const Table& table, size_t entry_size, const char* structure);
  Section read_section(Reader& in, uint32_t& name_offset) const;
  void read_sections(Table table, Table& segments);
  void read_segments(const Table& table);

  Bytes bytes_;
  bool is_64_bit_ = false;
  std::endian order_ = std::endian::little;
  Header header_;
  uint32_t names_index_ = 0;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
  std::vector<Bytes> tables_;  // The header and the two tables, as they lie in the file.
};

}  // namespace binsmith::elf
