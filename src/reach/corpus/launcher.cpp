#include "reach/corpus/launcher.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

using End = ChildResult::End;

constexpr uint64_t memory_limit = 2 * GiB;  // libFuzzer's own default.

std::map<std::string, std::string> variables_for(const std::string& folder, bool ignores_leaks) {
  std::map<std::string, std::string> variables = {{"BINSMITH_PROFILE_DIR", ""},
                                                  {"LLVM_PROFILE_FILE", "/dev/null"},
                                                  {"GCOV_PREFIX", folder + "/gcov"},
                                                  {"GMON_OUT_PREFIX", folder + "/gmon"}};
  // The user's options hold, except for these. Naming the frames of one crash takes longer than hundreds of inputs.
  for (const char* name :
       {"ASAN_OPTIONS", "HWASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    variables[name] =
        fmt::format("{}{}:symbolize=0:log_path=stderr:color=never:print_summary=1:abort_on_error=0:exitcode={}",
                    environment_variable(name), ignores_leaks ? ":detect_leaks=0" : "", crash_status);
  }
  variables["UBSAN_OPTIONS"] += ":report_error_type=1";
  return variables;
}

std::vector<std::string> libfuzzer_flags(const std::string& folder) {
  return {"-runs=0",          // Never fuzz, even if the arguments name a folder.
          "-detect_leaks=0",  // It would run an input again to be sure.
          "-timeout=0",       // We watch the time and the memory.
          "-rss_limit_mb=0", fmt::format("-artifact_prefix={}/", folder),
          "-handle_abrt=0",  // It would call each of these a "deadly signal".
          "-handle_bus=0",   "-handle_fpe=0",
          "-handle_ill=0",   "-handle_segv=0"};
}

// Of "SUMMARY: AddressSanitizer: heap-buffer-overflow (harness+0x1234) in parse", the tool and the kind of error.
std::optional<std::string> summary_in(std::string_view output) {
  constexpr std::string_view mark = "SUMMARY: ";
  const size_t start = output.rfind(mark);
  if (start == std::string_view::npos) return std::nullopt;
  const auto [tool, rest] = cut(cut(output.substr(start + mark.size()), '\n').first, ':');
  if (tool != "libFuzzer" && !tool.ends_with("Sanitizer")) return std::nullopt;
  const bool has_phrases = tool == "libFuzzer" || tool == "ThreadSanitizer";
  return printable(fmt::format("{}: {}", tool, trim(cut(trim(rest), has_phrases ? '(' : ' ').first)));
}

}  // namespace

void move_to(const std::string& folder, ChildOptions& options) {
  options.folder = folder;
  const std::string_view theirs = environment_variable("LD_LIBRARY_PATH");
  for (const std::string_view entry : theirs.empty() ? std::vector<std::string_view>() : split(theirs, ":")) {
    std::string& path = options.variables["LD_LIBRARY_PATH"];
    path += (path.empty() ? "" : ":") + (std::filesystem::current_path() / entry).native();
  }
}

ChildOptions quiet_start(const std::string& program, Driver driver, const std::string& folder) {
  ChildOptions options{.command = {program}, .variables = variables_for(folder, true), .memory_limit = memory_limit};
  if (driver == Driver::libfuzzer) std::ranges::move(libfuzzer_flags(folder), std::back_inserter(options.command));
  return options;
}

ChildOptions start_as_fuzzer(const std::string& program, const std::string& folder) {
  return {.command = {program, "-close_fd_mask=3", fmt::format("-artifact_prefix={}/", folder)},
          .variables = variables_for(folder, false)};
}

Launcher::Launcher(std::string path, const Stage& stage, Driver driver, const CorpusOptions& options,
                   const std::string& folder)
    : path_(std::move(path)),
      program_(stage.command.back()),
      profile_(stage.profiles.front()),
      trials_(folder + "/trials"),
      driver_(driver),
      common_(quiet_start(program_, driver, folder)) {
  std::filesystem::create_directory(trials_);
  common_.command.insert(common_.command.begin(), stage.command.begin(), stage.command.end() - 1);
  common_.timeout_seconds = options.timeout_seconds;
  common_.folder = options.folder;
  if (!stage.library_path.empty()) {
    const std::string_view theirs = environment_variable("LD_LIBRARY_PATH");
    common_.variables["LD_LIBRARY_PATH"] = fmt::format("{}{}{}", stage.library_path, theirs.empty() ? "" : ":", theirs);
  }
}

ChildResult Launcher::run(const std::vector<std::string>& arguments, int input,
                          std::function<bool(std::string_view)> is_progress) const {
  ChildOptions options = common_;
  options.command.insert(options.command.end(), arguments.begin(), arguments.end());
  options.input = input;
  options.is_progress = std::move(is_progress);
  ChildResult result;
  try {
    result = run_child(options);
  } catch (const Error& error) {
    throw Error("{} does not start ({}); is its loader installed, and may programs run from TMPDIR?", path_,
                error.what());
  }
  result.last_output = replace_all(result.last_output, program_, path_);
  if (!std::filesystem::exists(profile_))
    throw Error("{} does not start ({}); {}", path_, outcome_of(result), last_words(result));
  return result;
}

ChildResult Launcher::try_out(const std::vector<std::string>& arguments) const {
  Launcher uncounted = *this;
  uncounted.common_.variables["BINSMITH_PROFILE_DIR"] = trials_;
  return uncounted.run(arguments);
}

std::string outcome_of(const ChildResult& result, double timeout_seconds) {
  if (result.end == End::out_of_time) return fmt::format("no end in {:g} s", timeout_seconds);
  if (result.end == End::out_of_memory) return fmt::format("more than {} of memory", byte_size(memory_limit));
  if (result.end == End::signalled) return signal_abbreviation(result.number);
  // With any other status, a summary is of an error that the program survived.
  const std::optional<std::string> summary =
      result.number == crash_status ? summary_in(result.last_output) : std::nullopt;
  return summary.value_or(fmt::format("exited with {}", result.number));
}

bool Launcher::is_failure(const ChildResult& result) const {
  if (driver_ != Driver::plain) return !result.exited_with(0);
  return result.end != End::exited || (result.number == crash_status && summary_in(result.last_output));
}

std::string last_words(const ChildResult& result) {
  // What follows a sanitizer's summary is only the legend of its report.
  std::string_view output = result.last_output;
  if (const size_t summary = output.rfind("SUMMARY: "); summary != std::string_view::npos)
    output = cut(output.substr(summary), '\n').first;
  const std::vector<std::string_view> lines = split(trim(output), "\r\n");
  if (lines.empty()) return "it printed nothing";
  std::string words;
  for (const std::string_view line : std::span(lines).last(std::min<size_t>(lines.size(), 3)))
    words += fmt::format("{}{}", words.empty() ? "" : " | ", elide_end(printable(trim(line)), 200));
  return "its last words: " + words;
}

}  // namespace binsmith::reach
