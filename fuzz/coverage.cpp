// Coverage by line, through to its match with a source map.

#include "reach/coverage/match_lines.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

// Two files that have the name of the seeds' source, and one of its functions each.
symbols::SourceMap two_files() {
  return {.files = {"/src/main.c", "/tools/main.c"},
          .functions = {{.symbol = "main", .name = "main", .declared = {0, 4}},
                        {.symbol = "half", .name = "half", .declared = {1, 1}}},
          .scopes = {{.function = 0}, {.function = 1}},
          .scope_rows = {{16, 0}, {32, 1}, {48}},
          .line_rows = {{16, {0, 4}}, {24, {0, 5}}, {32, {1, 2}}, {48}}};
}

void read_coverage(Bytes input) {
  reach::LineCoverage coverage;
  reach::add_line_coverage(input, coverage);
  const reach::LineMatch match = reach::match_lines(coverage, two_files());
  require(match.files.size() == 2, "each source file has an answer");
  require(match.matched.size() + match.stale.size() <= coverage.size(), "a recorded path is used at most once");
}

}  // namespace

std::vector<Target> coverage_targets() { return {{"coverage", read_coverage}}; }

}  // namespace binsmith::fuzz
