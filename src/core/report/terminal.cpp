#include "report/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace binsmith::report {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::string Terminal::paint(Style style, std::string_view text) const {
  constexpr std::array codes = {"0", "1", "2", "31", "32", "33", "36"};
  if (!has_colour || style == Style::plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(style)), text);
}

bool colour_is_welcome() { return environment("NO_COLOR").empty() && environment("TERM") != "dumb"; }

size_t terminal_width() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return Terminal().width;
  return std::clamp<size_t>(size.ws_col, 80, 200);
}

}  // namespace binsmith::report
