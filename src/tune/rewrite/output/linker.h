// Gives the copies their addresses, and makes the new file of them and the original.
#pragma once

#include "rewrite/output/exports.h"

namespace binsmith::rewrite {

// What an instrumented program carries.
struct Counting {
  Bytes runtime;
  std::string new_profile;  // As runtime::Directory::new_profile.
};

struct Placement {
  Address hot = 0;
  Address cold = 0;
  Address tables = 0;
  Address counters = 0;
  Address call_sites = 0;
};

class Linker {
 public:
  // `copies` go with the program's functions, by index. `order` lists those that exist, as their main parts are to lie;
  // the cold parts follow in the same order. `counting` may be null.
  Linker(const Original& original, std::span<const Copy> copies, std::span<const uint32_t> order,
         const Counting* counting);

  const Placement& placement(size_t function) const { return placements_[function]; }
  uint64_t code_size() const { return code_size_; }

  // The old code that now holds jumps to the new, by address.
  std::vector<program::Extent> patches() const;

  ElfWriter& file() { return file_; }

 private:
  void plan_veneers();
  void place_everything();
  void check_patches() const;
  std::optional<std::pair<size_t, Goal>> copy_of(Address old) const;
  Address address_of(size_t function, Goal goal) const;
  void write_code(size_t function, const isa::Code& code, Address address);
  void write_patch(Address old, Address to);
  void write_jump_to_old(Address from, Address old);
  void write_function(size_t function);
  void redirect_relocations();
  void install_runtime();

  const Original& original_;
  std::span<const Copy> copies_;
  std::span<const uint32_t> order_;
  const Counting* counting_;
  ElfWriter file_;
  Exports exports_;
  std::vector<Placement> placements_;
  std::map<Address, uint64_t> veneers_;  // For old code, the offset of the new code that leads there.
  Address code_ = 0;
  uint64_t code_size_ = 0;
  Address new_profile_ = 0;
  Address profile_ = 0;
};

}  // namespace binsmith::rewrite
