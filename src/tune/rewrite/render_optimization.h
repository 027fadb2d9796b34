#pragma once

#include "report/sink.h"
#include "report/terminal.h"
#include "rewrite/optimize.h"

namespace binsmith::rewrite {

void render_text(const Optimization& result, std::string_view output, const report::Terminal& terminal,
                 report::Sink& out);
void render_json(const Optimization& result, report::Sink& out);

// With a heat map of the code before and after.
void render_html(const Optimization& result, std::string_view output, report::Sink& out);

}  // namespace binsmith::rewrite
