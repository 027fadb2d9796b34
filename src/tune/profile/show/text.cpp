#include "base/text.h"

#include <algorithm>

#include "profile/show/heat.h"
#include "profile/show/show.h"
#include "profile/transfers.h"

namespace binsmith::profile {
namespace {

using report::Style;

std::string targets_text(const CallSite& site, const listing::Names& names) {
  std::vector<std::pair<Address, uint64_t>> targets = site.targets;
  std::ranges::stable_sort(targets, std::greater(), &std::pair<Address, uint64_t>::second);
  std::vector<std::string> items;
  for (const auto& [target, count] : targets) {
    const program::Function* callee = names.program().function_at(target);
    items.push_back(fmt::format("{} {}", callee != nullptr ? elide_end(names.name_of(*callee), 40) : "another module",
                                with_commas(count)));
  }
  if (site.overflow > 0) items.push_back("others " + with_commas(site.overflow));
  return printable(some_of(items, 6));
}

}  // namespace

void render_summary(const Profile& profile, listing::Input& input, size_t rows, const report::Terminal& terminal,
                    report::Sink& out) {
  const listing::Names& names = *input.names();
  auto [functions, blocks, total] = heat_of(profile, names.program());
  out.print("{}: {} of {} ran, {} instructions in {}{}\n", terminal.paint(Style::bold, printable(input.path())),
            with_commas(functions.size()), counted(profile.functions.size(), "function"), whole(total),
            counted(profile.runs, "run"), profile.is_exact ? ", counted exactly" : "");
  if (total == 0) return;

  const auto print_heading = [&](std::string_view count, std::string_view what) {
    out.print("\n{}\n", terminal.paint(Style::faint,
                                       fmt::format("{:>6} {:>17} {:>15}  {}", "Share", "Instructions", count, what)));
  };
  const auto print_row = [&, all = total](const Heat& row, const std::string& label) {
    out.print("{:5.1f}% {:>17} {:>15}  {}\n", 100 * row.instructions / all, whole(row.instructions),
              with_commas(row.count), label);
  };
  const auto name_of = [&](const Heat& row) {
    return printable(elide_end(names.name_of(*row.function), std::max<size_t>(terminal.width, 90) - 70));
  };
  keep_hottest(functions, rows);
  print_heading("Calls", "Function");
  for (const Heat& row : functions) print_row(row, name_of(row));

  std::optional<dwarf::LineFinder> lines;
  input.attempt("its source lines", [&] { lines.emplace(input.file_with_dwarf()); });
  keep_hottest(blocks, (rows + 1) / 2);
  print_heading("Times", "Block");
  for (const Heat& row : blocks) {
    std::optional<dwarf::SourceLine> line;
    if (lines) input.attempt("its source lines", [&] { line = lines->line_at(row.address); });
    const std::string source =
        line ? terminal.paint(Style::green, fmt::format("  {}:{}", printable(base_name(line->path)), line->line)) : "";
    print_row(row, fmt::format("{:#x} in {}{}", row.address, name_of(row), source));
  }
}

void render_listing(const Profile& profile, const listing::Listing& listing, const listing::Names& names,
                    const report::Terminal& terminal, report::Sink& out) {
  const Function* counts = profile.find(listing.address);
  if (counts == nullptr) throw Error("{} was not instrumented, so the profile says nothing of it", listing.name);
  out.print("{} at {:#x}: {}\n", terminal.paint(Style::bold, printable(listing.name)), listing.address,
            counted(counts->calls, "call"));
  for (const listing::Block& block : listing.blocks) {
    out.print("\n{:15}  {}:\n", "", terminal.paint(Style::cyan, block.label));
    std::optional<dwarf::SourceLine> source;
    std::optional<uint64_t> shown;
    for (const listing::Line& line : block.lines) {
      const uint64_t count = count_at(*counts, line.address);
      std::string text = printable(line.text);
      const auto site = std::ranges::find(counts->call_sites, line.address, &CallSite::address);
      if (site != counts->call_sites.end()) text += "  → " + targets_text(*site, names);
      if (line.source && line.source != source)
        text = fmt::format("{:<56}  {}:{}", text, printable(base_name(line.source->path)), line.source->line);
      out.print("{}\n", terminal.paint(count > 0 ? Style::plain : Style::faint,
                                       fmt::format("{:>15}  {:8x}  {}", count != shown ? with_commas(count) : "",
                                                   line.address, text)));
      source = line.source;
      shown = count;
    }
  }
}

}  // namespace binsmith::profile
