#include <algorithm>
#include <atomic>

#include "base/paths.h"
#include "base/progress.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/reports.h"
#include "cli/values.h"
#include "explain/live/run.h"
#include "explain/render/render.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct ExplainSettings {
  explain::LiveOptions live;
  std::vector<std::string> logs;
  trace::LogOptions log;
  std::optional<std::string> json;
  std::optional<std::string> html;
};

constexpr std::string_view explain_footer = R"(Exit status:
  With a command, it ends as the command did, or with 124 after --timeout. With logs, 0. On trouble of its own, 2.

Examples:
  binsmith explain -- make -j8
  binsmith explain --timeout 60 -- ./run-tests       who waits for whom
  binsmith explain --html build.html -- ninja        where the time went
  binsmith explain --log strace.log                  or trace.* from -ff, or - for standard input)";

std::vector<Option> explain_options(ExplainSettings& s) {
  return {
      {"COMMAND", "", "", "What to run, with its arguments; or give --log", {}},

      {"--timeout", "SECONDS", "Running", "Then say who waits for whom, and kill the command",
       [&s](Text time) { s.live.timeout = read_seconds(time); }},
      {"--show-env,--env", "", "Running", "Show the culprit's environment, where it differs from yours",
       [&s](Text) { s.live.wants_environment = true; }},
      choice_option("--capture", "HOW", "Running", "auto, or ptrace: no process records its own calls",
                    {"auto", "ptrace"}, [&s](size_t choice) { s.live.may_record = choice == 0; }),

      {"--log", "FILE...", "Logs", "Explain a log that strace wrote", [&s](Text path) { s.logs.push_back(path); }},
      {"--max-record-size", "BYTES", "Logs", "Skip a record that is longer (16M)",
       [&s](Text size) { s.log.most_record_bytes = read_size(size); }},

      {"--json", "FILE", "Reports", "The cause and every process, as JSON. FILE may be - for standard output",
       [&s](Text path) { s.json = path; }},
      {"--html", "FILE", "Reports", "A page with the processes on a timeline", [&s](Text path) { s.html = path; }},
  };
}

int run_explain(ExplainSettings& settings) {
  const bool is_live = settings.logs.empty();
  if (is_live == settings.live.command.empty())
    throw Error("name either a command to run or a log to read, with --log");
  if (!is_live && (settings.live.timeout || settings.live.wants_environment))
    throw Error("--timeout and --show-env need a command, not a log");
  check_reports({settings.json, settings.html}, settings.logs);
  if (is_live) check_reports_against({settings.json, settings.html}, settings.live.command);

  // Outputs are opened first, so that a bad path costs no time.
  std::optional<OutputFile> json, html, text;
  if (settings.json) json.emplace(*settings.json);
  if (settings.html) html.emplace(*settings.html);
  if (is_live || (!(json && json->is_standard_output()) && !(html && html->is_standard_output())))
    text.emplace(is_live ? "/dev/stderr" : "-");
  const auto deliver = [&](const explain::Explanation& explanation) {
    write_report(text, [&](report::Sink& out) {
      if (is_live && explanation.cause) out.write("\n");
      if (is_live) out.write("binsmith: ");
      render_text(explanation, terminal_for(*text), out);
    });
    write_report(json, [&](report::Sink& out) { render_json(explanation, out); });
    write_report(html, [&](report::Sink& out) { render_html(explanation, out); });
  };
  if (is_live) end_like(explain_command(settings.live, deliver));

  explain::Explanation explanation;
  std::atomic<uint64_t> done = 0;
  settings.log.on_progress = [&](uint64_t bytes) { done = bytes; };
  std::optional<Progress> progress;
  if (isatty(STDERR_FILENO) != 0 && isatty(STDIN_FILENO) + std::ranges::count(settings.logs, "-") < 2)
    progress.emplace([&] { return "read " + byte_size(done); });
  explain_logs(settings.logs, settings.log, explanation);
  progress.reset();
  deliver(explanation);
  return 0;
}

}  // namespace

Command explain_command() {
  auto settings = std::make_shared<ExplainSettings>();
  return {"explain",
          "Why did this command fail?",
          explain_options(*settings),
          std::string(explain_footer),
          [settings] { return run_explain(*settings); },
          [settings](std::span<char* const> rest) -> size_t {
            if (settings->logs.empty()) {
              settings->live.command.assign(rest.begin(), rest.end());
              return rest.size();
            }
            settings->logs.emplace_back(rest.front());
            return 1;
          }};
}

}  // namespace binsmith::cli
