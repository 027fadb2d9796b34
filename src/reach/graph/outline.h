// What the graph keeps of one function's body, before it knows what the addresses in it lead to.
#pragma once

#include "reach/graph/graph.h"
#include "reach/pointers/indexing.h"
#include "reach/pointers/thread_locals.h"

namespace binsmith::reach {

struct Outline {
  struct Mention {
    Address from = 0;
    Address target = 0;
    isa::Use use = isa::Use::none;
    bool is_transfer = false;  // Control goes there, or to what is stored there.
    uint8_t access_size = 0;
  };

  // Blocks are numbered from zero.
  std::vector<Block> blocks;
  std::vector<std::vector<Edge>> edges;
  std::vector<Routine::Piece> inlined;
  std::vector<Mention> mentions;
  std::vector<Walk> walks;
  std::vector<ThreadLocalUse> thread_locals;
  std::vector<program::Extent> jump_tables;
  uint32_t entry = 0;
};

Outline outline_of(const Module& module, const program::Function& function);

}  // namespace binsmith::reach
