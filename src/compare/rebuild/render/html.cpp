// diff's page, with the origins before its causes.
#include "base/text.h"
#include "diff/render/render.h"
#include "explain/render/render.h"
#include "rebuild/render/render.h"
#include "rebuild/render/wording.h"

namespace binsmith::embedded {
extern const std::string_view origins_style;
}

namespace binsmith::rebuild {
namespace {

using report::HtmlWriter;

void write_kin(const Kin& kin, HtmlWriter& html) {
  const Origin& origin = *kin.first;
  html.write("<article class=\"origin {}\">\n<h3><span class=\"tag\">{}</span> {}</h3>\n<ol class=\"chain\">\n",
             origin.is_guess ? "incidental" : "substantive", info(origin.source).name, summary_of(origin));
  for (const Link& link : origin.chain) {
    html.write("<li class=\"program\" title=\"{}\">{}<li title=\"{}\">{}\n", elide_end(link.command, 2000),
               base_name(link.program), link.written_as.empty() ? "" : "written as " + link.written_as,
               carrier_text(link));
  }
  html.write("</ol>\n<dl>\n<dt>Command<dd><code>{}</code>\n", command_of(origin));
  if (!origin.example.empty()) html.write("<dt>Differs<dd><samp>{}</samp>\n", elide_end(origin.example, 400));
  if (!kin.other_places.empty()) html.write("<dt>Also in<dd><code>{}</code>\n", some_of(kin.other_places, 20));
  if (origin.variation != Variation::clock)
    html.write("<dt>Shown by<dd><code>--vary {}</code>\n", name_of(origin.variation));
  html.write("</dl>\n<p class=\"fix\"><b>Fix</b> {}</p>\n</article>\n", origin.fix);
}

void write_preface(const Result& result, HtmlWriter& html) {
  html.write("<header class=\"{}\">\n<p class=\"brand\">binsmith rebuild</p>\n<h1><b>{}</b> {}</h1>\n<dl>\n",
             result.shown().comparison.findings.empty() ? "good" : "substantive", verdict_word(result),
             headline(result));
  for (const Trial& trial : result.trials)
    html.write("<dt>{}<dd>{} <span class=\"faint\">({})</span>\n", name_of(trial.variation), outcome_of(trial),
               trial.description);
  html.write("</dl>\n</header>\n");
  for (const std::string& note : result.notes) html.write("<p class=\"notice\">{}</p>\n", note);
  if (!result.origins.empty()) html.write("<h2>Origins</h2>\n");
  for (const Kin& kin : group_origins(result.origins)) write_kin(kin, html);
}

}  // namespace

void render_html(const Result& result, report::Sink& out) {
  if (result.failure && result.failure->explanation->cause) return render_html(*result.failure->explanation, out);
  if (result.failure) return render_html(result.failure->as_comparison(), out);
  render_html(result.shown().comparison,
              {fmt::format("{}: {}", verdict_word(result), some_of(result.outputs)), embedded::origins_style,
               [&](HtmlWriter& html) { write_preface(result, html); }},
              out);
}

}  // namespace binsmith::rebuild
