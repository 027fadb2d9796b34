#include "rewrite/output/elf_writer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "base/writer.h"
#include "elf/tables.h"

namespace binsmith::rewrite {
namespace {

bool is_load(const Elf64_Phdr& segment) { return segment.p_type == PT_LOAD; }
bool has_bytes(const Elf64_Shdr& section) { return section.sh_type != SHT_NOBITS && section.sh_size > 0; }

bool holds_address(int64_t tag) {
  constexpr std::array<int64_t, 10> tags = {DT_HASH,   DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA,
                                            DT_JMPREL, DT_RELR,     DT_VERSYM, DT_VERDEF, DT_VERNEED};
  return std::ranges::count(tags, tag) > 0;
}

}  // namespace

ElfWriter::ElfWriter(const elf::File& file, uint64_t page_size, bool has_variables)
    : file_(file), page_size_(page_size), header_(load_raw<Elf64_Ehdr>(file.bytes().data())) {
  uint64_t loaded_end = 0;
  for (const elf::Segment& old : file.segments()) {
    segments_.push_back({old.type, old.flags, old.offset, old.address, old.physical_address, old.file_size,
                         old.memory_size, old.alignment});
    if (old.type != PT_LOAD) continue;
    last_load_ = segments_.size() - 1;
    loaded_end = std::max(loaded_end, old.offset + old.file_size);
    free_address_ = std::max(free_address_, old.address + old.memory_size);
  }
  for (const elf::Section& old : file.sections()) {
    sections_.push_back(
        {{0, old.type, old.flags, old.address, old.offset, old.size, old.link, old.info, old.alignment, old.entry_size},
         std::string(old.name),
         old.is_loaded() ? Bytes() : old.bytes});
  }
  check_layout();
  image_ = file.bytes().substr(0, loaded_end);

  const bool has_index = std::ranges::count(segments_, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type) > 0;
  const size_t count = segments_.size() + 2 + (has_variables ? 1 : 0) + (has_index ? 0 : 1);
  if (!move_out_of_the_way(sizeof header_ + count * sizeof(Elf64_Phdr))) extend_downwards();
}

void ElfWriter::check_layout() const {
  const auto first = std::ranges::find_if(segments_, is_load);
  if (first == segments_.end() || first->p_offset != 0 || first->p_filesz < sizeof header_)
    throw Error("its headers are not in its first segment");
  if (sections_.size() + 16 >= SHN_LORESERVE || segments_.size() > 1000 || file_.section_names() == nullptr)
    throw Error("its table of sections or segments is of an unusual form");
  for (const Elf64_Phdr& segment : segments_) {
    const uint64_t size = file_.bytes().size();
    const bool is_sound = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset &&
                          segment.p_filesz <= segment.p_memsz && segment.p_vaddr < 1ULL << 47 &&
                          segment.p_memsz < 1ULL << 47 && segment.p_align <= GiB;
    if (is_load(segment) && !is_sound)
      throw FormatError("the segment at {:#x} is damaged or cut short", segment.p_vaddr);
  }
  for (const Section& section : sections_) {
    const Elf64_Shdr& header = section.header;
    const auto holds_it = [&](const Elf64_Phdr& load) {
      return is_load(load) && header.sh_addr - load.p_vaddr == header.sh_offset - load.p_offset &&
             header.sh_offset >= load.p_offset && header.sh_offset + header.sh_size <= load.p_offset + load.p_filesz;
    };
    if (is_loaded(header) && has_bytes(header) && std::ranges::none_of(segments_, holds_it))
      throw FormatError("section {} is not where the segments say", section.name);
    if (header.sh_addralign > GiB) throw FormatError("section {} has an impossible alignment", section.name);
  }
}

bool ElfWriter::move_out_of_the_way(uint64_t headers_end) {
  const Elf64_Phdr first = *std::ranges::find_if(segments_, is_load);
  std::vector<Section*> in_order;
  for (Section& section : sections_) {
    if (is_loaded(section.header) && has_bytes(section.header)) in_order.push_back(&section);
  }
  std::ranges::stable_sort(in_order, {}, [](const Section* section) { return section->header.sh_offset; });

  uint64_t end = headers_end;
  uint64_t alignment = 8;
  size_t count = 0;
  for (; count < in_order.size() && in_order[count]->header.sh_offset < end; ++count) {
    const Elf64_Shdr& header = in_order[count]->header;
    const auto names_it = [&](const Elf64_Dyn& entry) {
      return holds_address(entry.d_tag) && entry.d_un.d_ptr == header.sh_addr;
    };
    if (header.sh_type != SHT_NOTE && in_order[count]->name != ".interp" &&
        std::ranges::none_of(dynamic_entries(), names_it))
      return false;
    end = std::max(end, header.sh_offset + header.sh_size);
    alignment = std::max(alignment, header.sh_addralign);
    // A segment of notes moves as a whole, and so do relocations that the loader takes for one table.
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_NOTE && segment.p_offset < end) end = std::max(end, segment.p_offset + segment.p_filesz);
    }
    if (header.sh_type == SHT_RELA && count + 1 < in_order.size() && in_order[count + 1]->header.sh_type == SHT_RELA)
      end = std::max(end, in_order[count + 1]->header.sh_offset + 1);
  }
  if (end > first.p_filesz) return false;
  if (count == 0) return true;

  const uint64_t start = in_order.front()->header.sh_offset;
  move_ = {first.p_vaddr + start, 0, end - start};
  move_.to = place(SHF_ALLOC, start % alignment + move_.size, alignment) + start % alignment;
  return true;
}

