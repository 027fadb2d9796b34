// The new .eh_frame and its index. They hold the old entries too, since a debugger reads only one such section.
#pragma once

#include "rewrite/copy/copy.h"

namespace binsmith::rewrite {

class FrameTable {
 public:
  explicit FrameTable(const Original& original);

  // Adds an FDE. Its code and its exception table lie at offsets from the addresses that the two will point to.
  void add(const Frame& frame, const Address* fragment, const Address* tables);

  uint64_t size() const { return bytes_.size() + 4; }
  uint64_t index_size() const { return 12 + 8 * entries_.size(); }

  // Throws if something is out of reach.
  void write(char* bytes, Address address, char* index, Address index_address) const;

 private:
  struct Pointer {
    uint32_t at = 0;
    uint8_t size = 4;
    const Address* base = nullptr;  // Null for an old address.
    Address offset = 0;

    Address target() const { return (base != nullptr ? *base : 0) + offset; }
  };

  uint32_t cie_for(const elf::Cie& cie);
  void append_pointer(const Address* base, Address offset);
  void close_record(size_t start);

  std::string bytes_;
  std::vector<Pointer> pointers_;
  std::vector<std::pair<Pointer, uint32_t>> entries_;  // Some code, and the offset of its FDE.
  std::unordered_map<const elf::Cie*, uint32_t> cies_;
};

}  // namespace binsmith::rewrite
