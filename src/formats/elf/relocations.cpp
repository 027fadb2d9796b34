#include "elf/relocations.h"

namespace binsmith::elf {

std::vector<Relocation> read_relocations(const File& file, const Section& section) {
  std::vector<Relocation> relocations;
  relocations.reserve(section.bytes.size() / sizeof(Elf64_Rela));
  for (Reader in = file.reader(section.bytes, "ELF relocations"); !in.at_end();) {
    const uint64_t offset = in.u64();
    const uint64_t info = in.u64();
    relocations.push_back({offset, static_cast<uint32_t>(ELF64_R_TYPE(info)), static_cast<uint32_t>(ELF64_R_SYM(info)),
                           static_cast<int64_t>(in.u64())});
  }
  return relocations;
}

// An even word is a place. An odd one is a bitmap of the 63 words after the last.
std::vector<uint64_t> read_relative_places(const File& file, const Section& section) {
  std::vector<uint64_t> places;
  uint64_t next = 0;
  for (Reader in = file.reader(section.bytes, "ELF relative relocations"); !in.at_end();) {
    const uint64_t word = in.u64();
    if (places.size() > file.bytes().size() / 8) in.fail("there are more than the file has words");
    if (word % 2 == 0) {
      places.push_back(word);
      next = word + 8;
      continue;
    }
    for (unsigned bit = 1; bit < 64; ++bit, next += 8) {
      if ((word >> bit & 1) != 0) places.push_back(next);
    }
  }
  return places;
}

}  // namespace binsmith::elf
