// The parts that the reports of `instrument` and `optimize` share.
#pragma once

#include "report/json_writer.h"
#include "report/terminal.h"
#include "rewrite/outcome.h"

namespace binsmith::rewrite {

void render_outcome(const Outcome& outcome, std::string_view output, const report::Terminal& terminal,
                    report::Sink& out);

// Members of an object that is open.
void render_outcome(const Outcome& outcome, report::JsonWriter& json);

}  // namespace binsmith::rewrite
