#include "diff/render/outline.h"

#include <fmt/ranges.h>

#include <set>
#include <unordered_map>

#include "base/text.h"
#include "diff/evidence/shorten.h"

namespace binsmith::diff {
namespace {

Group group_of(std::span<const Located> findings) {
  const Finding& first = *findings.front().finding;
  Group group{.cause = first.cause, .suspect = first.suspect, .finding_count = findings.size()};
  std::unordered_map<std::string_view, size_t> example_at;
  std::set<const Difference*> files;
  std::set<const Difference*> suspected_files;
  for (const Located& located : findings) {
    const auto [entry, is_new] = example_at.try_emplace(located.finding->summary, group.examples.size());
    if (is_new) group.examples.push_back({located.finding->summary});
    group.examples[entry->second].places.push_back(&located);
    files.insert(located.file());
    if (!located.finding->suspect) continue;
    group.causes.insert(located.finding->cause);
    suspected_files.insert(located.file());
  }
  group.file_count = files.size();
  group.suspected_file_count = suspected_files.size();
  // What is said of a package's wrappers is the least telling.
  std::ranges::stable_sort(group.examples, std::greater(), [](const Example& example) {
    const std::vector<const Difference*>& path = example.places.back()->path;
    const Finding& finding = *example.places.front()->finding;
    return std::tuple(finding.suspect.has_value(), finding.weight, example.places.size(),
                      !path.empty() && path.back()->kind != Difference::Kind::wrapper);
  });
  for (const Example& example : group.examples) {
    for (const Located* place : example.places) {
      const std::string_view fix = place->finding->fix();
      if (!fix.empty() && std::ranges::find(group.fixes, fix) == group.fixes.end()) group.fixes.push_back(fix);
    }
  }
  return group;
}

}  // namespace

std::string Group::name() const {
  return suspect ? fmt::format("probably {}", info(*suspect).name) : std::string(info(cause).name);
}

std::string Group::heading() const {
  std::vector<std::string_view> names;
  names.reserve(causes.size());
  for (const Cause own : causes) names.push_back(info(own).name);
  std::string note = fmt::to_string(fmt::join(names, ", "));
  if (file_count > 1 && suspect)
    note += suspected_file_count < file_count ? fmt::format(" in {} of ", with_commas(suspected_file_count)) : " in ";
  if (file_count > 1) note += counted(file_count, "file");
  const std::string_view meaning = info(suspect.value_or(cause)).meaning;
  return note.empty() ? std::string(meaning) : fmt::format("{} ({})", meaning, note);
}

std::vector<Sample> Group::samples() const {
  constexpr size_t most = 10;
  std::vector<Sample> samples;
  size_t shown = 0;
  for (const Example& example : std::span(examples).first(std::min(most, examples.size()))) {
    const std::string place = place_text(*example.places.front());
    const size_t others = example.places.size() - 1;
    samples.push_back({place.empty() ? "(the input itself)" : elide_start(place, 400),
                       others > 0 ? fmt::format(" and {} more", with_commas(others)) : "",
                       shorten_summary(example.summary, 400)});
    shown += example.places.size();
  }
  if (shown < finding_count)
    samples.push_back({"…", "", fmt::format("{} below", counted(finding_count - shown, "more place"))});
  return samples;
}

std::vector<Group> group_by_cause(std::span<const Located> findings) {
  std::vector<Group> groups;
  while (!findings.empty()) {
    const auto same_cause = [&](const Located& located) {
      return located.finding->likely_cause() == findings.front().finding->likely_cause();
    };
    const auto count = static_cast<size_t>(std::ranges::find_if_not(findings, same_cause) - findings.begin());
    groups.push_back(group_of(findings.first(count)));
    findings = findings.subspan(count);
  }
  return groups;
}

std::string_view verdict_word(const Comparison& comparison) {
  return comparison.is_complete || comparison.is_known_to_differ ? name_of(comparison.verdict) : "undecided";
}

std::string headline(const Comparison& comparison, const std::vector<Group>& groups) {
  if (comparison.verdict == Verdict::identical) return "no difference was found";
  if (!groups.empty() && groups.front().suspect) {
    const auto others = groups.size() - 1;
    const bool has_edits =
        std::ranges::any_of(groups, [](const Group& group) { return !group.suspect && !is_incidental(group.cause); });
    return fmt::format("probably because {}{}", info(*groups.front().suspect).meaning,
                       has_edits    ? ", but that does not explain all"
                       : others > 0 ? ", and for " + counted(others, "more reason")
                                    : "");
  }
  const auto incidental = static_cast<size_t>(std::ranges::count_if(groups, is_incidental, &Group::cause));
  const size_t substantive =
      groups.size() - incidental - static_cast<size_t>(std::ranges::count_if(groups, leaves_incomplete, &Group::cause));
  std::vector<std::string> parts;
  if (!comparison.is_complete) parts.emplace_back("the comparison is incomplete");
  if (substantive > 0) parts.push_back(counted(substantive, "substantive cause"));
  if (incidental > 0 && substantive > 0) parts.push_back(fmt::format("{} incidental", incidental));
  if (incidental > 0 && substantive == 0) parts.push_back(counted(incidental, "incidental cause"));
  if (!comparison.set_aside.empty()) {
    parts.emplace_back(parts.empty() ? "nothing but what was set aside" : "and what was set aside");
  } else if (comparison.verdict == Verdict::equivalent) {
    parts.emplace_back("nothing substantive");
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string place_text(const Located& located) {
  std::string text;
  for (const Difference* node : located.path) {
    if (node->kind == Difference::Kind::wrapper && node != located.path.back()) continue;
    text.append(text.empty() ? "" : " › ").append(node->names.a);
  }
  return text;
}

std::string brief_list(std::span<const Located> findings) {
  std::vector<std::string> items;
  for (const Group& group : group_by_cause(findings)) {
    // Which checksums and offsets moved is of no interest.
    const bool names_files = !is_consequence(group.cause) || group.cause == Cause::manifest;
    std::set<std::string> names;
    for (const Example& example : group.examples) {
      for (const Located* place : example.places) {
        if (group.file_count <= 2 && place->file() != nullptr)
          names.insert(elide_start(base_name(place->file()->names.a), 24));
      }
    }
    const std::string where =
        group.file_count > 2 ? counted(group.file_count, "file") : fmt::to_string(fmt::join(names, ", "));
    items.push_back(group.name());
    if (names_files && !where.empty()) items.back() += fmt::format(" ({})", where);
  }
  return some_of(items, items.size());
}

std::string finding_text(const Finding& finding) {
  const std::string_view name = info(finding.cause).name;
  if (finding.role == Role::root && finding.suspect)
    return fmt::format("{} (probably {}): {}", name, info(*finding.suspect).name, finding.summary);
  if (finding.role == Role::root) return fmt::format("{}: {}", name, finding.summary);
  return fmt::format("{} ({}): {}", name, finding.role == Role::follows ? "a consequence" : "set aside",
                     finding.summary);
}

std::string title_of(const Difference& node) {
  if (node.function) {
    const FunctionChange& function = *node.function;
    const char* status = function.status == FunctionChange::Status::changed ? "changed"
                         : function.addresses.a                             ? "removed"
                                                                            : "added";
    return fmt::format("{} ({}{}{})", node.names.a, function.architecture, function.architecture.empty() ? "" : ", ",
                       status);
  }
  return node.names.same() ? node.names.a : fmt::format("{} → {}", node.names.a, node.names.b);
}

std::string_view lines_that_fit(std::string_view lines, uint64_t room) {
  if (room == UINT64_MAX) return lines;
  size_t end = 0;
  for (const std::string_view line : split_lines(lines.substr(0, room))) {
    const uint64_t cost = printable(line, "\n\t").size();
    if (cost > room || !line.ends_with('\n')) break;
    room -= cost;
    end += line.size();
  }
  return lines.substr(0, end);
}

}  // namespace binsmith::diff
