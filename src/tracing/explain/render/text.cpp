#include "base/text.h"

#include <algorithm>
#include <array>

#include "explain/render/render.h"

namespace binsmith::explain {
namespace {

using report::Style;

std::string processes_counted(uint64_t count) { return count == 1 ? "1 process" : with_commas(count) + " processes"; }

// Makes the paths below `folder` relative.
std::string shortened(std::string text, std::string_view folder) {
  if (folder.size() < 2) return text;
  const std::string start = fmt::format("{}/", folder);
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
    if (at == 0 || text[at - 1] == ' ') text.erase(at, start.size());
  }
  return text;
}

std::string label_of(const Process& process, std::string_view folder) {
  if (!process.has_executed)
    return process.is_seen && !process.program.empty() ? "a fork of " + process.name() : "a process";
  const std::string arguments = arguments_of(process);
  return shortened(process.name() + (arguments.empty() ? "" : " ") + arguments, folder);
}

// A line for each process from the root down, with its other children folded.
std::vector<std::string> chain_lines(const Explanation& explanation, const report::Terminal& terminal) {
  const History& history = explanation.history;
  const std::vector<ProcessId> chain = explanation.chain();
  std::unordered_map<ProcessId, std::pair<size_t, size_t>> others;  // Those that succeeded, and the rest.
  for (const ProcessId id : chain) others[id];
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    const auto parent = others.find(history[id].parent);
    const End& end = history[id].end;
    if (parent != others.end() && !others.contains(id) && end.has_come())
      ++(end.is_failure() ? parent->second.second : parent->second.first);
  }

  constexpr size_t most = 12;
  const size_t skipped = chain.size() - std::min(chain.size(), most);
  std::vector<std::string> lines;
  for (size_t at = 0; at < chain.size(); ++at) {
    const std::string indent = lines.empty() ? "" : std::string(lines.size() - 1, ' ') + "└ ";
    if (at == 1 && skipped > 0) lines.push_back(fmt::format("{}… {}", indent, processes_counted(skipped)));
    if (at >= 1 && at <= skipped) continue;
    const Process& process = history[chain[at]];
    const auto [succeeded, failed] = others[chain[at]];
    std::string folded = process.pid != 0 ? fmt::format("pid {}", process.pid) : "";
    if (succeeded > 0)
      folded += fmt::format("{}{} succeeded", folded.empty() ? "" : "; ",
                            succeeded == 1 ? "1 child" : with_commas(succeeded) + " children");
    if (failed > 0) folded += fmt::format("{}{} more failed", folded.empty() ? "" : "; ", with_commas(failed));
    const std::string label = label_of(process, explanation.folder);
    const std::string end = explanation.cause->kind == Cause::Kind::blocked ? "" : process.end.text() + "  ";
    lines.push_back(fmt::format("{}{}  {}{}", indent, elide_end(printable(label), 44),
                                terminal.paint(process.end.is_failure() ? Style::red : Style::plain, printable(end)),
                                terminal.paint(Style::faint, folded)));
  }
  return lines;
}

}  // namespace

std::string headline_of(const Explanation& explanation) {
  if (explanation.cause) return explanation.cause->summary;
  const std::string count = processes_counted(explanation.history.processes().size() + explanation.history.forgotten());
  const std::string slowness =
      explanation.timing && !explanation.timing->summary.empty() ? " " + explanation.timing->summary : "";
  if (explanation.has_ended) return fmt::format("The command succeeded ({}).{}", count, slowness);
  if (!explanation.history.processes().empty() && explanation.history[0].end.has_come())
    return fmt::format(
        "The log's first process exited with 0, but the log is not whole ({}), so a failure may be missing from it.",
        count);
  return fmt::format("The log does not show how the command ended ({}), and nothing near its end looks wrong.{}", count,
                     slowness);
}

std::string arguments_of(const Process& process) {
  // A program's path may hold spaces of its own.
  const std::string_view command = process.command;
  const size_t name = command.starts_with(process.program) ? process.program.size() : 0;
  return std::string(cut(command.substr(name), ' ').second);
}

std::string_view kind_name(Cause::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>({"signal", "failed-call", "exit", "limit", "blocked"});
  return names[static_cast<size_t>(kind)];
}

void render_text(const Explanation& explanation, const report::Terminal& terminal, report::Sink& out) {
  const auto print = [&](std::string_view title, const std::vector<std::string>& lines) {
    const bool is_verbatim = title == "Command" || title == "Last words" || title == "Last output";
    for (const std::string& line : lines)
      out.print("  {} {}\n", terminal.paint(Style::cyan, fmt::format("{:<11}", &line == lines.data() ? title : "")),
                is_verbatim ? line : shortened(line, explanation.folder));
  };
  out.print("{}\n", terminal.paint(explanation.cause ? Style::bold : Style::plain,
                                   shortened(headline_of(explanation), explanation.folder)));
  if (explanation.cause) {
    out.write("\n");
    if (explanation.history[explanation.cause->process].parent != no_process)
      print("Chain", chain_lines(explanation, terminal));
    for (const Exhibit& exhibit : explanation.cause->evidence) print(exhibit.title, exhibit.lines);
    if (!explanation.notes.empty()) out.write("\n");
  }
  for (const std::string& note : explanation.notes) out.print("{}\n", terminal.paint(Style::faint, note));
}

}  // namespace binsmith::explain
