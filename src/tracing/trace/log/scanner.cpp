#include "trace/log/scanner.h"

#include "base/error.h"
#include "base/text.h"
#include "trace/log/intrusion.h"
#include "trace/log/likeness.h"
#include "trace/log/merge.h"
#include "trace/log/notation.h"

namespace binsmith::trace::log {
namespace {

using Kind = Record::Kind;
using Outcome = Parse::Outcome;
using Text = std::string_view;

// A parse that ends this far before the end of the window would not have ended otherwise in a larger one.
constexpr size_t margin = KiB;

// Text with no record in so much of it is no log.
constexpr uint64_t longest_preamble = 16 * MiB;

constexpr size_t result_column = 40;
constexpr Text run_into = "other text runs into the record";
constexpr Text cut_short = "the record is cut short";

size_t offset_in(Text whole, Text part) { return static_cast<size_t>(part.data() - whole.data()); }

bool ends_in_string(Text text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_string = text[at] == '"';
    at = end_of_opaque(text, at);
    if (is_string && at >= text.size()) return true;
  }
  return false;
}

// Up to the next place where a record could start.
size_t word_size(Text text) {
  size_t at = 1;
  for (; at < text.size() && text[at] != ' ' && text[at] != '\t'; ++at) {
    if (text[at] != '[' && text[at] != 'P' && text[at] != '<' && text[at] != '-' && text[at] != '+') continue;
    const Text rest = text.substr(at);
    for (const Text start : {"[pid ", "Process ", "<... ", "--- SIG", "+++ "})
      if (rest.starts_with(start)) return at;
  }
  return at;
}

// Without its strings, a log would say that a program gave no reason.
bool has_lost_its_quotes(const Record& record) {
  return (is_exec(record.name) || record.name.starts_with("open")) && !contains(record.arguments, "\"") &&
         (contains(record.arguments, "&quot;") || contains(record.arguments, "“"));
}

// As in "12:exit_group(1) = ?". To skip that in silence could turn a failure into a success.
bool hides_the_end(Text line, size_t word_size) {
  const size_t call = line.substr(0, word_size).find("exit_group(");
  return call != Text::npos && call > 0 && contains(line.substr(call, 80), "= ?");
}

}  // namespace

Scanner::Scanner(Input input, const LogOptions& options, LogSummary& summary)
    : input_(std::move(input)), options_(options), summary_(summary) {
  if (const Text format = other_format(input_.ahead(16)); !format.empty()) refuse(format);
}

const Record* Scanner::next() {
  while (!input_.at_end()) {
    if (!skip_margin() || !scan()) continue;
    if (record_.kind != Kind::frame && !record_.is_notice()) ++summary_.records;
    if (record_.starts_call()) count_call();
    is_log_ = true;
    is_flat_ = line_has_record_;
    line_has_record_ = true;
    position_ = Position::after_record;
    return &record_;
  }
  return nullptr;
}

// Where line after line has other text before a call with no pid, that text may be a margin with the pid in it.
void Scanner::count_call() {
  constexpr uint64_t too_many = 8;
  ++calls_;
  const bool may_have_lost_pid = position_ == Position::in_other_text && !line_has_record_ && record_.thread == 0;
  calls_after_text_ = may_have_lost_pid ? calls_after_text_ + 1 : 0;
  if (calls_after_text_ == too_many)
    count_unreadable(summary_, record_.place, "its pid cannot be told from the text before it");
}

void Scanner::require_log() const {
  if (is_log_) return;
  if (!hint_.empty()) refuse(hint_);
  refuse(has_other_text_ ? "it has no system call, signal or exit in strace's notation" : "it is empty");
}

void Scanner::refuse(Text why) const { throw FormatError("{} is not an strace log: {}", input_.place().file, why); }

// Passes blanks, the marks of quotation, and the end of the line. True if something else is next.
bool Scanner::skip_margin() {
  if (!input_.has_whole_line() && input_.line().size() < 2 * margin) input_.ahead(2 * margin);
  if (!std::exchange(is_past_margin_, true)) skip_foreign_margin();
  const Text line = input_.line();
  size_t size = 0;
  while (size < line.size() && (line[size] == ' ' || line[size] == '\t')) ++size;
  if (size == 0 && line.starts_with("^C")) size = 2;
  input_.skip_in_line(size);
  if (size < line.size()) return size == 0;
  if (input_.has_whole_line()) {
    input_.skip(1);
    position_ = Position::line_start;
    line_start_ = input_.offset();
    is_flat_ = line_has_record_ = is_past_margin_ = has_tried_joining_ = false;
  }
  return false;
}

