// The table of -c: calls, errors and time, by system call.
#pragma once

#include <map>

#include "trace/event.h"

namespace binsmith::trace {

class Counts : public EventSink {
 public:
  enum class Order : uint8_t { time, calls, errors, name };

  Counts(bool uses_wall_clock, Order order) : uses_wall_clock_(uses_wall_clock), order_(order) {}

  void take(const Event& event) override;

  // Empty if no call returned.
  std::string table() const;

 private:
  struct Row {
    Time time{};
    uint64_t calls = 0;
    uint64_t errors = 0;
  };

  bool uses_wall_clock_;
  Order order_;
  std::map<std::string, Row, std::less<>> rows_;
};

}  // namespace binsmith::trace
