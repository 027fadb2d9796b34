// What DWARF says of a file's variables: their names and types, and where each is kept.
#pragma once

#include <memory>

#include "dwarf/ranges.h"
#include "symbols/debug_file.h"
#include "symbols/type.h"

namespace binsmith::symbols {

// One for each stretch of code in which it stays in one place.
struct Variable {
  static constexpr uint8_t frame = UINT8_MAX;  // In place of a register: the stack pointer before the call.

  std::string_view name;
  Type type;
  dwarf::Range code;
  uint8_t base = 0;  // A register, by DWARF's number. Its value plus `offset` is the variable's value,
  int64_t offset = 0;
  bool is_in_memory = false;  // or else its address.
};

struct Global {
  std::string_view name;
  Type type;
  uint64_t address = 0;
};

struct Signature {
  Type result;
  std::vector<std::pair<std::string_view, Type>> parameters;  // With `this`.
  bool is_variadic = false;
};

// Threads may share it. What is damaged is left out, since read_source_map() tells of that.
class Declarations {
 public:
  // The arguments are as for read_source_map(). `file` must outlive it.
  Declarations(const elf::File& file, const std::string& path, std::span<const std::string> debug_roots);

  // Each takes a function's entry. The variables include those of the functions that were inlined into it.
  std::vector<Variable> variables_of(uint64_t function) const;
  std::optional<Signature> signature_of(uint64_t function) const;

  // The last that starts at or before the address.
  std::optional<Global> global_before(uint64_t address) const;

 private:
  void index(const dwarf::Unit& unit);
  void add_variables(const dwarf::Entry& scope, dwarf::Range code, Bytes frame_base, int depth,
                     std::vector<Variable>& out) const;

  std::optional<DebugFile> shared_file_;
  std::unique_ptr<dwarf::DebugInfo> shared_;
  std::unique_ptr<dwarf::DebugInfo> info_;
  Blob old_locations_;
  Blob locations_;
  std::map<uint64_t, dwarf::Entry> functions_;
  std::map<uint64_t, dwarf::Entry> globals_;
};

}  // namespace binsmith::symbols
