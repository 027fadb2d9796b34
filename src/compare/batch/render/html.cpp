// The dashboard. It needs no script: each cause and outcome folds out into its pairs.
#include "report/html.h"

#include <filesystem>

#include "base/text.h"
#include "batch/batch.h"
#include "batch/render/render.h"

namespace binsmith::embedded {
extern const std::string_view dashboard_style;
}

namespace binsmith::batch {
namespace {

namespace fs = std::filesystem;
using report::HtmlWriter;

constexpr size_t most_listed = 500;  // Under one cause. Each pair also stands under its outcome.

std::string_view tone_of(Outcome outcome) {
  return std::array{"good", "incidental", "substantive", "aside"}.at(static_cast<size_t>(outcome));
}
std::string_view tone_of(std::string_view cause) { return is_incidental(cause) ? "incidental" : "substantive"; }

std::string as_url(std::string_view path) {
  std::string url;
  for (const char c : path)
    url += is_letter(c) || is_digit(c) || contains("/._-", {&c, 1}) ? std::string(1, c)
                                                                    : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  return url;
}

class Dashboard {
 public:
  Dashboard(const Summary& summary, const std::string& folder, report::Sink& out)
      : summary_(summary),
        folder_(fs::absolute(folder)),
        html_(out, "Summary of " + counted(summary.entries.size(), "pair"), {embedded::dashboard_style}) {}

  void write() {
    write_header();
    if (!summary_.ranking.empty())
      html_.write(
          "<h2>Causes, by the packages that their fix cures</h2>\n<div class=\"row "
          "head\"><span>Cause</span><span>Packages</span>"
          "<span>Cures</span><span>With above</span><span></span><span>Fix</span></div>\n");
    for (const Tally& tally : summary_.ranking) write_cause(tally);
    html_.write("<h2>Pairs</h2>\n");
    for (const Outcome outcome : {Outcome::incomplete, Outcome::different, Outcome::equivalent, Outcome::identical})
      write_pairs(outcome);
    html_.finish();
  }

 private:
  std::string share(size_t count) const { return share_text(count, summary_.entries.size()); }

  void write_header() {
    const size_t good = summary_.count(Outcome::identical) + summary_.count(Outcome::equivalent);
    html_.write(
        "<header class=\"{}\">\n<p class=\"brand\">binsmith summarize</p>\n<h1><b>{}</b> {}</h1>\n<div class=\"bar\">",
        good == summary_.entries.size() ? "good" : "incidental", share(good), headline(summary_));
    for (const Outcome outcome : outcomes)
      html_.write(R"(<i class="{}" style="flex: {}"></i>)", tone_of(outcome), std::to_string(summary_.count(outcome)));
    html_.write("</div>\n<p class=\"legend\">");
    for (const Outcome outcome : outcomes) {
      html_.write(R"(<span class="{}"><span class="tag">{}</span> {} <span class="faint">{}</span></span>)",
                  tone_of(outcome), name_of(outcome), with_commas(summary_.count(outcome)),
                  share(summary_.count(outcome)));
    }
    html_.write("</p>\n</header>\n");
    if (!summary_.missing.empty()) html_.write("<p class=\"notice\">{}</p>\n", missing_text(summary_));
    for (const std::string& note : summary_.notes)
      html_.write("<p class=\"notice\">{}</p>\n", report::WholeWords{note});
  }

  void write_name(const Entry& entry) {
    const fs::path page = fs::absolute(page_beside(entry.report)).lexically_normal();
    std::error_code error;
    if (fs::exists(page, error)) {
      html_.write("<li><a href=\"{}\">{}</a>", as_url(page.lexically_relative(folder_.lexically_normal()).native()),
                  entry.name);
    } else {
      html_.write("<li><code title=\"{}\">{}</code>", entry.paths.a + " and " + entry.paths.b, entry.name);
    }
  }

  void write_cause(const Tally& tally) {
    html_.write(
        "<details class=\"{}\"><summary class=\"row\"><span><span "
        "class=\"tag\">{}</span></span><span>{}</span><b>{}</b><span>{}</span>"
        "<span class=\"bar\"><i style=\"width: {}\"></i><i class=\"pale\" style=\"width: "
        "{}\"></i></span><span>{}</span></summary>\n<ul>\n",
        tone_of(tally.cause), tally.cause, with_commas(tally.packages), with_commas(tally.cures),
        with_commas(tally.cumulative), share(tally.cures), share(tally.packages - tally.cures),
        report::WholeWords{tally.fix});
    size_t listed = 0;
    for (const Entry& entry : summary_.entries) {
      const auto cause = entry.likely_causes.find(tally.cause);
      if (cause == entry.likely_causes.end() || entry.outcome == Outcome::incomplete || ++listed > most_listed)
        continue;
      write_name(entry);
      html_.write("<samp>{}{}</samp>\n", elide_end(cause->second.example, 160),
                  cause->second.is_suspected ? " (probably)" : "");
    }
    if (listed > most_listed) html_.write("<li class=\"faint\">and {} more\n", with_commas(listed - most_listed));
    html_.write("</ul>\n</details>\n");
  }

  void write_pairs(Outcome outcome) {
    if (summary_.count(outcome) == 0) return;
    html_.write("<details class=\"{}\" {}><summary><span class=\"tag\">{}</span> {}</summary>\n<ul>\n",
                tone_of(outcome), outcome >= Outcome::different && summary_.count(outcome) <= 50 ? "open" : "",
                name_of(outcome), counted(summary_.count(outcome), "pair"));
    for (const Entry& entry : summary_.entries) {
      if (entry.outcome != outcome) continue;
      write_name(entry);
      html_.write("<span>");
      for (const auto& [name, cause] : entry.causes)
        html_.write("<span class=\"tag {}\">{}</span> ", tone_of(name), name);
      html_.write("<samp>{}</samp></span>\n", entry.trouble());
    }
    html_.write("</ul>\n</details>\n");
  }

  const Summary& summary_;
  fs::path folder_;
  HtmlWriter html_;
};

}  // namespace

void render_html(const Summary& summary, const std::string& folder, report::Sink& out) {
  Dashboard(summary, folder, out).write();
}

}  // namespace binsmith::batch
