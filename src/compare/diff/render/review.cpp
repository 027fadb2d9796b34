#include "diff/render/review.h"

#include <fmt/ranges.h>

#include <map>

#include "base/text.h"

namespace binsmith::diff {
namespace {

const Difference* file_of(const Located& function) {
  return function.path.size() > 1 ? function.path.end()[-2] : nullptr;
}

}  // namespace

std::string AlertGroup::where() const {
  const Difference* file = places.front()->file();
  if (file == nullptr) return {};
  const std::string name = elide_start(base_name(file->names.b), 40);
  return places.size() > 1 ? fmt::format("{} and {} more", name, with_commas(places.size() - 1)) : name;
}

std::string AlertGroup::text() const {
  return where().empty() ? alert->summary : fmt::format("{}: {}", where(), alert->summary);
}

std::vector<AlertGroup> leading_alerts(const Comparison& comparison, size_t most) {
  std::vector<AlertGroup> groups;
  std::map<std::string_view, size_t> group_at;
  for (const auto& [place, alert] : comparison.alerts) {
    const auto [entry, is_new] = group_at.try_emplace(alert->summary, groups.size());
    if (is_new) groups.push_back({alert});
    groups[entry->second].places.push_back(&place);
  }
  if (groups.size() <= most) return groups;

  // A grave alert goes before any other, but a topic's tenth does not go before another's first.
  std::vector<std::pair<size_t, size_t>> turns;
  std::map<Alert::Topic, size_t> taken;
  for (size_t at = 0; at < groups.size(); ++at) {
    const size_t turn = taken[groups[at].alert->topic]++;
    turns.emplace_back(turn == 0 || groups[at].alert->is_grave ? turn : groups.size() + turn, at);
  }
  std::ranges::sort(turns);
  turns.resize(most);
  std::ranges::sort(turns, {}, &std::pair<size_t, size_t>::second);
  std::vector<AlertGroup> leading;
  leading.reserve(most);
  for (const auto& [turn, at] : turns) leading.push_back(std::move(groups[at]));
  return leading;
}

std::vector<const Located*> heaviest_functions(const Comparison& comparison) {
  const auto change_of = [](const Located* located) -> const FunctionChange& {
    return *located->path.back()->function;
  };
  std::vector<const Located*> all;
  for (const Located& located : comparison.functions) {
    if (change_of(&located).weight > 0) all.push_back(&located);
  }
  std::ranges::stable_sort(all, std::greater(), [&](const Located* located) { return change_of(located).weight; });
  // Only so many of each file are described unless the options ask for detail.
  std::map<const Difference*, size_t> met;
  std::set<std::string> seen;
  std::vector<const Located*> heaviest;
  for (const Located* located : all) {
    const FunctionChange& change = change_of(located);
    const Both<uint64_t> sizes = located->path.back()->sizes;
    const std::string key = fmt::format("{} {} {} {}", change.name, sizes.a, sizes.b, change.weight);
    if (met[file_of(*located)]++ < described_functions && seen.insert(key).second) heaviest.push_back(located);
    if (heaviest.size() == described_functions) break;
  }
  return heaviest;
}

std::string function_notes(const FunctionChange& function) {
  std::vector<std::string> notes = {function.source.empty() ? "" : "at " + function.source, function.description,
                                    function.is_only_line_numbers ? "only line numbers changed" : function.change};
  std::erase(notes, "");
  return fmt::to_string(fmt::join(notes, "; "));
}

std::string function_place(const Located& function, const Comparison& comparison) {
  const std::string& name = function.path.back()->names.a;
  if (file_of(function) == nullptr || file_of(comparison.functions.front()) == file_of(comparison.functions.back()))
    return name;
  return fmt::format("{} › {}", elide_start(base_name(file_of(function)->names.b), 24), name);
}

std::vector<std::string> notes_of(const Difference& node) {
  std::vector<std::string> notes;
  notes.reserve(node.alerts.size());
  for (const Alert& alert : node.alerts)
    notes.push_back(fmt::format("{}: {}", topic_names.at(static_cast<size_t>(alert.topic)), alert.summary));
  if (node.function) notes.push_back(function_notes(*node.function));
  std::erase(notes, "");
  return notes;
}

}  // namespace binsmith::diff
