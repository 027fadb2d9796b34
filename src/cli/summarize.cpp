#include "base/text.h"
#include "batch/render/render.h"
#include "cli/comparing.h"
#include "cli/reports.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct SummarizeSettings {
  std::vector<std::string> places;
  std::optional<std::string> json;
  std::optional<std::string> junit;
  std::optional<std::string> html;
  bool is_a_gate = false;
  bool fails_on_incidental = true;
};

constexpr std::string_view summarize_footer = R"(Exit status:
  0, or 2 on trouble. With --fail-on, the worst that diff had for any pair, and 2 if a shard is missing.

Examples:
  binsmith summarize reports
  binsmith summarize shard-*/ --html dashboard.html --junit results.xml --fail-on substantive)";

std::vector<Option> summarize_options(SummarizeSettings& s) {
  const Option fail_on = fail_on_option(s.fails_on_incidental);
  return {
      {"DIR...", "", "", "Folders with the JSON reports of diff or rebuild, or such reports", {}},

      {"--json", "FILE", "Reports", "The counts, the causes and every pair, as JSON. FILE may be - for standard output",
       [&s](Text path) { s.json = path; }},
      {"--junit", "FILE", "Reports", "A test case for each pair, as JUnit XML", [&s](Text path) { s.junit = path; }},
      {"--html", "FILE", "Reports", "A dashboard, as one self-contained page", [&s](Text path) { s.html = path; }},

      {fail_on.name, fail_on.value, fail_on.group, "any or substantive: exit as diff does",
       [&s, take = fail_on.take](Text what) {
         take(what);
         s.is_a_gate = true;
       },
       fail_on.choices},
  };
}

int run_summarize(const SummarizeSettings& settings) {
  if (settings.places.empty()) throw Error("name a folder of reports, as in: binsmith summarize reports");
  const batch::Summary summary = batch::summarize_stored(settings.places);
  std::vector<std::string> inputs;
  inputs.reserve(summary.entries.size());
  for (const batch::Entry& entry : summary.entries) inputs.push_back(entry.report);
  check_reports({settings.json, settings.junit, settings.html}, inputs);

  std::optional<OutputFile> json, junit, html, text;
  if (settings.json) json.emplace(*settings.json);
  if (settings.junit) junit.emplace(*settings.junit);
  if (settings.html) html.emplace(*settings.html);
  const auto takes_output = [](const std::optional<OutputFile>& file) { return file && file->is_standard_output(); };
  if (!takes_output(json) && !takes_output(junit) && !takes_output(html)) text.emplace("-");
  write_report(text, [&](report::Sink& out) { render_text(summary, terminal_for(*text), out); });
  write_report(json, [&](report::Sink& out) { render_json(summary, out); });
  write_report(junit, [&](report::Sink& out) { render_junit(summary, settings.fails_on_incidental, out); });
  write_report(html,
               [&](report::Sink& out) { render_html(summary, fmt::format("{}.", folder_of(*settings.html)), out); });
  return settings.is_a_gate ? summary.status(settings.fails_on_incidental) : 0;
}

}  // namespace

Command summarize_command() {
  auto settings = std::make_shared<SummarizeSettings>();
  return {"summarize",
          "Which fix would make the most packages reproducible?",
          summarize_options(*settings),
          std::string(summarize_footer),
          [settings] { return run_summarize(*settings); },
          [settings](std::span<char* const> rest) -> size_t {
            settings->places.emplace_back(rest.front());
            return 1;
          }};
}

}  // namespace binsmith::cli
