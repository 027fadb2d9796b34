#pragma once

#include <string>
#include <string_view>

namespace binsmith::report {

enum class Style : uint8_t { plain, bold, faint, red, green, yellow, cyan };

// How text should look where it is going.
struct Terminal {
  bool has_colour = false;
  size_t width = 120;

  std::string paint(Style style, std::string_view text) const;
};

// Whether the user lets a terminal have colour: NO_COLOR is unset or empty, and TERM is not "dumb".
bool colour_is_welcome();

// Of standard output, within reason. The default if it is no terminal.
size_t terminal_width();

}  // namespace binsmith::report
