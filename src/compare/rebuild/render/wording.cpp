#include "rebuild/render/wording.h"

#include "base/text.h"
#include "explain/evidence.h"

namespace binsmith::rebuild {

std::vector<Kin> group_origins(const std::vector<Origin>& origins) {
  std::vector<Kin> groups;
  std::map<std::tuple<std::string_view, Source, std::string_view, bool>, size_t> places;
  for (const Origin& origin : origins) {
    // Every program that makes a file follows the umask.
    const std::string_view program = origin.source == Source::umask ? std::string_view() : origin.first().program;
    const auto [entry, is_new] =
        places.try_emplace({program, origin.source, origin.fix, origin.is_guess}, groups.size());
    is_new ? groups.push_back({&origin}) : groups[entry->second].other_places.push_back(carrier_text(origin.first()));
  }
  return groups;
}

std::string_view verdict_word(const Result& result) {
  return result.shown().comparison.findings.empty() ? "reproducible" : "unreproducible";
}

std::string headline(const Result& result) {
  const std::string outputs = some_of(result.outputs);
  const diff::Comparison& comparison = result.shown().comparison;
  if (comparison.findings.empty())
    return fmt::format("{} builds made the same {}{}", result.trials.size() + 1, outputs,
                       comparison.set_aside.empty() ? "" : ", but for what was set aside");
  const size_t count = group_origins(result.origins).size();
  return fmt::format("the builds of {} differ, {}", outputs,
                     count == 0 ? "and no origin was found" : "from " + counted(count, "origin"));
}

std::string carrier_text(const Link& link) {
  switch (link.carrier) {
    case Link::Carrier::file: return link.file;
    case Link::Carrier::pipe: return "a pipe";
    case Link::Carrier::arguments: return "arguments";
    case Link::Carrier::environment: return "the environment";
  }
  return {};
}

std::string summary_of(const Origin& origin) {
  const Link& first = origin.first();
  const bool is_handed = first.carrier == Link::Carrier::arguments || first.carrier == Link::Carrier::environment;
  const std::string place = is_handed
                                ? fmt::format("{}'s {}", base_name(origin.chain.at(1).program),
                                              first.carrier == Link::Carrier::arguments ? "arguments" : "environment")
                                : carrier_text(first);
  const std::string onward =
      origin.chain.size() == 1
          ? ""
          : fmt::format(", which {} {}", origin.is_guess ? "may lead to" : "leads to", origin.chain.back().file);
  return fmt::format("{} puts {}{} into {}{}.", base_name(first.program), info(origin.source).what,
                     origin.detail.empty() ? "" : fmt::format(" ({})", origin.detail), place, onward);
}

std::string command_of(const Origin& origin) {
  return origin.folder == "."
             ? origin.first().command
             : fmt::format("cd {} && {}", explain::shell_quoted(origin.folder), origin.first().command);
}

std::string outcome_of(const Trial& trial) {
  if (trial.matters) return "matters";
  return trial.comparison.findings.empty() ? "makes no difference" : "adds no difference";
}

}  // namespace binsmith::rebuild
