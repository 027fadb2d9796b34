#include "report/markdown.h"

#include "base/text.h"
#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "diff/render/review.h"

namespace binsmith::diff {
namespace {

using report::markdown_code;

void print_group(const Group& group, report::Sink& out) {
  out.print("\n### {}: {}\n\n", group.name(), group.heading());
  for (const Sample& sample : group.samples())
    out.print("- {}{}: {}\n", markdown_code(sample.place), sample.others, markdown_code(sample.summary));
  for (const std::string_view fix : group.fixes) out.print("\n**Fix:** {}\n", markdown_code(fix));
}

void print_review(const Comparison& comparison, report::Sink& out) {
  constexpr size_t most_alerts = 20;
  const std::vector<AlertGroup> alerts = leading_alerts(comparison, most_alerts);
  const std::vector<const Located*> functions = heaviest_functions(comparison);
  if (!alerts.empty() || !functions.empty()) out.write("\n## To review first\n\n");
  for (const AlertGroup& group : alerts)
    out.print("- {}: {}\n", group.topic(), markdown_code(elide_end(group.text(), 400)));
  for (const Located* located : functions) {
    const std::string notes = function_notes(*located->path.back()->function);
    out.print("- code: {}\n", markdown_code(elide_end(
                                  function_place(*located, comparison) + (notes.empty() ? "" : ": " + notes), 400)));
  }
}

// False once the report is full.
bool print_node(const Difference& node, const std::string& path, report::Sink& out) {
  const std::vector<std::string> notes = notes_of(node);
  std::string text = path.empty() || (notes.empty() && node.findings.empty() && node.unified_diff.empty())
                         ? ""
                         : fmt::format("\n### {}\n", markdown_code(path));
  if (!notes.empty() || !node.findings.empty()) text += '\n';
  for (const std::string& note : notes) text += fmt::format("- {}\n", markdown_code(note));
  for (const Finding& finding : node.findings) text += fmt::format("- {}\n", markdown_code(finding_text(finding)));
  if (text.size() > out.room()) return false;
  out.write(text);

  const std::string_view lines = lines_that_fit(node.unified_diff, out.room());
  if (!lines.empty()) out.print("\n{}", report::markdown_block("diff", lines));
  return lines.size() == node.unified_diff.size() && std::ranges::all_of(node.details, [&](const Difference& detail) {
           return print_node(detail, path.empty() ? title_of(detail) : fmt::format("{} › {}", path, title_of(detail)),
                             out);
         });
}

}  // namespace

void render_markdown(const Comparison& comparison, report::Sink& out) {
  const std::vector<Group> groups = group_by_cause(comparison.findings);
  out.print("# {}: {}\n\n", verdict_word(comparison), headline(comparison, groups));
  for (const Side side : sides) out.print("- {}: {}\n", label(side), markdown_code(comparison.root->names[side]));
  if (comparison.verdict == Verdict::identical) return;

  print_review(comparison, out);
  if (!groups.empty()) out.write("\n## Causes\n");
  for (const Group& group : groups) print_group(group, out);
  if (!comparison.consequences.empty())
    out.print("\nWhat merely follows: {}\n", markdown_code(brief_list(comparison.consequences)));
  if (!comparison.set_aside.empty()) out.print("\nSet aside: {}\n", markdown_code(brief_list(comparison.set_aside)));

  out.write("\n## Every difference\n");
  if (!print_node(*comparison.root, "", out)) out.write("\nThe rest is left out (`--max-report-size`).\n");
}

}  // namespace binsmith::diff
