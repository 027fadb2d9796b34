// Where a log goes. Unlike a report it is written in place, since people read it while it grows.
#pragma once

#include <string>

#include "base/descriptor.h"
#include "trace/event.h"

namespace binsmith::trace {

class LogFile {
 public:
  // An empty `name` is standard error, and "|COMMAND" or "!COMMAND" a shell's input. Throws if it cannot be opened.
  explicit LogFile(std::string name, bool appends = false);

  // What is yet to be written.
  std::string& text() { return text_; }

  // Call after each event. A write costs about a tenth of a traced call, so only a file that the program may write to
  // as well gets one each time, and only while the thread is stopped.
  void settle(const Event& event) {
    if ((is_shared_ && !event.is_recorded) || text_.size() >= 64 * KiB) flush();
  }

  // A failure must not disturb the traced program, so it is only remembered.
  void flush();

  // Waits for a command that reads it. Throws if anything could not be written.
  void close();

  bool is_shared() const { return is_shared_; }

 private:
  void start_reader();

  std::string name_;
  Descriptor file_;
  pid_t reader_ = 0;
  bool is_shared_ = false;
  int error_ = 0;
  std::string text_;
};

}  // namespace binsmith::trace
