#include <list>
#include <map>

#include "base/parallel.h"
#include "base/paths.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/values.h"
#include "diff/render/render.h"

namespace binsmith::cli {
namespace {

using diff::Comparison;
using diff::Verdict;
using Text = const std::string&;

enum class Form : uint8_t { summary, text, markdown, html, json };
enum class When : uint8_t { never, automatic, always };

struct Settings {
  diff::Both<std::string> paths;
  diff::Options options;
  std::map<Form, std::string> reports;
  When colour = When::automatic;
  When progress = When::automatic;
  bool writes_empty_reports = false;
  bool fails_on_incidental = true;
  bool has_default_limits = true;
  std::optional<uint64_t> most_report_bytes;
  uint64_t most_text_bytes = 0;
  unsigned threads = 0;
};

constexpr std::string_view footer = R"(Exit status:
  0  identical, or nothing is left after --fail-on, --ignore, --exclude and --diff-mask
  1  they differ
  2  trouble

Examples:
  binsmith diff a.conda b.conda                    the verdict, the causes and their fixes
  binsmith diff a.deb b.deb --text - | less        every difference, as unified diffs
  binsmith diff a.whl b.whl --json report.json     for scripts: diffoscope's tree, plus the findings
  binsmith diff old/ new/ --fail-on substantive    in CI: accept times, owners and build paths
  binsmith diff a.tar b.tar --ignore archive-mtime --exclude '*.log')";

void ignore_causes(std::string_view names, diff::Options& options) {
  std::vector<std::string_view> choices;
  for (const diff::CauseInfo& cause : diff::all_causes()) {
    if (can_be_ignored(cause.cause)) choices.push_back(cause.name);
  }
  for (const std::string_view name : split(names, ", "))
    options.ignored.insert(diff::cause_named(choices[read_choice(name, choices)]).value());
}

std::vector<Option> options_for(Settings& s) {
  const auto report = [&s](Form form) { return [&s, form](Text path) { s.reports[form] = path; }; };
  Limits& limits = s.options.limits;
  return {
      {"A", "", "", "A file, package or folder", [&s](Text path) { s.paths.a = path; }},
      {"B", "", "", "The one to compare it with", [&s](Text path) { s.paths.b = path; }},

      {"--text", "FILE", "Reports", "Every difference, as text. FILE may be - for standard output", report(Form::text)},
      {"--markdown", "FILE", "Reports", "The same, as Markdown", report(Form::markdown)},
      {"--html", "FILE", "Reports", "The same, as one self-contained page", report(Form::html)},
      {"--json", "FILE", "Reports", "The same, as JSON", report(Form::json)},
      {"--text-color", "WHEN", "Reports", "never, auto (on a terminal; the default) or always",
       [&s](Text when) { s.colour = static_cast<When>(read_choice(when, {"never", "auto", "always"})); }},
      {"--output-empty", "", "Reports", "Write report files even for identical inputs (JSON always is)",
       [&s](Text) { s.writes_empty_reports = true; }},
      {"--diff-context", "LINES", "Reports", "Unchanged lines around each change (7)",
       [&s](Text lines) { s.options.context_lines = read_count(lines, 0, UINT32_MAX); }},
      {"--progress", "", "Reports", "Show progress even if standard error is no terminal",
       [&s](Text) { s.progress = When::always; }},
      {"--no-progress", "", "Reports", "Never show progress", [&s](Text) { s.progress = When::never; }},

      {"--fail-on", "WHAT", "What counts", "any (the default), or substantive to exit 0 for an equivalent pair",
       [&s](Text what) { s.fails_on_incidental = read_choice(what, {"any", "substantive"}) == 0; }},
      {"--ignore", "CAUSE", "What counts", "Set this cause aside. May be repeated",
       [&s](Text names) { ignore_causes(names, s.options); }},
      {"--exclude", "GLOB", "What counts", "Leave out members whose names match. May be repeated",
       [&s](Text glob) { s.options.excluded_names.push_back(glob); }},
      {"--exclude-directory-metadata", "HOW", "What counts",
       "Leave out times, owners and modes: auto, yes (on disk), no, or recursive",
       [&s](Text how) {
         s.options.excluded_metadata =
             static_cast<diff::ExcludedMetadata>(read_choice(how, {"auto", "yes", "no", "recursive"}));
       }},
      {"--diff-mask", "REGEX", "What counts", "Take text that matches (in RE2 syntax) as equal. May be repeated",
       [&s](Text pattern) { s.options.masks.add(pattern); }},
      {"--new-file", "", "What counts", "Take an absent input or member as empty",
       [&s](Text) { s.options.absent_is_empty = true; }},

      {"--timeout", "SECONDS", "Limits", "Stop after this long, and report what was found",
       [&limits](Text time) { limits.timeout_seconds = read_seconds(time); }},
      {"--max-container-depth", "DEPTH", "Limits", "How deep containers may nest (50)",
       [&limits](Text depth) { limits.container_depth = static_cast<unsigned>(read_count(depth, 0, 500)); }},
      {"--max-unpacked-size", "BYTES", "Limits", "What one input may unpack to in all (64G)",
       [&limits](Text size) { limits.unpacked_size = read_size(size); }},
      {"--max-unpack-ratio", "N", "Limits", "How many times its size a stream past 1 GiB may unpack to (2000)",
       [&limits](Text ratio) { limits.unpack_ratio = read_count(ratio, 1); }},
      {"--max-members", "N", "Limits", "How many members one input may have (5000000)",
       [&limits](Text count) { limits.members = read_count(count, 0, UINT32_MAX - 1); }},
      {"--max-report-size", "BYTES", "Limits", "Size of a Markdown or HTML report (40M; 0 for any)",
       [&s](Text size) { s.most_report_bytes = read_size(size); }},
      {"--max-text-report-size", "BYTES", "Limits", "Size of a text report (0 for any, the default)",
       [&s](Text size) { s.most_text_bytes = read_size(size); }},
      {"--max-diff-block-lines", "LINES", "Limits", "Lines in one diff (1024 for hex dumps; 0 for any)",
       [&s](Text lines) { s.options.most_block_lines = read_count(lines, 0, UINT32_MAX); }},
      {"--no-default-limits", "", "Limits", "Lift the default limits on reports. Those on input stay",
       [&s](Text) { s.has_default_limits = false; }},
      {"-j,--jobs", "N", "Limits", "Threads to use (one for each core)",
       [&s](Text count) { s.threads = static_cast<unsigned>(read_count(count, 1, 1024)); }},
  };
}

// Reports replace what is at their path.
void refuse_to_overwrite(const Settings& settings) {
  std::vector<std::string> earlier;
  for (const auto& [form, path] : settings.reports) {
    if (path.empty()) throw Error("a report needs a file name, or - for standard output");
    if (path == "-" || path.starts_with("/dev/")) continue;
    if (exists_within(path, settings.paths.a) || exists_within(path, settings.paths.b))
      throw Error("the report {} would overwrite an input", path);
    if (std::ranges::any_of(earlier, [&](Text other) { return is_same_path(path, other); }))
      throw Error("two reports would be written to {}", path);
    earlier.push_back(path);
  }
}

void render(Form form, const Comparison& comparison, const Settings& settings, OutputFile& file) {
  const bool has_colour = settings.colour == When::always ||
                          (settings.colour == When::automatic && file.is_terminal() && report::colour_is_welcome());
  const report::Terminal terminal{has_colour, file.is_terminal() ? report::terminal_width() : report::Terminal().width};
  const uint64_t most_report_bytes = settings.most_report_bytes.value_or(settings.has_default_limits ? 40 * MiB : 0);
  report::Sink out(file, form == Form::text ? settings.most_text_bytes : most_report_bytes);
  switch (form) {
    case Form::summary: render_summary(comparison, terminal, !settings.options.wants_detail, out); break;
    case Form::text: render_text(comparison, terminal, out); break;
    case Form::markdown: render_markdown(comparison, out); break;
    case Form::html: render_html(comparison, out); break;
    case Form::json: render_json(comparison, out); break;
  }
}

int exit_status(const Comparison& comparison, const Settings& settings) {
  if (!comparison.is_complete) return comparison.is_known_to_differ ? 1 : exit_trouble;
  const auto fails = [&](const diff::Located& located) {
    return settings.fails_on_incidental || !is_incidental(located.finding->cause);
  };
  return std::ranges::any_of(comparison.findings, fails) ? 1 : 0;
}

int run_diff(Settings& settings) {
  refuse_to_overwrite(settings);
  settings.options.wants_detail = !settings.reports.empty();
  if (!settings.has_default_limits && !settings.options.most_block_lines) settings.options.most_block_lines = 0;

  // Outputs are opened first, so that a bad path costs no time.
  std::list<std::pair<Form, OutputFile>> outputs;
  for (const auto& [form, path] : settings.reports) outputs.emplace_back(form, path);
  if (std::ranges::none_of(outputs, [](const auto& output) { return output.second.is_standard_output(); }))
    outputs.emplace_back(Form::summary, "-");

  const bool shows_progress =
      settings.progress == When::always || (settings.progress == When::automatic && isatty(STDERR_FILENO) != 0);
  Comparison comparison;
  with_threads(settings.threads, [&] { comparison = diff::compare(settings.paths, settings.options, shows_progress); });

  for (auto& [form, file] : outputs) {
    const bool is_needless = comparison.verdict == Verdict::identical && form != Form::summary && form != Form::json;
    if (is_needless && !settings.writes_empty_reports) continue;
    try {
      render(form, comparison, settings, file);
      file.commit();
    } catch (const ClosedPipe&) {  // NOLINT(bugprone-empty-catch): the other reports and the status still count.
    }
  }
  return exit_status(comparison, settings);
}

}  // namespace

Command diff_command() {
  auto settings = std::make_shared<Settings>();
  return {"diff", "Why do these builds differ?", options_for(*settings), std::string(footer),
          [settings] { return run_diff(*settings); }};
}

}  // namespace binsmith::cli
