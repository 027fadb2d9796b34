// Arrays that the linker gathers from many files, such as a program's commands, drivers or tests.
#pragma once

#include "program/image.h"

namespace binsmith::reach {

class LinkerSets {
 public:
  // `taken` is every address that code takes or data holds, sorted.
  LinkerSets(const program::Image& image, std::span<const Address> taken);

  bool starts_at(Address address) const;
  bool ends_at(Address address) const;
  std::optional<program::Extent> innermost_at(Address address) const;

  // What one function or object reaches by the bound `address`, given all the bounds that it holds, sorted.
  std::vector<program::Extent> bounded_by(Address address, std::span<const Address> held) const;

 private:
  void add_marked_sets(const program::Region& region, std::span<const Address> taken);
  std::optional<Address> end_for(Address start, std::span<const Address> held) const;

  const program::Image& image_;
  std::vector<program::Extent> sets_;  // By start.
  std::vector<Address> ends_;          // Sorted, as are the next.
  std::vector<Address> named_ends_;    // Those of sections, and markers that are named as ends.
};

}  // namespace binsmith::reach
