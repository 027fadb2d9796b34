#include "base/text.h"

#include <algorithm>
#include <ranges>

#include "reach/render/render.h"
#include "reach/render/wording.h"

namespace binsmith::reach {
namespace {

using report::Style;

Style style_of(const Node& node) {
  if (!node.is_reachable() || node.coverage == Coverage::no_data) return Style::faint;
  return node.coverage == Coverage::run ? Style::green : Style::red;
}

class Screen {
 public:
  Screen(const Result& result, const report::Terminal& terminal, report::Sink& out)
      : result_(result), terminal_(terminal), out_(out) {}

  void headline() const {
    const Totals& totals = result_.totals;
    const Harness& first = result_.harnesses.front();
    line(Style::bold, result_.harnesses.size() > 1 ? fmt::format("{} harnesses together", result_.harnesses.size())
                                                   : fmt::format("{}, from {}", first.path, name(first.entry)));
    figures(Style::cyan, "Reachable", totals.reachable, totals.all);
    if (has_coverage(result_)) {
      figures(Style::green, "Run", totals.run, totals.reachable);
      figures(Style::red, "Not run", not_run(totals), totals.reachable);
      if (totals.no_data.functions != 0) figures(Style::faint, "No data", totals.no_data, totals.reachable);
    } else {
      line(Style::yellow, no_coverage_advice);
    }
  }

  void harnesses(size_t top) const {
    const bool are_several = result_.harnesses.size() > 1;
    const std::string_view indent = are_several ? "    " : "  ";
    if (are_several) heading("Harnesses");
    for (const Harness& harness : result_.harnesses) {
      const Totals& totals = harness.totals;
      if (are_several) {
        const std::string runs = fmt::format("runs {} ({} of their instructions)", with_commas(totals.run.functions),
                                             percent(totals.run.instructions, totals.reachable.instructions));
        line(Style::plain, fmt::format("  {}, from {}, reaches {} and {}", harness.path, name(harness.entry),
                                       counted(totals.reachable.functions, "function"),
                                       harness.has_coverage ? runs : "has no coverage"));
      }
      for (const CoverageSource& source : harness.coverage) {
        line(source.matched == 0 ? Style::yellow : Style::faint,
             fmt::format("{}{}: {}", indent, source.path, match_of(source)));
      }
      for (const BadInput& input : harness.bad_inputs | std::views::take(top))
        line(Style::yellow, fmt::format("{}bad input {}: {}", indent, input.path, input.outcome));
      more(harness.bad_inputs.size(), top, indent);
    }
  }

  void blockers(size_t top) const {
    if (!has_coverage(result_)) return;
    const std::span<const Blocker> real = real_blockers(result_), errors = error_paths(result_);
    heading(real.empty() ? "No blockers" : "Blockers");
    size_t rank = 0;
    for (const Blocker& blocker : real | std::views::take(top)) {
      const std::string harness = fmt::format(" [{}]", result_.harnesses[blocker.harness].path);
      const std::string side = untaken_side_of(result_, blocker);
      out_.print("{:3}. {}, {}, {}; {}{}{}\n", ++rank, paint(Style::bold, name(blocker.function)),
                 paint(Style::cyan, place_of(result_, blocker)), printable(blocker.summary),
                 side.empty() ? "" : fmt::format("it never went to {}; ", paint(Style::cyan, side)), weight_of(blocker),
                 result_.harnesses.size() > 1 ? paint(Style::faint, harness) : "");
      if (!blocker.source.empty())
        line(Style::faint, "       " + elide_end(replace_all(blocker.source, "\t", " "), 110));
      if (!blocker.seed.empty()) line(Style::green, "       Passed by " + blocker.seed);
    }
    more(real.size(), top, "     ");
    if (errors.empty()) return;
    uint64_t instructions = 0;
    for (const Blocker& error : errors) instructions += error.blocked_instructions;
    line(Style::faint, fmt::format("  Never taken: {}, with {}. The first is in {}, {}.",
                                   counted(errors.size(), "error path"), counted(instructions, "instruction"),
                                   name(errors.front().function), place_of(result_, errors.front())));
  }

