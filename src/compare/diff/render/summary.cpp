// The default report: the verdict, each cause with its fix, and as many examples as fit on one screen.
#include <fmt/ranges.h>

#include "base/text.h"
#include "diff/evidence/shorten.h"
#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "diff/render/review.h"

namespace binsmith::diff {
namespace {

using report::Style;
using report::Terminal;

constexpr size_t most_examples = 6;

Style style_of(Cause cause) { return is_incidental(cause) ? Style::yellow : Style::red; }

std::string fit(std::string_view summary, size_t width) { return shorten_summary(printable(summary), width); }

std::string places_line(const Example& example, size_t width) {
  std::vector<std::string> names(example.places.size());
  size_t shown = 0;
  for (size_t used = 0; shown < names.size(); ++shown) {
    const std::string place = place_text(*example.places[shown]);
    names[shown] = place.empty() ? "the input itself" : elide_start(printable(place), width - 20);
    used += character_count(names[shown]) + 2;
    if (shown > 0 && used > width - 18) break;
  }
  return "in " + some_of(names, shown);
}

std::vector<std::string> example_lines(const Example& example, const Terminal& terminal) {
  const size_t width = terminal.width - 2;
  if (example.places.size() > 1) {
    return {"  " + fit(example.summary, width), "    " + terminal.paint(Style::faint, places_line(example, width - 2))};
  }
  const std::string place = printable(place_text(*example.places.front()));
  if (place.empty()) return {"  " + fit(example.summary, width)};
  if (character_count(place) + 2 + character_count(printable(example.summary)) <= width) {
    return {fmt::format("  {}: {}", terminal.paint(Style::cyan, place), printable(example.summary))};
  }
  return {fmt::format("  {}:", terminal.paint(Style::cyan, elide_start(place, width - 1))),
          "    " + fit(example.summary, width - 2)};
}

const Located* largest_change_in_size(const Comparison& comparison) {
  const auto sizes = std::ranges::equal_range(comparison.consequences, Cause::size, {},
                                              [](const Located& located) { return located.finding->cause; });
  const auto largest = std::ranges::max_element(sizes, {}, [](const Located& located) {
    const Both<uint64_t> bytes = located.path.empty() ? Both<uint64_t>() : located.path.back()->sizes;
    return std::max(bytes.a, bytes.b) - std::min(bytes.a, bytes.b);
  });
  return sizes.empty() ? nullptr : &*largest;
}

// What an update's reviewer must not miss, in at most `room` lines.
std::vector<std::string> alert_lines(const Comparison& comparison, size_t room, const Terminal& terminal) {
  const std::vector<AlertGroup> shown = leading_alerts(comparison, room - 1);
  if (shown.empty()) return {};
  size_t left_out = comparison.alerts.size();
  std::vector<std::string> lines(1);
  constexpr size_t column = 11;
  for (const AlertGroup& group : shown) {
    left_out -= group.places.size();
    const Style style = group.alert->is_grave ? Style::red : Style::plain;
    lines.push_back(fmt::format("  {}{}", terminal.paint(style, fmt::format("{:<{}}", group.topic(), column)),
                                fit(group.text(), terminal.width - 2 - column)));
  }
  lines.front() =
      terminal.paint(Style::bold, "To review first") +
      terminal.paint(Style::faint, left_out > 0 ? fmt::format("; {} not shown", with_commas(left_out)) : "") + ":";
  return lines;
}

// The lines for each function. Where its name says little, what tells it apart gets a line of its own.
std::vector<std::string> function_entries(const Comparison& comparison, const Terminal& terminal) {
  std::vector<std::string> entries;
  const std::vector<const Located*> functions = heaviest_functions(comparison);
  for (const Located* located : functions) {
    FunctionChange function = *located->path.back()->function;
    const std::string place = elide_end(printable(function_place(*located, comparison)), terminal.width / 2);
    const size_t room = terminal.width - 6 - character_count(place);
    std::string second_line;
    if (!function.description.empty() && !function.change.empty() && character_count(function_notes(function)) > room)
      second_line = "\n      " + elide_end(printable(std::exchange(function.change, "")), terminal.width - 6);
    const std::string notes = printable(function_notes(function));
    if (!notes.empty())
      entries.push_back(
          fmt::format("  · {}: {}{}", terminal.paint(Style::cyan, place), elide_end(notes, room), second_line));
  }
  return entries;
}

// One cause as it will be printed.
struct Block {
  const Group* group = nullptr;
  std::vector<std::string> examples;
  size_t example_count = 0;
  size_t findings_shown = 0;
  size_t fix_count = 0;
  std::span<const std::string> functions;
};

// Deals out the spare lines: first a fix for each cause, then examples in turn. In an update, the functions that
// changed most matter more than examples of what else differs, unless a suspect accounts for them.
std::vector<Block> plan(const std::vector<Group>& groups, std::span<const std::string> functions, size_t lines,
                        const Terminal& terminal, bool& is_spaced) {
  std::vector<Block> blocks;
  for (const Group& group : groups) {
    if (lines == 0) break;
    blocks.push_back({&group});
    --lines;
  }
  const auto spend = [&](size_t cost) { return cost <= lines && (lines -= cost, true); };
  for (Block& block : blocks) block.fix_count = !block.group->fixes.empty() && spend(1) ? 1 : 0;
  const auto code = std::ranges::find_if(
      blocks, [](const Block& block) { return block.group->cause == Cause::code && !block.group->suspect; });
  const auto show_functions = [&](size_t lines_to_keep) {
    while (code != blocks.end() && code->functions.size() < functions.size()) {
      const size_t cost = contains(functions[code->functions.size()], "\n") ? 2 : 1;
      if (lines < lines_to_keep + cost || !spend(cost)) break;
      code->functions = functions.first(code->functions.size() + 1);
    }
  };
  const auto is_edit = [](const Block& block) { return !block.group->suspect && !is_incidental(block.group->cause); };
  show_functions(2 * static_cast<size_t>(std::ranges::count_if(blocks, is_edit)) + 1);
  for (size_t round = 0; round < most_examples; ++round) {
    for (Block& block : blocks) {
      // Past the first two, examples of what is incidental say little more.
      if (block.example_count != round || round >= block.group->examples.size() ||
          (round >= 2 && is_incidental(block.group->cause)))
        continue;
      const Example& example = block.group->examples[round];
      const std::vector<std::string> more = example_lines(example, terminal);
      if (!spend(more.size())) continue;
      block.examples.insert(block.examples.end(), more.begin(), more.end());
      ++block.example_count;
      block.findings_shown += example.places.size();
    }
    if (round > 0) continue;
    for (Block& block : blocks) {
      while (block.fix_count < block.group->fixes.size() && spend(1)) ++block.fix_count;
    }
    is_spaced = !blocks.empty() && spend(blocks.size() - 1);
  }
  return blocks;
}

void print_block(const Block& block, const Terminal& terminal, report::Sink& out) {
  const Group& group = *block.group;
  const size_t left_out = group.finding_count - block.findings_shown;
  const std::string note =
      left_out > 0 && block.findings_shown > 0 ? fmt::format("; {} not shown", counted(left_out, "place")) : "";
  out.print("{}: {}{}\n", terminal.paint(Style::bold, terminal.paint(style_of(group.cause), group.name())),
            group.heading(), terminal.paint(Style::faint, note));
  for (const std::string& line : block.examples) out.print("{}\n", line);
  for (const std::string& line : block.functions) out.print("{}\n", line);
  for (const std::string_view fix : std::span(group.fixes).first(block.fix_count))
    out.print("  {} {}\n", terminal.paint(Style::green, "fix:"), fix);
}

}  // namespace

void render_summary(const Comparison& comparison, const Terminal& terminal, bool hints_at_detail, report::Sink& out) {
  const std::vector<Group> groups = group_by_cause(comparison.findings);
  const Style verdict_style = comparison.verdict == Verdict::different ? Style::red : Style::green;
  out.print("{}: {}\n", terminal.paint(Style::bold, terminal.paint(verdict_style, verdict_word(comparison))),
            headline(comparison, groups));
  if (comparison.verdict == Verdict::identical) return;
  for (const Side side : sides)
    out.print("  {}  {}\n", label(side), elide_start(printable(comparison.root->names[side]), terminal.width - 5));

  std::vector<std::string> closing;
  if (const Located* size = largest_change_in_size(comparison);
      size != nullptr && (groups.empty() || !groups.front().suspect)) {
    const std::string file =
        size->path.empty() ? "" : fmt::format(" of {}", elide_start(base_name(size->path.back()->names.a), 24));
    closing.push_back(fmt::format("Size{}: {}", file, size->finding->summary));
  }
  if (!comparison.consequences.empty())
    closing.push_back("What merely follows: " + brief_list(comparison.consequences));
  if (!comparison.set_aside.empty()) closing.push_back("Set aside: " + brief_list(comparison.set_aside));
  if (hints_at_detail) closing.emplace_back("For every difference, add --text - or --html FILE.");

  constexpr size_t opening_and_blank_lines = 5;
  constexpr size_t most_alert_lines = 10;
  size_t room = summary_lines - opening_and_blank_lines - closing.size();
  const std::vector<std::string> alerts = alert_lines(comparison, most_alert_lines, terminal);
  if (!alerts.empty()) {
    out.print("\n{}\n", fmt::join(alerts, "\n"));
    room -= alerts.size() + 1;
  }
  bool is_spaced = false;
  const std::vector<std::string> functions = function_entries(comparison, terminal);
  const std::vector<Block> blocks = plan(groups, functions, room, terminal, is_spaced);
  for (const Block& block : blocks) {
    if (is_spaced || &block == blocks.data()) out.write("\n");
    print_block(block, terminal, out);
  }
  if (!closing.empty()) out.write("\n");
  for (const std::string& line : closing)
    out.print("{}\n", terminal.paint(Style::faint, elide_end(printable(line), terminal.width)));
}

}  // namespace binsmith::diff
