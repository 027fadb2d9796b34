#pragma once

#include "batch/summary.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::batch {

void render_text(const Summary& summary, const report::Terminal& terminal, report::Sink& out);
void render_json(const Summary& summary, report::Sink& out);
void render_junit(const Summary& summary, bool fails_on_incidental, report::Sink& out);

// It links to the pairs' own pages from `folder`.
void render_html(const Summary& summary, const std::string& folder, report::Sink& out);

// "93.5%". It is neither 0 nor 100 unless it is exactly so.
std::string share_text(size_t part, size_t whole);

// What follows the share that is identical or equivalent.
std::string headline(const Summary& summary);

std::string missing_text(const Summary& summary);

}  // namespace binsmith::batch