// At the start of a line. The margin is learned at the first record, as other output may go before that.
void Scanner::skip_foreign_margin() {
  constexpr int most_searches = 16;
  if (margin_.empty() && calls_ == 0 && searches_for_margin_ < most_searches && Margin::may_start(input_.line())) {
    ++searches_for_margin_;
    margin_ = Margin::in(input_.ahead(16 * KiB).substr(0, 16 * KiB));
  }
  if (margin_.empty()) return;
  const Text taken = input_.line().substr(0, margin_.size_in(input_.line()));
  // grep names the file of each line if it is given several. With -ff, that name is all that tells the processes apart.
  const Text file = contains(taken, ":") ? cut(taken, ':').first : Text();
  if (!file.empty() && is_letter(base_name(file).empty() ? ' ' : base_name(file)[0]) &&
      pid_in_name(std::string(file)) != 0) {
    if (!margin_file_.empty() && margin_file_ != file)
      refuse("it joins the lines of several files of -ff; give those files");
    margin_file_ = file;
  }
  input_.skip_in_line(taken.size());
}

// Moves on by a record, which makes it true, or by some other text.
bool Scanner::scan() {
  if (input_.line().starts_with('>')) return take_frame();
  const std::optional<Parse> parse = parse_here();
  if (!parse) return false;
  if (may_be_wrapped(*parse)) return join_lines();
  const bool is_credible_here = parse->outcome != Outcome::none && is_credible(*parse);
  if (is_credible_here && parse->outcome == Outcome::whole) return take_whole(*parse);
  if (is_credible_here && parse->outcome == Outcome::interrupted && record_.kind == Kind::call)
    return take_head(*parse);
  if (is_credible_here) {
    count_unreadable(summary_, input_.place(), cut_short);
    input_.skip_in_line(parse->size);
    position_ = Position::in_other_text;
    open_.reset();
    return false;
  }
  // Nothing but strace writes to a file of -o, so this call has lost its pid.
  if (parse->outcome == Outcome::whole && has_bare_pids_ && is_familiar_call(record_.name))
    count_unreadable(summary_, input_.place(), run_into);
  if (open_ && position_ != Position::in_other_text && take_tail()) return true;
  skip_other_text(parse->size);
  return false;
}

// ">" starts a frame of -k, and also each line of a quotation.
bool Scanner::take_frame() {
  if (!input_.has_whole_line()) input_.ahead(8 * margin);
  const Text text = clamped(input_.line(), 2);
  const size_t size = is_log_ ? frame_size(text) : 0;
  if (size == 0) {
    input_.skip_in_line(1);
    if (text.starts_with('/') && !can_afford(std::min(text.size(), 8 * margin)))
      input_.skip_in_line(std::min(text.size(), 8 * margin));
    return false;
  }
  record_ = blank_;
  record_.kind = Kind::frame;
  record_.arguments = text.substr(0, size);
  input_.skip_in_line(size + 2);
  return true;
}

// Widens the window until the record fits. Empty if it is too long for that, and has been skipped.
std::optional<Parse> Scanner::parse_here() {
  for (;;) {
    const Text line = input_.line();
    record_ = blank_;
    record_.place = input_.place();
    const Parse parse = parse_record(line, record_);
    if (parse.size > options_.most_record_bytes) {
      if (parse.outcome != Outcome::none && (is_log_ || parse.has_prefix || is_familiar_call(record_.name))) {
        hint_ =
            fmt::format("a record is longer than {}; raise --max-record-size", byte_size(options_.most_record_bytes));
        count_unreadable(summary_, input_.place(), hint_);
      }
      has_other_text_ = true;
      position_ = Position::in_other_text;
      input_.skip_in_line(parse.size);
      if (!is_flat_ && parse.outcome != Outcome::whole) skip_line();
      return {};
    }
    if (input_.has_whole_line() || parse.size + margin <= line.size()) return parse;
    input_.ahead(line.size() + std::min<uint64_t>(line.size(), options_.most_record_bytes - parse.size) + margin);
  }
}

bool Scanner::may_be_wrapped(const Parse& parse) {
  constexpr size_t widest = 500;
  if (position_ != Position::line_start || has_tried_joining_) return false;
  if (parse.outcome == Outcome::none) return is_only_a_prefix(input_.line());
  const size_t width = input_.offset() - line_start_ + input_.line().size();
  if (width > widest || !margin_.empty()) return false;
  // A terminal may also cut a result in two.
  const bool may_be_full = wrapping_.is_certain ? width == wrapping_.hard_width : width >= width_;
  width_ = std::max(width_, width);
  return parse.outcome != Outcome::whole || lacks_its_error(record_) || may_be_full;
}

