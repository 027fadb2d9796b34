// What another program put before each line of a log: the numbers of grep -n, cat -n or less -N, a file's name, or the
// time stamps and job names of CI, docker and the journal.
#pragma once

#include <string>
#include <string_view>

namespace binsmith::trace::log {

class Margin {
 public:
  explicit Margin(std::string shape = {}) : shape_(std::move(shape)) {}

  // Whether this line's record has something before it that may be a margin. It is quick.
  static bool may_start(std::string_view line);

  // The margin that most records in `lines` have. Empty if they have none.
  static Margin in(std::string_view lines);

  bool empty() const { return shape_.empty(); }

  // Zero for a line without it.
  size_t size_in(std::string_view line) const;

 private:
  std::string shape_;
};

}  // namespace binsmith::trace::log
