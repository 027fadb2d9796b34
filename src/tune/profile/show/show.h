// A profile for people and for other tools. The input is the original file, and must have a program.
#pragma once

#include "listing/input.h"
#include "listing/listing.h"
#include "profile/profile.h"
#include "report/sink.h"
#include "report/terminal.h"

namespace binsmith::profile {

void render_summary(const Profile& profile, listing::Input& input, size_t rows, const report::Terminal& terminal,
                    report::Sink& out);
void render_listing(const Profile& profile, const listing::Listing& listing, const listing::Names& names,
                    const report::Terminal& terminal, report::Sink& out);
void render_html(const Profile& profile, listing::Input& input, size_t rows, report::Sink& out);
void render_json(const Profile& profile, const listing::Names& names, report::Sink& out);

// Throws if the file has no source lines.
void write_lcov(const Profile& profile, const listing::Input& input, report::Sink& out);

}  // namespace binsmith::profile
