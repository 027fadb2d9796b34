// A call as a log spells it. This is the only place where values are read back from strace's notation.
#pragma once

#include <array>

#include "trace/actions/call_view.h"
#include "trace/event.h"
#include "trace/log/notation.h"

namespace binsmith::trace::log {

class LoggedCall final : public CallView {
 public:
  // For an entry or a return, whose texts must outlive it. Nothing is read yet.
  explicit LoggedCall(const Event& event) : event_(event), rest_(event.arguments) {}

  const Signature& signature() const override;
  std::vector<Quoted> data() const override;

 private:
  std::string_view text(size_t at) const;

  std::optional<int64_t> number(size_t at) const override;
  Slot slot(size_t at) const override;
  std::optional<Quoted> path_name(size_t at) const override;
  std::vector<Quoted> strings(size_t at) const override;
  bool has(size_t at, Constant flag) const override;
  bool is(size_t at, Constant choice) const override;
  std::string name_of_choice(size_t at) const override;
  bool is_unlock(size_t at) const override;
  std::vector<Slot> slot_pair(size_t at) const override;
  std::vector<Slot> polled(size_t at, bool for_writing) const override;
  bool is_null(size_t at) const override { return text(at) == "NULL"; }
  void read_address(size_t at, action::Connect& into) const override;
  std::string error_at(size_t at) const override;
  SignalInfo child_news(size_t at) const override;
  bool read_limit(size_t at, action::Limit& into) const override;

  const Event& event_;
  mutable const Signature* signature_ = nullptr;
  mutable Items rest_;  // The arguments are split only as far as they are needed.
  mutable std::array<std::string_view, 6> arguments_;
  mutable size_t known_ = 0;
};

// Of "{si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=NULL}".
SignalInfo signal_info_in(std::string_view text);

}  // namespace binsmith::trace::log
