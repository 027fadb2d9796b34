// The figures, blockers and targets are markup. The script draws the call trees and the table from the graph.
#include "report/html.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/text.h"
#include "reach/loading/sources.h"
#include "reach/render/render.h"
#include "reach/render/wording.h"

namespace binsmith::embedded {
extern const std::string_view reach_style, reach_script, reach_script_style;
}

namespace binsmith::reach {
namespace {

using report::embedded_string;
using report::WholeWords;

constexpr size_t blockers_in_view = 5;
constexpr size_t targets_in_view = 5;
constexpr size_t blocked_in_view = 8;
constexpr size_t longest_list = 100;
constexpr uint32_t lines_around = 3;

std::string title_of(const Result& result) {
  return result.harnesses.size() == 1 ? result.harnesses.front().path
                                      : fmt::format("{} harnesses", result.harnesses.size());
}

class Page {
 public:
  Page(const Result& result, std::span<const std::string> source_folders, report::Sink& out)
      : result_(result),
        sources_(source_folders),
        html_(out, "Reach of " + title_of(result),
              {embedded::reach_style, embedded::reach_script, embedded::reach_script_style}) {}

  void write(const std::optional<Changes>& changes) {
    headline();
    notices();
    harnesses();
    if (changes) baseline(*changes);
    if (has_coverage(result_)) blockers();
    targets();
    drafts();
    sinks();
    html_.write("<noscript><p class=notice>The call tree and the table of functions need JavaScript.</p></noscript>\n");
    html_.add_script();
    html_.add_data("graph", [&](report::Sink& out) { graph(out); });
    html_.finish();
  }

 private:
  void headline() {
    const Totals& totals = result_.totals;
    const bool is_covered = has_coverage(result_);
    html_.write(
        R"(<header><p class="brand">binsmith reach</p><h1 class="{}"><b>{}</b> of the {} in <code>{}</code></h1></header>)",
        is_covered ? "run" : "reachable",
        is_covered ? percent(totals.run.instructions, totals.reachable.instructions)
                   : percent(totals.reachable.instructions, totals.all.instructions),
        is_covered ? "reachable code ran" : "code is reachable", title_of(result_));
    html_.write("\n<div id=figures>");
    figure("reachable", "Reachable", totals.reachable, totals.all);
    if (is_covered) {
      figure("run", "Run", totals.run, totals.reachable);
      figure("not-run", "Not run", not_run(totals), totals.reachable);
      if (totals.no_data.functions != 0) figure("no-data", "No data", totals.no_data, totals.reachable);
    }
    html_.write("</div>\n");
  }

  void figure(std::string_view tone, std::string_view title, const Amount& part, const Amount& whole) {
    html_.write(R"(<section class="card {}"><h3>{}</h3>)", tone, title);
    const auto share = [&](uint64_t some, uint64_t all, std::string_view noun) {
      html_.write(
          R"(<p><span><b>{}</b> of {}</span><em>{}</em></p><div class="meter"><i style="width: {}%"></i></div>)",
          with_commas(some), counted(all, noun), percent(some, all),
          std::to_string(some * 100 / std::max<uint64_t>(all, 1)));
    };
    share(part.functions, whole.functions, "function");
    share(part.instructions, whole.instructions, "instruction");
    html_.write("</section>");
  }

  void notices() {
    if (!has_coverage(result_)) html_.write("<p class=notice>{}</p>\n", WholeWords{no_coverage_advice});
    if (const std::string missed = missed_functions(result_); !missed.empty())
      html_.write("<p class=notice>{}</p>\n", WholeWords{missed});
    for (const std::string& warning : result_.warnings)
      html_.write("<p class=notice><b>Warning:</b> {}</p>\n", WholeWords{warning});
  }

  void harnesses() {
    html_.write(
        "<table id=harnesses class=list><tr><th>Harness<th>Entry<th class=number>Functions reachable"
        "<th class=number>Run<th>Coverage");
    for (const Harness& harness : result_.harnesses) {
      html_.write("<tr><td><code>{}</code><td>", harness.path);
      link(harness.entry);
      html_.write("<td class=number>{}<td class=number>{}<td>", with_commas(harness.totals.reachable.functions),
                  harness.has_coverage ? with_commas(harness.totals.run.functions) : "no data");
      for (const CoverageSource& source : harness.coverage)
        html_.write("<p><code>{}</code>: {}</p>", source.path, match_of(source));
      for (const BadInput& input : harness.bad_inputs | std::views::take(longest_list))
        html_.write("<p class=bad>Bad input <code>{}</code>: {}</p>", input.path, input.outcome);
      rest(harness.bad_inputs.size());
      if (!harness.seeding) continue;
      html_.write("<p>{}</p>", outcome_of(*harness.seeding));
      for (const BadInput& input : harness.seeding->held_back)
        html_.write("<p class=bad>Held back <code>{}</code>: {}</p>", input.path, input.outcome);
    }
    html_.write("</table>\n");
  }

