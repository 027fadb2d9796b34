#include "explain/makers.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "explain/messages.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

// By the conventions of command lines. Empty if none is.
std::string output_named_by(const Process& process) {
  const std::vector<std::string>& words = process.dossier->arguments;
  for (size_t at = 1; at < words.size(); ++at) {
    if (is_among(words[at - 1], {"-o", "-O", "-out", "--out", "--output", "--outfile"})) return words[at];
    if (const auto [option, value] = cut(words[at], '=');
        is_among(option, {"of", "--out", "--output", "--outfile"}) && !value.empty())
      return std::string(value);
  }
  return words.size() > 2 && has_word("cp mv install ln scp rsync objcopy", process.name()) ? words.back() : "";
}

// How it shows that the process was to make `path`. Empty if nothing does.
std::string sign_of_making(const History& history, ProcessId id, const std::string& path) {
  const Dossier& dossier = *history[id].dossier;
  const Failure* own = dossier.failures.find(base_name(path));
  if (own != nullptr && own->subject == path) {
    const bool makes = own->call.starts_with("rename") || own->call.starts_with("mkdir") ||
                       (own->call.starts_with("open") && own->error != "ENOENT");
    if (makes) return fmt::format("could not make {}", path);
  }
  // Many write a file under another name, and rename it when it is whole.
  for (const auto& [number, opened] : *dossier.descriptors) {
    if (opened.writes && folder_of(opened.target) == folder_of(path) &&
        contains(base_name(opened.target), base_name(path)))
      return fmt::format("was writing {}", opened.target);
  }
  const auto version = history.flow().find(path);
  if (version && history.flow()[*version].author() == id) return fmt::format("had begun {}", path);
  return joined(dossier.start_folder, output_named_by(history[id])) == path ? fmt::format("was given {} to make", path)
                                                                            : "";
}

}  // namespace

std::optional<Culprit> maker_of_missing(const History& history, ProcessId reader, const Failure& miss) {
  std::optional<Culprit> latest;
  for (ProcessId id = 0; id < history.processes().size(); ++id) {
    const Process& process = history[id];
    if (!process.dossier || !process.end.is_failure() || process.last > miss.order || history.descends_from(reader, id))
      continue;
    for (const std::string& name : miss.sought) {
      const std::string path = joined(history[reader].dossier->folder, name);
      const std::string sign = sign_of_making(history, id, path);
      if (sign.empty() || (latest && history[latest->process].last > process.last)) continue;
      latest =
          Culprit{id, {fmt::format("{} {}, which {} then did not find", process.name(), sign, history[reader].name())}};
    }
  }
  return latest;
}

std::string flaw_of_input(const History& history, ProcessId reader) {
  for (const Dossier::Input& input : history[reader].dossier->inputs | std::views::reverse) {
    if (!input.version) continue;
    const Version& version = history.flow()[*input.version];
    const ProcessId author = version.author();
    if (author == no_process || history.descends_from(reader, author) || history.descends_from(author, reader))
      continue;
    if (!version.write_error.empty())
      return fmt::format("it had read {}, which was short, as a write by {} had failed with {} ({})", input.path,
                         history[author].with_pid(), version.write_error, error_words(version.write_error));
    if (version.early_reader == reader)
      return fmt::format("it had read {} before {} had finished writing it, so a dependency may be missing", input.path,
                         history[author].with_pid());
  }
  return {};
}

}  // namespace binsmith::explain