// In a static executable, code refers to what follows the headers. But there is room below it.
void ElfWriter::extend_downwards() {
  uint64_t shift = page_size_;
  for (const Elf64_Phdr& segment : segments_) shift = std::max(shift, is_load(segment) ? segment.p_align : 0);
  Elf64_Phdr& first = *std::ranges::find_if(segments_, is_load);
  if (header_.e_type != ET_EXEC || first.p_vaddr < shift + 64 * KiB)
    throw Error("there is no room for more program headers");
  uint64_t first_section = first.p_filesz;
  for (Section& section : sections_) {
    if (is_loaded(section.header)) first_section = std::min(first_section, section.header.sh_offset);
    if (is_loaded(section.header)) section.header.sh_offset += shift;
  }
  for (Elf64_Phdr& segment : segments_) segment.p_offset += segment.p_memsz > 0 ? shift : 0;
  first = {PT_LOAD,
           first.p_flags,
           0,
           first.p_vaddr - shift,
           first.p_vaddr - shift,
           first.p_filesz + shift,
           first.p_memsz + shift,
           first.p_align};
  image_.insert(0, shift, '\0');
  old_header_ = shift;
  const uint64_t start = aligned_up(sizeof header_ + (segments_.size() + 4) * sizeof(Elf64_Phdr), 8);
  if (start >= shift) throw Error("there is no room for more program headers");
  sections_.push_back(
      {{0, SHT_PROGBITS, SHF_ALLOC, first.p_vaddr + start, start, shift + first_section - start, 0, 0, 8},
       ".binsmith.old_headers"});
}

