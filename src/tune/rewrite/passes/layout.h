// The passes that choose where code goes. Inverting and sizing branches follows from their result, in copy/.
#pragma once

#include "rewrite/passes/weigh.h"

namespace binsmith::rewrite {

// Moves the nodes that never ran to the cold part, and the others out of it.
void split_cold(const Weights& weights, Graph& graph);

// Orders the hot part so that control mostly falls through or jumps a short way, by ext-TSP (Newell and Pupyrev, 2020).
void order_blocks(const Weights& weights, Graph& graph);

// Aligns the heads of hot loops, where the padding is seldom run through.
void align_loops(const Weights& weights, Graph& graph);

// Where a conditional branch cannot reach far, one to distant code would become its opposite over a jump, and so be
// taken on the hot path. This aims those that were never taken at a jump behind the hot part instead. It adds nodes.
void add_exit_stubs(const Weights& weights, Graph& graph);

struct FunctionHeat {
  uint64_t size = 0;
  uint64_t count = 0;
};

struct Call {
  uint64_t from = 0;  // Indexes of functions.
  uint64_t to = 0;
  uint64_t count = 0;
  uint64_t offset = 0;  // In the caller.
};

// Puts functions near those that they call, by cache-directed sort. Returns indexes.
std::vector<uint64_t> order_functions(std::span<const FunctionHeat> functions, std::span<const Call> calls);

}  // namespace binsmith::rewrite
