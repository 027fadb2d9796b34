#include "report/markdown.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace binsmith::report {
namespace {

// More backticks than any run in the text.
std::string fence_for(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');  // NOLINT(modernize-return-braced-init-list)
}

}  // namespace

std::string markdown_code(Bytes text) {
  const std::string safe = printable(text);
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(safe, 1), safe.empty() || contains(safe, "`") ? " " : "", safe);
}

std::string markdown_block(std::string_view language, Bytes lines) {
  const std::string safe = printable(lines, "\n\t");
  return fmt::format("{0}{1}\n{2}{0}\n", fence_for(safe, 3), language, safe);
}

}  // namespace binsmith::report
