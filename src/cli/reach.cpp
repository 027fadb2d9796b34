#include <algorithm>
#include <filesystem>
#include <list>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/reports.h"
#include "cli/values.h"
#include "reach/analyse.h"
#include "reach/render/introspector.h"
#include "reach/render/render.h"

namespace binsmith::cli {
namespace {

using Text = const std::string&;

struct ReachSettings {
  reach::Options options;
  std::optional<std::string> why;
  bool lists_functions = false;
  size_t top = 5;
  std::optional<std::string> baseline;
  std::optional<std::string> json;
  std::optional<std::string> html;
  std::optional<std::string> dictionary;
  std::optional<std::string> introspector;
  unsigned threads = 0;
};

constexpr std::string_view reach_footer = R"(Exits 0, or 1 if something was lost since the baseline, or 2 on trouble.

Examples:
  binsmith reach ./fuzzer --corpus corpus --html reach.html
  binsmith reach ./convert --corpus samples --args '--quiet @@'
  binsmith reach ./fuzzer --corpus corpus --seeds seeds --dictionary words
  binsmith reach ./fuzzer --draft drafts --build 'clang -g -fsanitize=fuzzer,address {source} libfoo.a -o {output}'
  binsmith reach ./fuzzer --why parse_header
  binsmith reach ./fuzzer --coverage lcov.info --baseline main.json)";

// Blanks part words, unless they are in single or double quotes. Nothing is expanded.
std::vector<std::string> read_words(std::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw Error("a quote is not closed");
  return words;
}

std::vector<Option> reach_options(ReachSettings& s) {
  reach::Options& o = s.options;
  const auto add_to = [](std::vector<std::string>& list) { return [&list](Text value) { list.push_back(value); }; };
  const auto set = [](auto& setting) { return [&setting](Text value) { setting = value; }; };
  return {
      {"HARNESS", "", "", "One or more executables for x86-64 or AArch64", {}},
      {"--entry", "SYMBOL", "Scope", "Where to start (LLVMFuzzerTestOneInput, or else main)", set(o.entry)},
      {"--include", "PATTERN", "Scope", "Count these: a name, source path or library, with * and ?. May be repeated",
       add_to(o.scope.include)},
      {"--exclude", "PATTERN", "Scope", "Fold these away. May be repeated", add_to(o.scope.exclude)},
      {"--sysroot", "DIR", "Scope", "Where another machine's libraries are", set(o.corpus.sysroot)},
      {"--debug-dir", "DIR", "Scope", "Look for debug files here, before /usr/lib/debug. May be repeated",
       add_to(o.debug_roots)},

      {"--corpus", "DIR", "Coverage", "Run the harness on these inputs. May be repeated", add_to(o.corpus.paths)},
      {"--args", "WORDS", "Coverage", "Its arguments, with @@ for the input, which is otherwise standard input",
       [&o](Text words) { o.corpus.arguments = read_words(words); }},
      {"--timeout", "SECONDS", "Coverage", "For one input (10)",
       [&o](Text seconds) { o.corpus.timeout_seconds = read_seconds(seconds); }},
      {"--coverage", "FILE", "Coverage", "Our profile, lcov, or llvm-cov's JSON. May be repeated",
       add_to(o.coverage_files)},

      {"--seeds", "DIR", "Getting further",
       "Write inputs that pass the blockers. It runs the harness as a fuzzer would", set(o.seeds.folder)},
      {"--budget", "SECONDS", "Getting further", "How long to look for seeds (30)",
       [&o](Text seconds) { o.seeds.seconds = read_seconds(seconds); }},
      {"--draft", "DIR", "Getting further", "Write harnesses for the best unreached functions, as many as --top",
       set(o.draft.folder)},
      {"--build", "COMMAND", "Getting further", "Build each draft with this, from {source} to {output}, and run it",
       set(o.draft.build)},

      {"--why", "FUNCTION", "Text", "A path from an entry to it: a name, a symbol or 0xADDRESS", set(s.why)},
      {"--functions", "", "Text", "The table of functions", [&s](Text) { s.lists_functions = true; }},
      {"--top", "N", "Text", "How many of each list to show (5)",
       [&s](Text count) { s.top = read_count(count, 1, UINT32_MAX); }},
      {"--baseline", "REPORT", "Text", "What was gained and lost since this JSON report", set(s.baseline)},

      {"--json", "FILE", "Files", "The report as JSON. FILE may be - for standard output", set(s.json)},
      {"--html", "FILE", "Files", "A page with the blockers' source, the call tree and the table", set(s.html)},
      {"--source-dir", "DIR", "Files", "Where the source files are now. May be repeated", add_to(o.source_folders)},
      {"--introspector", "DIR", "Files", "The files that readers of Fuzz Introspector's output take",
       set(s.introspector)},
      {"--dictionary", "FILE", "Files", "The blockers' constants, for libFuzzer and AFL++", set(s.dictionary)},
      jobs_option("Files", s.threads),
  };
}

// What a file is to hold, once there is a result.
struct Report {
  Report(std::string to, std::function<void(report::Sink&)> how) : path(std::move(to)), render(std::move(how)) {}

  std::string path;
  std::function<void(report::Sink&)> render;
  std::optional<OutputFile> file;
};

// Makes a folder, and takes it away again if nothing was written to it.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path) : path_(path) {
    std::error_code error;
    is_new_ = std::filesystem::create_directories(path, error);
    if (error) throw Error("cannot make the folder {}: {}", path, error.message());
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder() {
    if (is_new_) rmdir(path_.c_str());
  }

