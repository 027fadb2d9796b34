#include "trace/log/intrusion.h"

#include <algorithm>

#include "base/text.h"
#include "trace/log/notation.h"
#include "trace/log/syntax.h"

namespace binsmith::trace::log {
namespace {

using Text = std::string_view;

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return (c >= 'a' && c <= 'z') || c == '_'; }

template <typename Test>
size_t end_of_run(Text text, size_t at, Test test) {
  while (at < text.size() && test(text[at])) ++at;
  return at;
}

size_t end_of_brackets(Text text, size_t at) {
  for (size_t depth = 0; at < text.size(); at = end_of_opaque(text, at) + 1) {
    if (text[at] == '(' || text[at] == '[' || text[at] == '{') ++depth;
    if ((text[at] == ')' || text[at] == ']' || text[at] == '}') && --depth == 0) return at + 1;
  }
  return text.size();
}

// A number, a constant, a string or a structure. If there is none, this is `at`.
size_t end_of_term(Text text, size_t at) {
  const Text rest = clamped(text, at);
  if (rest.empty()) return at;
  if (rest.starts_with("<... resuming")) return std::min(text.find('>', at), text.size() - 1) + 1;
  if (rest.starts_with("~[") || rest[0] == '[' || rest[0] == '{') return end_of_brackets(text, at);
  if (rest[0] == '"') {
    at = std::min(end_of_opaque(text, at) + 1, text.size());
    return text.substr(at).starts_with("...") ? at + 3 : at;
  }
  if (rest.starts_with("0x")) return end_of_run(text, at + 2, is_lower_hex);
  if (is_digit(rest[0]) || (rest[0] == '-' && rest.size() > 1 && is_digit(rest[1])))
    return end_of_run(text, at + 1, is_digit);
  if (rest.starts_with("NULL")) return at + 4;
  const size_t end = end_of_run(text, at, [](char c) { return is_capital(c) || is_digit(c) || c == '_'; });
  // Of "SIGCHLDProcess", the last capital starts a word.
  const bool starts_word =
      end > at && end < text.size() && is_small(text[end]) && !text.substr(end).starts_with("strace");
  return starts_word ? end - 1 : end;
}

// Terms joined by "|", each with its target and comment, after any "name=".
size_t end_of_argument(Text text, size_t start) {
  size_t at = end_of_run(text, start, is_small);
  at = at > start && clamped(text, at).starts_with('=') ? at + 1 : start;
  for (size_t end = start;; at = end + 1) {
    const size_t term_end = end_of_term(text, at);
    if (term_end == at) return end;
    end = term_end;
    if (clamped(text, end).starts_with('<') && end_of_opaque(text, end) < text.size())
      end = end_of_opaque(text, end) + 1;
    if (clamped(text, end).starts_with(" /* ")) end = std::min(end_of_opaque(text, end + 1) + 1, text.size());
    if (!clamped(text, end).starts_with('|')) return end;
  }
}

// These block for long with only their first argument printed, so most foreign output lands in them.
bool prints_one_argument_first(Text name) {
  return name == "wait4" || name == "waitpid" || name == "read" || name == "recvfrom";
}

// `text` is output followed by the last arguments, if there are any.
Text tail_arguments(Text name, Text text, bool follows_comma) {
  // Old versions print nothing of a clone until it returns.
  if (const size_t first = text.find("child_stack="); name == "clone" && first != Text::npos) return text.substr(first);
  if (!follows_comma) {
    const Text start = trim(text, " ");
    const bool goes_on = start.starts_with("=> ") || (start.starts_with(", ") && head_size({}, start.substr(2)) > 0);
    return goes_on ? start : Text();
  }
  if (const size_t status = text.rfind("[{WIF"); is_wait(name) && status != Text::npos) return text.substr(status);
  return clamped(text, std::min({text.find_first_of("\"[{"), text.find("0x"), text.find("NULL")}));
}

}  // namespace

