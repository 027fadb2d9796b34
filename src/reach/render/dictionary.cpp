// libFuzzer and AFL++ both read a quoted token on each line, with \xNN for any byte, and comments on lines of their
// own. Neither takes an empty token. libFuzzer drops one of over 64 bytes, and AFL++ one of over 128.
#include <set>

#include "base/text.h"
#include "reach/render/render.h"
#include "reach/render/wording.h"

namespace binsmith::reach {
namespace {

constexpr size_t longest_token = 64;

std::string spelled(std::string_view token) {
  std::string text;
  for (const char c : token) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    text += is_plain ? std::string(1, c) : fmt::format(R"(\x{:02x})", static_cast<uint8_t>(c));
  }
  return text;
}

}  // namespace

void render_dictionary(const Result& result, report::Sink& out) {
  out.write("# Constants that the inputs never matched, from binsmith reach.\n");
  std::set<std::string_view> seen;
  const auto add = [&](const std::string& origin, const std::vector<std::string>& tokens) {
    std::string lines;
    for (const std::string_view whole : tokens) {
      for (size_t at = 0; at < whole.size(); at += longest_token) {
        const std::string_view token = whole.substr(at, longest_token);
        if (seen.insert(token).second) lines += fmt::format("\"{}\"\n", spelled(token));
      }
    }
    // AFL++ would read the rest of a very long comment as a line of its own.
    if (!lines.empty()) out.print("\n# {}\n{}", elide_end(printable(origin), 100), lines);
  };
  for (const Blocker& blocker : result.blockers)
    add(fmt::format("{}, {}", place_of(result, blocker), result.nodes[blocker.function].label()), blocker.tokens);
  for (const Harness& harness : result.harnesses) {
    if (harness.seeding) add("Found behind the blockers of " + harness.path, harness.seeding->words);
  }
}

}  // namespace binsmith::reach