 private:
  std::string path_;
  bool is_new_ = false;
};

std::list<Report> reports_for(const ReachSettings& settings, const reach::Result& result,
                              const std::optional<reach::Changes>& changes) {
  std::list<Report> reports;
  const auto add = [&](const std::optional<std::string>& path, std::function<void(report::Sink&)> render) {
    if (path) reports.emplace_back(*path, std::move(render));
  };
  add(settings.json, [&](report::Sink& out) { render_json(result, changes, out); });
  add(settings.html, [&](report::Sink& out) { render_html(result, changes, settings.options.source_folders, out); });
  add(settings.dictionary, [&](report::Sink& out) { render_dictionary(result, out); });
  if (!settings.introspector) return reports;
  for (const reach::IntrospectorFile& file : reach::introspector_files(settings.options.harnesses))
    add(fmt::format("{}/{}", *settings.introspector, file.name),
        [&result, file](report::Sink& out) { file.render(result, out); });
  return reports;
}

void check_reach(const ReachSettings& settings, const std::list<Report>& reports) {
  const reach::Options& options = settings.options;
  if (options.harnesses.empty()) throw Error("name a harness");
  if (options.corpus.arguments && options.corpus.paths.empty()) throw Error("--args goes with --corpus");
  if (options.seeds.folder && options.corpus.paths.empty())
    throw Error("--seeds needs inputs to start from: give --corpus");
  if (const std::optional<std::string>& build = options.draft.build) {
    if (!options.draft.folder) throw Error("--build goes with --draft");
    if (!contains(*build, "{source}") || !contains(*build, "{output}"))
      throw Error("--build needs {{source}} and {{output}} in its command");
  }
  if (settings.why == "") throw Error("--why needs the name of a function");
  for (const auto& [option, folder] : {std::pair("introspector", settings.introspector),
                                       {"seeds", options.seeds.folder},
                                       {"draft", options.draft.folder}}) {
    if (folder == "" || folder == "-") throw Error("--{} needs a folder", option);
  }
  for (const std::string& folder : settings.options.source_folders) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(folder, ignored)) throw Error("--source-dir: {} is not a folder", folder);
  }
  std::vector<std::string> inputs = options.harnesses;
  inputs.insert(inputs.end(), options.coverage_files.begin(), options.coverage_files.end());
  inputs.insert(inputs.end(), options.corpus.paths.begin(), options.corpus.paths.end());
  if (settings.baseline) inputs.push_back(*settings.baseline);
  std::vector<std::optional<std::string>> paths(reports.size());
  std::ranges::transform(reports, paths.begin(), &Report::path);
  check_reports(paths, inputs);
}

int run_reach(ReachSettings& settings) {
  reach::Result result;
  std::optional<reach::Changes> changes;
  std::list<OutputFolder> folders;
  std::list<Report> reports = reports_for(settings, result, changes);
  check_reach(settings, reports);
  const std::optional baseline =
      settings.baseline ? std::optional(reach::read_baseline(*settings.baseline)) : std::nullopt;

  for (const std::optional<std::string>& path :
       {settings.introspector, settings.options.seeds.folder, settings.options.draft.folder}) {
    if (path) folders.emplace_back(*path);
  }
  bool is_output_taken = false;
  for (Report& report : reports) is_output_taken |= report.file.emplace(report.path).is_standard_output();
  if (is_output_taken && (settings.why || settings.lists_functions))
    throw Error("--why and --functions need standard output, which a report has taken");
  std::optional<OutputFile> text;
  if (!is_output_taken) text.emplace("-");

  settings.options.draft.count = settings.top;
  settings.options.debug_roots.emplace_back("/usr/lib/debug");
  with_threads(settings.threads, [&] {
    std::optional<Progress> progress;
    if (isatty(STDERR_FILENO) != 0)
      progress.emplace([&] { return "analysing " + printable(some_of(settings.options.harnesses)); });
    result = analyse(settings.options);
  });
  if (baseline) changes = changes_since(*baseline, result);
  const std::vector routes = settings.why ? routes_to(result, *settings.why) : std::vector<reach::Route>();

  for (Report& report : reports) write_report(report.file, report.render);
  write_report(text, [&](report::Sink& out) {
    const report::Terminal terminal = terminal_for(*text);
    if (!settings.why && !settings.lists_functions) render_summary(result, settings.top, terminal, out);
    if (settings.lists_functions) render_functions(result, terminal, out);
    render_routes(result, routes, settings.top, terminal, out);
    if (changes) render_changes(result, *changes, settings.top, terminal, out);
    render_warnings(result, terminal, out);
  });
  return changes && changes->has_losses() ? 1 : 0;
}

}  // namespace

Command reach_command() {
  auto settings = std::make_shared<ReachSettings>();
  return {.name = "reach",
          .question = "What does my fuzz harness miss, and why?",
          .options = reach_options(*settings),
          .footer = std::string(reach_footer),
          .run = [settings] { return run_reach(*settings); },
          .take_operands = [settings](std::span<char* const> rest) -> size_t {
            settings->options.harnesses.emplace_back(rest.front());
            return 1;
          }};
}

}  // namespace binsmith::cli
