// The page's markup: the verdict and the causes, which need no script. The files under html/ draw the rest.
#include "report/html.h"

#include "base/text.h"
#include "diff/evidence/shorten.h"
#include "diff/render/html_data.h"
#include "diff/render/outline.h"
#include "diff/render/render.h"
#include "diff/render/review.h"

namespace binsmith::embedded {
extern const std::string_view causes_style, explorer_script, explorer_style;
}

namespace binsmith::diff {
namespace {

using report::HtmlWriter;

void write_verdict(const Comparison& comparison, HtmlWriter& html) {
  html.write("<header class=\"{}\">\n<p class=\"brand\">binsmith diff</p>\n<h1><b>{}</b> {}</h1>\n<dl>\n",
             comparison.verdict == Verdict::different ? "substantive" : "good", verdict_word(comparison),
             headline(comparison, group_by_cause(comparison.findings)));
  for (const Side side : sides) html.write("<dt>{}<dd><code>{}</code>\n", label(side), comparison.root->names[side]);
  html.write("</dl>\n</header>\n");
}

// Examples are detail, and stop where no more than `reserved` bytes are left.
void write_examples(const Group& group, const PageData& data, uint64_t reserved, HtmlWriter& html,
                    const report::Sink& out) {
  const size_t unfolded = is_incidental(group.cause) ? 1 : 2;
  constexpr size_t most_growth = 6;  // Of a byte that is escaped.
  const std::vector<Sample> samples = group.samples();
  size_t shown = 0;
  size_t places = 0;
  html.write("<ul>\n");
  for (; shown < samples.size(); ++shown) {
    const auto& [place, others, summary] = samples[shown];
    if (out.room() < reserved + (place.size() + summary.size()) * most_growth) break;
    if (shown == unfolded)
      html.write("</ul>\n<details><summary>{}</summary>\n<ul>\n", counted(group.finding_count - places, "more place"));
    if (shown + 1 == samples.size() && place == "…") {
      html.write("<li class=\"faint\">{}\n", summary);
      continue;
    }
    const std::vector<const Located*>& located = group.examples[shown].places;
    html.write("<li><a href=\"#{}\">{}</a>{}<samp>{}</samp>\n", data.anchor_of(*located.front()),
               elide_start(place, 52), others, shorten_summary(summary, 160));
    places += located.size();
  }
  html.write("</ul>\n");
  if (shown > unfolded) html.write("</details>\n");
}

// It is detail, and stops where the causes need the rest of the room.
void write_review(const Comparison& comparison, bool lists_functions, const PageData& data, HtmlWriter& html,
                  const report::Sink& out) {
  constexpr size_t most_alerts = 20;
  constexpr uint64_t reserved = 32 * KiB;
  const std::vector<AlertGroup> alerts = leading_alerts(comparison, most_alerts);
  const auto functions = lists_functions ? heaviest_functions(comparison) : std::vector<const Located*>();
  if ((alerts.empty() && functions.empty()) || out.room() < reserved) return;
  html.write("<h2>To review first</h2>\n<ul class=\"review\">\n");
  const auto write_row = [&](bool is_grave, std::string_view topic, const Located& place, std::string_view name,
                             std::string_view text) {
    if (out.room() < reserved) return;
    html.write("<li class=\"{}\"><span class=\"tag\">{}</span><span><a href=\"#{}\">{}</a> <samp>{}</samp></span>\n",
               is_grave ? "substantive" : "aside", topic, data.anchor_of(place), elide_end(name, 100),
               elide_end(text, 300));
  };
  size_t left_out = comparison.alerts.size();
  for (const AlertGroup& group : alerts) {
    write_row(group.alert->is_grave, group.topic(), *group.places.front(), group.where(), group.alert->summary);
    left_out -= group.places.size();
  }
  if (left_out > 0) html.write("<li class=\"faint\">{} more stand with their files below\n", with_commas(left_out));
  for (const Located* located : functions)
    write_row(false, "code", *located, function_place(*located, comparison),
              function_notes(*located->path.back()->function));
  html.write("</ul>\n");
}

void write_causes(const std::vector<Group>& groups, const PageData& data, HtmlWriter& html, const report::Sink& out) {
  if (groups.empty()) return;
  html.write("<h2>Causes</h2>\n<div class=\"causes\">\n");
  uint64_t reserved = (groups.size() + 2) * 512;
  for (const Group& group : groups) {
    html.write("<article class=\"{}\">\n<h3><span class=\"tag\">{}</span> {}</h3>\n", tone_of(group.cause),
               group.name(), group.heading());
    write_examples(group, data, reserved, html, out);
    for (const std::string_view fix : group.fixes)
      html.write("<p class=\"fix\"><b>Fix</b> {}</p>\n", report::WholeWords{fix});
    html.write("</article>\n");
    reserved -= 512;
  }
  html.write("</div>\n");
}

}  // namespace

void render_html(const Comparison& comparison, report::Sink& out) {
  const Both<std::string>& names = comparison.root->names;
  render_html(comparison,
              {.title = fmt::format("{}: {} and {}", verdict_word(comparison), base_name(names.a), base_name(names.b)),
               .write = [&](HtmlWriter& html) { write_verdict(comparison, html); }},
              out);
}

void render_html(const Comparison& comparison, const Preface& preface, report::Sink& out) {
  std::vector<Group> groups = group_by_cause(comparison.findings);
  if (preface.gives_the_fixes) {
    for (Group& group : groups) group.fixes.clear();
  }
  const PageData data(*comparison.root);
  const std::string style = fmt::format("{}{}", embedded::causes_style, preface.style);
  HtmlWriter html(out, preface.title, {style, embedded::explorer_script, embedded::explorer_style});
  preface.write(html);
  const auto is_edited_code = [](const Group& group) { return group.cause == Cause::code && !group.suspect; };
  write_review(comparison, std::ranges::any_of(groups, is_edited_code), data, html, out);
  write_causes(groups, data, html, out);
  if (!comparison.consequences.empty())
    html.write("<p class=\"also\"><b>What merely follows</b> {}</p>\n", brief_list(comparison.consequences));
  if (!comparison.set_aside.empty())
    html.write("<p class=\"also\"><b>Set aside</b> {}</p>\n", brief_list(comparison.set_aside));

  if (comparison.verdict != Verdict::identical) {
    const bool has_script = html.add_script();
    if (has_script) html.write("<noscript><p class=\"notice\">The map and the diffs need JavaScript.</p></noscript>\n");
    if (!has_script || !data.write(html))
      html.write("<p class=\"notice\" id=\"cut\">Some detail is left out (<code>--max-report-size</code>).</p>\n");
  }
  html.finish();
}

}  // namespace binsmith::diff
