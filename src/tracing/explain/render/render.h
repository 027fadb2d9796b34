#pragma once

#include "explain/explanation.h"
#include "report/json_writer.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::explain {

void render_text(const Explanation& explanation, const report::Terminal& terminal, report::Sink& out);
void render_json(const Explanation& explanation, report::Sink& out);
void write_cause(const Explanation& explanation, report::JsonWriter& json);  // The members of the report's `cause`.
void render_html(const Explanation& explanation, report::Sink& out);

// What stands first in every report: the cause's summary, or that there is none.
std::string headline_of(const Explanation& explanation);

// The start of its command, after the program.
std::string arguments_of(const Process& process);

std::string_view kind_name(Cause::Kind kind);

}  // namespace binsmith::explain
