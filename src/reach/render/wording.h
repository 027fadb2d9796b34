// What the text and the page say in the same words. None of it is escaped.
#pragma once

#include <array>
#include <span>

#include "reach/baseline.h"

namespace binsmith::reach {

inline constexpr std::string_view no_coverage_advice =
    "There is no coverage, so nothing is known of what runs or what blocks it. "
    "Give inputs with --corpus DIR, or counts with --coverage FILE.";

bool has_coverage(const Result& result);

// What is reachable, has data, and did not run.
Amount not_run(const Totals& totals);

// Never 0% of something, nor 100% of less than all.
std::string percent(uint64_t part, uint64_t whole);

std::string_view file_of(const Result& result, const Position& position);  // Empty if unknown.
std::string place_of(const Result& result, const Position& position);      // "lib.c:59", or empty.

// Without a source line, these are as in "libpng.so+0x11e0".
std::string place_of(const Result& result, const Node& node);
std::string place_of(const Result& result, const Blocker& blocker);

std::string weight_of(const Blocker& blocker);  // "412 instructions in 3 functions lie behind it"
std::string gain_of(const Target& target);      // "adds 90 instructions in 2 functions"
std::string signature_of(const Node& node);
std::string match_of(const CoverageSource& source);
std::string_view state_of(const Node& node);  // "run", "not run", "no data", "unreachable" or "run, unreachable"

// Result::blockers in its two parts.
std::span<const Blocker> real_blockers(const Result& result);
std::span<const Blocker> error_paths(const Result& result);

// A sentence on the functions that ran though the static graph has no path to them. Empty if there are none.
std::string missed_functions(const Result& result);

std::string outcome_of(const Seeding& seeding);  // "12 seeds in DIR run ..."
std::string outcome_of(const Draft& draft);
std::string path_of(const Result& result, const SinkCall& sink);  // "main → parse → shell_escape"

struct ChangeList {
  std::string_view title;
  std::string_view key;  // In JSON.
  bool is_loss;
  std::span<const uint32_t> nodes;
};
std::array<ChangeList, 4> lists_of(const Changes& changes);
std::string verdict_of(const Changes& changes);

// Where the way that was never taken starts, as in "line 70". Empty if that is unknown or goes without saying.
std::string untaken_side_of(const Result& result, const Blocker& blocker);

// GCC inlines the start of a function, which calls the rest under the same name. That would look like recursion.
bool is_split_off(const Node& node);

}  // namespace binsmith::reach
