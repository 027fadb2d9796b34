// The full report as text: the summary, then the tree of differences with its diffs.
#include "base/text.h"

#include "diff/render/outline.h"
#include "diff/render/render.h"

namespace binsmith::diff {
namespace {

using report::Style;

class TreePrinter {
 public:
  TreePrinter(const report::Terminal& terminal, report::Sink& out) : terminal_(terminal), out_(out) {}

  // False once the report is full.
  bool print(const Difference& node, const std::string& margin) {
    for (const Finding& finding : node.findings) {
      if (!put(margin, "┄ ", finding.role == Role::root ? Style::yellow : Style::faint, finding_text(finding)))
        return false;
    }
    for (const std::string_view line : split_lines(node.unified_diff)) {
      const Style style = line[0] == '+'   ? Style::green
                          : line[0] == '-' ? Style::red
                          : line[0] == '@' ? Style::cyan
                                           : Style::plain;
      if (!put(margin, "", style, cut(line, '\n').first)) return false;
    }
    return std::ranges::all_of(node.details, [&](const Difference& detail) {
      return put(margin, "├── ", Style::bold, title_of(detail)) && print(detail, margin + "│ ");
    });
  }

  bool put(std::string_view margin, std::string_view mark, Style style, std::string_view text) {
    line_.assign(margin).append(mark).append(terminal_.paint(style, printable(text, "\t"))).push_back('\n');
    if (line_.size() > out_.room()) return false;
    out_.write(line_);
    return true;
  }

 private:
  const report::Terminal& terminal_;
  report::Sink& out_;
  std::string line_;
};

}  // namespace

void render_text(const Comparison& comparison, const report::Terminal& terminal, report::Sink& out) {
  if (comparison.verdict == Verdict::identical) return;
  render_summary(comparison, terminal, false, out);
  TreePrinter printer(terminal, out);
  const Both<std::string>& names = comparison.root->names;
  out.write("\n");
  const bool is_whole = printer.put("", "--- ", Style::bold, names.a) &&
                        printer.put("", "+++ ", Style::bold, names.b) && printer.print(*comparison.root, "");
  if (!is_whole) out.write("[ the rest is left out (--max-text-report-size) ]\n");
}

}  // namespace binsmith::diff