// The line is then scanned again.
bool Scanner::join_lines() {
  has_tried_joining_ = true;
  if (!can_afford(0)) return false;
  const Text text = input_.ahead(16 * KiB).substr(0, 16 * KiB);
  const size_t indent = input_.offset() - line_start_;
  if (!wrapping_.is_certain) {
    constexpr int most_looks = 32;
    const Wrapping seen = wrapping_in(text, indent);
    if (seen.is_certain || seen.hard_width >= width_) wrapping_ = seen;
    wrapping_.is_certain |= ++looks_at_wrapping_ == most_looks;
  }
  const auto [record, size] = unwrap(text, wrapping_.hard_width, indent);
  if (record && size < 16 * KiB) {
    input_.replace(size, *record);
  } else {
    wasted_ += size;
  }
  return false;
}

bool Scanner::is_credible(const Parse& parse) const {
  const bool is_in_text = position_ == Position::in_other_text;
  const bool is_call = record_.kind == Kind::call;
  const Text line = input_.line();

  // In "error 2 close(3) = 0" on a terminal, the number is no pid. But a first line that was cut has lost its own.
  if (parse.has_bare_pid && !has_bare_pids_ && is_log_) {
    const bool is_short = is_call && parse.size < result_column;
    if (is_in_text || (calls_ > 1 && (is_short || position_ != Position::line_start))) return false;
  }
  if (parse.outcome != Outcome::whole) {
    if (!is_call) return !is_in_text || parse.has_prefix;
    if (is_log_ && parse.has_prefix && (!parse.has_bare_pid || has_bare_pids_)) return true;
    if (!is_familiar_call(record_.name)) return false;
    const bool is_blocked = is_log_ && !parse.is_closed && record_.arguments.ends_with(", ");  // "Name: read(0, "
    if (is_in_text && !is_flat_ && !parse.has_prefix && !is_blocked) return false;
    if (is_log_) return !has_bare_pids_ && !(parse.is_closed && clamped(line, parse.size + 1).starts_with(';'));
    // Source code has such lines too, numbered or not. But it has other text before them.
    return !parse.is_closed && (!has_other_text_ || (parse.has_prefix && !parse.has_bare_pid));
  }
  if (!is_call) return true;

  const Text rest = line.substr(parse.size);
  if (!rest.empty() && rest[0] != ' ' && rest[0] != '\t' && !(is_log_ && parse.has_prefix)) return false;
  if (is_log_ && parse.has_prefix) return true;
  if (has_bare_pids_ && is_in_text) return false;
  if (is_log_ && !is_in_text && offset_in(line, record_.result) >= result_column) return true;
  if (!is_log_ || (is_in_text && !is_flat_)) {
    const Text next = trim(rest.substr(0, margin), " \t`");
    // Nor is it in "$ strace sleep 5 execve(...) = 0 brk(NULL)".
    if (is_in_text && parse.has_bare_pid && starts_record(next) && !is_digit(next[0])) return false;
    if (!next.empty() && !starts_record(next) && !(is_familiar_call(record_.name) && is_letter(next[0]))) return false;
  }
  if (!is_log_ && is_in_text && !parse.has_prefix && !is_familiar_call(record_.name) && record_.error.empty())
    return false;  // Most likely a comment in source code, or the end of a name in a line that was cut.
  return (parse.has_prefix && !parse.has_bare_pid) || looks_like_system_call(record_) ||
         (offset_in(line, record_.result) == result_column + 2 && contains(line.substr(0, result_column), ")  "));
}

bool Scanner::take_whole(const Parse& parse) {
  if (calls_ < 100 && has_lost_its_quotes(record_))
    refuse("its quotation marks were turned into &quot; or curly ones; copy it again as plain text");
  if (record_.starts_call() && !parse.has_bare_pid && hides_output(record_)) return take_head(parse);
  if (!record_.is_notice()) {
    open_.reset();
    has_bare_pids_ = parse.has_bare_pid;
  }
  input_.skip_in_line(parse.size);
  return true;
}

