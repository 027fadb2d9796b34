// What a process last wrote to one stream.
#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace binsmith::explain {

// The place of an event in the run. Logs need not have times.
using Order = uint64_t;

class Words {
 public:
  struct Line {
    std::string text;
    Order order = 0;
  };

  // If `is_cut`, the log left out the end of `bytes`.
  void add(Bytes bytes, bool is_cut, Order order);

  bool empty() const { return lines().empty(); }

  // The last few that are not blank, without colours, after the first error if that came before them.
  std::vector<Line> lines() const;

  // When the last of them was written. Zero if none was.
  Order last_order() const { return ends_.empty() ? 0 : ends_.back().second; }

  // The one that says what went wrong, as far as can be told.
  std::string headline() const;

 private:
  void drop_old_lines();

  std::string text_;
  std::vector<std::pair<size_t, Order>> ends_;  // Of each write in `text_`.
  Line first_error_;                            // Among the lines dropped.
};

}  // namespace binsmith::explain
