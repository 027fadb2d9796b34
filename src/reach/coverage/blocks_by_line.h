#pragma once

#include "reach/coverage/match_lines.h"
#include "reach/graph/graph.h"

namespace binsmith::reach {

void cover_blocks_by_line(Graph& graph, uint32_t module, const LineMatch& match);

}  // namespace binsmith::reach
