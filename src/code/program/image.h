// A program as it is in memory: what lies at each address, what is named, and what the loader will patch.
//
// An object file has no addresses yet. We give each of its sections a place, and apply its relocations to a copy, so
// that nothing that builds on this needs to know the difference.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "base/ensure.h"
#include "elf/file.h"
#include "elf/unwind.h"
#include "isa/machine.h"
#include "outline/layout.h"
#include "program/function.h"
#include "program/go_module.h"

namespace binsmith::program {

enum class Role : uint8_t {
  other,
  objects,  // Functions or variables, each of which could lie elsewhere in it.
  stubs,
  slots,  // Of the GOT, or its like.
  table,  // The linker's, of a kind that only some machines have.
};

struct Region {
  const elf::Section* section = nullptr;
  Extent extent;
  Bytes bytes;  // Empty if the loader fills it with zeros.
  Role role = Role::other;

  bool holds_stubs() const { return role == Role::stubs; }
};

struct Symbol {
  std::string_view name;
  Address address = 0;
  uint64_t size = 0;
  uint8_t type = 0;
  bool is_local = false;
};

struct Relocation {
  Address at = 0;
  uint32_t type = 0;
  int64_t addend = 0;
  std::string_view symbol;        // If another module may supply the target.
  std::optional<Address> target;  // The symbol plus the addend, if it is here.
  uint8_t spent_size = 0;         // How many bytes at the place say no more than this record does.
};

class Image {
 public:
  // What it is made of must outlive it.
  explicit Image(const elf::File& file);
  explicit Image(const outline::Layout& layout);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  // Forgets all that lies outside these extents, which are in order and apart. It is then no longer exact.
  void narrow_to(std::span<const Extent> kept);
  bool is_excerpt() const { return is_excerpt_; }

  bool is_elf() const { return file_ != nullptr; }
  const elf::File& file() const {
    ensure(is_elf(), "only an ELF program has an ELF file");
    return *file_;
  }

  const isa::Machine& machine() const { return machine_; }
  const isa::Isa& isa() const { return *isa_; }
  const isa::Setting& setting() const { return setting_; }
  Address entry() const { return entry_; }
  bool is_object() const { return setting_.is_object; }

  // Whether every address in it is found. If not, it shows what changed, but cannot prove that nothing did.
  bool is_exact() const { return is_exact_; }

  // Whether its code and data hold absolute addresses that no relocation marks.
  bool has_fixed_address() const { return setting_.has_fixed_address; }

  // The same for the code at an address. Go's never does, and its numbers would often pass for one.
  bool may_hold_absolute_addresses(Address code) const {
    return has_fixed_address() && !(go_module_ && go_module_->text.contains(code));
  }

  // Each is in the order of addresses. Of the symbols at one address, the best name comes first.
  std::span<const Region> regions() const { return regions_; }
  std::span<const Symbol> symbols() const { return symbols_; }
  std::span<const Relocation> relocations() const { return relocations_; }
  std::span<const elf::FrameRecord> frames() const { return frames_; }

  // Those that neither a symbol's size nor an unwind entry tells of. An empty one runs to the next.
  std::span<const Extent> declared_functions() const { return declared_functions_; }

  // Starts of some functions, which say nothing of where they end.
  std::span<const Address> known_entries() const { return known_entries_; }

  const Region* region_named(std::string_view name) const;
  Address address_of(const elf::Section& section) const { return section_addresses_[section.index]; }

  // Null unless it is a Go program.
  const GoModule* go_module() const { return go_module_ ? &*go_module_ : nullptr; }

  // The slots that stubs know by their number.
  std::span<const Address> lazy_slots() const { return lazy_slots_; }

  // Each is null or empty if there is none.
  const Region* region_at(Address address) const;
  Bytes bytes_from(Address address) const;         // To the end of its region.
  const Symbol* symbol_at(Address address) const;  // One that starts at or covers the address.
  const Relocation* relocation_at(Address address) const;
  const elf::FrameRecord* frame_for(Address code) const;   // The FDE that starts there.
  std::optional<uint64_t> word_at(Address address) const;  // Of a pointer's size.
  std::optional<Address> pointer_at(Address address) const;
  std::string_view import_at(Address address) const;  // Where an object file's undefined symbols are taken to be.

 private:
  void place_sections();
  void sort_regions();
  void read_symbols();
  void find_anchor();
  void find_thumb_code();
  void read_arm_index();
  int64_t addend_in(uint32_t type, Bytes place) const;
  void name_go_functions(const GoModule& module);
  void sort_symbols();
  void read_dynamic_relocations();
  void link_object();
  void read_frames();
  void index_frames();

  const elf::File* file_ = nullptr;
  const isa::Machine& machine_;
  const isa::Isa* isa_ = nullptr;
  std::unique_ptr<const isa::Isa> own_isa_;
  isa::Setting setting_{.holds = [this](Address address) { return region_at(address) != nullptr; },
                        .bytes_from = [this](Address address) { return bytes_from(address); }};
  Address entry_ = 0;
  bool is_exact_ = false;
  bool is_excerpt_ = false;
  std::deque<elf::Section> own_sections_;
  std::vector<Extent> declared_functions_;
  std::vector<Address> known_entries_;
  std::vector<Address> section_addresses_;
  std::vector<Region> regions_;
  std::vector<Symbol> symbols_;
  std::vector<Relocation> relocations_;
  std::vector<Address> lazy_slots_;
  std::vector<elf::FrameRecord> frames_;
  std::vector<std::pair<Address, const elf::FrameRecord*>> frames_by_code_;
  std::deque<std::string> linked_sections_;
  std::optional<GoModule> go_module_;
  Address imports_start_ = 0;
  std::vector<std::string_view> imports_;
};

// Of things in the order of `start`, the last that starts at or before the address. Null if there is none.
template <typename Range, typename Start>
auto last_at_or_before(const Range& things, Address address, Start start) -> decltype(&*things.begin()) {
  // Without branches: the addresses that code refers to are as good as random, and each step would be mispredicted.
  auto* first = things.data();
  for (size_t count = things.size(); count > 1; count -= count / 2) {
    first = std::invoke(start, first[count / 2]) <= address ? first + count / 2 : first;
  }
  return things.empty() || std::invoke(start, *first) > address ? nullptr : first;
}

}  // namespace binsmith::program
