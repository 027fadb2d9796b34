#pragma once

#include "reach/catalogue.h"

namespace binsmith::reach {

// "command", "library" or "unbounded-copy". Empty if a function of this name is no sink.
std::string_view danger_of(std::string_view name);

// The catalogue must have this graph's nodes. Their paths are left empty.
std::vector<SinkCall> find_sinks(const Graph& graph, const std::vector<bool>& is_reachable, Catalogue& catalogue);

}  // namespace binsmith::reach
