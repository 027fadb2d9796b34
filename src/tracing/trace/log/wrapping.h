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

// `text` starts with the record. `width` is that of the longest line so far, and `indent` what stood before this one.
Unwrapping unwrap(std::string_view text, size_t width, size_t indent);

// A pid or a stamp, and nothing else.
bool is_only_a_prefix(std::string_view line);

// Whether a record that reads as whole has lost its error to the next line.
bool lacks_its_error(const Record& record);

}  // namespace binsmith::trace::log
