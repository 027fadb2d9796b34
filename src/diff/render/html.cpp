#include "report/html.h"

#include "base/text.h"
#include "diff/render/outline.h"
#include "diff/render/render.h"

namespace binsmith::diff {
namespace {

using report::HtmlWriter;

const char* class_of(Cause cause) { return is_incidental(cause) ? "mild" : "bad"; }

void write_group(const Group& group, HtmlWriter& html) {
  html.write("<h3><span class=\"{}\">{}</span>: {}</h3>\n<ul>\n", class_of(group.cause), info(group.cause).name,
             group.heading());
  for (const Sample& sample : group.samples()) {
    html.write("<li><code>{}</code>{} <code class=\"faint\">{}</code>\n", sample.place, sample.others, sample.summary);
  }
  html.write("</ul>\n");
  for (const std::string_view fix : group.fixes) html.write("<p><b class=\"good\">Fix:</b> {}</p>\n", fix);
}

// False once the report is full.
bool write_node(const Difference& node, HtmlWriter& html, const report::Sink& out) {
  for (const Finding& finding : node.findings) {
    html.write("<p><code class=\"{}\">{}</code></p>\n", finding.role == Role::root ? class_of(finding.cause) : "faint",
               finding_text(finding));
  }
  bool is_whole = true;
  if (!node.unified_diff.empty()) {
    html.write("<pre>");
    for (const std::string_view line : split_lines(node.unified_diff)) {
      is_whole = line.size() < out.room() / 8;  // Escaping can make it that much longer.
      if (!is_whole) break;
      html.write("<{0}>{1}</{0}>", line[0] == '+' ? "ins" : line[0] == '-' ? "del" : "span", cut(line, '\n').first);
    }
    html.write("</pre>\n");
  }
  for (const Difference& detail : node.details) {
    is_whole = is_whole && out.room() > 4 * KiB;
    if (!is_whole) break;
    const bool is_open =
        detail.kind == Difference::Kind::wrapper || detail.kind == Difference::Kind::view || node.details.size() <= 3;
    html.write("<details {}><summary>{}</summary>\n", is_open ? "open" : "", title_of(detail));
    is_whole = write_node(detail, html, out);
    html.write("</details>\n");
  }
  return is_whole;
}

}  // namespace

void render_html(const Comparison& comparison, report::Sink& out) {
  const Both<std::string>& names = comparison.root->names;
  const std::vector<Group> groups = group_by_cause(comparison.findings);
  HtmlWriter html(out, fmt::format("{}: {} and {}", verdict_word(comparison), base_name(names.a), base_name(names.b)));
  html.write("<h1><span class=\"{}\">{}</span>: {}</h1>\n", comparison.verdict == Verdict::different ? "bad" : "good",
             verdict_word(comparison), headline(comparison, groups));
  for (const Side side : sides) html.write("<p><b>{}</b> <code>{}</code></p>\n", label(side), names[side]);

  if (!groups.empty()) html.write("<h2>Causes</h2>\n");
  for (const Group& group : groups) write_group(group, html);
  if (!comparison.consequences.empty())
    html.write("<h3>What merely follows</h3>\n<p>{}</p>\n", brief_list(comparison.consequences));
  if (!comparison.set_aside.empty()) html.write("<h3>Set aside</h3>\n<p>{}</p>\n", brief_list(comparison.set_aside));

  if (comparison.verdict != Verdict::identical) html.write("<h2>Every difference</h2>\n");
  if (!write_node(*comparison.root, html, out))
    html.write("<p>The rest is left out (<code>--max-report-size</code>).</p>\n");
  html.finish();
}

}  // namespace binsmith::diff
