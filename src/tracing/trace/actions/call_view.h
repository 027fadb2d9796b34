// One system call, whoever saw it. A live tracer has registers and memory, and a log has text. Each answers the small
// questions below, and the meaning of the answers is worked out once, in call_view.cpp.
#pragma once

#include <string_view>

#include "trace/actions/action.h"
#include "trace/calls/signature.h"

namespace binsmith::trace {

// A log knows a constant by its name, and a live tracer by its value.
struct Constant {
  std::string_view name;
  uint64_t value;
};

class CallView {
 public:
  virtual ~CallView() = default;

  virtual const Signature& signature() const = 0;
  Verb verb() const { return signature().verb; }

  // Worked out on first request, and good until the sink returns.
  const Action& action() const;

  // The start of what a call that reads or writes has moved, a piece for each buffer.
  virtual std::vector<Quoted> data() const = 0;

 protected:
  // For a new call, or once the call has returned.
  void forget_action() { action_.reset(); }

 private:
  friend class ActionReader;

  static constexpr size_t result = SIZE_MAX;  // As the place of an argument.

  // Each takes the place of an argument.
  virtual std::optional<int64_t> number(size_t at) const = 0;
  virtual Slot slot(size_t at) const = 0;
  virtual std::optional<Quoted> path_name(size_t at) const = 0;
  virtual std::vector<Quoted> strings(size_t at) const = 0;
  virtual bool has(size_t at, Constant flag) const = 0;
  virtual bool is(size_t at, Constant choice) const = 0;
  virtual std::string name_of_choice(size_t at) const = 0;  // A signal or a resource. Empty if it has no name.

  // For arguments that point to structures.
  virtual bool is_null(size_t at) const = 0;
  virtual bool is_unlock(size_t at) const = 0;
  virtual std::vector<Slot> slot_pair(size_t at) const = 0;
  virtual std::vector<Slot> polled(size_t at, bool for_writing) const = 0;  // In poll's list or select's set.
  virtual void read_address(size_t at, action::Connect& into) const = 0;
  virtual std::string error_at(size_t at) const = 0;
  virtual SignalInfo child_news(size_t at) const = 0;  // From a wait status or a siginfo.
  virtual bool read_limit(size_t at, action::Limit& into) const = 0;

  mutable std::optional<Action> action_;
};

}  // namespace binsmith::trace
