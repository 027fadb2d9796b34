#include "reach/render/wording.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::reach {
namespace {

std::string place_or_address(const Result& result, const Position& position, uint32_t module, Address address) {
  const std::string place = place_of(result, position);
  return !place.empty() ? place : fmt::format("{}+{:#x}", base_name(result.modules[module].path), address);
}

}  // namespace

bool has_coverage(const Result& result) { return std::ranges::any_of(result.harnesses, &Harness::has_coverage); }

Amount not_run(const Totals& totals) {
  const auto rest = [&](uint64_t Amount::* field) {
    return totals.reachable.*field - std::min(totals.reachable.*field, totals.run.*field + totals.no_data.*field);
  };
  return {rest(&Amount::functions), rest(&Amount::instructions), rest(&Amount::blocks), rest(&Amount::complexity)};
}

std::string percent(uint64_t part, uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const uint64_t rounded = ((part * 100) + (whole / 2)) / whole;
  return rounded == 0 ? "<1%" : fmt::format("{}%", std::min<uint64_t>(rounded, 99));
}

std::string_view file_of(const Result& result, const Position& position) {
  return position.file == no_index ? std::string_view() : result.files[position.file];
}

std::string place_of(const Result& result, const Position& position) {
  if (position.file == no_index || position.line == 0) return "";
  return fmt::format("{}:{}", base_name(file_of(result, position)), position.line);
}

std::string place_of(const Result& result, const Node& node) {
  const ModuleSummary& module = result.modules[node.module];
  if (!module.is_decoded) return std::string(base_name(module.path));
  return place_or_address(result, node.position, node.module, node.address);
}

std::string place_of(const Result& result, const Blocker& blocker) {
  return place_or_address(result, blocker.position, result.nodes[blocker.function].module, blocker.address);
}

std::string untaken_side_of(const Result& result, const Blocker& blocker) {
  const Position &at = blocker.position, &side = blocker.blocked_side;
  if (side.line == 0 || side.file == no_index || blocker.kind == Blocker::Kind::indirect) return "";
  if (side.file != at.file) return place_of(result, side);
  return side.line == at.line || side.line == at.line + 1 ? "" : fmt::format("line {}", side.line);
}

bool is_split_off(const Node& node) { return node.kind == Node::Kind::function && contains(node.symbol, ".part."); }

std::string weight_of(const Blocker& blocker) {
  const uint64_t own = blocker.blocked_instructions, shared = blocker.shared_instructions;
  if (own == 0 && shared != 0)
    return fmt::format("{} {} behind it and others", counted(shared, "instruction"), shared == 1 ? "lies" : "lie");
  return fmt::format(
      "{}{} {} behind it{}", counted(own, "instruction"),
      blocker.blocked_function_count == 0 ? "" : " in " + counted(blocker.blocked_function_count, "function"),
      own == 1 ? "lies" : "lie",
      shared == 0 ? "" : fmt::format(", and {} more behind others too", with_commas(shared)));
}

std::string gain_of(const Target& target) {
  return fmt::format("adds {} in {}", counted(target.instructions, "instruction"),
                     counted(target.functions, "function"));
}

std::string signature_of(const Node& node) {
  if (node.return_type.empty()) return node.label();
  std::vector<std::string> types(node.parameters.size());
  std::ranges::transform(node.parameters, types.begin(), &symbols::Parameter::type);
  return fmt::format("{} {}({})", node.return_type, node.label(), fmt::join(types, ", "));
}

std::string match_of(const CoverageSource& source) {
  return fmt::format("{} of {} {}", with_commas(source.matched), counted(source.total, source.unit),
                     source.kind == "corpus" ? "ran to the end" : "matched");
}

std::string_view state_of(const Node& node) {
  if (!node.is_reachable()) return node.coverage == Coverage::run ? "run, unreachable" : "unreachable";
  return std::array{"no data", "not run", "run"}[static_cast<size_t>(node.coverage)];
}

std::span<const Blocker> real_blockers(const Result& result) {
  return {result.blockers.begin(), std::ranges::find(result.blockers, Blocker::Kind::error_path, &Blocker::kind)};
}

std::span<const Blocker> error_paths(const Result& result) {
  return std::span(result.blockers).subspan(real_blockers(result).size());
}

std::string missed_functions(const Result& result) {
  std::vector<std::string> names;
  for (const Node& node : result.nodes) {
    if (node.was_missed && node.counts()) names.push_back(node.label());
  }
  if (names.empty()) return "";
  return fmt::format("The static graph missed {} that ran: {}", counted(names.size(), "function"), some_of(names));
}

std::string outcome_of(const Seeding& seeding) {
  const std::string end =
      fmt::format("After {}, {}.", counted(seeding.trials, "trial"),
                  seeding.is_exhausted ? "nothing was left to try" : "the time was up (--budget SECONDS)");
  if (seeding.files == 0) return "No seed was found. " + end;
  return fmt::format("{} in {} {} {} and {} that the corpus does not. {}", counted(seeding.files, "seed"),
                     seeding.folder, seeding.files == 1 ? "runs" : "run", counted(seeding.instructions, "instruction"),
                     counted(seeding.functions, "function"), end);
}

std::string outcome_of(const Draft& draft) {
  if (draft.status == Draft::Status::written) return "not built (--build COMMAND)";
  return draft.status == Draft::Status::runs ? "runs " + counted(draft.instructions, "new instruction")
                                             : "not ready: " + draft.problem;
}

std::string path_of(const Result& result, const SinkCall& sink) {
  constexpr size_t at_each_end = 3;
  std::vector<std::string> names;
  names.reserve(sink.path.size());
  for (const uint32_t node : sink.path) names.push_back(elide_end(valid_utf8(result.nodes[node].label()), 40));
  if (names.size() > 2 * at_each_end + 1)
    *names.erase(names.begin() + at_each_end, names.end() - at_each_end - 1) = "…";
  return fmt::format("{}", fmt::join(names, " → "));
}

std::array<ChangeList, 4> lists_of(const Changes& changes) {
  return {{{"No longer reachable", "reach_lost", true, changes.reach_lost},
           {"No longer run", "coverage_lost", true, changes.coverage_lost},
           {"Newly reachable", "reach_gained", false, changes.reach_gained},
           {"Newly run", "coverage_gained", false, changes.coverage_gained}}};
}

std::string verdict_of(const Changes& changes) {
  const auto balance = [](const std::vector<uint32_t>& gained, const std::vector<uint32_t>& lost) {
    return fmt::format("gained {} and lost {}", counted(gained.size(), "function"), with_commas(lost.size()));
  };
  return fmt::format("Since {}, reach {}; coverage {}.", changes.baseline,
                     balance(changes.reach_gained, changes.reach_lost),
                     changes.compares_coverage ? balance(changes.coverage_gained, changes.coverage_lost)
                                               : "is not compared, as one side has none");
}

}  // namespace binsmith::reach
