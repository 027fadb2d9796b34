#pragma once

#include "reach/catalogue.h"

namespace binsmith::reach {

// The catalogue must have this graph's nodes. Their paths are left empty.
std::vector<SinkCall> find_sinks(const Graph& graph, const std::vector<bool>& is_reachable, Catalogue& catalogue);

}  // namespace binsmith::reach
