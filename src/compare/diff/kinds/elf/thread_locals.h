#pragma once

#include <string>

#include "base/budget.h"
#include "diff/both.h"
#include "program/image.h"
#include "program/program.h"

namespace binsmith::diff {

// A linked file's block of thread-local variables.
struct ThreadLocals {
  struct Variable {
    std::string name;  // No other has it.
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  std::vector<Variable> variables;  // By offset.
  Address start = 0;
  uint64_t size = 0;  // Aligned, as it lies below the thread pointer.

  // The last that starts at or before the offset; null if there is none.
  const Variable* variable_at(int64_t offset) const;
};

// Both are empty unless the files are for x86-64 and have the same variables at other offsets.
Both<ThreadLocals> reordered_thread_locals(Both<const elf::File*> files);

// "counter, limit": those whose size or first value differs, or that only one file has. `naming` have their names.
std::string changed_thread_locals(Both<const elf::File*> files, Both<const elf::File*> naming,
                                  std::string_view section);

// A place in code or in the GOT that may hold an offset into the block.
struct ThreadLocalOffset {
  Address at = 0;
  int64_t offset = 0;
  uint8_t sure_size = 0;  // The field's size, or zero if it may be an ordinary number.
  bool is_base = true;    // Something may be added to it.
};

std::vector<ThreadLocalOffset> find_thread_local_offsets(const program::Program& program, uint64_t block_size,
                                                         const Budget& clock);

}  // namespace binsmith::diff
