// One module's data, cut into pieces, and which of them code may get at from an address.
#pragma once

#include "reach/graph/graph.h"
#include "reach/pointers/indexing.h"
#include "reach/pointers/linker_sets.h"

namespace binsmith::reach {

// Whether the section holds the program's own data.
bool holds_data(const elf::Section& section);

class DataLayout {
 public:
  struct Slot {
    Address address = 0;
    bool leads_to_code = false;
  };

  struct Facts {
    std::vector<program::Symbol> objects;  // Those with a size.
    std::vector<Slot> slots;               // Where pointers lie, in order.
    std::vector<Address> taken;            // By code, or held by data.
    std::vector<Address> accessed;
  };

  using Extents = std::vector<program::Extent>;

  DataLayout(uint32_t module, const program::Image& image, Facts facts);

  // Those that hold pointers, or may come to. By address.
  std::span<const Datum> pieces() const { return pieces_; }

  // For each of the addresses that one function or object holds.
  std::vector<Extents> reached_from(std::span<const Address> held) const;

  Extents reached_by(const Walk& walk) const;

 private:
  enum class Word : uint8_t { zero, code, data, other };  // What eight bytes hold or point to.

  void cut(uint32_t module);
  void find_strays();
  const program::Symbol* object_at(Address address) const;
  std::span<const Slot> slots_in(program::Extent extent) const;
  Word word_at(Address address) const;
  bool may_start_object(Address address) const;
  program::Extent whole_object_at(Address address) const;
  Extents around(Address address) const;
  program::Extent run_of_elements(const Walk& walk) const;
  bool starts_with_pointer(const Walk& walk) const;
  bool suits(const Datum& table, const Walk& walk) const;
  void add_nearby(const Walk& walk, uint64_t entries, bool takes_all, Extents& out) const;

  const program::Image& image_;
  const Facts facts_;
  const LinkerSets sets_;
  std::vector<Datum> pieces_;
  std::vector<bool> is_stray_;  // By piece: a table that nothing refers to by its own address.
  bool has_names_ = false;
};

}  // namespace binsmith::reach
