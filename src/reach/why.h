// How an entry gets to a function.
#pragma once

#include "reach/result.h"

namespace binsmith::reach {

struct Route {
  uint32_t function = 0;      // An index into Result::nodes.
  uint32_t entry = no_index;  // As is this. There is none if no links lead to the function.
  std::vector<Link> links;    // From the entry on.
};

// One for each function that has this name, symbol or 0xADDRESS, the reachable first. Each has the fewest inferred
// links, then the fewest observed ones, then the fewest of all. If there is none, throws an Error with near names.
std::vector<Route> routes_to(const Result& result, std::string_view name);

void add_paths_to_sinks(Result& result);

}  // namespace binsmith::reach
