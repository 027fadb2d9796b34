// Adds sections and segments to a linked file, and leaves every old address as it is.
//
// More segments need a longer table of program headers. Moving that table to the end is the easy way, and strip, which
// lays a file out anew from its sections, then breaks the file. So the table grows where it is, and the few sections in
// its way move: only the loader knows where they are. Every new byte belongs to a section.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "base/output_file.h"
#include "elf/file.h"
#include "isa/instruction.h"

namespace binsmith::rewrite {

// New content for sections that are not loaded, by name. One without any is to go.
using SectionChanges = std::map<std::string, std::string>;

class ElfWriter {
 public:
  // There may be read-only data, code, and if `has_variables` zeroed variables. Throws if the headers cannot grow.
  ElfWriter(const elf::File& file, uint64_t page_size, bool has_variables);

  // In that order. Returns its address; its bytes start as zeros.
  Address add_section(std::string name, uint64_t flags, uint64_t size, uint64_t alignment);

  // Gives tables that only the loader knows a new content, and a place with room for it. It comes before any code.
  void replace_tables(const std::vector<std::pair<const elf::Section*, std::string>>& tables);

  // Where a section of the original is, until the file is written.
  Address address_of(const elf::Section& old) const { return sections_[old.index].header.sh_addr; }
  uint16_t last_section() const { return static_cast<uint16_t>(sections_.size() - 1); }

  // Adds a section that is not loaded, or gives it other, uncompressed content.
  void set_unloaded_section(std::string name, std::string bytes);
  void remove_unloaded_section(std::string_view name);

  // The bytes at an old or new address. Threads may write through several at once. Throws if the file has none there.
  char* at(Address address, uint64_t size);

  // Tools look for unwind tables by name, so the old ones give theirs up.
  void rename_section(std::string_view from, std::string to);
  void set_frame_index(Address address, uint64_t size);
  void add_function_symbol(std::string_view name, Address address, uint64_t size);
  void set_entry(Address entry) { header_.e_entry = entry; }

  // Makes the loader call `address` first. Returns the function that it would have called, or zero.
  Address set_initializer(Address address);

  // Gives the file a build-id that follows from its old one and the new sections.
  void renew_build_id();

  void write(OutputFile& out);

  // Leaves the new symbols to a debug file like `old`, to which the file links by the name `link`. Returns its content.
  std::string write_with_companion(OutputFile& out, const elf::File& old, const SectionChanges& changes,
                                   std::string_view link);

 private:
  struct Section {
    Elf64_Shdr header{};
    std::string name;
    Bytes bytes;  // Of one that is not in the image.
    bool is_removed = false;
  };

  static bool is_loaded(const Elf64_Shdr& section) { return (section.sh_flags & SHF_ALLOC) != 0; }

  void check_layout() const;
  bool move_out_of_the_way(uint64_t headers_end);
  void extend_downwards();
  Address place(uint64_t flags, uint64_t size, uint64_t alignment);
  std::span<Elf64_Dyn> dynamic_entries();
  void finish_move();

  void write_finished(OutputFile& out);

  // Gives the sections that are not loaded their places from `offset` on, and returns the table of them all.
  static std::string lay_out(std::vector<Section>& sections, size_t names_index, std::string& names, uint64_t offset,
                             Elf64_Ehdr& header);

  // companion.cpp
  std::string companion_of(const elf::File& old, const SectionChanges& changes) const;

  // section_table.cpp
  void append_new_symbols(std::string& symbols, std::string& names) const;
  void finish_symbols();
  void put_sections_in_order();

  const elf::File& file_;
  const uint64_t page_size_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
  size_t names_index_ = 0;
  std::string image_;  // The file up to the end of what is loaded.
  std::deque<std::string> storage_;
  Address free_address_ = 0;
  size_t last_load_ = 0;
  uint64_t old_header_ = 0;  // Its offset, if the file was extended downwards.
  bool has_new_segment_ = false;

  struct Move {
    Address from = 0;
    Address to = 0;
    uint64_t size = 0;
  } move_;

  std::vector<Elf64_Sym> new_symbols_;
  std::string new_names_;
};

}  // namespace binsmith::rewrite
