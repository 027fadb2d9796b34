#include "trace/log/syntax.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "trace/log/notation.h"

namespace binsmith::trace::log {
namespace {

using Kind = Record::Kind;
using Outcome = Parse::Outcome;
using Text = std::string_view;
using std::chrono::seconds;

// Each take_ function removes what it recognises from the start of the text. The smallest run dozens of times for a
// record, and come to a few instructions only if they are inlined with their constants.

[[gnu::always_inline]] inline bool take(Text& text, Text start) {
  if (text.size() < start.size() || std::memcmp(text.data(), start.data(), start.size()) != 0) return false;
  text.remove_prefix(start.size());
  return true;
}

[[gnu::always_inline]] inline Text take_first(Text& text, size_t size) {
  const Text taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

template <typename Test>
[[gnu::always_inline]] inline Text take_while(Text& text, Test test) {
  size_t size = 0;
  while (size < text.size() && test(text[size])) ++size;
  return take_first(text, size);
}

[[gnu::always_inline]] inline bool take_blanks(Text& text) {
  return !take_while(text, [](char c) { return c == ' ' || c == '\t'; }).empty();
}

Text take_constant(Text& text) {
  return take_while(text, [](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_'; });
}

Text take_name(Text& text) {
  if (take(text, "????")) return "????";  // A call that strace could not identify.
  if (text.empty() || is_digit(text[0])) return {};
  return take_while(text, [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '_'; });
}

// Longer numbers are left half taken, so that what follows does not fit.
[[gnu::always_inline]] inline std::optional<int64_t> take_number(Text& text, size_t most_digits = 9) {
  int64_t number = 0;
  size_t size = 0;
  for (; size < text.size() && size < most_digits && is_digit(text[size]); ++size)
    number = number * 10 + (text[size] - '0');
  text.remove_prefix(size);
  return size > 0 ? std::optional(number) : std::nullopt;
}

bool take_int(Text& text, int& number) {
  const std::optional<int64_t> taken = take_number(text);
  if (taken) number = static_cast<int>(*taken);
  return taken.has_value();
}

Time take_fraction(Text& text) {
  static constexpr std::array<int64_t, 10> scales{0,      100'000'000, 10'000'000, 1'000'000, 100'000,
                                                  10'000, 1000,        100,        10,        1};
  if (!take(text, ".")) return {};
  const size_t size = text.size();
  const int64_t digits = take_number(text).value_or(0);
  return Time(digits * scales[size - text.size()]);
}

// "12", or with -Y "12<make>".
bool take_pid(Text& text, Tid& pid) {
  const std::optional<int64_t> number = take_number(text, 7);
  if (!number) return false;
  if (text.starts_with('<')) {
    const size_t end = text.substr(0, 80).find('>');
    if (end == Text::npos) return false;
    text.remove_prefix(end + 1);
  }
  pid = static_cast<Tid>(*number);
  return true;
}

void take_stamp(Text& text, Record& record) {
  Text rest = text;
  const std::optional<int64_t> first = take_number(rest, 10);
  if (!first || *first > 9'000'000'000) return;
  Record::Clock clock = *first < 100'000 ? Record::Clock::relative : Record::Clock::epoch;
  int64_t whole = *first;
  if (take(rest, ":")) {
    const std::optional<int64_t> minute = take_number(rest, 2);
    const std::optional<int64_t> second = take(rest, ":") ? take_number(rest, 2) : std::nullopt;
    if (*first > 24 || !minute || !second) return;
    clock = Record::Clock::of_day;
    whole = *first * 3600 + *minute * 60 + *second;
  } else if (!rest.starts_with('.') && *first < 100'000'000) {
    return;
  }
  const size_t before_fraction = rest.size();
  const Time fraction = take_fraction(rest);
  if (clock == Record::Clock::relative && before_fraction - rest.size() < 4) return;  // "2." numbers a paragraph.
  if (!take_blanks(rest)) return;
  record.clock = clock;
  record.stamp = seconds(whole) + fraction;
  text = rest;
}

// What -r adds to another stamp, and the numbers of -n and -i.
bool take_decoration(Text& text) {
  Text rest = text;
  if (!take(rest, "[") && !take(rest, "(+")) return false;
  take_blanks(rest);
  take_while(rest, [](char c) { return is_lower_hex(c) || c == '?' || c == '-' || c == '.'; });
  if ((!take(rest, "]") && !take(rest, ")")) || !take_blanks(rest)) return false;
  text = rest;
  return true;
}

void take_prefix(Text& text, Record& record, Parse& parse) {
  Text rest = text;
  const bool is_bracketed = take(rest, "[pid") && take_blanks(rest);
  if (Tid pid = 0; take_pid(rest, pid) && (!is_bracketed || take(rest, "]")) && take_blanks(rest)) {
    record.thread = pid;
    parse.has_bare_pid = !is_bracketed;
    text = rest;
  }
  take_stamp(text, record);
  parse.has_prefix = record.thread != 0 || record.clock != Record::Clock::none;
  for (int count = 0; count < 3 && take_decoration(text);) ++count;
}

bool starts_body(Text text) {
  if (!take_name(text).empty()) return text.starts_with('(');
  if (take(text, "<... ")) return !take_name(text).empty() && text.starts_with(" resumed>");
  if (take(text, "--- ")) return text.starts_with("SIG") || text.starts_with("stopped by") || text.starts_with("{si_");
  return text.starts_with("+++ exited") || text.starts_with("+++ killed") || text.starts_with("+++ superseded");
}

// Takes a parenthesis with those within it, or the rest of a line that was cut.
Text take_note(Text& text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(') ++depth;
    if (text[at] == ')' && --depth == 0) return take_first(text, at + 1).substr(1, at - 1);
  }
  return take_first(text, Text::npos).substr(1);
}

// One of the things that may follow a result's number.
bool take_remark(Text& text, Record& record) {
  if (text.starts_with('(')) {
    const Text note = take_note(text);
    if (note.starts_with("INJECTED")) {
      record.is_injected = true;
    } else if (note != "DELAYED" && record.note.empty()) {
      record.note = note;
      if (record.error.empty() && note.starts_with("errno ")) record.error = note;  // It has no name.
    }
    return true;
  }
  if (text.starts_with('E') && record.error.empty() && (record.result == "?" || record.result.starts_with('-'))) {
    const Text error = take_constant(text);
    if (!text.empty() && text[0] != ' ') return false;
    record.error = error;
    return true;
  }
  if (take(text, "<")) {
    if (take(text, "unavailable>")) return true;
    const std::optional<int64_t> whole = take_number(text);
    const Time fraction = take_fraction(text);
    if (!whole || !take(text, ">")) return false;
    record.duration = seconds(*whole) + fraction;
    return true;
  }
  if (!take(text, "/* ")) return false;
  const size_t end = text.substr(0, 200).find("*/");
  if (end == Text::npos) return false;
  Text comment = take_first(text, end + 2);
  if (Tid pid = 0; take_pid(comment, pid) && comment.starts_with(" in strace's PID NS")) record.other = pid;
  return true;
}

bool take_marker(Text& text, Record& record) {
  if (take(text, "<unfinished ...>")) return true;
  record.is_detached = take(text, "<detached ...>");
  if (record.is_detached) return true;
  Text rest = text;
  if (!take(rest, "<pid changed to ") || !take_number(rest) || !take(rest, " ...>")) return false;
  text = rest;
  return true;
}

constexpr auto matters_in_arguments = [] {
  std::array<bool, 256> table{};
  for (const char c : Text("\"()</ ")) table[static_cast<uint8_t>(c)] = true;
  return table;
}();

// Whether another record or a notice starts at `at`, which follows a space. Most numbers there are just arguments.
bool breaks_in(Text text, size_t at) {
  if (at >= text.size()) return false;
  if (Text rest = text.substr(at); take(rest, "[pid ")) return starts_prefixed_record(text.substr(at));
  size_t end = at;
  while (end < text.size() && is_digit(text[end])) ++end;
  if (end == at || end == text.size() || (text[end] != ' ' && text[end] != '<')) return false;
  return starts_prefixed_record(text.substr(at)) || is_in_notice(text, at);
}

// Takes the arguments and what ends them.
Outcome take_call(Text& text, Record& record, Parse& parse) {
  size_t depth = 0;
  size_t at = 0;
  for (; at < text.size(); ++at) {
    while (at + 1 < text.size() && !matters_in_arguments[static_cast<uint8_t>(text[at])]) ++at;
    const char c = text[at];
    if (c == ' ') {
      if (breaks_in(text, at + 1)) break;
    } else if (c == '(') {
      ++depth;
    } else if (c == ')') {
      if (depth-- > 0) continue;
      record.arguments = take_first(text, at);
      if (take_result(text, record)) return Outcome::whole;
      parse.is_closed = true;
      return Outcome::interrupted;
    } else if (Text rest = text.substr(at); c == '<' && take_marker(rest, record)) {
      record.arguments = text.substr(0, at);
      text = rest;
      // A call that its task's death ends has both a marker and a result.
      if (take_result(text, record)) return Outcome::whole;
      if (record.kind == Kind::resumed) return Outcome::damaged;
      record.kind = Kind::unfinished;
      return Outcome::whole;
    } else {
      at = end_of_opaque(text, at);
    }
  }
  record.arguments = take_first(text, at);
  return Outcome::interrupted;
}

// "SIGCHLD {si_signo=...} ---", and in old logs "SIGCHLD (Child exited) @ 0 (0) ---" or "{si_signo=...} (...) ---".
bool take_signal(Text& text, Record& record) {
  record.kind = take(text, "stopped by ") ? Kind::stop : Kind::signal;
  const size_t end = text.substr(0, KiB).find(" ---");
  if (end == Text::npos) return false;
  Text body = take_first(text, end + 4);
  record.name = take_constant(body);
  take_blanks(body);
  if (body.starts_with('{')) record.arguments = body.substr(0, body.rfind('}') + 1);
  if (record.name.empty()) record.name = field(record.arguments, "si_signo");
  return !record.name.empty();
}

bool take_ending(Text& text, Record& record) {
  if (take(text, "exited with ")) {
    record.kind = Kind::exited;
    if (!take_int(text, record.number)) return false;
  } else if (take(text, "killed by ")) {
    record.kind = Kind::killed;
    record.name = take_constant(text);
    record.dumped_core = take(text, " (core dumped)");
  } else {
    record.kind = Kind::superseded;
    if (!take(text, "superseded by execve in pid ") || !take_pid(text, record.other)) return false;
  }
  return take(text, " +++");
}

bool take_notice(Text& text, Record& record) {
  if (take(text, "[ Process PID=")) {
    record.kind = Kind::named;
    if (!take_pid(text, record.other) || !take(text, " runs in ")) return false;
    take_first(text, text.substr(0, 20).find(']') + 1);
    return true;
  }
  if (!take(text, "Process ") || !take_pid(text, record.other)) return false;
  record.kind = Kind::detached;
  if (take(text, " detached")) return true;
  record.kind = Kind::attached;
  if (!take(text, " attached")) return false;
  if (take(text, " with ") && take_int(text, record.number)) take(text, " threads");
  take(text, " - interrupt to quit");
  return true;
}

Outcome take_body(Text& text, Record& record, Parse& parse) {
  const auto whole_if = [](bool holds) { return holds ? Outcome::whole : Outcome::damaged; };
  record.name = take_name(text);
  if (!record.name.empty()) return take(text, "(") ? take_call(text, record, parse) : Outcome::none;
  if (take(text, "<... ")) {
    record.kind = Kind::resumed;
    record.name = take_name(text);
    return take(text, " resumed>") ? take_call(text, record, parse) : Outcome::damaged;
  }
  if (!starts_body(text)) return take_notice(text, record) && record.other != 0 ? Outcome::whole : Outcome::none;
  return whole_if(take_first(text, 4) == "--- " ? take_signal(text, record) : take_ending(text, record));
}

}  // namespace

Parse parse_record(Text text, Record& record) {
  Parse parse;
  Text rest = text;
  take_prefix(rest, record, parse);
  parse.outcome = take_body(rest, record, parse);
  parse.size = text.size() - rest.size();
  return parse;
}

bool take_result(Text& text, Record& record) {
  Text rest = text;
  if (!take(rest, ")") || !take_blanks(rest) || !take(rest, "=") || !take_blanks(rest)) return false;
  const Text start = rest;
  if (!take(rest, "?")) {
    take(rest, "-");
    const bool is_hex = take(rest, "0x");
    if (take_while(rest, [is_hex](char c) { return is_hex ? is_lower_hex(c) : is_digit(c); }).empty()) return false;
    if (rest.starts_with('<')) {
      rest = clamped(start, end_of_opaque(start, start.size() - rest.size()) + 1);
      take(rest, "(deleted)");
    }
  }
  record.result = start.substr(0, start.size() - rest.size());
  text = rest;
  while (take_blanks(rest) && take_remark(rest, record)) text = rest;
  return true;
}

bool starts_record(Text text) {
  Record record;
  Parse parse;
  take_prefix(text, record, parse);
  return starts_body(text);
}

bool starts_prefixed_record(Text text) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != '[')) return false;
  Record record;
  Parse parse;
  take_prefix(text, record, parse);
  return record.thread != 0 && starts_body(text);
}

bool is_in_notice(Text text, size_t at) {
  constexpr Text word = "Process ";
  if (!text.substr(0, at).ends_with(word)) return false;
  text.remove_prefix(at - word.size());
  Record record;
  return take_notice(text, record);
}

// "/usr/bin/dash(main+0x30) [0x1260]", or "unexpected_backtracing_error [0x7f00]".
size_t frame_size(Text text) {
  const bool has_module = text.starts_with('/') || text.starts_with("[v");
  if (!has_module && !text.starts_with("unexpected_backtracing_error")) return 0;
  const Text start = text.substr(0, 8 * KiB);
  const size_t bracket = start.find(has_module ? ") [0x" : "r [0x");
  return bracket == Text::npos ? 0 : start.find(']', bracket) + 1;
}

Frame parse_frame(Text text) {
  const auto number_at = [](Text digits) { return static_cast<uint64_t>(number_in(digits).value_or(0)); };
  const size_t bracket = text.rfind(" [");
  Frame frame;
  frame.address = number_at(text.substr(bracket + 2));
  if (text[bracket - 1] != ')') return frame;
  // Both a path and a demangled name may hold parentheses of their own.
  size_t open = bracket - 1;
  for (size_t depth = 0; open > 0; --open) {
    if (text[open] == ')') ++depth;
    if (text[open] == '(' && --depth == 0) break;
  }
  frame.module = text.substr(0, open);
  const Text symbol = text.substr(open + 1, bracket - open - 2);
  const size_t plus = symbol.rfind("+0x");
  frame.function = symbol.substr(0, plus);
  if (plus != Text::npos) frame.offset = number_at(symbol.substr(plus + 1));
  return frame;
}

}  // namespace binsmith::trace::log
