#pragma once

#include "inspect/overview.h"
#include "listing/listing.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::inspect {

void render_overview(const Overview& overview, const report::Terminal& terminal, report::Sink& out);
void render_functions(const Overview& overview, const report::Terminal& terminal, report::Sink& out);
void render_listing(const listing::Listing& listing, const report::Terminal& terminal, report::Sink& out);

// The control-flow graph, for Graphviz.
void render_dot(const listing::Listing& listing, report::Sink& out);

void render_json(const Overview& overview, const std::optional<listing::Listing>& listing, report::Sink& out);

}  // namespace binsmith::inspect
