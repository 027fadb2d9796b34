#include "reach/loading/needs.h"

#include <algorithm>

#include "base/error.h"

namespace binsmith::reach {
namespace {

struct Entry {
  uint64_t offset = 0;
  uint64_t tag = 0;
  uint64_t value = 0;
};

std::vector<Entry> read_entries(const elf::File& file) {
  std::vector<Entry> entries;
  const auto dynamic = std::ranges::find(file.segments(), uint32_t{PT_DYNAMIC}, &elf::Segment::type);
  if (dynamic == file.segments().end()) return entries;
  Reader in = file.reader(clamped(file.bytes(), dynamic->offset, dynamic->file_size), "ELF dynamic segment");
  while (!in.at_end()) {
    const Entry entry{dynamic->offset + in.offset(), in.word(file.is_64_bit()), in.word(file.is_64_bit())};
    if (entry.tag == DT_NULL) break;
    entries.push_back(entry);
  }
  return entries;
}

Bytes bytes_from(const elf::File& file, uint64_t address) {
  for (const elf::Segment& segment : file.segments()) {
    if (segment.type == PT_LOAD && address - segment.address < segment.file_size)
      return clamped(clamped(file.bytes(), segment.offset, segment.file_size), address - segment.address);
  }
  throw FormatError("its dynamic strings, at {:#x}, are in no segment", address);
}

}  // namespace

Needs read_needs(const elf::File& file) {
  const std::vector<Entry> entries = read_entries(file);
  const auto table = std::ranges::find(entries, uint64_t{DT_STRTAB}, &Entry::tag);
  if (table == entries.end()) return {};
  Reader strings = file.reader(bytes_from(file, table->value), "ELF dynamic strings");
  Needs needs;
  for (const Entry& entry : entries) {
    const auto name = [&] { return Needs::Name{std::string(strings.seek(entry.value).c_string()), entry.offset}; };
    if (entry.tag == DT_NEEDED) needs.libraries.push_back(name());
    if (entry.tag == DT_SONAME) needs.soname = name().text;
    if (entry.tag == DT_RPATH) needs.rpath = name();
    if (entry.tag == DT_RUNPATH) needs.runpath = name();
    if (entry.tag == DT_FLAGS_1) needs.shuns_system_folders = (entry.value & DF_1_NODEFLIB) != 0;
  }
  if (needs.runpath) needs.rpath.reset();
  return needs;
}

}  // namespace binsmith::reach
