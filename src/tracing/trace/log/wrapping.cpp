// A terminal breaks a line at any character, and a mail program in place of a space. Outside strings, strace's notation
// says where spaces belong. Within them we go by the lines around: a terminal's are all equally long.
//
// A program's own output also breaks records over lines (intrusion.h). So lines are joined only if that gives a record
// with nothing in it but arguments.
#include "trace/log/wrapping.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "trace/log/intrusion.h"
#include "trace/log/likeness.h"
#include "trace/log/notation.h"
#include "trace/log/syntax.h"

namespace binsmith::trace::log {
namespace {

using Text = std::string_view;

constexpr size_t narrowest_mail = 56;

// "htons(53), ..." starts as a call does.
bool starts_another_record(Text line) {
  Record record;
  const Parse parse = parse_record(trim(line, " \t"), record);
  return parse.outcome != Parse::Outcome::none &&
         (parse.has_prefix || record.kind != Record::Kind::call || is_familiar_call(record.name) ||
          parse.outcome == Parse::Outcome::whole);
}

// A line is broken only if its next word does not fit. And a value that follows a word is a call's, after its output.
bool may_continue(Text line, Text next, size_t indent) {
  const Text word = cut(trim(next, " \t"), ' ').first;
  if (word.empty() || indent + line.size() + 1 + word.size() < narrowest_mail) return false;
  if (starts_another_record(next)) return is_only_a_prefix(line) && !is_digit(word[0]) && word[0] != '[';
  const bool ends_in_word = is_letter(line.back()) && starts_record(line) && !contains(line, "\"");
  return !ends_in_word || !contains("[{\"", next.substr(0, 1));
}

// The string that `text` ends in, from its quotation mark. Empty if there is none.
Text open_string_of(Text text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    at = end_of_opaque(text, at);
    if (text[start] == '"' && at >= text.size()) return text.substr(start);
  }
  return {};
}

bool has_lost_a_space(Text before, Text after, bool is_cut_anywhere) {
  if (before.ends_with(' ') || after.starts_with(' ')) return false;
  if (const Text string = open_string_of(before); !string.empty()) {
    const bool is_path = (string.starts_with("\"/") || string.starts_with("\".")) && !contains(string, " ");
    return !is_path && !is_cut_anywhere;
  }
  const auto has_any = [](auto test, std::initializer_list<Text> signs) { return std::ranges::any_of(signs, test); };
  const size_t result = before.rfind(") = ");
  const bool is_past_result = result != Text::npos && !contains(before.substr(result + 1), ")");
  return has_any([&](Text it) { return before.ends_with(it); },
                 {",", " =", " ==", "&&", "/*", "<...", "= -1", "= ?"}) ||
         has_any([&](Text it) { return after.starts_with(it); },
                 {"= ", "resumed>", "== ", "&&", "/*", "*/", "...>", "<unf", "---", "+++"}) ||
         after == "=" || is_only_a_prefix(before) ||
         (is_past_result && (after.starts_with('(') || after.starts_with('<') || !is_cut_anywhere));
}

enum class Joint : uint8_t { open, head, whole };

// On a terminal, what a write wrote follows its head. If that has lines of its own, only the head is ours to join.
Joint joint_of(Text text) {
  Record record;
  const Parse parse = parse_record(text, record);
  const bool is_whole =
      parse.outcome == Parse::Outcome::whole && trim(text.substr(parse.size), " ").empty() && !lacks_its_error(record);
  if (parse.outcome == Parse::Outcome::none || !record.starts_call() || parse.has_bare_pid)
    return is_whole ? Joint::whole : Joint::open;
  const Text arguments = text.substr(static_cast<size_t>(record.arguments.data() - text.data()));
  const std::optional<Echo> echo = record.name == "write" ? echo_of_write(arguments) : std::nullopt;
  if (!echo) return is_whole && !hides_output(record) ? Joint::whole : Joint::open;
  return is_whole && (!contains(echo->start, "\n") || record.arguments.size() <= echo->head_size + 1) ? Joint::whole
                                                                                                      : Joint::head;
}

}  // namespace

bool is_only_a_prefix(Text line) {
  constexpr size_t longest = 60;
  const bool ends_as_one = line.size() < longest && !line.empty() && (is_digit(line[0]) || line.starts_with("[pid"));
  return ends_as_one && !starts_record(line) && starts_record(std::string(line) + " call(");
}

bool lacks_its_error(const Record& record) { return record.result == "-1" && record.error.empty(); }

// A terminal may also have dropped a space at the end of a line.
Wrapping wrapping_in(Text text, size_t indent) {
  std::map<size_t, size_t> widths;  // Of the lines that break a record.
  size_t broken = 0, widest = 0;
  for (const Text line : split(text.substr(0, text.rfind('\n')), "\n")) {
    const size_t width = line.size() + std::exchange(indent, 0);
    Record record;
    const Parse parse = parse_record(clamped(line, line.find_first_not_of("> \t")), record);
    if (parse.outcome == Parse::Outcome::none || width < narrowest_mail) continue;
    widest = std::max(widest, width);
    if (parse.outcome == Parse::Outcome::whole && !lacks_its_error(record)) continue;
    ++widths[width];
    ++broken;
  }
  const bool is_hard = widths[widest] > 0 && 3 * (widths[widest] + widths[widest - 1]) >= 2 * broken;
  return {is_hard ? widest : 0, broken >= 8};
}

Unwrapping unwrap(Text text, size_t hard_width, size_t indent) {
  constexpr size_t most_lines = 256;
  auto [piece, rest] = cut(text, '\n');
  std::string joined(piece);
  const bool had_head = joint_of(joined) == Joint::head;
  Unwrapping found;
  bool is_whole = false, keeps_spaces = false;
  for (size_t lines = 1; lines < most_lines && !rest.empty(); ++lines) {
    const bool fills_a_terminal = indent + piece.size() == hard_width;
    if (is_whole && !fills_a_terminal) break;
    keeps_spaces = keeps_spaces || piece.ends_with(' ');
    const Text previous = piece;
    std::tie(piece, rest) = cut(rest, '\n');
    piece.remove_prefix(std::min({indent, piece.find_first_not_of("> \t"), piece.size()}));
    if (!may_continue(previous, piece, indent) ||
        (had_head && contains(previous, "\\n") && is_digit(previous.back()) && !piece.starts_with(')')))
      break;
    joined.append(has_lost_a_space(joined, piece, fills_a_terminal || keeps_spaces) ? " " : "").append(piece);
    const Joint joint = joint_of(joined);
    is_whole = joint == Joint::whole;
    if (is_whole || (joint == Joint::head && !had_head && !found.record)) {
      found = {joined, static_cast<size_t>(piece.data() + piece.size() - text.data())};
    } else if (!found.record) {
      found.size += joined.size();
    }
  }
  return found;
}

}  // namespace binsmith::trace::log
