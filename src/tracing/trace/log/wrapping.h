// Puts together a record that a terminal or a mail program wrapped over several lines.
#pragma once

#include <optional>
#include <string>

#include "trace/log/record.h"

namespace binsmith::trace::log {

struct Unwrapping {
  std::optional<std::string> record;  // Empty if the lines make up none.
  size_t size = 0;                    // Of the text that it came from, or that was examined.
};

struct Wrapping {
  size_t hard_width = 0;  // Zero if lines are broken between words.
  bool is_certain = false;
};

// In both, `text` starts with a record, and `indent` is the size of what stood before it on its line.
Wrapping wrapping_in(std::string_view text, size_t indent);
Unwrapping unwrap(std::string_view text, size_t hard_width, size_t indent);

// A pid or a stamp, and nothing else.
bool is_only_a_prefix(std::string_view line);

// Whether a record that reads as whole has lost its error to the next line.
bool lacks_its_error(const Record& record);

}  // namespace binsmith::trace::log
