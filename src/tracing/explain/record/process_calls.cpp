// Calls that run programs, wait for them and limit them.
#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {
namespace {

constexpr size_t longest_command = 160;

}  // namespace

void Recorder::record(const action::Execute& execute) {
  const trace::Path& given = execute.program;
  const std::string program =
      given.name.bytes.empty() && given.folder ? target(*given.folder) : given.name.bytes.substr(0, longest_path);
  std::vector<std::string> arguments(execute.arguments.size());
  std::ranges::transform(execute.arguments, arguments.begin(), &trace::Quoted::with_ellipsis);
  const bool is_cut = std::ranges::any_of(execute.arguments, &trace::Quoted::is_cut);
  history_.secret_sources.learn_command(arguments, history_.secrets);
  for (const trace::Quoted& variable : execute.environment) history_.secrets.learn_variable(variable.with_ellipsis());
  if (!event_.error.empty()) return fail_to_execute(program, std::move(arguments));

  constexpr size_t most_programs = 32;
  if (process_.has_executed && process_.earlier_programs.size() < most_programs)
    process_.earlier_programs.push_back(process_.program);
  process_.program = history_.intern(program);
  process_.has_executed = true;
  process_.command.clear();
  for (const std::string& word : arguments) {
    if (process_.command.size() < longest_command)
      process_.command.append(process_.command.empty() ? "" : " ").append(word);
  }
  process_.command = elide_end(process_.command, longest_command);
  auto inherited = std::make_shared<Descriptors>(descriptors());
  std::erase_if(*inherited, [](const auto& item) { return item.second.closes_on_exec; });
  dossier_.polling.end(process_.delays);
  dossier_ = {std::move(arguments), is_cut, dossier_.folder, dossier_.folder, inherited, std::move(dossier_.limits)};
  flow_.read(id_, joined(dossier_.folder, program));
  if (inherited->contains(0)) flow_.read(id_, inherited->at(0).target);
  if (inherited->contains(1)) flow_.write(id_, dossier_.standard_output = inherited->at(1).target);
}

void Recorder::fail_to_execute(const std::string& program, std::vector<std::string> arguments) {
  const std::string_view name = base_name(program);
  dossier_.failures.add(name, failure(event_.name, event_.error, program, true));
  dossier_.failed_exec = *dossier_.failures.find(name);
  dossier_.failed_exec_arguments = std::move(arguments);
}

void Recorder::record(const action::Wait& wait) {
  if (!event_.error.empty()) note_slight_failure({});
  history_.hear_of_end(id_, wait.news, true);
}

void Recorder::record(const action::Limit& limit) {
  if (event_.error.empty()) dossier_.limits[limit.resource] = {limit.soft, limit.hard};
}

}  // namespace binsmith::explain
