#include "report/html.h"

#include "base/digest.h"
#include "base/text.h"

namespace binsmith::embedded {
extern const std::string_view page_style, widget_script, widget_style;
}

namespace binsmith::report {
namespace {

// A Content-Security-Policy names a script by its digest in base64. Three hex digits make two of its characters.
std::string policy_digest(std::string_view script) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string hex = hex_digest("sha256", script).value() + "00";
  std::string out;
  for (size_t at = 0; at < hex.size(); at += 3) {
    const uint64_t bits = parse_number(hex.substr(at, 3), 16).value();
    out += alphabet[bits / 64];
    out += alphabet[bits % 64];
  }
  out.back() = '=';
  return out;
}

std::string json_literal(std::string_view printable_text) {
  std::string out = "\"";
  out.reserve(printable_text.size() * 9 / 8 + 2);
  for (const char c : printable_text) {
    switch (c) {
      case '"': out += "\\\""; break;
      case '\\': out += "\\\\"; break;
      case '\n': out += "\\n"; break;
      case '\t': out += "\\t"; break;
      case '<': out += "\\u003c"; break;
      default: out += c;
    }
  }
  out += '"';
  return out;
}

}  // namespace

HtmlWriter::HtmlWriter(Sink& sink, std::string_view title, const PageAssets& assets)
    : sink_(sink),
      script_(std::string(embedded::widget_script).append(assets.script)),
      script_style_(std::string(embedded::widget_style).append(assets.script_style)) {
  write(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
      "script-src 'sha256-{}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n"
      "<title>{}</title>\n",
      policy_digest(script_), title);
  if (sink_.room() > embedded::page_style.size() + assets.style.size() + 2 * KiB)
    sink_.print("<style>{}{}</style>\n", embedded::page_style, assets.style);
  write("<body>\n");
}

bool HtmlWriter::add_script() {
  if (sink_.room() < script_.size() + script_style_.size() + 8 * KiB) return false;
  sink_.print("<style>{}</style>\n<script type=\"module\" async>{}</script>\n", script_style_, script_);
  return true;
}

void HtmlWriter::finish() { write("</body>\n</html>\n"); }

std::string escaped(std::string_view text) {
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

std::string escaped(WholeWords words) {
  std::string out;
  for (std::string_view rest = words.text; !rest.empty();) {
    const std::string_view word = rest.substr(0, std::max<size_t>(rest.find(' '), 1));
    out += contains(word, "-") ? fmt::format("<span class=word>{}</span>", escaped(word)) : escaped(word);
    rest.remove_prefix(word.size());
  }
  return out;
}

std::string embedded_string(std::string_view text) { return json_literal(printable(text)); }

std::string embedded_lines(std::string_view text) { return json_literal(printable(text, "\n\t")); }

}  // namespace binsmith::report
