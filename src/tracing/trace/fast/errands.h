// Has a stopped thread work for us, and then puts it back as it was.
#pragma once

#include <csignal>

#include "trace/fast/cpu.h"
#include "trace/fast/program.h"
#include "trace/live/stops.h"

namespace binsmith::trace {

// The thread must be stopped by the kernel filter, or at a signal that it is not to get. Once an errand has been run,
// its stop has been used up: it is to be resumed, and will come to the same instruction again.
//
// Each errand returns a negated error number if it fails, also if the thread was killed meanwhile.
class Errands {
 public:
  // `call` is the one at which it is stopped, if any.
  Errands(Stops& stops, const RecorderProgram& program, Tid thread, std::optional<uint64_t> call)
      : stops_(stops), program_(program), thread_(thread), call_(call) {}
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  Tid thread() const { return thread_; }
  bool were_run() const { return saved_.has_value(); }

  // Makes a call in place of the one that it is stopped at. It needs no recorder, and must be the first errand.
  int64_t call_instead(int number, const Registers& arguments);

  int64_t run(recorder::Errand errand, std::array<uint64_t, 5> arguments = {});
  int64_t call(uint64_t number, uint64_t a, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0) {
    return run(recorder::Errand::call, {a, b, c, d, number});
  }

  // From when it is put back.
  void block(int signal) { mask_ |= uint64_t{1} << (signal - 1); }

 private:
  bool begin();
  int64_t finish(bool is_at_return);

  Stops& stops_;
  const RecorderProgram& program_;
  Tid thread_;
  std::optional<uint64_t> call_;
  std::optional<Cpu> saved_;
  uint64_t mask_ = 0;
  bool is_lost_ = false;
  bool missed_sigstop_ = false;
  bool missed_group_stop_ = false;
};

}  // namespace binsmith::trace
