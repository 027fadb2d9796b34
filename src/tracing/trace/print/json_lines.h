// Writes each whole call, signal and end as one line of JSON.
#pragma once

#include "trace/event.h"
#include "trace/print/log_file.h"

namespace binsmith::trace {

class JsonLines : public EventSink {
 public:
  explicit JsonLines(LogFile& file) : file_(file) {}

  void take(const Event& event) override;

 private:
  LogFile& file_;
};

}  // namespace binsmith::trace