std::optional<Echo> echo_of_write(Text text) {
  const size_t comma = end_of_argument(text, 0);
  if (!clamped(text, comma).starts_with(", ")) return {};
  const size_t string_end = end_of_argument(text, comma + 2);
  std::optional<Quoted> data = string_in(text.substr(comma, string_end - comma));
  if (!data || !text.substr(string_end).starts_with(", ")) return {};
  const size_t count = string_end + (text.substr(string_end).starts_with(", count=") ? 8 : 2);
  size_t end = end_of_run(text, count, is_digit);

  // The output may itself start with digits.
  const Text digits = Text(data->bytes).substr(0, end_of_run(data->bytes, 0, is_digit));
  if (!data->is_cut) {
    const std::string size = std::to_string(data->bytes.size());
    if (text.substr(count).starts_with(size)) end = count + size.size();
  } else if (end - count > digits.size() && digits.size() < data->bytes.size()) {
    const Text rest = text.substr(end);
    const char next = data->bytes[digits.size()];
    const bool goes_on = rest.empty() ? next == '\n' : rest[0] == (next == '\n' ? ' ' : next);
    if (goes_on && !rest.starts_with(" <unfinished") && text.substr(0, end).ends_with(digits)) end -= digits.size();
  } else if (const size_t at = text.substr(0, end).find(digits, count + 1); at != Text::npos && !digits.empty()) {
    end = at;
  }
  const std::optional<uint64_t> size = parse_number(text.substr(count, end - count));
  if (!size) return {};
  return Echo{end, std::move(data->bytes), *size};
}

size_t head_size(Text name, Text text) {
  for (size_t at = 0;;) {
    const size_t end = end_of_argument(text, at);
    if (end == at || !text.substr(end).starts_with(',')) return end;
    if (end + 1 < text.size() && text[end + 1] != ' ') return end;
    at = std::min(end + 2, text.size());
    if (prints_one_argument_first(name)) return at;
  }
}

bool hides_output(const Record& call) {
  const Text text = call.arguments;
  if (call.error.starts_with("ERESTART") && contains(clamped(text, head_size(call.name, text)), "^C")) return true;
  if (call.name == "wait4" || call.name == "waitpid") {
    const size_t status = text.find("[{WIF");
    return status != Text::npos && status > 0 && text[status - 1] != '=' && status != head_size(call.name, text);
  }
  if (call.name != "write") return false;
  // Nearly every write ends with a count that is also its result, and then nothing can hide in it.
  const size_t quote = text.find('"');
  if (quote == Text::npos) return false;
  const size_t count = text.size() - std::min(text.size(), call.result.size());
  if (text.ends_with(call.result) && clamped(text, quote + 1, 1) != ")") {
    const Text before = text.substr(0, count);
    if (before.ends_with("\", ") || before.ends_with("\"..., ")) return false;
  }
  if (!call.error.empty()) return false;
  const std::optional<Echo> echo = echo_of_write(text);
  return echo && (echo->start.starts_with(')') || !trim(text.substr(echo->head_size), " ").empty());
}

TailSearch find_tail(Text text, bool follows_comma, Record& record) {
  const Record blank = record;
  // What a read returns may look like anything.
  size_t at = follows_comma && text.starts_with('"') ? end_of_opaque(text, 0) : 0;
  for (; at < text.size(); ++at) {
    Text rest = text.substr(at);
    if (rest.starts_with("[pid ") || at == 0 || text[at - 1] == ' ') {
      if (starts_prefixed_record(rest) || is_in_notice(text, at)) break;
    }
    if (text[at] != ')' || !take_result(rest, record)) continue;
    const size_t end = text.size() - rest.size();
    const size_t next = rest.find_first_not_of(" \t");
    if (next == Text::npos || (next > 0 && starts_record(rest.substr(next)))) {
      record.arguments = tail_arguments(record.name, text.substr(0, at), follows_comma);
      return {true, end};
    }
    record = blank;
    at = end - 1;
  }
  return {false, std::min(at, text.size())};
}

}  // namespace binsmith::trace::log
