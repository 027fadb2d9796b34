// Separates a call from what others wrote to the terminal in the middle of it.
//
// strace prints a call in two strokes, its head when it starts and its tail when it returns. The program's output, the
// user's typing and strace's own notices land between the two, with nothing to set them off:
//
//     write(2, "cp: ", 4cp: )         = 4
//     wait4(-1, hello
//     [{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL) = 812
//
// A write says what its output is, so that can be removed exactly. Otherwise the head goes as far as it reads as
// arguments, and the tail starts where they do so again.
#pragma once

#include "trace/log/record.h"

namespace binsmith::trace::log {

// What a write is expected to have put after its own head.
struct Echo {
  size_t head_size = 0;
  std::string start;  // As much as the log shows.
  uint64_t size = 0;
};

// In both, `text` follows the call's opening parenthesis.
std::optional<Echo> echo_of_write(std::string_view text);
size_t head_size(std::string_view name, std::string_view text);

// Whether a call that reads as a whole has output among its arguments all the same.
bool hides_output(const Record& call);

struct TailSearch {
  bool is_found = false;
  size_t size = 0;  // To its end, or to where the search stopped.
};

// Seeks the tail of the call that `record` names before any other record, and completes `record` from it.
TailSearch find_tail(std::string_view text, bool follows_comma, Record& record);

}  // namespace binsmith::trace::log
