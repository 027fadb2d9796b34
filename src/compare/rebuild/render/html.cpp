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
using report::WholeWords;

void write_kin(const Result& result, const Kin& kin, HtmlWriter& html) {
  const Origin& origin = *kin.first;
  html.write("<article class=\"origin {}\">\n<h3><span class=\"tag\">{}</span> {}</h3>\n<ol class=\"chain\">\n",
             origin.is_guess ? "incidental" : "substantive", info(origin.source).name, summary_of(origin));
  for (const Link& link : origin.chain) {
    html.write("<li class=\"program\" title=\"{}\">{}<li title=\"{}\">{}\n", elide_end(link.command, 2000),
               base_name(link.program), link.written_as.empty() ? "" : "written as " + link.written_as,
               carrier_text(link));
  }
  html.write("</ol>\n<dl>\n<dt>Command<dd><code>{}</code>\n", WholeWords{command_of(origin)});
  if (!origin.example.empty()) html.write("<dt>Differs<dd><samp>{}</samp>\n", elide_end(origin.example, 400));
  if (!kin.other_places.empty()) html.write("<dt>Also in<dd><code>{}</code>\n", some_of(kin.other_places, 20));
  if (const std::string shown = variation_text(origin); !shown.empty())
    html.write("<dt>Shown by<dd><code>{}</code>\n", WholeWords{shown});
  if (!origin.place.empty()) html.write("<dt>Where<dd><code>{}</code>\n", origin.place);
  if (result.with_fixes) html.write("<dt>Fix tried<dd>{}\n", WholeWords{proof_text(result, origin)});
  html.write("</dl>\n<p class=\"fix\"><b>Fix</b> {}</p>\n</article>\n", WholeWords{origin.fix});
}

void write_amendments(const Result& result, HtmlWriter& html) {
  html.write("<h2>Changes to make</h2>\n<article class=\"origin {}\">\n<h3>{}</h3>\n<ul>\n",
             result.with_fixes == diff::Verdict::identical ? "good" : "incidental", outcome_of_fixes(result));
  for (const Amendment& amendment : amendments(result))
    html.write("<li><code>{}</code> {}\n", some_of(amendment.places, 20), WholeWords{amendment.change});
  html.write("</ul>\n</article>\n");
}

void write_preface(const Result& result, HtmlWriter& html) {
  html.write("<header class=\"{}\">\n<p class=\"brand\">binsmith rebuild</p>\n<h1><b>{}</b> {}</h1>\n<dl>\n",
             result.shown().comparison.findings.empty() ? "good" : "substantive", verdict_word(result),
             headline(result));
  for (const bool matter : {true, false}) {
    if (const std::string names = varied_names(result, matter); !names.empty())
      html.write("<dt>{}<dd>{}\n", matter ? "Matters" : result.origins.empty() ? "Varied" : "Also varied", names);
  }
  html.write("</dl>\n</header>\n");
  for (const std::string& note : result.notes) html.write("<p class=\"notice\">{}</p>\n", WholeWords{note});
  if (result.with_fixes && !result.origins.empty()) write_amendments(result, html);
  if (!result.origins.empty()) html.write("<h2>Origins</h2>\n");
  for (const Kin& kin : group_origins(result.origins)) write_kin(result, kin, html);
}

}  // namespace

void render_html(const Result& result, report::Sink& out) {
  if (result.failure && result.failure->explanation->cause) return render_html(*result.failure->explanation, out);
  if (result.failure) return render_html(result.failure->as_comparison(), out);
  render_html(result.shown().comparison,
              {fmt::format("{}: {}", verdict_word(result), some_of(result.outputs)), embedded::origins_style,
               [&](HtmlWriter& html) { write_preface(result, html); }, !result.origins.empty()},
              out);
}

}  // namespace binsmith::rebuild
