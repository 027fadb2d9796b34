#pragma once

#include "rebuild/result.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::rebuild {

void render_text(const Result& result, const report::Terminal& terminal, report::Sink& out);
void render_json(const Result& result, report::Sink& out);
void render_html(const Result& result, report::Sink& out);

}  // namespace binsmith::rebuild
