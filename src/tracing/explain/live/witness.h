// Passes a live run's events to its history, with what only a look at the stopped process can add.
#pragma once

#include <functional>

#include "explain/record/history.h"
#include "trace/live/call_watcher.h"

namespace binsmith::explain {

class Witness : public trace::EventSink {
 public:
  Witness(History& history, bool wants_environment) : history_(history), wants_environment_(wants_environment) {}

  // How calls are to be seen. Only plain ptrace sees those that a filter around us refuses.
  enum class Means : uint8_t { ptrace, filter, recorder };

  // What the tracer is to show it.
  static trace::Watch watch(Means means = Means::filter);

  // The command starts out as we are.
  void introduce(Tid command);

  void take(const trace::Event& event) override;
  bool needs_stopped_thread() const override { return true; }

  // To be called now and then.
  void look_at_waits();

  // Of a stopped thread, with source lines.
  std::vector<trace::Frame> stack_of(Tid thread);

  // Called for each signal that a thread is about to get.
  std::function<void(Tid thread)> on_signal = [](Tid) {};

  bool is_listening = true;

 private:
  void look_for_holders(Dossier& dossier);
  void look_at_streams(Tid thread, Dossier& dossier);
  void after_open(const trace::Event& event, int descriptor, const Dossier& dossier);
  void after_exec(Tid thread, Process& process) const;
  void after_failed_exec(const trace::Event& event, Dossier& dossier) const;
  void after_signal(const trace::Event& event, Process& process);

  History& history_;
  bool wants_environment_;
  size_t searches_for_holders_ = 0;
  trace::Unwinder unwinder_;
};

}  // namespace binsmith::explain