// Gives out as unfinished the part of a call that strace printed before something else broke in.
bool Scanner::take_head(const Parse& parse) {
  const Text line = input_.line();
  const Text arguments = record_.arguments;
  const size_t start = offset_in(line, arguments);
  // Nothing but strace writes to a file of -o.
  const std::optional<Echo> echo =
      record_.name == "write" && !parse.has_bare_pid ? echo_of_write(line.substr(start)) : std::nullopt;
  const Text after = line.substr(start + arguments.size());
  const bool meets_record = parse.has_bare_pid && after.starts_with(' ') && starts_prefixed_record(after.substr(1));
  size_t size = arguments.size();
  if (echo) {
    size = echo->head_size;
  } else if (!meets_record) {
    size = head_size(record_.name, arguments);
  }

  const size_t examined_in_vain = parse.size - std::min(parse.size, start + size);
  const bool lacks_result = parse.is_closed && !echo && size == arguments.size();
  if (lacks_result || ends_in_string(line.substr(start, size)) || !can_afford(examined_in_vain)) {
    count_unreadable(summary_, input_.place(), cut_short);
    input_.skip_in_line(parse.size);
    position_ = Position::in_other_text;
    open_.reset();
    return false;
  }

  head_ = line.substr(start, size);  // Skipping the echo may move the window.
  open_ = {std::string(record_.name), record_.thread, trim(head_, " ").ends_with(',')};
  record_.is_unmarked = record_.kind != Kind::unfinished;
  record_.kind = Kind::unfinished;
  record_.name = open_->name;
  record_.arguments = head_;
  record_.result = record_.error = record_.note = {};
  has_bare_pids_ = parse.has_bare_pid;
  input_.skip_in_line(start + size);
  if (echo) skip_echo(echo->start, echo->size);
  return true;
}

// The output is not all there if the write was partial, or went elsewhere, or had colours.
void Scanner::skip_echo(Text start, uint64_t size) {
  if (size > MiB) size = start.size();
  const Text text = input_.ahead(size + margin);
  Text tail = clamped(text, size, margin);
  Record returned;
  const bool ends_there =
      tail.starts_with(" <unfinished") || (take_result(tail, returned) && parse_number(returned.result) == size);
  if (ends_there && (text.starts_with(start.substr(0, 1)) || text.starts_with(' '))) {
    input_.skip(size);
  } else if (text.starts_with(start) && !start.starts_with(')')) {
    input_.skip(start.size());
  }
}

bool Scanner::take_tail() {
  for (;;) {
    const Text line = input_.line();
    record_ = blank_;
    record_.kind = Kind::resumed;
    record_.thread = open_->thread;
    record_.name = head_ = open_->name;
    record_.place = input_.place();
    const TailSearch search = find_tail(line, open_->follows_comma, record_);
    if (!input_.has_whole_line() && search.size + margin > line.size() && line.size() < options_.most_record_bytes) {
      input_.ahead(line.size() + std::min<uint64_t>(line.size(), options_.most_record_bytes - line.size()));
      continue;
    }
    if (search.is_found) input_.skip_in_line(search.size);
    if (search.is_found || !can_afford(search.size)) open_.reset();
    return search.is_found;
  }
}

void Scanner::skip_other_text(size_t examined) {
  const Text line = input_.line();
  const bool is_line_start = position_ == Position::line_start;
  const size_t size = can_afford(examined) ? word_size(line) : std::max<size_t>(examined, 1);
  has_other_text_ = true;
  position_ = Position::in_other_text;
  if (!is_log_) {
    if (line.substr(0, size).find('\0') != Text::npos) refuse("it is a binary file");
    if (input_.offset() > longest_preamble) require_log();
    if (line.starts_with("% time ")) hint_ = "it has only the table of -c; trace with -C, or with neither";
    if (line.starts_with("strace: ") && hint_.empty())
      hint_ = fmt::format("it has no calls, and says \"{}\"", printable(line.substr(0, 200)));
  }
  if (hides_the_end(line, size)) count_unreadable(summary_, input_.place(), run_into);
  // The text column of a hex dump shows the program's data.
  if (is_line_start && line.starts_with("| 0") && line.size() < 100) {
    skip_line();
  } else {
    input_.skip_in_line(size);
  }
}

void Scanner::skip_line() {
  for (; !input_.has_whole_line(); input_.ahead(margin)) input_.skip_in_line(input_.line().size());
  input_.skip_in_line(input_.line().size());
}

// Text that was examined in vain is examined again from its next word. Rationing that keeps any input linear.
bool Scanner::can_afford(size_t examined) {
  if (wasted_ + examined > 4 * input_.offset() + MiB) return false;
  wasted_ += examined;
  return true;
}

}  // namespace binsmith::trace::log
