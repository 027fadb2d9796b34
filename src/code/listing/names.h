#pragma once

#include <string>
#include <unordered_map>

#include "program/program.h"

namespace binsmith::listing {

// What to call the functions and addresses of a program. Threads may share it.
class Names {
 public:
  // A separate debug file has the symbols that were stripped. Throws a FormatError if they are damaged.
  explicit Names(const program::Program& program, const elf::File* debug_file = nullptr);

  const program::Program& program() const { return program_; }

  // Mangled. Empty if it has none.
  std::string_view symbol_of(const program::Function& function) const;

  // Demangled, or as in "sub_11e0".
  std::string name_of(const program::Function& function) const;

  // As in "parse", "table+0x10", "puts@plt", "environ@got" or a quoted string. Empty if nothing is known to be there.
  std::string name_at(Address address) const;

 private:
  const program::Program& program_;
  std::unordered_map<Address, std::string_view> stripped_;
};

}  // namespace binsmith::listing
