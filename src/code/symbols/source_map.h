// All that DWARF says of a file's code: its source functions, where each was inlined, and the line of each address.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dwarf/position.h"
#include "elf/file.h"

namespace binsmith::symbols {

using dwarf::LineRow;
using dwarf::no_index;
using dwarf::Position;  // Its file is an index into SourceMap::files.

struct Parameter {
  std::string type;
  std::string name;
};

// One for each function of the source, however many units compiled or inlined it.
struct SourceFunction {
  std::string symbol;  // Its linkage name, or else its plain name.
  std::string name;    // As demangle() gives it, so with its namespaces and classes.
  Position declared;   // Where its definition starts.

  // Only for a function that has code of its own. Types are spelled as in the source.
  std::string return_type;
  std::vector<Parameter> parameters;
};

// A function's own code, or a copy of it that was inlined.
struct Scope {
  uint32_t function = 0;       // An index into SourceMap::functions.
  uint32_t parent = no_index;  // The scope that it was inlined into, which has a lower index.
  Position called_at;
};

// It holds from its address up to the next row's.
struct ScopeRow {
  uint64_t address = 0;
  uint32_t scope = no_index;  // The innermost.
};

struct SourceMap {
  std::vector<std::string> files;  // Without "." and "..", and absolute where the compiler's folder was.
  std::vector<SourceFunction> functions;
  std::vector<Scope> scopes;
  std::vector<ScopeRow> scope_rows;
  std::vector<LineRow> line_rows;
  std::vector<std::string> problems;  // Units that were damaged, and files that they need and that are missing.

  uint32_t scope_at(uint64_t address) const;
  Position position_at(uint64_t address) const;
};

// Empty without debug information, and never throws for damage. `file` is an executable, a library or the debug file of
// one, and lies at `path`. Code that the linker discarded is left out.
SourceMap read_source_map(const elf::File& file, const std::string& path, std::span<const std::string> debug_roots);

}  // namespace binsmith::symbols
