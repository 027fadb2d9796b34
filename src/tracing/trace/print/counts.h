// The table of -c: calls, errors and time, by system call.
#pragma once

#include <map>
#include <vector>

#include "trace/event.h"

namespace binsmith::trace {

class Counts : public EventSink {
 public:
  enum class Column : uint8_t { share, time, shortest, longest, average, calls, errors, name };

  struct Form {
    std::vector<Column> columns = {Column::share, Column::time, Column::average, Column::calls, Column::errors};
    std::optional<Column> order = Column::time;  // Otherwise by the calls' numbers.
    bool uses_wall_clock = false;
    Time overhead{};  // Taken off each call's time.
  };

  // By any of strace's names for it. Throws if there is none.
  static Column column_named(std::string_view name);

  // The calls' names are the last column, unless they are another.
  explicit Counts(Form form);

  void take(const Event& event) override;

  // Empty if no call returned.
  std::string table() const;

 private:
  struct Row {
    std::string name;
    uint64_t number = 0;
    Time time{};
    Time shortest = Time::max();
    Time longest{};
    uint64_t calls = 0;
    uint64_t errors = 0;

    void add(const Row& other);
    Time average() const { return time / static_cast<int64_t>(calls); }
  };

  int64_t rank_of(const Row& row) const;
  static std::string cell(Column column, const Row& row, const Row& total);

  Form form_;
  std::map<std::string, Row, std::less<>> rows_;
};

}  // namespace binsmith::trace
