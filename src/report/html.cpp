#include "report/html.h"

#include "base/text.h"

namespace binsmith::report {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --line: #8884; --faint: #888; --bad: #d1433b; --mild: #b07d00; --good: #1f8f4a; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; margin: 0 0 .5rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid var(--line); }
h3 { font-size: 1rem; margin: 1.2rem 0 .2rem; }
p, ul { margin: .2rem 0; }
code, pre, summary { font: 13px/1.45 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { margin: .4rem 0; padding: .4rem 0; border: 1px solid var(--line); border-radius: 4px; white-space: pre-wrap; }
pre > * { display: block; padding: 0 .6rem; text-decoration: none; }
ins { background: #2ea04326; }
del { background: #f8514926; }
details { margin: .2rem 0; }
details > :not(summary) { margin-left: 1.2rem; }
summary { cursor: pointer; }
.faint { color: var(--faint); }
.bad { color: var(--bad); }
.mild { color: var(--mild); }
.good { color: var(--good); }
)";

}  // namespace

HtmlWriter::HtmlWriter(Sink& sink, std::string_view title) : sink_(sink) {
  write(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{}</title>\n",
      title);
  sink_.print("<style>{}</style>\n<body>\n", style);
}

void HtmlWriter::finish() { write("</body>\n</html>\n"); }

std::string HtmlWriter::escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text, "\t")) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\'': out += "&#39;"; break;
      default: out += c;
    }
  }
  return out;
}

}  // namespace binsmith::report
