#include "elf/versions.h"

#include <map>

#include "base/text.h"

namespace binsmith::elf {
namespace {

// Follows a chain of `count` records, each of which gives the distance to the next, and the last zero.
template <typename Visitor>
void walk(Reader in, uint64_t start, uint64_t count, size_t& budget, Visitor read_record) {
  for (uint64_t at = start; count > 0; --count) {
    if (budget-- == 0) in.fail("its records overlap");
    const uint32_t next = read_record(in.seek(at), at);
    if ((next == 0) != (count == 1)) in.fail("its chain and its count disagree");
    at += next;
  }
}

}  // namespace

std::vector<Version> read_needed_versions(const File& file) {
  const Section* section = file.find(SHT_GNU_verneed);
  if (section == nullptr) return {};
  const Section& names = file.section(section->link);
  std::vector<Version> versions;
  size_t budget = section->bytes.size();
  walk(file.reader(section->bytes, "ELF needed versions"), 0, section->info, budget, [&](Reader& in, uint64_t at) {
    if (in.u16() != VER_NEED_CURRENT) in.fail("its revision is unknown");
    const uint16_t count = in.u16();
    const std::string_view library = file.string_at(names, in.u32());
    const uint32_t first = in.u32();
    walk(in, at + first, count, budget, [&](Reader& entry, uint64_t /*at*/) {
      Version& version = versions.emplace_back(library);
      version.hash = entry.u32();
      version.flags = entry.u16();
      version.index = entry.u16();
      version.name = file.string_at(names, entry.u32());
      return entry.u32();
    });
    return in.u32();
  });
  return versions;
}

std::vector<Version> read_defined_versions(const File& file) {
  const Section* section = file.find(SHT_GNU_verdef);
  if (section == nullptr) return {};
  const Section& names = file.section(section->link);
  std::vector<Version> versions;
  size_t budget = section->bytes.size();
  walk(file.reader(section->bytes, "ELF defined versions"), 0, section->info, budget, [&](Reader& in, uint64_t at) {
    if (in.u16() != VER_DEF_CURRENT) in.fail("its revision is unknown");
    Version& version = versions.emplace_back();
    version.flags = in.u16();
    version.index = in.u16();
    const uint16_t count = in.u16();
    version.hash = in.u32();
    const uint32_t first = in.u32();
    walk(in, at + first, count, budget, [&](Reader& entry, uint64_t /*at*/) {
      (version.name.empty() ? version.name : version.file) = file.string_at(names, entry.u32());
      return entry.u32();
    });
    return in.u32();
  });
  return versions;
}

std::vector<std::string_view> read_symbol_versions(const File& file, size_t count) {
  std::vector<std::string_view> names(count);
  const Section* section = file.find(SHT_GNU_versym);
  if (section == nullptr) return names;
  std::map<uint16_t, std::string_view> by_index;
  for (const std::vector<Version>& versions : {read_needed_versions(file), read_defined_versions(file)}) {
    for (const Version& version : versions) {
      if (version.index > VER_NDX_GLOBAL) by_index.emplace(version.index, version.name);
    }
  }
  constexpr uint16_t hidden = 0x8000;
  Reader in = file.reader(section->bytes, "ELF symbol versions");
  for (std::string_view& name : names) {
    const auto found = by_index.find(in.u16() % hidden);
    if (found != by_index.end()) name = found->second;
  }
  return names;
}

Release release_of(std::string_view version) {
  if (version == "GLIBC_ABI_DT_RELR") version = "GLIBC_2.36";  // The first whose loader applies packed relocations.
  const size_t end = version.find_last_not_of("0123456789._") + 1;
  const size_t start = std::min(version.find_first_of("0123456789", version.find('_', end)), version.size());
  Release release{trim(version.substr(0, start), "_"), version.substr(start)};
  for (const std::string_view part : split(release.number, "._"))
    release.rank.push_back(parse_number(part).value_or(0));
  return release;
}

}  // namespace binsmith::elf
