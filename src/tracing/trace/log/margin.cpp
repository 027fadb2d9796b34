// One line cannot say where its margin ends. In "12 4100 close(3) = 0" the pid is 4100, but in "12 close(3) = 0" it is
// 12 unless the next lines start with 13 and 14. Getting that wrong folds all processes into one, whose first exit
// passes for the command's.
//
// So the margin is learned from many lines. Its shape has a "w" for each word or number, a space for each run of
// blanks, and other marks as they are: "w:" for grep -n, and "[w:w:w] " for a clock. The commonest shape is taken off
// every line that has it.
#include "trace/log/margin.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/text.h"
#include "trace/log/syntax.h"

namespace binsmith::trace::log {
namespace {

using Text = std::string_view;

constexpr size_t longest_margin = 200;
constexpr size_t most_lines = 64;

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_' || c == '/'; }

// Removes one item from `text`. grep has "-" in place of ":" on the lines around a match.
char take_item(Text& text) {
  const char c = text[0];
  const auto* end = is_blank(c)     ? std::ranges::find_if_not(text, is_blank)
                    : is_in_word(c) ? std::ranges::find_if_not(text, is_in_word)
                                    : text.begin() + 1;
  text = {end, text.end()};
  return is_blank(c) ? ' ' : is_in_word(c) ? 'w' : c == '-' ? ':' : c;
}

// Numbers are often aligned to the right.
Text without_indent(Text line) { return clamped(line, line.find_first_not_of(" \t>")); }

bool is_whole_record(Text text) {
  Record record;
  return starts_record(text) && parse_record(text, record).outcome == Parse::Outcome::whole;
}

// The shortest before which a record starts. It is empty if one starts the line, and missing if none is in it.
std::optional<std::string> shape_before_record(Text line) {
  std::string shape;
  for (Text rest = line; !rest.empty() && line.size() - rest.size() < longest_margin; shape += take_item(rest)) {
    const Text margin = line.substr(0, line.size() - rest.size());
    // The end of a date or a time is no pid.
    const bool splits_number = shape.ends_with("w:w:") && margin.size() >= 6 && is_digit(rest[0]) &&
                               margin[margin.size() - 4] == margin.back() && is_digit(margin[margin.size() - 5]) &&
                               clamped(rest, 2).starts_with(' ');
    const bool ends_field = shape.empty() || (!contains("w#[(=", {&shape.back(), 1}) && !splits_number);
    if (ends_field && is_whole_record(rest)) return shape;
  }
  return {};
}

// Whether what passes for the pids counts the lines. Pids rise too in a log of one call from each process.
bool counts_lines(const std::vector<Text>& lines) {
  std::vector<uint64_t> numbers;
  std::set<Text> calls;
  bool has_tabs = true;
  for (const Text line : lines) {
    const size_t size = std::min(line.find_first_of(" \t"), line.size());
    const std::optional<uint64_t> number = parse_number(line.substr(0, size));
    if (!number) continue;
    if (!numbers.empty() && *number <= numbers.back()) return false;
    numbers.push_back(*number);
    calls.insert(trim(line.substr(size)).substr(0, 4));
    has_tabs = has_tabs && (size == line.size() || line[size] == '\t');
  }
  if (has_tabs) return numbers.size() > 1;
  const bool has_gaps = numbers.back() - numbers.front() >= numbers.size();
  return has_gaps ? numbers.size() >= 8 && calls.size() >= 3 : numbers.size() >= 4 && calls.size() >= 2;
}

}  // namespace

bool Margin::may_start(Text line) {
  line = without_indent(line);
  if (line.empty() || !(contains(line, "(") || contains(line, "--- ") || contains(line, "+++ "))) return false;
  if (!starts_record(line)) return shape_before_record(line).has_value();
  return is_digit(line[0]) && !clamped(line, line.find_first_not_of("0123456789")).starts_with(':');
}

Margin Margin::in(Text text) {
  std::vector<Text> lines;
  for (; !text.empty() && lines.size() < most_lines; text = cut(text, '\n').second)
    lines.push_back(without_indent(cut(text, '\n').first));
  std::map<std::string, size_t> votes;
  std::string before_bracket;
  size_t records = 0;
  for (const Text line : lines) {
    const std::optional<std::string> shape = shape_before_record(line);
    if (!shape) continue;
    ++records;
    ++votes[*shape];
    if (before_bracket.empty() && clamped(line, Margin{*shape}.size_in(line)).starts_with("[pid "))
      before_bracket = *shape;
  }
  if (records < 2) return Margin();
  const auto& [commonest, count] = *std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  if (count * 2 <= records && votes.contains("")) return Margin();
  if (commonest.empty()) return counts_lines(lines) ? Margin{"w "} : Margin();
  // Nothing but the margin stands before "[pid 12]", while elsewhere its last number may have passed for a pid.
  return Margin{before_bracket.starts_with(commonest) ? before_bracket : commonest};
}

size_t Margin::size_in(Text line) const {
  Text rest = without_indent(line);
  for (const char item : shape_) {
    if (rest.empty()) return item == ' ' ? line.size() : 0;
    if (take_item(rest) != item) return 0;
  }
  return line.size() - rest.size();
}

}  // namespace binsmith::trace::log