  void baseline(const Changes& changes) {
    html_.write("<h2>Gained and lost</h2><p>{}</p><div id=changes>", verdict_of(changes));
    for (const ChangeList& list : lists_of(changes)) {
      if (list.nodes.empty()) continue;
      html_.write(R"(<section class="card {}"><h3>{}</h3><ul>)", list.is_loss ? "not-run" : "run", list.title);
      for (const uint32_t node : list.nodes | std::views::take(longest_list)) {
        html_.write("<li>");
        link(node);
        html_.write(" <code class=faint>{}</code>", place_of(result_, result_.nodes[node]));
      }
      html_.write("</ul>");
      rest(list.nodes.size());
      html_.write("</section>");
    }
    html_.write("</div>\n");
  }

  void blockers() {
    const std::span<const Blocker> real = real_blockers(result_), errors = error_paths(result_);
    html_.write("<h2>Blockers</h2><div id=blockers>");
    if (real.empty()) html_.write("<p class=faint>There are none.</p>");
    const size_t in_view = std::min(real.size(), blockers_in_view);
    for (const Blocker& each : real.first(in_view)) blocker(each);
    folded_blockers(real.subspan(in_view), "more blocker");
    folded_blockers(errors, "untaken error path");
    html_.write("</div>\n");
  }

  void folded_blockers(std::span<const Blocker> list, std::string_view noun) {
    if (list.empty()) return;
    html_.write("<details><summary>{}</summary>", counted(list.size(), noun));
    for (const Blocker& each : list | std::views::take(longest_list)) blocker(each);
    rest(list.size());
    html_.write("</details>");
  }

  void blocker(const Blocker& blocker) {
    html_.write(R"(<article class="card blocker"><div><h3><span class=rank>{}</span>)",
                std::to_string(&blocker - result_.blockers.data() + 1));
    link(blocker.function, blocker.harness);
    html_.write(
        R"( <code class=faint title="{}">{}</code> <span class=tag>{}</span></h3><p class=what>{}.</p><p>{}.</p>)",
        file_of(result_, blocker.position), place_of(result_, blocker), name_of(blocker.kind), blocker.summary,
        weight_of(blocker));
    if (const std::string side = untaken_side_of(result_, blocker); !side.empty())
      html_.write("<p>It never went to {}.</p>", side);
    if (!blocker.seed.empty()) html_.write("<p>Passed by <code>{}</code>.</p>", blocker.seed);
    if (blocker.times_run != 0)
      html_.write("<p class=faint>Decided {}.</p>",
                  blocker.times_run == 1 ? "once" : counted(blocker.times_run, "time"));
    if (result_.harnesses.size() > 1)
      html_.write("<p class=faint>In <code>{}</code></p>", result_.harnesses[blocker.harness].path);
    html_.write("<p class=behind>");
    const size_t named = std::min(blocker.blocked_functions.size(), blocked_in_view);
    for (const uint32_t node : std::span(blocker.blocked_functions).first(named)) link(node, blocker.harness);
    if (blocker.blocked_function_count > named)
      html_.write("<span class=faint>and {} more</span>", with_commas(blocker.blocked_function_count - named));
    html_.write("</p></div>");
    excerpt(blocker);
    html_.write("</article>\n");
  }

  void excerpt(const Blocker& blocker) {
    const Position& at = blocker.position;
    if (at.file == no_index || at.line == 0) return;
    const Sources::File& file = sources_.read(result_.files[at.file]);
    if (!file.problem.empty()) return html_.write("<p class=no-source>{}</p>", file.problem);
    if (at.line > file.lines.size())
      return html_.write("<p class=no-source>{} has no line {}, so it is not the file that was compiled</p>",
                         result_.files[at.file], std::to_string(at.line));
    html_.write("<div class=source><table>");
    const size_t first = at.line - std::min(at.line - 1, lines_around);
    const size_t last = std::min(file.lines.size(), size_t{at.line} + lines_around);
    const size_t side = blocker.blocked_side.file == at.file ? blocker.blocked_side.line : 0;
    const auto row = [&](size_t line) {
      const std::string_view other_role = line == side ? "blocked" : "";
      html_.write(R"(<tr class="{}"><th>{}<td>{})", line == at.line ? "decision" : other_role, std::to_string(line),
                  elide_end(trim(file.lines[line - 1], "\r\n"), 400));
    };
    if (side != 0 && side < first) row(side);
    if (side != 0 && side + 1 < first) html_.write("<tr><th>&vellip;<td>");
    for (size_t line = first; line <= last; ++line) row(line);
    if (side > last + 1 && side <= file.lines.size()) html_.write("<tr><th>&vellip;<td>");
    if (side > last && side <= file.lines.size()) row(side);
    html_.write("</table></div>");
  }

