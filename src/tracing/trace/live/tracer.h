// Follows threads with ptrace, and keeps them behaving as they would alone.
//
// We need not detach: the kernel lets go of every thread when we exit, and since they were seized and not
// attached, it leaves each running or stopped as it should be. Under a kernel filter it kills them instead, as every
// call that the filter stops would fail. So then we linger for as long as they live.
#pragma once

#include <functional>
#include <unordered_set>

#include "trace/live/call_watcher.h"
#include "trace/live/inbox.h"
#include "trace/live/launch.h"

namespace binsmith::trace {

class FastCapture;

// What the owner of a tracer decides.
struct Supervision {
  // Asked at every tick, and when the command has ended.
  std::function<bool()> goes_on;
  // We were told to end. No thread has acted on that yet.
  std::function<void(int signal)> on_interrupt = [](int) {};
  // A signal that was sent to us alone goes to the command. With this, to all of its processes in our group.
  bool signals_reach_group = false;
  bool ignores_signals = false;  // That ask us to end.
  bool never_stops = false;
};

// It reaps every child of this process.
class Tracer {
 public:
  // Both must outlive it. The sink is called while the event's thread is stopped, unless the event was recorded.
  Tracer(const Watch& watch, EventSink& sink);
  ~Tracer();

  Tid start(Waiting command);
  Tid start(const Launch& command) { return start(launch(command, watch_)); }

  // Returns how many threads it attached to.
  size_t attach(Tid process);

  // Until no thread is left, or the owner says so, or we are told to end and have no command to pass that on to.
  void run(const Supervision& supervision);

  // Reports the threads that are left as detached, and nothing after that.
  void let_go();

  // Detaches from each thread as soon as it can. Not under a kernel filter. run() goes on until the command has ended.
  void detach_all();

  // The tick interrupts our own calls too.
  void stop_ticking() { inbox_.stop_ticking(); }

  // Keeps the threads that are left working, for as long as they live. Only a kernel filter makes that necessary.
  bool must_linger() const { return is_filtering_ && !tracees_.empty() && !watch_.kills_on_exit; }
  void linger();

  // Kills every thread that is left, and waits until they are gone. One that is stopped at a call never makes it.
  void kill_all();

  // Stops a thread until run() goes on, so that its stack can be read. False if it does not stop soon.
  bool halt(Tid thread);

  std::vector<Tid> processes() const;
  std::optional<int> command_status() const { return command_status_; }  // As wait() gives it.
  int interruption() const { return interruption_; }                     // The signal that ended run(), if one did.

 private:
  int ptrace_options() const;
  void report(const Event& event);
  void handle(const Stop& stop);
  void handle_call(Tracee& tracee, const Stop& stop);
  void handle_birth(Tracee& parent, const Moment& now);
  void spread_filter(const Tracee& installer);
  void release_early_children();
  void look_away();
  void detach(const Stop& stop);
  void remove(Tracee& tracee, const Moment& now);
  void handle_signal(Tracee& tracee, const Stop& stop);
  void halt_siblings(const Tracee& tracee);
  void handle_end(const Stop& stop);
  void handle_event(Tracee& tracee, const Stop& stop);
  void report_seccomp_kill(const Tracee& tracee, const Moment& now);
  Tracee& handle_exec(Tracee& leader, const Moment& now);
  Tracee& add(Tid thread, Tid process);
  Tracee& add_child(Tid parent, Tid child, Tid process, const Moment& now);
  void resume(const Tracee& tracee, int signal = 0) const;
  void wake_delayed();
  void read_inbox();
  void do_what_is_due();
  void pass_on(int signal) const;
  bool command_runs() const { return command_ != 0 && !command_status_; }

  const Watch& watch_;
  EventSink& sink_;
  CallWatcher calls_;
  Stops stops_;
  std::unique_ptr<FastCapture> fast_;
  Inbox inbox_;
  const Supervision* supervision_ = nullptr;
  std::unordered_map<Tid, Tracee> tracees_;
  std::unordered_set<Tid> seen_before_their_birth_;
  std::vector<Stop> early_children_;  // They wait for their births to be reported.
  std::multimap<Time, Tid> delayed_;
  Tid command_ = 0;
  std::optional<int> command_status_;
  bool is_filtering_ = false;
  bool has_let_go_ = false;
  bool is_detaching_ = false;
  bool has_command_started_ = false;
  int command_stop_ = 0;  // The signal that it is stopped by.
  int interruption_ = 0;
  int own_stop_ = 0;  // A signal of job control, which we obey once the command has.
  Time own_stop_time_{};
  std::map<int, Time> to_pass_on_;      // When each reached us.
  std::map<int, Time> last_delivered_;  // When each last reached a tracee.
};

}  // namespace binsmith::trace
