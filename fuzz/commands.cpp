// Whole commands that only read, from their files through to every report.
#include <algorithm>

#include "base/json.h"
#include "base/mapped_file.h"
#include "diff/render/render.h"
#include "inspect/disassembly.h"
#include "inspect/render.h"
#include "reach/analyse.h"
#include "reach/render/introspector.h"
#include "reach/render/render.h"
#include "target.h"

namespace binsmith::fuzz {
namespace {

using report::Sink;

void render_to(const std::string& path, const std::function<void(Sink&)>& render) {
  try {
    OutputFile file(path);
    Sink out(file);
    render(out);
    file.commit();
  } catch (const Error& error) {
    require(false, fmt::format("a result can be reported, but: {}", error.what()).c_str());
  }
}

void discard(const std::function<void(Sink&)>& render) { render_to("/dev/null", render); }

Blob rendered(const std::function<void(Sink&)>& render) {
  const InputFile file("");
  render_to(file.path(), render);
  Budget budget;
  return read_file(file.path(), budget);
}

void check_text(const std::function<void(Sink&)>& render) {
  require(rendered(render).bytes().find('\x1b') == std::string::npos, "an input cannot drive the terminal");
}

void check_json(const std::function<void(Sink&)>& render) {
  require(parse_json(rendered(render).bytes()).has_value(), "a JSON report is JSON");
}

void run_diff(Bytes input) {
  const auto [a, b] = two_parts(input);
  const InputFile first(a), second(b);
  const diff::Comparison comparison =
      diff::compare({first.path(), second.path()}, {.limits = limits, .wants_detail = true});
  require(a == b || comparison.verdict != diff::Verdict::identical, "only equal bytes are identical");
  check_text([&](Sink& out) { render_summary(comparison, {}, false, out); });
  check_text([&](Sink& out) { render_text(comparison, {}, out); });
  check_text([&](Sink& out) { render_markdown(comparison, out); });
  check_json([&](Sink& out) { render_json(comparison, out); });
  discard([&](Sink& out) { render_html(comparison, out); });
}

void run_inspect(Bytes bytes) {
  const InputFile file(bytes);
  listing::Input input(file.path(), {});
  const inspect::Overview overview = inspect::overview_of(input, false);
  check_text([&](Sink& out) { render_overview(overview, {}, out); });
  check_text([&](Sink& out) { render_functions(overview, {}, out); });
  check_json([&](Sink& out) { render_json(overview, std::nullopt, out); });
  if (overview.functions.empty()) return;
  const listing::Listing listing = inspect::disassemble(
      input, fmt::format("{:#x}", std::ranges::max(overview.functions, {}, &inspect::FunctionSummary::size).address));
  check_text([&](Sink& out) { inspect::render_listing(listing, {}, out); });
  check_text([&](Sink& out) { inspect::render_dot(listing, out); });
  check_json([&](Sink& out) { render_json(overview, listing, out); });
}

// A harness, and then any coverage. Without a corpus, nothing is run. The libraries that it names could be any file.
void run_reach(Bytes input) {
  const auto [program, counts] = two_parts(input);
  const InputFile harness(program), coverage(counts);
  reach::Options options{.harnesses = {harness.path()}, .opens_libraries = false};
  if (!counts.empty()) options.coverage_files = {coverage.path()};
  const reach::Result result = analyse(options);
  check_text([&](Sink& out) { render_summary(result, 5, {}, out); });
  check_text([&](Sink& out) { render_functions(result, {}, out); });
  check_text([&](Sink& out) { render_warnings(result, {}, out); });
  check_text([&](Sink& out) { render_dictionary(result, out); });
  check_json([&](Sink& out) { render_json(result, std::nullopt, out); });
  discard([&](Sink& out) { render_html(result, std::nullopt, {}, out); });
  for (const reach::IntrospectorFile& file : reach::introspector_files(options.harnesses))
    discard([&](Sink& out) { file.render(result, out); });
}

}  // namespace

std::vector<Target> command_targets() { return {{"diff", run_diff}, {"inspect", run_inspect}, {"reach", run_reach}}; }

}  // namespace binsmith::fuzz
