#include "explain/redaction.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::explain {
namespace {

// A report shows the last lines alone. An earlier one may be the one that says what they are, as with a key's.
void learn_from(const Words& words, report::Secrets& secrets) {
  std::string text;
  for (const Words::Line& line : words.lines()) text.append(line.text).append("\n");
  secrets.learn_text(text);
}

void hide_in_processes(History& history) {
  std::unordered_map<std::string_view, std::string_view> programs;
  const auto add = [&](std::string_view program) {
    if (programs.try_emplace(program).second) history.secrets.spare(base_name(program));
  };
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    add(history[id].program);
    std::ranges::for_each(history[id].earlier_programs, add);
  }
  for (auto& [program, shown] : programs) shown = history.intern(history.secrets.hidden(program));
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    Process& process = history[id];
    process.program = programs.at(process.program);
    for (std::string_view& program : process.earlier_programs) program = programs.at(program);
    process.command = process.has_executed ? history.secrets.hidden(process.command) : "";
  }
}

}  // namespace

void hide_secrets(Explanation& explanation) {
  History& history = explanation.history;
  for (const ProcessId id : explanation.chain()) {
    if (!history[id].dossier) continue;
    learn_from(history[id].dossier->errors, history.secrets);
    learn_from(history[id].dossier->output, history.secrets);
  }
  hide_in_processes(history);
  const auto hide = [&](std::string& text) { text = history.secrets.hidden(text); };
  std::ranges::for_each(explanation.notes, hide);
  if (explanation.timing) {
    hide(explanation.timing->summary);
    for (Timing::Pause& pause : explanation.timing->pauses) hide(pause.words);
  }
  if (!explanation.cause) return;
  hide(explanation.cause->program);
  hide(explanation.cause->summary);
  for (Exhibit& exhibit : explanation.cause->evidence) std::ranges::for_each(exhibit.lines, hide);
}

}  // namespace binsmith::explain
