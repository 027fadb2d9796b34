// A call through a pointer lands on the patch at the old entry. That costs a jump, and worse, a cache line and a page
// of old code for five bytes. In C++ it is every virtual call.
//
// To point the pointers at the copy is easy. But a program may compare two of them, so either all pointers to a
// function change or none does. In position-independent code a pointer has just two sources: the loader, by a
// relocation or a symbol, and an instruction that computes it. We can change all of the first kind. So a function moves
// if no bytes of any code could compute its address, however they are decoded.
#include "rewrite/passes/redirect_pointers.h"

#include <algorithm>
#include <array>

#include "base/writer.h"
#include "elf/tables.h"

namespace binsmith::rewrite {
namespace {

bool has_unknown_relocations(const elf::File& file) {
  constexpr int64_t crel = 0x40000026, android_rel = 0x6000000f, android_rela = 0x60000011, android_relr = 0x6fffe000;
  constexpr std::array<int64_t, 5> unknown = {DT_REL, crel, android_rel, android_rela, android_relr};
  const elf::Section* dynamic = file.find(SHT_DYNAMIC);
  return dynamic == nullptr ||
         std::ranges::any_of(elf::read_dynamic(file, *dynamic), [&](const elf::DynamicEntry& entry) {
           return std::ranges::count(unknown, entry.tag) > 0;
         });
}

// Where _GLOBAL_OFFSET_TABLE_ may be. That depends on the linker, and on whether binding is lazy.
std::vector<Address> possible_gots(const program::Image& image) {
  std::vector<Address> gots;
  for (const char* name : {".got", ".got.plt"}) {
    if (const program::Region* got = image.region_named(name))
      gots.insert(gots.end(), {got->extent.begin, got->extent.end});
  }
  for (const elf::DynamicEntry& entry : elf::read_dynamic(image.file(), *image.file().find(SHT_DYNAMIC))) {
    if (entry.tag == DT_PLTGOT) gots.push_back(entry.value);
  }
  return gots;
}

class Redirector {
 public:
  Redirector(const Original& original, std::span<Copy> copies)
      : original_(original), image_(original.image()), copies_(copies) {}

  void run() {
    for (size_t index = 0; index < copies_.size(); ++index) {
      const program::Function& function = original_.program().functions()[index];
      if (starts_alike(function, copies_[index])) candidates_.emplace(function.address(), index);
    }
    const std::vector<Address> gots = possible_gots(image_);
    std::vector<Address> known;
    for (const program::Region& region : image_.regions()) {
      if (!region.section->is_code()) continue;
      const auto computed = original_.encoder().addresses_computed(region.bytes, region.extent.begin, gots);
      if (!computed) return;
      known.insert(known.end(), computed->begin(), computed->end());
    }
    for (const Address address : known) candidates_.erase(address);
    for (const program::Relocation& relocation : image_.relocations()) known.push_back(relocation.target.value_or(0));
    std::ranges::sort(known);
    for (const program::Region& region : image_.regions()) drop_those_at_a_distance(region, known);
    drop_those_with_odd_references();
    for (const auto& [address, index] : candidates_) copies_[index].takes_over_address = true;
  }

 private:
  // Some compilers put data just before a function, and find it from a pointer to that.
  bool starts_alike(const program::Function& function, const Copy& copy) const {
    const Address entry = function.address();
    const auto entrance = std::ranges::find(copy.entrances, entry, &Copy::Entrance::old);
    if (entrance == copy.entrances.end() || entrance->goal != Goal{Goal::Space::hot, 0} ||
        image_.frame_for(entry) == nullptr || original_.intrusions().is_read({entry - 1, entry + 1}))
      return false;
    constexpr uint64_t widest_gap = 64;
    const Address section = image_.region_at(entry)->extent.begin;
    Address gap = entry;
    while (gap > section && entry - gap < widest_gap && original_.frame_at(gap - 1) == nullptr) --gap;
    return original_.program().isa().padding_size(image_.bytes_from(gap).substr(0, entry - gap)) == entry - gap;
  }

  // As `.long function - .` and `.long function - table` make them. A table starts at the last `known` address before
  // its entry. Unwind tables are full of distances, and make no pointers of them.
  void drop_those_at_a_distance(const program::Region& region, std::span<const Address> known) {
    if (region.section->type != SHT_PROGBITS || region.section->name.starts_with(".eh_frame") || candidates_.empty())
      return;
    const program::Extent code{candidates_.begin()->first, candidates_.rbegin()->first + 1};
    Address table = region.extent.begin;
    auto next = std::ranges::lower_bound(known, table);
    for (size_t at = -region.extent.begin % 4; at + 4 <= region.bytes.size(); at += 4) {
      const Address entry = region.extent.begin + at;
      for (; next != known.end() && *next <= entry; ++next) table = *next;
      const auto distance = static_cast<Address>(int64_t{load_raw<int32_t>(&region.bytes[at])});
      for (const Address origin : {entry, table}) {
        if (distance != 0 && code.contains(origin + distance)) candidates_.erase(origin + distance);
      }
    }
  }

  void drop_those_with_odd_references() {
    const auto drop_owner = [&](Address address) {
      if (const program::Function* owner = original_.program().function_at(address))
        candidates_.erase(owner->address());
    };
    for (const program::Relocation& relocation : image_.relocations()) {
      if (!relocation.target || relocation.type == image_.machine().relocations.relative) continue;
      if (relocation.symbol.empty() || relocation.addend != 0) drop_owner(*relocation.target);
      if (relocation.addend != 0) drop_owner(*relocation.target - static_cast<Address>(relocation.addend));
    }
    for (const elf::Symbol& symbol : elf::read_symbols(original_.file(), SHT_DYNSYM)) {
      if (symbol.is_defined() && symbol.type != STT_TLS && (symbol.type != STT_FUNC || symbol.is_local()))
        drop_owner(symbol.value);
    }
  }

  const Original& original_;
  const program::Image& image_;
  std::span<Copy> copies_;
  std::map<Address, size_t> candidates_;
};

}  // namespace

void redirect_pointers(const Original& original, std::span<Copy> copies) {
  if (!original.image().has_fixed_address() && !has_unknown_relocations(original.file()))
    Redirector(original, copies).run();
}

}  // namespace binsmith::rewrite