  void targets() {
    const std::span<const Target> all = result_.targets;
    if (all.empty()) return;
    html_.write("<h2>What to harness next</h2><div id=targets>");
    target_table(all.first(std::min(all.size(), targets_in_view)));
    if (all.size() > targets_in_view) {
      html_.write("<details><summary>{}</summary>", counted(all.size() - targets_in_view, "more function"));
      target_table(all.subspan(targets_in_view));
      html_.write("</details>");
    }
    html_.write("</div>\n");
  }

  void target_table(std::span<const Target> targets) {
    html_.write(
        "<table class=list><tr><th>Function<th>Defined at"
        "<th class=number>Adds instructions<th class=number>Functions<th class=number>Complexity");
    for (const Target& target : targets) {
      html_.write(
          "<tr><td><code>{}</code><td class=place><code class=faint>{}</code><td class=number>{}<td class=number>{}<td "
          "class=number>{}",
          target.signature, place_of(result_, result_.nodes[target.function]), with_commas(target.instructions),
          with_commas(target.functions), with_commas(target.complexity));
    }
    html_.write("</table>");
  }

  void drafts() {
    if (result_.drafts.empty()) return;
    html_.write("<h2>Drafted harnesses</h2><table id=drafts class=list><tr><th>File<th>Target<th>Outcome");
    for (const Draft& draft : result_.drafts) {
      html_.write(R"(<tr><td><code>{}</code><td><code>{}</code><td class="{}">{})", draft.source,
                  result_.nodes[draft.function].label(), draft.problem.empty() ? "" : "bad", outcome_of(draft));
    }
    html_.write("</table>\n");
  }

  void sinks() {
    if (result_.sinks.empty()) return;
    html_.write("<h2>Dangerous calls</h2><table id=sinks class=list><tr><th>Call<th>In<th>Coverage<th>Path");
    for (const SinkCall& sink : result_.sinks | std::views::take(longest_list)) {
      html_.write("<tr><td><code>{}</code><td>", sink.name);
      link(sink.function);
      html_.write(" <code class=faint>{}</code><td>{}<td><code class=faint>{}</code>", place_of(result_, sink.position),
                  replace_all(name_of(sink.coverage), "-", " "), path_of(result_, sink));
    }
    html_.write("</table>\n");
    rest(result_.sinks.size());
  }

  void link(uint32_t node, std::optional<uint32_t> harness = {}) {
    html_.write(R"(<a class=function href="#f{}{}">{}</a>)", std::to_string(node),
                harness ? fmt::format("h{}", *harness) : "", elide_end(printable(result_.nodes[node].label()), 120));
  }

  void rest(size_t count) {
    if (count > longest_list)
      html_.write("<p class=faint>The JSON report has {} more.</p>", with_commas(count - longest_list));
  }

  // As html/graph.js reads it.
  void graph(report::Sink& out) const {
    const auto rows = [&](const auto& items, auto write_fields) {
      out.write("[");
      for (const auto& item : items) {
        out.write(&item == items.data() ? "[" : ",[");
        write_fields(item);
        out.write("]");
      }
      out.write("]");
    };
    out.write(R"({"harnesses":)");
    rows(result_.harnesses, [&](const Harness& harness) {
      out.print("{},{},{}", embedded_string(harness.path), harness.entry, harness.has_coverage);
    });
    out.write(R"(,"blockers":)");
    rows(real_blockers(result_), [&](const Blocker& blocker) {
      out.print(
          "{},{},{}", blocker.function, blocker.harness,
          embedded_string(fmt::format("{} {}; {}", place_of(result_, blocker), blocker.summary, weight_of(blocker))));
    });
    out.write(R"(,"nodes":)");
    rows(result_.nodes, [&](const Node& node) {
      out.print("{},{},{},{},{},[{}],[{}],{},{},{},{},{},{},{},", embedded_string(node.label()),
                embedded_string(place_of(result_, node)), static_cast<int>(node.kind),
                embedded_string(node.fold == Fold::none ? "" : name_of(node.fold)), static_cast<int>(node.coverage),
                fmt::join(node.reached_by, ","), fmt::join(node.run_by, ","), node.size, node.instructions,
                node.instructions_run, node.complexity, node.accumulated_complexity, node.unreached_complexity,
                is_split_off(node));
      rows(node.links, [&](const Link& link) {
        out.print("{},{},{},{}", link.to, static_cast<int>(link.evidence), static_cast<int>(link.coverage),
                  embedded_string(place_of(result_, link.position)));
      });
    });
    out.write("}");
  }

  const Result& result_;
  Sources sources_;
  report::HtmlWriter html_;
};

}  // namespace

void render_html(const Result& result, const std::optional<Changes>& changes,
                 std::span<const std::string> source_folders, report::Sink& out) {
  Page(result, source_folders, out).write(changes);
}

}  // namespace binsmith::reach
