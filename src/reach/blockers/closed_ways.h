// The branches that no input can take, because the harness settles what they test.
#pragma once

#include "reach/blockers/origins.h"

namespace binsmith::reach {

// By the blocks at each end, with the reason: "in->is_streamed is always 0".
using ClosedWays = std::map<std::pair<Vertex, Vertex>, std::string>;

ClosedWays find_closed_ways(const Origins& origins, const std::vector<bool>& is_reachable);

}  // namespace binsmith::reach
