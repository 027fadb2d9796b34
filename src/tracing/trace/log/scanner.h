// Finds the records in one file, among whatever else it holds.
//
// Lines are only a hint. A record may follow a prompt or the program's output on its line, go on in a later line, or
// share its line with a million others. So after each record or word, we ask whether a record starts here, and want
// more proof of that in the middle of a line than at its start.
#pragma once

#include "trace/log/input.h"
#include "trace/log/margin.h"
#include "trace/log/syntax.h"
#include "trace/log/wrapping.h"

namespace binsmith::trace::log {

class Scanner {
 public:
  Scanner(Input input, const LogOptions& options, LogSummary& summary);

  // Null at the end. The record is good until the next call. Throws as soon as the file shows itself to be no log.
  const Record* next();

  // Throws unless a record has been found.
  void require_log() const;

  // Whether only white space has been found.
  bool is_blank() const { return !is_log_ && !has_other_text_; }

 private:
  enum class Position : uint8_t { line_start, after_record, in_other_text };

  // A call whose head has been given out as unfinished, and whose tail may yet follow some output.
  struct OpenCall {
    std::string name;
    Tid thread = 0;
    bool follows_comma = false;
  };

  bool scan();
  void count_call();
  bool skip_margin();
  void skip_foreign_margin();
  bool take_frame();
  std::optional<Parse> parse_here();
  bool may_be_wrapped(const Parse& parse);
  bool join_lines();
  bool is_credible(const Parse& parse) const;
  bool take_whole(const Parse& parse);
  bool take_head(const Parse& parse);
  void skip_echo(std::string_view start, uint64_t size);
  bool take_tail();
  void skip_other_text(size_t examined);
  void skip_line();
  bool can_afford(size_t examined);
  [[noreturn]] void refuse(std::string_view why) const;

  Input input_;
  const LogOptions& options_;
  LogSummary& summary_;
  Record record_;
  std::string head_;
  std::optional<OpenCall> open_;
  Position position_ = Position::line_start;
  Margin margin_;
  std::string margin_file_;  // The file of -ff that the margins name.
  int searches_for_margin_ = 0;
  bool is_past_margin_ = false;
  uint64_t line_start_ = 0;
  size_t width_ = 0;  // Of the longest line that starts with a record.
  Wrapping wrapping_;
  int looks_at_wrapping_ = 0;
  bool has_tried_joining_ = false;
  uint64_t calls_ = 0;
  uint64_t calls_after_text_ = 0;  // In a row.
  uint64_t wasted_ = 0;
  bool is_log_ = false;
  bool has_bare_pids_ = false;
  bool is_flat_ = false;  // This line has had more than one record.
  bool line_has_record_ = false;
  bool has_other_text_ = false;
  std::string hint_;  // Why there may be no records.
  Record blank_;      // Copying it is faster than the string instruction with which GCC clears a record.
};

}  // namespace binsmith::trace::log
