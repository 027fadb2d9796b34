// The grammar of one record. Each function is given the text up to the end of the line, and finds the record's end by
// itself, as a pasted log may have all of its records on one line.
#pragma once

#include "trace/log/record.h"

namespace binsmith::trace::log {

struct Parse {
  enum class Outcome : uint8_t {
    none,         // No record starts here.
    whole,        // It is `size` bytes long.
    interrupted,  // A call whose arguments do not end. They are given up to `size`, with whatever broke in.
    damaged,      // It starts as a record does, and stops doing so at `size`.
  };

  Outcome outcome = Outcome::none;
  size_t size = 0;
  bool has_prefix = false;    // A pid or a stamp.
  bool has_bare_pid = false;  // As -o writes it, without "[pid ]".
  bool is_closed = false;     // Interrupted, after a closing parenthesis that no result follows.
};

// `record` must be as it was constructed.
Parse parse_record(std::string_view text, Record& record);

// Takes ") = result" and all that belongs to it from the start of `text`.
bool take_result(std::string_view& text, Record& record);

// Whether `text` starts as a record does, or does so with a prefix.
bool starts_record(std::string_view text);
bool starts_prefixed_record(std::string_view text);

// Whether the number at `at` is that of "Process 12 attached" or the like.
bool is_in_notice(std::string_view text, size_t at);

// The size of the frame of -k that starts `text`, after its ">". Zero if there is none.
size_t frame_size(std::string_view text);
Frame parse_frame(std::string_view text);

}  // namespace binsmith::trace::log
