// Calls that run programs, wait for them and limit them.
#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {
namespace {

using trace::field;
using trace::number_in;
using trace::string_in;

constexpr size_t longest_command = 160;

}  // namespace

void Recorder::execute() {
  const std::optional<trace::Quoted> given = string_in(argument(at_));
  const std::string program = given && !given->bytes.empty() ? given->bytes.substr(0, longest_path) : target(0);
  std::vector<std::string> arguments;
  bool is_cut = false;
  const std::vector<std::string_view> items = trace::elements(argument(at_ + 1));
  arguments.reserve(items.size());
  for (const std::string_view item : items) {
    std::optional<trace::Quoted> text = string_in(item);
    is_cut = is_cut || !text || text->is_cut;
    arguments.push_back(text ? std::move(text->bytes) : "");
    if (!text || text->is_cut) arguments.back() += "…";
  }
  history_.secret_sources.learn_command(arguments, history_.secrets);
  for (const std::string_view item : trace::elements(argument(at_ + 2))) {
    if (const auto variable = string_in(item))
      history_.secrets.learn_variable(variable->bytes + (variable->is_cut ? "…" : ""));
  }
  if (!event_.error.empty()) return fail_to_execute(program, std::move(arguments));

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
  dossier_ = {std::move(arguments), is_cut, dossier_.folder, dossier_.folder, inherited, std::move(dossier_.limits)};
  flow_.read(id_, joined(dossier_.folder, program));
  if (inherited->contains(0)) flow_.read(id_, inherited->at(0).target);
  if (inherited->contains(1)) flow_.write(id_, inherited->at(1).target);
}

void Recorder::fail_to_execute(const std::string& program, std::vector<std::string> arguments) {
  const std::string_view name = base_name(program);
  dossier_.failures.add(name, failure(event_.name, event_.error, program, true));
  dossier_.failed_exec = *dossier_.failures.find(name);
  dossier_.failed_exec_arguments = std::move(arguments);
}

void Recorder::wait() {
  const std::string_view text = event_.arguments;
  const auto after = [&](std::string_view mark) {
    const std::string_view rest = contains(text, mark) ? text.substr(text.find(mark) + mark.size()) : "";
    return rest.substr(0, rest.find_first_of(" }"));
  };
  const bool is_waitid = event_.name == "waitid";
  const std::string_view code = field(text, "si_code");
  const std::string_view status =
      is_waitid ? (code == "CLD_EXITED" ? field(text, "si_status") : "") : after("WEXITSTATUS(s) == ");
  const std::string_view signal = is_waitid
                                      ? (code == "CLD_KILLED" || code == "CLD_DUMPED" ? field(text, "si_status") : "")
                                      : after("WTERMSIG(s) == ");
  const Tid child = descriptor_in(is_waitid ? field(text, "si_pid") : event_.result);
  if (!status.empty()) history_.hear_of_end(id_, child, {End::Kind::exited, descriptor_in(status)}, true);
  if (!signal.empty()) history_.hear_of_end(id_, child, {End::Kind::killed, 0, history_.intern(signal)}, true);
}

void Recorder::limit() {
  const std::string_view resource = argument(at_);
  if (!event_.error.empty() || !resource.starts_with("RLIMIT_") || (at_ == 1 && descriptor_in(argument(0)) != 0))
    return;
  const auto value = [&](std::string_view key) -> std::optional<int64_t> {
    const std::string_view text = field(event_.arguments, key);  // A new limit stands before an old one.
    const std::optional<int64_t> number = number_in(text);
    return number && text.ends_with("*1024") && *number < INT64_MAX / 1024 && *number > 0 ? *number * 1024 : number;
  };
  if (contains(event_.arguments, "rlim_cur"))
    dossier_.limits[std::string(resource)] = {value("rlim_cur"), value("rlim_max")};
}

}  // namespace binsmith::explain
