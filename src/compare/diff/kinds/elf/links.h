#pragma once

#include "base/budget.h"
#include "diff/kinds/elf/thread_locals.h"
#include "program/image.h"
#include "program/program.h"

namespace binsmith::diff {

// A place that holds an address.
struct Link {
  enum class Kind : uint8_t { control, access, address, pointer, lazy_binding, table_entry, frame, exception_table };

  Address at = 0;
  Address target = 0;       // With a symbol, the addend.
  uint32_t symbol = 0;      // An index into Links::symbols, if another module may supply the target.
  uint16_t relocation = 0;  // Its type, if there is one.
  Kind kind = Kind::pointer;
  uint8_t access_size = 0;

  bool is_by_name() const { return symbol != 0; }
};

// Every address in a program, and its bytes without them.
struct Links {
  std::vector<Link> links;  // By place.
  std::vector<std::string_view> symbols{1};
  std::vector<std::string> cleared;  // For each region of the image.
  std::vector<std::pair<Address, const program::Function*>> jump_tables;
};

// Sections that are no part of the graph, as each has a reader or a check of its own.
bool is_linker_table(const elf::Section& section);
bool is_linker_table(const program::Region& region);
bool holds_fat_binaries(const elf::Section& section);
bool holds_go_build_info(const elf::Section& section);

Links find_links(const program::Program& program, const ThreadLocals& thread_locals, const Budget& clock);

}  // namespace binsmith::diff
