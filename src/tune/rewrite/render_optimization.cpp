#include "rewrite/render_optimization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "report/html.h"
#include "rewrite/render.h"
#include "symbols/demangle.h"

namespace binsmith::embedded {
extern const std::string_view heat_map_style;
}

namespace binsmith::rewrite {
namespace {

constexpr uint64_t cache_line = 64;
constexpr uint64_t page = 4 * KiB;

struct Figure {
  std::string_view key;
  std::string_view title;
  uint64_t before = 0;
  uint64_t after = 0;

  std::string change() const {
    return before == 0 ? ""
                       : fmt::format("{:+}%",
                                     std::lround(100 * (static_cast<double>(after) / static_cast<double>(before) - 1)));
  }
};

std::array<Figure, 3> figures_of(const Optimization& result) {
  const auto& [before, after] = std::tie(result.before, result.after);
  return {{{"taken_branches", "Taken branches", before.taken_branches, after.taken_branches},
           {"cache_lines", "Cache lines that run", before.units_touched(cache_line), after.units_touched(cache_line)},
           {"pages", "Pages that run", before.units_touched(page), after.units_touched(page)}}};
}

constexpr double shortest_telling_time = 0.05;  // In seconds. Starting a process varies by several milliseconds.

Figure time_of(const Trial& trial) {
  return {"time_us", "Measured time, in µs", static_cast<uint64_t>(trial.before * 1e6),
          static_cast<uint64_t>(trial.after * 1e6)};
}

std::vector<Figure> all_figures_of(const Optimization& result) {
  const std::array predicted = figures_of(result);
  std::vector<Figure> figures(predicted.begin(), predicted.end());
  if (result.trial) figures.push_back(time_of(*result.trial));
  return figures;
}

std::string fit_text(std::string_view path, double share) {
  return fmt::format("{} is of another build, and {:.1f}% of it fits this one", path, std::floor(1000 * share) / 10);
}

struct Cell {
  double heat = 0;
  const Footprint::Stretch* hottest = nullptr;
};

// By the number of the cell.
std::map<uint64_t, Cell> cells_of(const Footprint& footprint, uint64_t size) {
  std::map<uint64_t, Cell> cells;
  for (const Footprint::Stretch& stretch : footprint.code) {
    Cell& cell = cells[stretch.address / size];
    cell.heat += static_cast<double>(stretch.count) * stretch.size;
    if (cell.hottest == nullptr || stretch.count > cell.hottest->count) cell.hottest = &stretch;
  }
  return cells;
}

void write_map(const Optimization& result, const std::map<uint64_t, Cell>& cells, uint64_t size, double hottest,
               report::HtmlWriter& html) {
  constexpr uint64_t longest_gap = 256;
  html.write("<div class=\"heat\">");
  uint64_t next = cells.empty() ? 0 : cells.begin()->first;
  for (const auto& [number, cell] : cells) {
    if (number - next > longest_gap)
      html.write("<span>{} that did not run</span>", byte_size((number - std::exchange(next, number)) * size));
    for (; next < number; ++next) html.write("<i></i>");
    const std::string name = symbols::demangle(result.names[cell.hottest->function]);
    html.write(R"(<b style="--heat:{}%" title="{} {}"></b>)",
               fmt::format("{:.0f}", 15 + 85 * std::pow(std::log1p(cell.heat) / std::log1p(hottest), 2)),
               fmt::format("{:#x}", number * size), elide_end(name, 80));
    ++next;
  }
  html.write("</div>\n");
}

}  // namespace

void render_text(const Optimization& result, std::string_view output, const report::Terminal& terminal,
                 report::Sink& out) {
  render_outcome(result.outcome, output, terminal, out);
  for (const auto& [path, share] : result.profiles) {
    if (share < 1) out.print("{}\n", fit_text(printable(path), share));
  }
  out.print("\n{}\n", terminal.paint(report::Style::faint,
                                     fmt::format("{:<22}{:>16}{:>16}", "In the profiled run", "Before", "After")));
  for (const Figure& figure : figures_of(result))
    out.print("{:<22}{:>16}{:>16}  {:>5}\n", figure.title, with_commas(figure.before), with_commas(figure.after),
              figure.change());
  if (const std::optional<Trial>& trial = result.trial)
    out.print("{:<22}{:>14.3f} s{:>14.3f} s  {:>5}\n", fmt::format("Time, best of {}", trial->rounds), trial->before,
              trial->after, trial->before < shortest_telling_time ? "too short to tell" : time_of(*trial).change());
}

void render_json(const Optimization& result, report::Sink& out) {
  report::JsonWriter json(out);
  json.object([&] {
    json.key("format").string("binsmith-optimize/1");
    render_outcome(result.outcome, json);
    json.key("ran").number(result.ran);
    json.key("cloned_tables").number(result.cloned_tables);
    json.key("profiles").array(result.profiles, [&](const Optimization::Source& source) {
      json.object([&] {
        json.key("path").string(source.path);
        json.key("fits_percent").number(static_cast<uint64_t>(100 * source.share));
      });
    });
    for (const Figure& figure : all_figures_of(result)) {
      json.key(figure.key).object([&] {
        json.key("before").number(figure.before);
        json.key("after").number(figure.after);
      });
    }
  });
  out.write("\n");
}

void render_html(const Optimization& result, std::string_view output, report::Sink& out) {
  const Outcome& outcome = result.outcome;
  report::HtmlWriter html(out, fmt::format("optimized: {}", base_name(output)), {embedded::heat_map_style});
  html.write(
      "<header class=\"good\">\n<div class=\"brand\">binsmith optimize</div>\n<h1><b>optimized</b> {}: {} of {} "
      "moved</h1>\n</header>\n<div class=\"figures\">\n",
      output, with_commas(outcome.rewritten), counted(outcome.functions, "function"));
  for (const Figure& figure : all_figures_of(result)) {
    html.write("<article class=\"{}\"><h2>{}</h2><b>{}</b> {} → {}</article>\n",
               figure.after <= figure.before ? "good" : "substantive", figure.title, figure.change(),
               with_commas(figure.before), with_commas(figure.after));
  }
  html.write("</div>\n");
  for (const auto& [path, share] : result.profiles) {
    if (share < 1) html.write("<p class=\"notice\">{}.</p>\n", fit_text(path, share));
  }

  // One scale for both, with a few thousand cells at most.
  uint64_t size = cache_line;
  const Address extent =
      result.before.code.empty() ? 0 : result.before.code.back().address - result.before.code.front().address;
  while (extent / size > 5000) size *= 2;
  const auto before = cells_of(result.before, size);
  const auto after = cells_of(result.after, size);
  double hottest = 1;
  for (const auto* cells : {&before, &after}) {
    for (const auto& [number, cell] : *cells) hottest = std::max(hottest, cell.heat);
  }
  html.write("<h2>Before</h2>\n");
  write_map(result, before, size, hottest, html);
  html.write("<h2>After</h2>\n");
  write_map(result, after, size, hottest, html);
  html.write(
      "<p class=\"faint\">Each square is {} of code, redder the more it ran in the profile. Point at one for its "
      "hottest function.</p>\n",
      byte_size(size));

  if (!outcome.skipped.empty()) html.write("<h2>Left alone, the hottest first</h2>\n<dl id=\"skipped\">\n");
  const size_t listed = std::min<size_t>(outcome.skipped.size(), 30);
  for (const Outcome::Exception& skipped : std::span(outcome.skipped).first(listed))
    html.write("<dt><code>{}</code><dd>{}\n",
               skipped.name.empty() ? fmt::format("{:#x}", skipped.address) : elide_end(skipped.name, 60),
               text_of(skipped.reason).meaning);
  if (!outcome.skipped.empty()) html.write("</dl>\n");
  if (outcome.skipped.size() > listed)
    html.write("<p class=\"faint\">The JSON report has {} more.</p>\n", with_commas(outcome.skipped.size() - listed));
  html.add_script();
  html.finish();
}

}  // namespace binsmith::rewrite
