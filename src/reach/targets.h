#pragma once

#include <functional>

#include "reach/result.h"
#include "reach/sums.h"

namespace binsmith::reach {

// What to harness next, the project's own code first. `calls` is by node. No harness could call those in `startup`.
std::vector<Target> find_targets(const Result& result, const Successors& calls, const std::vector<uint32_t>& startup,
                                 const std::function<bool(const Node&)>& is_wanted);

}  // namespace binsmith::reach
