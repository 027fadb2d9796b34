// A call as the registers and memory of its stopped thread give it.
#pragma once

#include "trace/actions/call_view.h"
#include "trace/calls/decoder.h"

namespace binsmith::trace {

// Style::string_limit cuts data and a program's arguments, and Style::targets says whether slots get theirs.
class LiveCall final : public CallView {
 public:
  explicit LiveCall(Decoder& call) : call_(call) {}

  void start();

  // What was read of its arguments at the entry stays as it was then. After execve it could not be read again.
  void note_return();

  const Signature& signature() const override { return *call_.syscall->signature; }
  std::vector<Quoted> data() const override;

 private:
  const Type& type_at(size_t at) const { return signature().arguments[at]; }
  bool is_filled_in() const { return call_.has_returned && !call_.has_failed; }
  std::vector<Slot> read_polled(size_t at, bool for_writing) const;
  Slot slot_numbered(int number) const;
  std::optional<Quoted> buffer(uint64_t address, uint64_t size) const;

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
  bool is_null(size_t at) const override { return call_.registers[at] == 0; }
  void read_address(size_t at, action::Connect& into) const override;
  std::string error_at(size_t at) const override;
  SignalInfo child_news(size_t at) const override;
  bool read_limit(size_t at, action::Limit& into) const override;

  Decoder& call_;
  mutable std::array<std::optional<Slot>, 6> slots_;
  mutable std::array<std::optional<Quoted>, 6> names_;
  mutable std::array<std::optional<std::vector<Slot>>, 2> polled_;
};

}  // namespace binsmith::trace
