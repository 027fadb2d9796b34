#include "explain/makers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/messages.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

bool descends_from(const History& history, ProcessId id, ProcessId ancestor) {
  while (id != no_process && id != ancestor) id = history[id].parent;
  return id == ancestor;
}

// How it shows that the process was to make `path`. Empty if nothing does.
std::string sign_of_making(const History& history, ProcessId id, const std::string& path) {
  const Dossier& dossier = *history[id].dossier;
  const Failure* own = dossier.failures.find(base_name(path));
  if (own != nullptr && own->subject == path)
    return own->error != "ENOENT" || own->call.starts_with("rename") ? fmt::format("could not make {}", path) : "";
  // Many write a file under another name, and rename it when it is whole.
  for (const auto& [number, opened] : *dossier.descriptors) {
    if (opened.writes && folder_of(opened.target) == folder_of(path) &&
        contains(base_name(opened.target), base_name(path)))
      return fmt::format("was writing {}", opened.target);
  }
  const auto version = history.flow().find(path);
  if (version && history.flow()[*version].author() == id) return fmt::format("had begun {}", path);
  const bool has_read_it = std::ranges::count(dossier.inputs, path, &Dossier::Input::path) > 0;
  const auto names_it = [&](const std::string& argument) {
    const std::string_view value = contains(argument, "=") ? cut(argument, '=').second : std::string_view(argument);
    return joined(dossier.start_folder, std::string(value.starts_with("-o") ? value.substr(2) : value)) == path;
  };
  const std::span<const std::string> arguments = dossier.arguments;
  return !has_read_it && !arguments.empty() && std::ranges::any_of(arguments.subspan(1), names_it)
             ? fmt::format("was given {} to make", path)
             : "";
}

}  // namespace

std::optional<Culprit> maker_of_missing(const History& history, ProcessId reader, const Failure& miss) {
  std::optional<Culprit> latest;
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    const Process& process = history[id];
    // One that only says no, as test and grep do, was asking for the file.
    if (!process.dossier || !process.end.is_failure() || process.last > miss.order ||
        descends_from(history, reader, id) || has_word("rm test [ ls stat cat grep cmp diff", process.name()))
      continue;
    for (const std::string& path : miss.sought) {
      const std::string sign = sign_of_making(history, id, path);
      if (sign.empty() || (latest && history[latest->process].last > process.last)) continue;
      latest =
          Culprit{id, {fmt::format("{} {}, which {} then did not find", process.name(), sign, history[reader].name())}};
    }
  }
  return latest;
}

std::string flaw_of_input(const History& history, ProcessId reader) {
  const std::vector<Dossier::Input>& inputs = history[reader].dossier->inputs;
  for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
    if (!input->version) continue;
    const Version& version = history.flow()[*input->version];
    const ProcessId author = version.author();
    if (author == no_process || descends_from(history, reader, author) || descends_from(history, author, reader))
      continue;
    if (!version.write_error.empty())
      return fmt::format("it had read {}, which was short, as a write by {} had failed with {} ({})", input->path,
                         history[author].with_pid(), version.write_error, error_words(version.write_error));
    if (version.early_reader == reader)
      return fmt::format("it had read {} before {} had finished writing it, so a dependency may be missing",
                         input->path, history[author].with_pid());
  }
  return {};
}

// A parent that reads its child's output can also read its status, and may expect it, as a test of a crash does.
std::optional<Culprit> swallowed_failure(const History& history) {
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    const Process& process = history[id];
    if (!process.dossier || !process.end.is_failure()) continue;
    const auto sent = process.dossier->signals.find(process.end.signal);
    const bool was_stopped =
        sent != process.dossier->signals.end() && sent->second.sender != no_process && sent->second.sender != id;
    const bool crashed = process.end.is_crash() && !was_stopped;
    const std::string headline = process.dossier->errors.headline();
    const bool complained = process.end.kind == End::Kind::exited && process.is_loud && !process.is_silenced &&
                            !headline.empty() && !tells_of(headline, "EPIPE");
    const auto output = process.dossier->descriptors->find(1);
    const auto version =
        output != process.dossier->descriptors->end() ? history.flow().find(output->second.target) : std::nullopt;
    if (!version || !(crashed || complained)) continue;
    const Version& written = history.flow()[*version];
    const bool is_piped = is_pipe(written.path);
    if (written.reader == no_process || descends_from(history, id, written.reader) ||
        history[written.reader].end.is_failure() ||
        (!is_piped && (!crashed || written.author() != id || history[written.reader].first < process.last)))
      continue;
    return Culprit{id,
                   {fmt::format("{} wrote {}, which {} took as whole", process.name(),
                                is_piped ? "to a pipe" : written.path, history[written.reader].name())}};
  }
  return {};
}

}  // namespace binsmith::explain
