#include "reach/baseline.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/json.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace binsmith::reach {
namespace {

void merge(Standing& sum, const Standing& more) {
  sum.is_reachable |= more.is_reachable;
  sum.coverage = std::max(sum.coverage, more.coverage);
  sum.node = std::min(sum.node, more.node);
}

Standing merged(const StandingByFile& files) {
  Standing sum;
  for (const auto& [file, standing] : files) merge(sum, standing);
  return sum;
}

std::string string_or_empty(const Json& value) { return value.kind == Json::Kind::string ? value.text : ""; }

std::optional<Standing> standing_in(const Json& function) {
  const std::string& reachable = function["reachable"].text;
  if (reachable != "true" && reachable != "false") return std::nullopt;
  for (const Coverage coverage : {Coverage::no_data, Coverage::not_run, Coverage::run}) {
    if (function["coverage"].text == name_of(coverage)) return Standing{reachable == "true", coverage};
  }
  return std::nullopt;
}

bool any_is_covered(const std::map<std::string, StandingByFile>& functions) {
  return std::ranges::any_of(functions,
                             [](const auto& named) { return merged(named.second).coverage != Coverage::no_data; });
}

ptrdiff_t common_last_names(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> first = split(a, "/"), second = split(b, "/");
  return std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin();
}

void note_change(const Standing& before, const Standing& now, Changes& changes) {
  if (before.is_reachable != now.is_reachable)
    (now.is_reachable ? changes.reach_gained : changes.reach_lost).push_back(now.node);
  if (before.coverage != now.coverage && std::min(before.coverage, now.coverage) != Coverage::no_data)
    (now.coverage == Coverage::run ? changes.coverage_gained : changes.coverage_lost).push_back(now.node);
}

// Pairs the files that define one name, those whose paths end most alike first.
void compare_namesakes(StandingByFile before, StandingByFile now, Changes& changes) {
  if (!before.empty() && (before.contains("") || now.contains(""))) {
    note_change(merged(before), merged(now), changes);
    return;
  }
  std::multimap<ptrdiff_t, std::pair<std::string, std::string>, std::greater<>> pairs;
  for (const std::string& old_file : std::views::keys(before)) {
    for (const std::string& new_file : std::views::keys(now)) {
      if (base_name(old_file) == base_name(new_file))
        pairs.emplace(common_last_names(old_file, new_file), std::pair(old_file, new_file));
    }
  }
  for (const auto& [old_file, new_file] : std::views::values(pairs)) {
    if (before.contains(old_file) && now.contains(new_file))
      note_change(before.extract(old_file).mapped(), now.extract(new_file).mapped(), changes);
  }
  const Standing absent{.coverage = changes.compares_coverage ? Coverage::not_run : Coverage::no_data};
  for (const Standing& added : std::views::values(now)) note_change(absent, added, changes);
}

}  // namespace

Baseline read_baseline(const std::string& path) {
  Budget budget;
  const Blob content = read_file(path, budget);
  const std::optional<Json> report = parse_json(content.bytes());
  if (!report) throw FormatError("the baseline {} is not JSON; write one with --json", path);
  if ((*report)["format"].text != "binsmith-reach/1" || (*report)["functions"].kind != Json::Kind::array)
    throw FormatError("the baseline {} is not a report in the format binsmith-reach/1", path);
  Baseline baseline{.path = path};
  for (const Json& function : (*report)["functions"].items) {
    const std::optional<Standing> standing = standing_in(function);
    if (!standing) throw FormatError("the baseline {} has a function without its reach or coverage", path);
    merge(baseline.functions[string_or_empty(function["name"])][string_or_empty(function["file"])], *standing);
  }
  return baseline;
}

Changes changes_since(const Baseline& baseline, const Result& result) {
  std::map<std::string, StandingByFile> functions;
  for (uint32_t index = 0; index < result.nodes.size(); ++index) {
    const Node& node = result.nodes[index];
    if (node.kind == Node::Kind::table || node.fold != Fold::none || node.name.empty()) continue;
    const std::string file = node.position.file == no_index ? "" : valid_utf8(result.files[node.position.file]);
    merge(functions[valid_utf8(node.name)][file], {node.is_reachable(), node.coverage, index});
  }
  Changes changes{baseline.path, any_is_covered(baseline.functions) && any_is_covered(functions)};
  for (const auto& [name, files] : functions) {
    const auto before = baseline.functions.find(name);
    compare_namesakes(before != baseline.functions.end() ? before->second : StandingByFile(), files, changes);
  }
  return changes;
}

}  // namespace binsmith::reach
