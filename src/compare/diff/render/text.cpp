// The full report as text: the summary, then the tree of differences with its diffs.
#include "base/text.h"

#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "diff/render/review.h"

namespace binsmith::diff {
namespace {

using report::Style;

// Megabytes of diffs come through here, and nearly all need no escaping.
bool is_plain_text(std::string_view lines) {
  uint8_t any = 0;
#pragma omp simd reduction(| : any)
  for (const char c : lines)
    any |=
        static_cast<uint8_t>(static_cast<int>(static_cast<uint8_t>(c - ' ') > '~' - ' ') & static_cast<int>(c != '\n'));
  return any == 0;
}

class TreePrinter {
 public:
  TreePrinter(const report::Terminal& terminal, report::Sink& out) : terminal_(terminal), out_(out) {}

  // False once the report is full.
  bool print(const Difference& node, const std::string& margin) {
    for (const std::string& note : notes_of(node)) {
      if (!put(margin, "┄ ", Style::plain, note)) return false;
    }
    for (const Finding& finding : node.findings) {
      if (!put(margin, "┄ ", finding.role == Role::root ? Style::yellow : Style::faint, finding_text(finding)))
        return false;
    }
    const std::string escaped = is_plain_text(node.unified_diff) ? "" : printable(node.unified_diff, "\t\n");
    for (std::string_view rest = escaped.empty() ? node.unified_diff : escaped; !rest.empty();) {
      const auto [line, after] = cut(rest, '\n');
      const char mark = std::exchange(rest, after).front();
      const Style style = mark == '+'   ? Style::green
                          : mark == '-' ? Style::red
                          : mark == '@' ? Style::cyan
                                        : Style::plain;
      if (!put_printable(margin, "", style, line)) return false;
    }
    return std::ranges::all_of(node.details, [&](const Difference& detail) {
      return put(margin, "├── ", Style::bold, title_of(detail)) && print(detail, margin + "│ ");
    });
  }

  bool put(std::string_view margin, std::string_view mark, Style style, std::string_view text) {
    return put_printable(margin, mark, style, printable(text, "\t"));
  }

  void flush() {
    out_.write(pending_);
    pending_.clear();
  }

 private:
  bool put_printable(std::string_view margin, std::string_view mark, Style style, std::string_view text) {
    const size_t start = pending_.size();
    pending_.append(margin).append(mark);
    terminal_.has_colour ? pending_.append(terminal_.paint(style, text)) : pending_.append(text);
    pending_.push_back('\n');
    if (pending_.size() > out_.room()) {
      pending_.resize(start);
      return false;
    }
    if (pending_.size() >= 64 * KiB) flush();
    return true;
  }

  const report::Terminal& terminal_;
  report::Sink& out_;
  std::string pending_;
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
  printer.flush();
  if (!is_whole) out.write("[ the rest is left out (--max-text-report-size) ]\n");
}

}  // namespace binsmith::diff