  void targets(size_t top) const {
    if (result_.targets.empty()) return;
    heading("What to harness next");
    size_t rank = 0;
    for (const Target& target : result_.targets | std::views::take(top)) {
      out_.print("{:3}. {}, {}, {}\n", ++rank, paint(Style::bold, elide_end(printable(target.signature), 200)),
                 paint(Style::cyan, place_of(result_, result_.nodes[target.function])), gain_of(target));
    }
    more(result_.targets.size(), top, "     ");
  }

  void seeds(size_t top) const {
    for (const Harness& harness : result_.harnesses) {
      if (!harness.seeding) continue;
      heading(result_.harnesses.size() > 1 ? "Seeds for " + harness.path : "Seeds");
      line(Style::plain, "  " + outcome_of(*harness.seeding));
      for (const BadInput& input : harness.seeding->held_back | std::views::take(top))
        line(Style::yellow, fmt::format("  held back {}: {}", input.path, input.outcome));
      more(harness.seeding->held_back.size(), top, "  ");
    }
  }

  void drafts() const {
    if (!result_.drafts.empty()) heading("Drafted harnesses");
    for (const Draft& draft : result_.drafts) {
      out_.print("  {}, for {}, {}\n", paint(Style::bold, draft.source), name(draft.function),
                 paint(draft.problem.empty() ? Style::plain : Style::yellow, outcome_of(draft)));
    }
  }

  void sinks(size_t top) const {
    if (!result_.sinks.empty()) heading("Dangerous calls");
    for (const SinkCall& sink : result_.sinks | std::views::take(top)) {
      const std::string place = place_of(result_, sink.position);
      out_.print("  {}, {}{}by {}\n", paint(Style::bold, sink.name),
                 place.empty() ? "" : paint(Style::cyan, place) + ", ",
                 std::array{"", "never ran, ", "ran, "}[static_cast<size_t>(sink.coverage)],
                 printable(path_of(result_, sink)));
    }
    more(result_.sinks.size(), top, "  ");
  }

  void missed() const {
    const std::string sentence = missed_functions(result_);
    if (!sentence.empty()) out_.print("\n{}\n", printable(sentence));
  }

  void changes(const Changes& changes, size_t top) const {
    heading(verdict_of(changes));
    for (const ChangeList& list : lists_of(changes)) {
      if (list.nodes.empty()) continue;
      line(list.is_loss ? Style::red : Style::green, fmt::format("  {}", list.title));
      for (const uint32_t node : list.nodes | std::views::take(top)) out_.print("    {}\n", name_and_place(node));
      more(list.nodes.size(), top, "    ");
    }
  }

  void route(const Route& route, size_t top) const {
    const Node& node = result_.nodes[route.function];
    constexpr std::array states = {"reachable", "reachable, but never ran", "reachable, and ran"};
    out_.print(
        "{}, is {}\n", name_and_place(route.function),
        paint(style_of(node), node.is_reachable() ? states[static_cast<size_t>(node.coverage)] : "not reachable"));
    if (route.entry != no_index) {
      out_.print("  {:8}  {}\n", "entry", name_and_place(route.entry));
      for (const Link& link : route.links) step(link);
      return;
    }
    if (node.coverage == Coverage::run) {
      line(Style::plain, node.is_reachable() ? "  It ran under an entry, but the static graph has no path to it."
                                             : "  It ran, but not under an entry.");
    }
    if (node.callers.empty()) line(Style::plain, "  No function calls it, and no table holds it.");
    for (const uint32_t caller : node.callers | std::views::take(top)) {
      const Node& from = result_.nodes[caller];
      out_.print("  {} {} ({})\n", from.kind == Node::Kind::table ? "held by" : "used by", name_and_place(caller),
                 state_of(from));
    }
    more(node.callers.size(), top, "  ");
  }

