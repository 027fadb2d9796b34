// What may differ between two builds besides the time.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace binsmith::rebuild {

enum class Variation : uint8_t { clock, path, umask, time_zone, locale, jobs };

inline constexpr auto variation_names =
    std::to_array<std::string_view>({"clock", "path", "umask", "timezone", "locale", "jobs"});

inline std::string_view name_of(Variation variation) { return variation_names.at(static_cast<size_t>(variation)); }

// The folder above a build's own, by whether the path is varied. No source is likely to hold these words.
inline constexpr std::string_view usual_site = "same-path";
inline constexpr std::string_view other_site = "another-longer-path";

// How one build is started.
struct Conditions {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // NAME=VALUE
  std::string_view site = usual_site;
  std::optional<mode_t> umask;
  bool has_one_core = false;
  std::string description;  // What is different from the first build.
};

Conditions conditions_for(Variation variation, const std::vector<std::string>& command);

}  // namespace binsmith::rebuild