Address ElfWriter::place(uint64_t flags, uint64_t size, uint64_t alignment) {
  const uint32_t permissions = PF_R | ((flags & SHF_WRITE) != 0 ? PF_W : 0) | ((flags & SHF_EXECINSTR) != 0 ? PF_X : 0);
  if (!std::exchange(has_new_segment_, true) || segments_[last_load_].p_flags != permissions) {
    // A new page of memory, but not of the file, unless what comes first asks for that.
    const uint64_t page = std::max(page_size_, alignment);
    const uint64_t offset = aligned_up(image_.size(), alignment);
    free_address_ = aligned_up(free_address_, page) + offset % page;
    segments_.insert(segments_.begin() + static_cast<ptrdiff_t>(++last_load_),
                     {PT_LOAD, permissions, offset, free_address_, free_address_, 0, 0, page});
  }
  Elf64_Phdr& segment = segments_[last_load_];
  const Address address = aligned_up(free_address_, alignment);
  free_address_ = address + size;
  segment.p_memsz = free_address_ - segment.p_vaddr;
  segment.p_filesz = (flags & SHF_WRITE) != 0 ? 0 : segment.p_memsz;
  image_.resize(segment.p_offset + segment.p_filesz);
  return address;
}

Address ElfWriter::add_section(std::string name, uint64_t flags, uint64_t size, uint64_t alignment) {
  const Address address = place(flags, size, alignment);
  const Elf64_Phdr& segment = segments_[last_load_];
  const uint32_t type = (flags & SHF_WRITE) != 0 ? SHT_NOBITS : SHT_PROGBITS;
  sections_.push_back({{0, type, flags, address, segment.p_offset + address - segment.p_vaddr, size, 0, 0, alignment},
                       std::move(name)});
  return address;
}

// The old tables lie side by side, and the largest new one mostly fits where they were.
void ElfWriter::replace_tables(const std::vector<std::pair<const elf::Section*, std::string>>& tables) {
  std::map<Address, Address> holes;
  for (const auto& [old, bytes] : tables) {
    std::fill_n(at(old->address, old->size), old->size, '\0');
    if (old->address >= move_.from + move_.size) holes[old->address] = old->address + old->size;
  }
  for (auto hole = holes.begin(); hole != holes.end(); ++hole) {
    while (holes.contains(hole->second)) hole->second = holes.extract(hole->second).mapped();
  }
  for (const auto& [old, bytes] : tables) {
    constexpr uint64_t alignment = 8;
    const auto hole = std::ranges::find_if(
        holes, [&](const auto& it) { return aligned_up(it.first, alignment) + bytes.size() <= it.second; });
    const Address address =
        hole != holes.end() ? aligned_up(hole->first, alignment) : place(SHF_ALLOC, bytes.size(), alignment);
    if (hole != holes.end()) holes.emplace(address + bytes.size(), holes.extract(hole).mapped());
    char* start = at(address, bytes.size());
    std::ranges::copy(bytes, start);
    Elf64_Shdr& header = sections_[old->index].header;
    std::tie(header.sh_addr, header.sh_offset, header.sh_size) =
        std::tuple(address, start - image_.data(), bytes.size());
  }
  for (Elf64_Dyn& entry : dynamic_entries()) {
    const auto is_named = [&](const auto& table) {
      return holds_address(entry.d_tag) && entry.d_un.d_ptr == table.first->address;
    };
    if (const auto table = std::ranges::find_if(tables, is_named); table != tables.end())
      entry.d_un.d_ptr = address_of(*table->first);
    for (const auto& [old, bytes] : tables) {
      if (entry.d_tag == DT_STRSZ && old->type == SHT_STRTAB) entry.d_un.d_val = bytes.size();
    }
  }
}

void ElfWriter::set_unloaded_section(std::string name, std::string bytes) {
  auto found = std::ranges::find_if(sections_, [&](const Section& section) {
    return section.name == name && !is_loaded(section.header) && (section.header.sh_flags & SHF_GROUP) == 0;
  });
  if (found == sections_.end()) found = sections_.insert(found, {{.sh_type = SHT_PROGBITS}, std::move(name)});
  found->header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  found->header.sh_addralign = found->header.sh_type == SHT_NOTE ? found->header.sh_addralign : 1;
  found->bytes = storage_.emplace_back(std::move(bytes));
}

