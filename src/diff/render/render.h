// One comparison, in each form of report. A limit on a sink's size cuts detail, and never the verdict or the causes.
#pragma once

#include "diff/compare.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::diff {

inline constexpr size_t summary_lines = 40;

void render_summary(const Comparison& comparison, const report::Terminal& terminal, bool hints_at_detail,
                    report::Sink& out);
void render_text(const Comparison& comparison, const report::Terminal& terminal, report::Sink& out);
void render_markdown(const Comparison& comparison, report::Sink& out);
void render_html(const Comparison& comparison, report::Sink& out);
void render_json(const Comparison& comparison, report::Sink& out);

}  // namespace binsmith::diff
