// Dynamic symbols for the copies of exported functions, by which dladdr and backtrace_symbols name them.
#pragma once

#include "rewrite/copy/copy.h"
#include "rewrite/output/elf_writer.h"

namespace binsmith::rewrite {

class Exports {
 public:
  // Makes room in the loader's tables.
  Exports(const Original& original, std::span<const Copy> copies, ElfWriter& out);

  // `place_of` is given a function's index and whether its hot part is meant.
  void write(const std::function<Address(size_t, bool)>& place_of, uint16_t section, ElfWriter& out) const;

 private:
  struct Entry {
    size_t symbol = 0;
    size_t function = 0;
    bool is_hot = false;
  };

  std::span<const Copy> copies_;
  const elf::Section* table_;
  std::vector<Entry> entries_;
};

}  // namespace binsmith::rewrite
