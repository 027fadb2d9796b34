#pragma once

#include "base/bytes.h"

namespace binsmith::diff {

// The comments of a text in an unknown language. Only one that starts its line counts: after other words, # or // may
// as well be within a string.
class Comments {
 public:
  explicit Comments(Bytes text) : rest_(text) {}

  // Whether this part of one line lies in a comment. Parts must be asked for in the text's order.
  bool hold(Bytes part);

 private:
  void pass(Bytes line);

  Bytes rest_;    // From the start of a line.
  Bytes closer_;  // What ends the comment or string of several lines that is open there, if one is.
};

}  // namespace binsmith::diff
