// A unit's list of source files, and the program that gives the line of each address.
#pragma once

#include <filesystem>

#include "dwarf/entries.h"
#include "dwarf/position.h"

namespace binsmith::dwarf {

// The rows of a stretch of code, by address. The last only marks its end. Files are numbered as in their table.
using Sequence = std::vector<LineRow>;

// All that a debugger uses of a row.
struct FullRow : LineRow {
  uint32_t discriminator = 0;
  bool is_statement = false;  // A breakpoint on its line belongs here.
  bool ends_prologue = false;
  bool starts_epilogue = false;
};
using FullSequence = std::vector<FullRow>;

class LineTable {
 public:
  // Reads the header. A unit that has no table gets an empty one.
  explicit LineTable(const Unit& unit);

  // As the compiler spelled it, since "build/../a.c" need not be "a.c". Empty if there is no such file.
  std::filesystem::path path_of(uint64_t file) const;

  // Of the rows that share an address, the last is kept. The others cover no code.
  std::vector<Sequence> sequences() const;

  // With every row.
  std::vector<FullSequence> full_sequences() const;

  // A table with this one's header, and so its files, but other rows.
  std::string with_rows(std::span<const FullSequence> sequences) const;

  // What follows the header, within its section.
  Bytes program() const { return program_.rest(); }

 private:
  struct Name {
    Bytes text;
    uint64_t folder = 0;
  };

  template <typename Visit>
  void run(Visit visit) const;
  std::vector<Name> read_names(Reader& in) const;
  void read_old_names(Reader& in);

  const Unit* unit_;
  Encoding encoding_;
  Bytes header_;
  Reader program_{{}, ""};
  bool starts_as_statement_ = false;
  uint8_t instruction_size_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
  Bytes operand_counts_;  // Of the standard opcodes, from 1 on.
  Bytes compilers_folder_;
  std::vector<Name> folders_;
  std::vector<Name> files_;
};

}  // namespace binsmith::dwarf
