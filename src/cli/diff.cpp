#include <filesystem>
#include <map>

#include "base/mapped_file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/comparing.h"
#include "cli/diffoscope_options.h"
#include "cli/many_pairs.h"
#include "cli/reports.h"
#include "cli/values.h"
#include "diff/kinds/table.h"
#include "diff/render/render.h"
#include "diff/stored.h"

namespace binsmith::cli {
namespace {

using diff::Comparison;
using diff::Verdict;
using Text = const std::string&;

enum class Form : uint8_t { summary, text, markdown, restructured_text, html, json };
enum class When : uint8_t { never, automatic, always };

struct DiffSettings {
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
  ManyPairs many;
  std::optional<std::string> stored_report;
  DiffoscopeSettings diffoscope;

  // What was given for each option that bears on a report. A batch resumes only from reports that were made with the
  // same, in whatever order they were written.
  std::vector<std::string> shaping;
};

constexpr std::string_view diff_footer = R"(Exit status:
  0  identical, or nothing is left after --fail-on, --ignore, --exclude and --diff-mask
  1  they differ
  2  trouble

Examples:
  binsmith diff a.conda b.conda                    the verdict, the causes and their fixes
  binsmith diff a.deb b.deb --text - | less        every difference, as unified diffs
  binsmith diff a.whl b.whl --json report.json     for scripts: diffoscope's tree, plus the findings
  binsmith diff old/ new/ --fail-on substantive    in CI: accept times, owners and build paths
  binsmith diff a.tar b.tar --ignore archive-mtime --exclude '*.log'
  binsmith diff --each old/ new/ --out-dir reports a whole channel, package by package)";

std::string footer_with_formats() {
  std::string text = "Formats that it opens, besides folders, text and compressed files:\n";
  for (const diff::FileKind& kind : diff::file_kinds())
    text += fmt::format("  {}{}\n", kind.title, kind.shows_every_byte ? "" : " (never proved equivalent)");
  return fmt::format("{}\n{}", text, diff_footer);
}

std::vector<Option> diff_options(DiffSettings& s) {
  const auto report = [&s](Form form) { return [&s, form](Text path) { s.reports[form] = path; }; };
  Limits& limits = s.options.limits;
  std::vector<Option> options = {
      {"[A]", "", "", "A file, package or folder", [&s](Text path) { s.paths.a = path; }},
      {"[B]", "", "", "The one to compare it with", [&s](Text path) { s.paths.b = path; }},

      {"--text", "FILE", "Reports", "Every difference, as text. FILE may be - for standard output", report(Form::text)},
      {"--markdown", "FILE", "Reports", "The same, as Markdown", report(Form::markdown)},
      {"--restructured-text", "FILE", "Reports", "The same, as reStructuredText", report(Form::restructured_text)},
      {"--html", "FILE", "Reports", "The same, as one self-contained page", report(Form::html)},
      {"--json", "FILE", "Reports", "The same, as JSON", report(Form::json)},
      {"--load-existing-diff", "FILE", "Reports", "In place of A and B, a JSON report to write again. FILE may be -",
       [&s](Text path) { s.stored_report = path == "-" ? "/dev/stdin" : path; }},
      choice_option("--text-color", "WHEN", "Reports", "never, auto (on a terminal; the default) or always",
                    {"never", "auto", "always"}, [&s](size_t when) { s.colour = static_cast<When>(when); }),
      {"--output-empty", "", "Reports", "Write report files even for identical inputs (JSON always is)",
       [&s](Text) { s.writes_empty_reports = true; }},
      {"--progress", "", "Reports", "Show progress even if standard error is no terminal",
       [&s](Text) { s.progress = When::always; }},
      {"--no-progress", "", "Reports", "Never show progress", [&s](Text) { s.progress = When::never; }},

      fail_on_option(s.fails_on_incidental),
  };
  const std::vector<Option> counting = counting_options(s.options);
  std::vector<Option> shaping = {
      {"--diff-context", "LINES", "Reports", "Unchanged lines around each change (7)",
       [&s](Text lines) { s.options.context_lines = read_count(lines, 0, UINT32_MAX); }},
      {"--debug-dir", "DIR", "Reports", "A folder or package with the debug files of either side. May be repeated",
       [&s](Text place) {
         if (access(place.c_str(), R_OK) != 0) throw_system_error("open", place);
         s.options.debug_places.push_back(place);
       }},
      choice_option("--exclude-directory-metadata", "HOW", "What counts",
                    "Leave out times, owners and modes: auto, yes (on disk), no, or recursive",
                    {"auto", "yes", "no", "recursive"},
                    [&s](size_t how) { s.options.excluded_metadata = static_cast<diff::ExcludedMetadata>(how); }),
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
  };
  shaping.insert(shaping.begin(), counting.begin(), counting.end());
  std::ranges::move(diffoscope_shaping_options(s.options), std::back_inserter(shaping));
  for (Option& option : shaping) {
    option.take = [&s, place = s.shaping.size(), name = option.name, take = option.take](Text value) {
      take(value);
      s.shaping[place] += fmt::format("{}={}\n", name, value);
    };
    s.shaping.emplace_back();
  }
  std::ranges::move(shaping, std::back_inserter(options));
  options.push_back(jobs_option("Limits", s.threads));
  std::ranges::move(many_pairs_options(s.many), std::back_inserter(options));
  std::ranges::move(diffoscope_options(s.diffoscope), std::back_inserter(options));
  std::ranges::stable_partition(options, [](const Option& option) { return option.group != as_in_diffoscope; });
  return options;
}

uint64_t most_report_bytes(const DiffSettings& settings) {
  return settings.most_report_bytes.value_or(settings.has_default_limits ? most_page_bytes : 0);
}

void render(Form form, const Comparison& comparison, const DiffSettings& settings, const OutputFile& file,
            report::Sink& out) {
  const bool has_colour = settings.colour == When::always ||
                          (settings.colour == When::automatic && file.is_terminal() && report::colour_is_welcome());
  const report::Terminal terminal{has_colour, file.is_terminal() ? report::terminal_width() : report::Terminal().width};
  switch (form) {
    case Form::summary: render_summary(comparison, terminal, !settings.options.wants_detail, out); break;
    case Form::text: render_text(comparison, terminal, out); break;
    case Form::markdown: render_markdown(comparison, out); break;
    case Form::restructured_text: render_restructured_text(comparison, out); break;
    case Form::html: render_html(comparison, out); break;
    case Form::json: render_json(comparison, out); break;
  }
}

Comparison load_comparison(const std::string& path) {
  Budget budget;
  const Blob text = read_file(path, budget);
  try {
    return diff::read_stored_comparison(text.bytes());
  } catch (const Error& error) {
    throw Error("{}: {}", path, error.what());
  }
}

int run_diff(DiffSettings& settings) {
  const DiffoscopeSettings& diffoscope = settings.diffoscope;
  if (diffoscope.answer) {
    print(*diffoscope.answer);
    return 0;
  }
  if (diffoscope.html_folder) {
    if (settings.reports.contains(Form::html)) throw Error("choose one of --html and --html-dir");
    settings.reports[Form::html] = *diffoscope.html_folder + "/index.html";
  }
  settings.options.wants_detail = !settings.reports.empty() || diffoscope.difftool || settings.many.is_asked_for;
  if (!settings.has_default_limits && !settings.options.most_block_lines) settings.options.most_block_lines = 0;
  const bool shows_progress =
      settings.progress == When::always || (settings.progress == When::automatic && isatty(STDERR_FILENO) != 0);
  if (settings.many.is_asked_for) {
    if (!settings.reports.empty() || settings.stored_report || diffoscope.difftool)
      throw Error("each pair's report goes to --out-dir. For one report of all, run binsmith summarize on that");
    for (const std::string& given : settings.shaping) settings.many.options.spelled += given;
    settings.many.options.comparison = settings.options;
    settings.many.options.cores = settings.threads;
    settings.many.options.most_page_bytes = most_report_bytes(settings);
    return run_many_pairs(settings.many, settings.paths, shows_progress, settings.fails_on_incidental);
  }
  if (settings.stored_report) {
    if (!settings.paths.a.empty()) throw Error("--load-existing-diff takes the place of A and B");
    if (!std::ranges::all_of(settings.shaping, &std::string::empty))
      throw Error("a stored report keeps the options that it was made with; compare again to change them");
    settings.paths = {*settings.stored_report, *settings.stored_report};
  }
  if (settings.paths.a.empty() || settings.paths.b.empty())
    throw Error("diff needs {}, as in: binsmith diff A B", settings.paths.a.empty() ? "A" : "B");

  std::vector<std::optional<std::string>> paths;
  for (const auto& [form, path] : settings.reports) {
    if (path != "-" && path != "/dev/stdout" && path != "/dev/stderr") paths.emplace_back(path);
  }
  if (diffoscope.profile != "-") paths.push_back(diffoscope.profile);
  check_reports(paths, {settings.paths.a, settings.paths.b});
  if (diffoscope.html_folder) {
    std::error_code ignored;  // Opening the page says what is wrong.
    std::filesystem::create_directories(*diffoscope.html_folder, ignored);
  }
  // Outputs are opened first, so that a bad path costs no time.
  std::map<Form, std::optional<OutputFile>> outputs;
  bool is_output_taken = false;
  for (const auto& [form, path] : settings.reports) is_output_taken |= outputs[form].emplace(path).is_standard_output();
  if (!is_output_taken) outputs[Form::summary].emplace("-");

  Comparison comparison;
  with_threads(settings.threads, [&] {
    comparison = settings.stored_report ? load_comparison(*settings.stored_report)
                                        : diff::compare(settings.paths, settings.options, shows_progress);
  });

  for (const Form form : {Form::text, Form::markdown, Form::restructured_text, Form::html, Form::json, Form::summary}) {
    const bool is_needless = comparison.verdict == Verdict::identical && form != Form::summary && form != Form::json;
    if (is_needless && !settings.writes_empty_reports) continue;
    std::optional<OutputFile>& file = outputs[form];
    write_report(
        file, [&](report::Sink& out) { render(form, comparison, settings, *file, out); },
        form == Form::text   ? settings.most_text_bytes
        : form == Form::html ? diffoscope.most_page_bytes.value_or(most_report_bytes(settings))
                             : most_report_bytes(settings));
  }
  finish_as_diffoscope(diffoscope, comparison);
  return exit_status(comparison, settings.fails_on_incidental);
}

}  // namespace

Command diff_command() {
  auto settings = std::make_shared<DiffSettings>();
  return {"diff", "Why do these builds differ?", diff_options(*settings), footer_with_formats(),
          [settings] { return run_diff(*settings); }};
}

}  // namespace binsmith::cli