void ElfWriter::remove_unloaded_section(std::string_view name) {
  for (Section& section : std::span(sections_).subspan(1))
    section.is_removed |= section.name == name && !is_loaded(section.header) && section.header.sh_type != SHT_STRTAB;
}

char* ElfWriter::at(Address address, uint64_t size) {
  for (const Elf64_Phdr& segment : segments_) {
    if (is_load(segment) && address >= segment.p_vaddr && size <= segment.p_filesz &&
        address - segment.p_vaddr <= segment.p_filesz - size)
      return &image_[segment.p_offset + address - segment.p_vaddr];
  }
  throw FormatError("no segment holds the address {:#x}", address);
}

void ElfWriter::rename_section(std::string_view from, std::string to) {
  const auto found = std::ranges::find(sections_, from, &Section::name);
  if (found == sections_.end()) return;
  found->name = std::move(to);
  found->header.sh_type = SHT_PROGBITS;
}

void ElfWriter::set_frame_index(Address address, uint64_t size) {
  const auto offset = static_cast<uint64_t>(at(address, size) - image_.data());
  const auto found = std::ranges::find(segments_, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  (found != segments_.end() ? *found : segments_.emplace_back()) = {PT_GNU_EH_FRAME, PF_R, offset, address,
                                                                    address,         size, size,   4};
}

std::span<Elf64_Dyn> ElfWriter::dynamic_entries() {
  const auto segment = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (segment == segments_.end()) return {};
  char* bytes = at(segment->p_vaddr, segment->p_filesz);
  if ((bytes - image_.data()) % 8 != 0) throw FormatError("its dynamic section is not aligned");
  return {reinterpret_cast<Elf64_Dyn*>(bytes), segment->p_filesz / sizeof(Elf64_Dyn)};
}

Address ElfWriter::set_initializer(Address address) {
  const std::span<Elf64_Dyn> all = dynamic_entries();
  const auto end = std::ranges::find(all, DT_NULL, &Elf64_Dyn::d_tag);
  auto entry = std::ranges::find(all.begin(), end, DT_INIT, &Elf64_Dyn::d_tag);
  if (entry != end) return std::exchange(entry->d_un.d_ptr, address);
  // GNU ld leaves spare entries. Otherwise one must go that no loader needs.
  const bool has_spare = all.end() - end >= 2;
  if (has_spare) end[1] = {};
  for (const int64_t tag : {DT_RELACOUNT, DT_SYMENT}) {
    if (!has_spare && entry == end) entry = std::ranges::find(all.begin(), end, tag, &Elf64_Dyn::d_tag);
  }
  if (!has_spare && entry == end) throw Error("its dynamic section has no room for an initializer");
  *entry = {DT_INIT, {address}};
  return 0;
}

void ElfWriter::renew_build_id() {
  for (const elf::Section& section : file_.sections()) {
    if (section.type != SHT_NOTE || !section.is_loaded()) continue;
    for (const elf::Note& note : elf::read_notes(file_, section)) {
      if (!note.is_build_id()) continue;
      const std::string hex = hex_digest("sha256", image_).value();
      char* id =
          at(section.address + static_cast<uint64_t>(note.payload.data() - section.bytes.data()), note.payload.size());
      for (size_t index = 0; index < std::min(note.payload.size(), hex.size() / 2); ++index)
        id[index] = static_cast<char>(parse_number(hex.substr(2 * index, 2), 16).value());
    }
  }
}

void ElfWriter::finish_move() {
  if (move_.size == 0) return;
  const auto has_moved = [&](Address address) { return address - move_.from < move_.size; };
  char* from = at(move_.from, move_.size);
  char* to = at(move_.to, move_.size);
  const auto relocate = [&](Address& address, uint64_t& offset) {
    address += move_.to - move_.from;
    offset += static_cast<uint64_t>(to - from);
  };
  for (Elf64_Dyn& entry : dynamic_entries())
    entry.d_un.d_ptr += holds_address(entry.d_tag) && has_moved(entry.d_un.d_ptr) ? move_.to - move_.from : 0;
  for (Section& section : sections_) {
    if (is_loaded(section.header) && has_moved(section.header.sh_addr))
      relocate(section.header.sh_addr, section.header.sh_offset);
  }
  for (Elf64_Phdr& segment : segments_) {
    if (is_load(segment) || !has_moved(segment.p_vaddr)) continue;
    relocate(segment.p_vaddr, segment.p_offset);
    segment.p_paddr = segment.p_vaddr;
  }
  std::copy_n(from, move_.size, to);
  std::fill_n(from, move_.size, '\0');
}

std::string ElfWriter::lay_out(std::vector<Section>& sections, size_t names_index, std::string& names, uint64_t offset,
                               Elf64_Ehdr& header) {
  names.assign(1, '\0');
  for (Section& section : std::span(sections).subspan(1)) {
    section.header.sh_name = static_cast<uint32_t>(names.size());
    names.append(section.name).push_back('\0');
  }
  sections[names_index].bytes = names;
  sections.front().header = {};

  std::string table;
  for (Section& section : sections) {
    if (!is_loaded(section.header) && section.header.sh_type != SHT_NULL) {
      section.header.sh_offset = aligned_up(offset, std::clamp<uint64_t>(section.header.sh_addralign, 1, 4 * KiB));
      if (section.header.sh_type != SHT_NOBITS) section.header.sh_size = section.bytes.size();
      offset = section.header.sh_offset + section.bytes.size();
    }
    append_raw(table, section.header);
  }
  header.e_shoff = aligned_up(offset, 8);
  header.e_shnum = static_cast<uint16_t>(sections.size());
  header.e_shstrndx = static_cast<uint16_t>(names_index);
  return table;
}

void ElfWriter::write(OutputFile& out) {
  finish_move();
  finish_symbols();
  put_sections_in_order();
  write_finished(out);
}

void ElfWriter::write_finished(OutputFile& out) {
  std::string names;
  const std::string table = lay_out(sections_, names_index_, names, image_.size(), header_);
  header_.e_phoff = sizeof header_;
  header_.e_phnum = static_cast<uint16_t>(segments_.size());
  header_.e_phentsize = sizeof(Elf64_Phdr);
  header_.e_shentsize = sizeof(Elf64_Shdr);
  const Address base = std::ranges::find_if(segments_, is_load)->p_vaddr;
  const uint64_t size = segments_.size() * sizeof(Elf64_Phdr);
  for (Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_PHDR)
      segment = {PT_PHDR, segment.p_flags, sizeof header_, base + sizeof header_, base + sizeof header_, size, size, 8};
  }
  if (old_header_ != 0) {
    // glibc finds the program headers through __ehdr_start.
    Elf64_Ehdr forwarding = header_;
    forwarding.e_phoff -= old_header_;
    store_raw(&image_[old_header_], forwarding);
  }
  store_raw(image_.data(), header_);
  std::memcpy(&image_[sizeof header_], segments_.data(), size);

  uint64_t offset = 0;
  const auto write_at = [&](uint64_t start, Bytes bytes) {
    out.write(std::string(start - offset, '\0'));
    for (size_t done = 0; done < bytes.size(); done += MiB) out.write(bytes.substr(done, MiB));
    offset = start + bytes.size();
  };
  write_at(0, image_);
  for (const Section& section : sections_) {
    if (!is_loaded(section.header) && section.header.sh_type != SHT_NULL)
      write_at(section.header.sh_offset, section.bytes);
  }
  write_at(header_.e_shoff, table);
  // A program that carries a payload looks for it from the end.
  const std::vector<elf::Gap> gaps = file_.gaps();
  if (!gaps.empty() && gaps.back().bytes.end() == file_.bytes().end()) write_at(offset, gaps.back().bytes);
}

}  // namespace binsmith::rewrite
