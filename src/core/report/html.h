// The frame of every HTML report: one file that asks for nothing else. Its markup says what matters most, and a script
// draws the rest from embedded data, with the widgets under html/.
#pragma once

#include "report/sink.h"

namespace binsmith::report {

// A string that was written in the source. Only these may be markup.
struct Markup {
  consteval Markup(const char* literal) : text(literal) {}  // NOLINT(google-explicit-constructor)
  std::string_view text;
};

// What a command adds to the frame, from files that binsmith_embed() joins.
struct PageAssets {
  std::string_view style;
  std::string_view script;
  std::string_view script_style;  // For what only the script draws.
};

// Printable, and safe in the text or a quoted attribute of HTML or XML.
std::string escaped(std::string_view text);

// A fix or a command, for the text of an element. A browser breaks lines after any dash, which makes "-" and "flto" of
// an option, so each word with a dash is kept whole.
struct WholeWords {
  std::string_view text;
};
std::string escaped(WholeWords words);

// Writes a self-contained page. Anything that is not Markup is escaped, so an input cannot add to the page.
class HtmlWriter {
 public:
  HtmlWriter(Sink& sink, std::string_view title, const PageAssets& assets);

  // Each {} in `markup` is replaced by the next text, escaped.
  template <typename... Texts>
  void write(Markup markup, const Texts&... texts) {
    sink_.write(fmt::format(fmt::runtime(markup.text), escaped(texts)...));
  }

  // Writes the script, which starts before the data after it is read. False if it would leave no room for data.
  bool add_script();

  // Embeds JSON, for `await embedded(id)` in the script. Every string in it must come from embedded_string().
  template <typename WriteJson>
  void add_data(std::string_view id, WriteJson write_json) {
    write(R"(<script type="application/json" id="{}">)", id);
    write_json(sink_);
    write("</script>\n");
  }

  void finish();

 private:
  Sink& sink_;
  std::string script_;
  std::string script_style_;
};

// The printable form of `text` as a JSON string. It has no "<", so it cannot end the element that holds it.
std::string embedded_string(std::string_view text);

// The same, but tabs and newlines stay what they are.
std::string embedded_lines(std::string_view text);

}  // namespace binsmith::report
