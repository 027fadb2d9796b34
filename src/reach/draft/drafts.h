// Drafts harnesses for what the given ones cannot reach, and tries them out.
#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// By the target's symbol: its drafts, the likeliest first.
using Sketches = std::map<std::string, std::vector<std::string>, std::less<>>;

// Adds those for the exported functions that this harness does not reach.
void sketch_drafts(const Graph& graph, const std::vector<bool>& is_reachable, Sketches& sketches);

// Writes a file for each target, and builds and runs it if the options say how. The most useful come first.
std::vector<Draft> make_drafts(const Result& result, std::span<const Target> targets, const Sketches& sketches,
                               const Options& options);

}  // namespace binsmith::reach
