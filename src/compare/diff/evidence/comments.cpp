#include "diff/evidence/comments.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace binsmith::diff {
namespace {

struct Brackets {
  Bytes opener;
  Bytes closer;
};

constexpr auto block_comments = std::to_array<Brackets>({{"/*", "*/"}, {"<!--", "-->"}, {"(*", "*)"}});
constexpr auto long_strings = std::to_array<Brackets>({{R"(""")", R"(""")"}, {"'''", "'''"}, {"<![CDATA[", "]]>"}});

// #define, //go:generate, /*!40101 and <!--#config are read by programs, and have no space after the mark.
bool starts_line_comment(Bytes line) {
  static const RE2 mark(R"(^(?:#+|//[/!]?|;+|%+|--|dnl|REM|\.\\")[ \t]|^(?:#|//)[A-Z][a-z]+[ :])", RE2::Latin1);
  static const RE2 directive(R"(^#\s*(?:define|undef|if|ifn?def|elif|include|pragma|line|error)\b)", RE2::Latin1);
  return RE2::PartialMatch(line, mark) && !RE2::PartialMatch(line, directive);
}

}  // namespace

void Comments::pass(Bytes line) {
  line = trim(line);
  for (const auto& [opener, closer] : block_comments) {
    if (!closer_.empty() || !line.starts_with(opener)) continue;
    line.remove_prefix(opener.size());
    if (line.empty() || is_letter(line.front()) || contains(" \t*-", line.substr(0, 1))) closer_ = closer;
  }
  while (true) {
    size_t at = closer_.empty() ? Bytes::npos : line.find(closer_);
    Brackets next{closer_, {}};
    for (const Brackets& string : long_strings) {
      if (!closer_.empty() || line.find(string.opener) >= at) continue;
      at = line.find(string.opener);
      next = string;
    }
    if (at == Bytes::npos) return;
    line.remove_prefix(at + next.opener.size());
    closer_ = next.closer;
  }
}

bool Comments::hold(Bytes part) {
  for (Bytes line = cut(rest_, '\n').first; line.end() < part.begin(); line = cut(rest_, '\n').first) {
    pass(line);
    rest_.remove_prefix(line.size() + 1);
  }
  const Bytes before = trim(Bytes(rest_.begin(), part.end()));
  if (before.size() > 4 * KiB) return false;  // Each part of a line would pass over all before it.
  if (closer_.empty() && starts_line_comment(before)) return true;
  Comments ahead = *this;
  ahead.pass(before);
  return std::ranges::find(block_comments, ahead.closer_, &Brackets::closer) != block_comments.end();
}

}  // namespace binsmith::diff
