#include "explain/evidence.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/suspects.h"
#include "symbols/demangle.h"

namespace binsmith::explain {
namespace {

using trace::Frame;

bool is_runtime(const Frame& frame) {
  const std::string_view file = base_name(frame.module);
  const std::string name = symbols::demangle(frame.function);
  return file.starts_with("libc.") || file.starts_with("libc-") || file.starts_with("libstdc++") ||
         file.starts_with("libgcc_s") || file.starts_with("libpthread") || file.starts_with("libc++") ||
         name.starts_with("__") || name.starts_with("std::") || name.starts_with("core::") || name == "abort" ||
         name == "raise" || name == "_start";
}

std::string frame_text(const Frame& frame) {
  std::string place = frame.module.empty() ? fmt::format("{:#x}", frame.address)
                                           : fmt::format("{}+{:#x}", base_name(frame.module), frame.address);
  if (frame.function.empty()) return place;
  return fmt::format("{}  {}", elide_end(symbols::demangle(frame.function), 100),
                     frame.source.empty() ? place : elide_start(frame.source, 60));
}

}  // namespace

void add_backtrace(std::span<const Frame> frames, Cause& cause, std::optional<Tid> thread) {
  const size_t most_lines = thread ? 8 : 12;
  std::vector<std::string> lines;
  size_t at = 0;
  for (; at < frames.size() && lines.size() < most_lines; ++at) {
    const size_t first = at;
    if (frames[at].function.starts_with("__libc_start") && at > 0) frames = frames.first(at);
    if (at == frames.size()) break;
    while (at + 1 < frames.size() && frames[at + 1].address == frames[at].address) ++at;
    lines.push_back(fmt::format("#{} {}{}", first, frame_text(frames[first]),
                                at > first ? fmt::format(", {} times", at - first + 1) : ""));
    if (frames[at].function == "main") at = frames.size() - 1;
  }
  if (at < frames.size()) lines.push_back(fmt::format("and {} more", counted(frames.size() - at, "frame")));
  if (thread) lines.insert(lines.begin(), fmt::format("thread {}:", *thread));
  cause.add("Backtrace", std::move(lines));
}

std::string place_of(std::span<const Frame> frames) {
  const auto own = std::ranges::find_if_not(frames, is_runtime);
  if (own != frames.end() && !own->function.empty()) return elide_end(symbols::demangle(own->function), 80);
  return !frames.empty() && own != frames.begin() ? elide_end(symbols::demangle(frames.front().function), 80) : "";
}

bool names_own_function(std::span<const Frame> frames) {
  return std::ranges::any_of(frames, [](const Frame& frame) { return !frame.function.empty() && !is_runtime(frame); });
}

void add_inputs(const History& history, Cause& cause) {
  const Dossier* dossier = history[cause.process].dossier.get();
  if (dossier == nullptr) return;
  constexpr size_t most = 3;
  std::vector<std::string> lines;
  for (auto input = dossier->inputs.rbegin(); input != dossier->inputs.rend() && lines.size() < most; ++input) {
    std::string& line = lines.emplace_back(input->path);
    if (!input->version) continue;
    const Version& version = history.flow()[*input->version];
    if (version.author() != no_process) line += ", written by " + history[version.author()].with_pid();
    if (version.deleter != no_process) line += ", and later deleted by " + history[version.deleter].with_pid();
  }
  cause.add("Last read", std::move(lines));
}

void add_search(const Failure& failure, Cause& cause) {
  if (!was_searched_for(failure)) return;
  std::vector<std::string> folders;
  for (const std::string& path : failure.sought) {
    const std::string_view folder = folder_of(path);
    folders.emplace_back(folder.empty() ? "." : folder.substr(0, std::max<size_t>(folder.size() - 1, 1)));
  }
  cause.add("Sought in", {some_of(folders, 10)});
}

void add_last_words(const Process& process, Cause& cause) {
  if (!process.dossier) return;
  const bool has_errors = !process.dossier->errors.empty();
  if (!has_errors && cause.kind != Cause::Kind::exit) return;
  const std::vector<Words::Line> all = (has_errors ? process.dossier->errors : process.dossier->output).lines();
  constexpr size_t most = 5;
  std::vector<std::string> lines;
  for (const Words::Line& line : std::span(all).last(std::min(all.size(), most))) {
    if (looks_like_text(line.text)) lines.push_back(elide_end(line.text, 200));
  }
  cause.add(has_errors ? "Last words" : "Last output", std::move(lines));
}

void add_command(const History& history, Cause& cause) {
  // A child that executed nothing is a part of its parent's work.
  ProcessId id = cause.process;
  const bool never_started = could_not_start(history[id]);
  while (!never_started && !history[id].has_executed && history[id].is_seen && history[id].parent != no_process)
    id = history[id].parent;
  const Dossier* dossier = history[id].dossier.get();
  if (dossier == nullptr) return;
  std::vector<std::string> words = never_started ? dossier->failed_exec_arguments : dossier->arguments;
  if (words.empty()) return;
  if (!never_started && base_name(words[0]) == base_name(history[id].program)) words[0] = history[id].program;
  if (!dossier->environment_changes.empty() && !never_started) {
    words.insert(words.begin(), dossier->environment_changes.begin(), dossier->environment_changes.end());
    words.insert(words.begin(), "env");
  }
  const std::string& folder = never_started ? dossier->folder : dossier->start_folder;
  std::string command = folder.empty() ? "" : fmt::format("cd {} &&", shell_quoted(folder));
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_quoted(word);
  std::vector lines{command};
  if (dossier->are_arguments_cut && !never_started)
    lines.emplace_back("(the log cuts arguments short; trace with -s 4096 to have them whole)");
  cause.add("Command", std::move(lines));
}

std::optional<int64_t> soft_limit(const Process& process, std::string_view resource) {
  if (!process.dossier) return {};
  const auto found = process.dossier->limits.find(resource);
  return found != process.dossier->limits.end() ? found->second.soft : std::nullopt;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("_-+=:,./@%", {&c, 1}); };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
  // Reports spell out control characters, which only this form of quoting turns back.
  std::string text = "$'";
  for (const char c : word) {
    const bool is_safe = c >= ' ' && c <= '~' && c != '\\' && c != '\'';
    text += is_safe ? std::string(1, c) : c == '\n' ? "\\n" : "\\x" + to_hex({&c, 1});
  }
  return text + "'";
}

}  // namespace binsmith::explain
