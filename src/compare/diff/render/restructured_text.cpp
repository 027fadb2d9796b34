// The report in reStructuredText. All that comes from the inputs stands in literal blocks, where nothing is markup.
#include "base/text.h"
#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "diff/render/review.h"

namespace binsmith::diff {
namespace {

// docutils also ends a line at these two, which are valid UTF-8.
std::string literal_block(std::string_view text) {
  std::string block = "\n::\n\n";
  for (const std::string_view line : split(text, "\n"))
    block += fmt::format("    {}\n", replace_all(replace_all(printable(line, "\t"), "\u2028", " "), "\u2029", " "));
  return block;
}

// False once the report is full.
bool print_literal_node(const Difference& node, const std::string& path, report::Sink& out) {
  std::string text;
  for (const std::string& note : notes_of(node)) text += note + '\n';
  for (const Finding& finding : node.findings) text += finding_text(finding) + '\n';
  text += node.unified_diff;
  if (!text.empty()) text = literal_block(path + '\n' + text);
  if (text.size() > out.room()) return false;
  out.write(text);
  return std::ranges::all_of(node.details, [&](const Difference& detail) {
    return print_literal_node(detail, path.empty() ? title_of(detail) : fmt::format("{} › {}", path, title_of(detail)),
                              out);
  });
}

}  // namespace

void render_restructured_text(const Comparison& comparison, report::Sink& out) {
  const auto heading = [&](std::string_view title, char line) {
    out.print("{}\n{}\n", title, std::string(title.size(), line));
  };
  heading(verdict_word(comparison), '=');
  out.write(literal_block(fmt::format("A: {}\nB: {}", comparison.root->names.a, comparison.root->names.b)));
  for (const Group& group : group_by_cause(comparison.findings)) {
    std::string text;
    for (const Sample& sample : group.samples())
      text += fmt::format("{}{}: {}\n", sample.place, sample.others, sample.summary);
    for (const std::string_view fix : group.fixes) text += fmt::format("fix: {}\n", fix);
    out.write("\n");
    heading(group.name(), '-');
    out.write(literal_block(text));
  }
  if (comparison.verdict == Verdict::identical) return;
  out.write("\n");
  heading("Every difference", '-');
  if (!print_literal_node(*comparison.root, "", out)) out.write("\nThe rest is left out (``--max-report-size``).\n");
}

}  // namespace binsmith::diff
