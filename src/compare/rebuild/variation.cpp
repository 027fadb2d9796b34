#include "rebuild/variation.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <clocale>
#include <ctime>

#include "base/child.h"
#include "base/text.h"

namespace binsmith::rebuild {
namespace {

void set(Conditions& conditions, std::string variable) {
  conditions.description += (conditions.description.empty() ? "" : ", ") + variable;
  conditions.variables.push_back(std::move(variable));
}

void vary_umask(Conditions& conditions) {
  const mode_t ours = umask(0);
  umask(ours);
  conditions.umask = ours == 022 ? 002 : 022;
  conditions.description = fmt::format("umask {:03o}", *conditions.umask);
}

// A zone on the other side of the world, spelled so that it needs no tzdata.
void vary_time_zone(Conditions& conditions) {
  const time_t now = time(nullptr);
  tm local{};
  localtime_r(&now, &local);
  set(conditions, local.tm_gmtoff > 3600 ? "TZ=WEST+12" : "TZ=EAST-14");
}

// The build's C library may be older than ours, which would refuse its tables for sorting. Those for numbers never
// change.
bool is_installed(const char* name) {
  const locale_t locale = newlocale(LC_NUMERIC_MASK, name, nullptr);
  if (locale != nullptr) freelocale(locale);
  return locale != nullptr;
}

void vary_locale(Conditions& conditions) {
  std::string_view ours;
  for (const char* name : {"LC_ALL", "LC_COLLATE", "LANG"}) ours = ours.empty() ? environment_variable(name) : ours;
  const bool sorts_by_bytes = ours.empty() || ours == "POSIX" || cut(ours, '.').first == "C";
  if (!sorts_by_bytes) return set(conditions, "LC_ALL=C");
  constexpr std::array others = {"fr_FR.UTF-8", "de_DE.UTF-8", "et_EE.UTF-8", "en_US.UTF-8", "en_GB.UTF-8"};
  if (const auto* found = std::ranges::find_if(others, is_installed); found != others.end())
    return set(conditions, fmt::format("LC_ALL={}", *found));
  set(conditions, ours.starts_with("C.") ? "LC_ALL=C" : "LC_ALL=C.UTF-8");
  conditions.description += ", which sorts as yours does: install en_US.UTF-8 to vary that too";
}

// Changes each -j4, -j 4 or --jobs=4, also within a script. Returns the new number, or zero if there was none.
unsigned vary_jobs_in(std::vector<std::string>& command) {
  unsigned chosen = 0;
  for (size_t at = 0; at < command.size(); ++at) {
    for (const std::string_view option : {"-j", "-j ", "--jobs=", "--jobs ", "--parallel ", "parallel="}) {
      const bool is_apart = at > 0 && option.ends_with(' ') && command[at - 1] == trim(option);
      std::string& word = command[at];
      for (size_t found = is_apart ? 0 : word.find(option); found != std::string::npos;
           found = word.find(option, found + 1)) {
        const size_t start = is_apart ? 0 : found + option.size();
        const size_t size = std::min(word.find_first_not_of("0123456789", start), word.size()) - start;
        if (size == 0 || (found > 0 && word[found - 1] != ' ' && word[found - 1] != '=')) continue;
        chosen = word.substr(start, size) == "1" ? 4 : 1;
        word.replace(start, size, std::to_string(chosen));
      }
    }
  }
  return chosen;
}

// make runs one job unless it is told otherwise, and most other tools one for each core. This turns both round.
void vary_jobs(Conditions& conditions) {
  if (const unsigned jobs = vary_jobs_in(conditions.command); jobs != 0) {
    conditions.description = counted(jobs, "job");
    return;
  }
  const std::string_view flags = environment_variable("MAKEFLAGS");
  conditions.has_one_core = true;
  conditions.description = "one core";
  set(conditions, fmt::format("MAKEFLAGS={}{}-j{}", flags, flags.empty() ? "" : " ",
                              contains(flags, "-j") && !contains(flags, "-j1") ? 1 : 4));
}

}  // namespace

Conditions conditions_for(Variation variation, const std::vector<std::string>& command) {
  Conditions conditions{command};
  switch (variation) {
    case Variation::clock: conditions.description = "only a later time"; break;
    case Variation::path:
      conditions.site = other_site;
      conditions.description = "another folder";
      break;
    case Variation::umask: vary_umask(conditions); break;
    case Variation::time_zone: vary_time_zone(conditions); break;
    case Variation::locale: vary_locale(conditions); break;
    case Variation::jobs: vary_jobs(conditions); break;
  }
  return conditions;
}

}  // namespace binsmith::rebuild