  void functions() const {
    std::vector<const Node*> rows;
    for (const Node& node : result_.nodes) {
      if (node.counts()) rows.push_back(&node);
    }
    std::ranges::stable_sort(rows, std::greater(), &Node::accumulated_complexity);
    line(Style::bold, "    Size  Cyclomatic  Accumulated  Callers  Reachable  Coverage  Function");
    for (const Node* node : rows) {
      const std::string coverage = node->coverage == Coverage::run
                                       ? "run " + percent(node->instructions_run, node->instructions)
                                       : replace_all(name_of(node->coverage), "-", " ");
      out_.print("{:>8}  {:>10}  {:>11}  {:>7}  {:9}  {}  {}  {}\n", with_commas(node->size),
                 with_commas(node->complexity), with_commas(node->accumulated_complexity),
                 with_commas(node->callers.size()), node->is_reachable() ? "yes" : "no",
                 paint(style_of(*node), fmt::format("{:8}", coverage)), printable(node->label()),
                 paint(Style::faint, place_of(result_, *node)));
    }
  }

  void warnings() const {
    if (!result_.warnings.empty()) out_.write("\n");
    for (const std::string& warning : result_.warnings) line(Style::yellow, "warning: " + warning);
  }

  void more(size_t count, size_t shown, std::string_view indent) const {
    if (count > shown) line(Style::faint, fmt::format("{}and {} more (--top N)", indent, with_commas(count - shown)));
  }

 private:
  std::string paint(Style style, std::string_view text) const { return terminal_.paint(style, printable(text)); }
  void line(Style style, std::string_view text) const { out_.print("{}\n", paint(style, text)); }
  void heading(std::string_view text) const { out_.print("\n{}\n", paint(Style::bold, text)); }
  std::string name(uint32_t node) const { return elide_end(printable(result_.nodes[node].label()), 100); }

  std::string name_and_place(uint32_t node) const {
    return fmt::format("{}, {}", name(node), paint(Style::cyan, place_of(result_, result_.nodes[node])));
  }

  void figures(Style style, std::string_view title, const Amount& part, const Amount& whole) const {
    const auto share = [&](uint64_t Amount::* field, std::string_view noun) {
      return fmt::format("{:>4}  {:>{}} of {}", percent(part.*field, whole.*field), with_commas(part.*field),
                         with_commas(result_.totals.all.*field).size(), counted(whole.*field, noun));
    };
    out_.print("  {} {:34} {}\n", paint(style, fmt::format("{:9}", title)), share(&Amount::functions, "function"),
               share(&Amount::instructions, "instruction"));
  }

  void step(const Link& link) const {
    const Node& to = result_.nodes[link.to];
    const std::string place = place_of(result_, link.position);
    const std::string_view kind =
        std::array{is_split_off(to) ? " (split-off part)" : "", " (inlined)", " (table)"}[static_cast<size_t>(to.kind)];
    out_.print("  {}  {}{}{}{}\n",
               paint(link.evidence == Evidence::inferred ? Style::yellow : Style::plain,
                     fmt::format("{:8}", name_of(link.evidence))),
               name(link.to), kind, place.empty() ? "" : ", from " + paint(Style::cyan, place),
               link.coverage == Coverage::not_run ? paint(Style::red, ", which never ran") : "");
  }

  const Result& result_;
  const report::Terminal& terminal_;
  report::Sink& out_;
};

}  // namespace

void render_summary(const Result& result, size_t top, const report::Terminal& terminal, report::Sink& out) {
  const Screen screen(result, terminal, out);
  screen.headline();
  screen.harnesses(top);
  screen.blockers(top);
  screen.seeds(top);
  screen.targets(top);
  screen.drafts();
  screen.sinks(top);
  screen.missed();
}

void render_changes(const Result& result, const Changes& changes, size_t top, const report::Terminal& terminal,
                    report::Sink& out) {
  Screen(result, terminal, out).changes(changes, top);
}

void render_routes(const Result& result, std::span<const Route> routes, size_t top, const report::Terminal& terminal,
                   report::Sink& out) {
  const Screen screen(result, terminal, out);
  for (const Route& route : routes | std::views::take(top)) screen.route(route, top);
  screen.more(routes.size(), top, "");
}

void render_functions(const Result& result, const report::Terminal& terminal, report::Sink& out) {
  Screen(result, terminal, out).functions();
}

void render_warnings(const Result& result, const report::Terminal& terminal, report::Sink& out) {
  Screen(result, terminal, out).warnings();
}

}  // namespace binsmith::reach
