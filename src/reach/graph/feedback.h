#pragma once

#include "reach/graph/graph.h"

namespace binsmith::reach {

// A warning, if the harness has a fuzzer and much of what it reaches was built without the fuzzer's counters.
std::optional<std::string> missing_feedback(const Graph& graph, const std::vector<bool>& is_reachable, Driver driver);

}  // namespace binsmith::reach
