// One function, as text and as a graph.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "inspect/render.h"

namespace binsmith::inspect {
namespace {

using listing::Listing;
using report::Style;

std::string remarks_on(const listing::Block& block) {
  std::string remarks;
  if (block.is_entry) remarks += "  entry";
  if (block.is_cold) remarks += "  cold";
  if (block.is_landing_pad) remarks += "  landing pad";
  return remarks;
}

void print_blocks(const Listing& listing, const report::Terminal& terminal, report::Sink& out) {
  std::optional<dwarf::SourceLine> previous;
  for (const listing::Block& block : listing.blocks) {
    out.print("\n{}:{}\n", terminal.paint(Style::cyan, block.label), terminal.paint(Style::faint, remarks_on(block)));
    previous.reset();
    for (const listing::Line& line : block.lines) {
      const std::string address = terminal.paint(
          Style::faint,
          fmt::format("{:8x}{}", line.address, line.origin ? fmt::format(" ← {:<8x}", *line.origin) : ""));
      if (line.source && line.source != previous) {
        const std::string source = fmt::format("{}:{}", printable(base_name(line.source->path)), line.source->line);
        out.print("{}  {:<56}  {}\n", address, printable(line.text), terminal.paint(Style::green, source));
      } else {
        out.print("{}  {}\n", address, printable(line.text));
      }
      previous = line.source;
    }
  }
}

// Runs of entries with one target share a line.
void print_table(const listing::JumpTable& table, const report::Terminal& terminal, report::Sink& out) {
  out.print("\n{} at {:#x}, for the jump at {:#x}{}\n", terminal.paint(Style::bold, "Jump table"), table.table,
            table.jump, table.is_bounded ? "" : " (no comparison proves its length)");
  for (size_t first = 0, last = 0; first < table.targets.size(); first = ++last) {
    while (last + 1 < table.targets.size() && table.targets[last + 1] == table.targets[first]) ++last;
    const std::string indexes = first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    out.print("{:>8}  {}\n", indexes, printable(table.targets[first]));
  }
}

// Graphviz reads backslashes and HTML entities even within quotes.
std::string dot_text(std::string_view text) {
  return replace_all(replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;");
}

}  // namespace

void render_listing(const Listing& listing, const report::Terminal& terminal, report::Sink& out) {
  out.print("{} at {:#x}: {}, {}, {}\n", terminal.paint(Style::bold, printable(listing.name)), listing.address,
            counted(listing.size, "byte"), counted(listing.instructions, "instruction"),
            counted(listing.blocks.size(), "block"));
  if (!listing.symbol.empty() && listing.symbol != listing.name) out.print("Symbol: {}\n", printable(listing.symbol));
  if (listing.doubt != program::Doubt::none)
    out.print("{}: {}\n", terminal.paint(Style::yellow, "Not wholly understood"), describe(listing.doubt));

  print_blocks(listing, terminal, out);
  for (const listing::JumpTable& table : listing.jump_tables) print_table(table, terminal, out);
  if (!listing.data.empty()) out.print("\n{}\n", terminal.paint(Style::bold, "Data among the instructions"));
  for (const listing::Line& line : listing.data) out.print("{:8x}  {}\n", line.address, line.text);

  std::set<std::string_view> paths;
  for (const listing::Block& block : listing.blocks) {
    for (const listing::Line& line : block.lines) {
      if (line.source) paths.insert(line.source->path);
    }
  }
  if (!paths.empty()) out.print("\n{}\n", terminal.paint(Style::bold, "Source files"));
  for (const std::string_view path : paths) out.print("  {}\n", printable(path));
}

void render_dot(const Listing& listing, report::Sink& out) {
  out.print(
      "digraph function {{\n  label=\"{}\";\n  labelloc=t;\n  node [shape=box, fontname=monospace, fontsize=10];\n",
      dot_text(elide_end(valid_utf8(listing.name), 200)));
  for (size_t index = 0; index < listing.blocks.size(); ++index) {
    const listing::Block& block = listing.blocks[index];
    // A string for each line, as Graphviz refuses one of over 16 KiB.
    out.print(R"(  b{} [label="{}:{}\l")", index, block.label, remarks_on(block));
    for (const listing::Line& line : block.lines)
      out.print("\n    + \"{:x}  {}\\l\"", line.address, dot_text(elide_end(valid_utf8(line.text), 100)));
    out.print("{}{}];\n", block.is_entry ? ", penwidth=2" : "", block.is_cold ? ", color=gray50" : "");
    for (size_t i = 0; i < block.successors.size(); ++i)
      out.print("  b{} -> b{}{};\n", index, block.successors[i],
                i == 0 && block.falls_through ? " [style=dashed]" : "");
  }
  out.write("}\n");
}

}  // namespace binsmith::inspect
