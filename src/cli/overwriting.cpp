#include "cli/overwriting.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/paths.h"
#include "base/replaced_files.h"
#include "base/text.h"
#include "elf/file.h"
#include "trace/log/syntax.h"

namespace binsmith::cli {
namespace {

namespace fs = std::filesystem;

bool is_stream(std::string_view path) { return path == "-" || path == "/dev/stdout" || path == "/dev/stderr"; }

// Hard links count, since a log is written in place.
bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
}

// Empty if a report would replace nothing.
std::string start_of(const std::string& report) {
  std::error_code error;
  if (is_stream(report) || !fs::is_regular_file(report, error)) return {};
  const Descriptor file(open(report.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(KiB, '\0');
  start.resize(static_cast<size_t>(std::max<ssize_t>(read(file.get(), start.data(), start.size()), 0)));
  return start;
}

// To run a command again replaces its report, even if the command comes across that file.
bool holds_users_data(const std::string& report) {
  const std::string start = start_of(report);
  const std::string_view line = cut(start, '\n').first;
  const bool is_json = line.starts_with("{\"format\":") && contains(line.substr(0, 30), "\"binsmith-");
  const bool is_page = line == "<!DOCTYPE html>" && contains(start, "form-action 'none'; require-trusted-types-for");
  const bool is_log = line.starts_with("% time") || (trace::log::starts_record(trim(line)) && contains(start, ") = "));
  return !start.empty() && !is_json && !is_page && !is_log && !contains(line, "execve(\"");
}

bool is_one_place(const std::string& a, const std::string& b) {
  const auto spelled = [](const std::string& path) { return path == "-" ? "/dev/stdout" : path; };
  if (is_stream(a) && is_stream(b)) return spelled(a) == spelled(b);
  return a != "/dev/null" && (is_same_path(spelled(a), spelled(b)) || is_same_file(spelled(a), spelled(b)));
}

// It may be found on PATH, or after a cd.
bool may_name(std::string_view word, const std::string& report) {
  std::error_code error;
  const std::string path(word);
  return is_same_file(report, path) || (base_name(word) == base_name(report) && !fs::exists(path, error));
}

}  // namespace

void check_reports(const ReportPaths& reports, const std::vector<std::string>& inputs,
                   const std::optional<std::string>& binary) {
  ReportPaths outputs = reports;
  outputs.push_back(binary);
  std::erase(outputs, std::nullopt);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    const std::string& path = **output;
    if (path.empty()) throw Error("a report needs a file name, or - for standard output");
    for (const std::string& input : inputs) {
      const bool is_input = input == "-" ? is_same_file(path, "/dev/stdin") : exists_within(path, input);
      if (is_input && !is_stream(path) && path != "/dev/null")
        throw Error("the report {} would overwrite the input", path);
    }
    if (std::any_of(outputs.begin(), output, [&](const auto& earlier) { return is_one_place(*earlier, path); }))
      throw Error("two reports would be written to {}", path);
    if (const std::string start = start_of(path); path != binary && (elf::is_elf(start) || start.starts_with("#!")))
      throw Error("the report {} would overwrite a program or library", path);
    if (holds_users_data(path)) watch_replaced_file(path);
  }
}

void check_reports_against(const ReportPaths& reports, const std::vector<std::string>& command) {
  for (const std::optional<std::string>& report : reports) {
    if (!report || !holds_users_data(*report)) continue;
    if (is_same_file(*report, "/dev/stdin")) throw Error("the report {} would overwrite the command's input", *report);
    for (const std::string& argument : command) {
      std::vector<std::string_view> words = split(argument, " \t\n;&|<>()`'\"=@,");
      words.emplace_back(argument);
      if (argument.size() > 2 && argument[0] == '-') words.push_back(std::string_view(argument).substr(2));
      if (std::ranges::any_of(words, [&](std::string_view word) { return may_name(word, *report); }))
        throw Error("the report {} would overwrite a file that the command names", *report);
    }
  }
}

void check_reports_among_sources(const ReportPaths& reports, const std::string& folder) {
  for (const std::optional<std::string>& report : reports) {
    if (report && holds_users_data(*report) && exists_within(*report, folder))
      throw Error("the report {} would overwrite one of the sources", *report);
  }
}

}  // namespace binsmith::cli
