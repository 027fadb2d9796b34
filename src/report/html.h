#pragma once

#include "report/sink.h"

namespace binsmith::report {

// A string that was written in the source. Only these may be markup.
struct Markup {
  consteval Markup(const char* literal) : text(literal) {}  // NOLINT(google-explicit-constructor)
  std::string_view text;
};

// Writes a self-contained page. Anything that is not Markup is escaped, so an input cannot add to the page.
class HtmlWriter {
 public:
  HtmlWriter(Sink& sink, std::string_view title);

  // Each {} in `markup` is replaced by the next text, escaped.
  template <typename... Texts>
  void write(Markup markup, const Texts&... texts) {
    sink_.write(fmt::format(fmt::runtime(markup.text), escaped(texts)...));
  }

  void finish();

 private:
  static std::string escaped(std::string_view text);

  Sink& sink_;
};

}  // namespace binsmith::report
