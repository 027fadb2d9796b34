// Folds the events of a run into its processes and the flow of files between them. It keeps no event.
#pragma once

#include <functional>
#include <unordered_set>

#include "explain/record/claims.h"
#include "explain/record/last_calls.h"
#include "explain/record/process.h"
#include "report/secret_sources.h"

namespace binsmith::explain {

class History : public trace::EventSink {
 public:
  struct Thread {
    ProcessId process = no_process;
    std::string call;  // The one that it is in; empty if none.
    trace::Action action;
    std::string_view stopped_by;  // A signal, while it is stopped.
    std::string last_call;        // The one that it last came back from.
    Order entered = 0;            // When it last entered one.
    std::optional<Time> entered_at;
    std::string holder;              // Of the lock that it waits for, if that is known.
    std::optional<Delay> last_wait;  // In a log that gives no durations, it lasts until the thread's next record.
  };

  void take(const trace::Event& event) override;

  // In order of their start, until there are so many that the places of those that ended are used again.
  const std::deque<Process>& processes() const { return processes_; }
  Process& operator[](ProcessId id) { return processes_[id]; }
  const Process& operator[](ProcessId id) const { return processes_[id]; }
  uint64_t forgotten() const { return forgotten_; }

  const std::unordered_map<Tid, Thread>& threads() const { return threads_; }
  bool descends_from(ProcessId id, ProcessId ancestor) const;  // Or is that one.
  ProcessId process_of(Tid thread) const;

  // Adds a process for it, if it is new.
  Thread& thread(Tid id);

  Flow& flow() { return flow_; }
  const Flow& flow() const { return flow_; }
  const LastCalls& last_calls() const { return last_calls_; }
  Order order() const { return order_; }
  std::optional<Time> last_time() const { return last_time_; }
  std::string_view intern(std::string_view text);

  // What the first process's standard error is open on.
  std::string standard_error = "standard error";
  bool has_merged_streams = false;  // Its standard output is open on the same.
  bool shows_transfers = false;     // False if a log was made without reads and writes.

  bool is_live = false;       // So its paths are those of this machine.
  bool serves_files = false;  // Through FUSE. Then to look at a file could wait for a process that waits for us.

  // Asked when a process is told to end, for its dossier's `stuck`. The threads have yet to hear of it, unless
  // `is_late`.
  std::function<std::vector<std::string>(ProcessId, bool is_late)> ask_what_keeps;

  report::Secrets secrets;
  report::SecretSources secret_sources;

  // A parent learned of its child's end, which is news only if the child has no records of its own.
  void hear_of_end(ProcessId parent, const trace::SignalInfo& news, bool is_reaped);
  void finish(ProcessId id, End end);

  // A call to send `signal`, which for SIGKILL is all there is to see.
  void note_sent(ProcessId sender, Tid target, std::string_view signal);

  bool can_look_at_files() const { return is_live && !serves_files; }

  // Locks and addresses. `holder_of` names those that still run, other than `asker`.
  Claims& claims() { return claims_; }
  std::string holder_of(const std::string& subject, ProcessId asker, Claims::Match match = Claims::Match::clash) const;

  // The last few calls that were refused, also to processes that went on to succeed. The latest is first.
  struct Refusal {
    Failure failure;
    std::string process;
  };
  std::deque<Refusal> refusals;

 private:
  void time_call(Thread& thread, const trace::Event& event);
  void settle_last_wait(Thread& thread, Time now);
  void note_what_keeps(ProcessId id, std::string_view signal, bool is_late);
  ProcessId add_process(Tid pid, ProcessId parent);
  void spawn(const trace::Event& event);
  void deliver(ProcessId id, const trace::Event& event);
  void end_thread(const trace::Event& event);
  void note_last_call(ProcessId id);
  void retire(ProcessId id);
  Dossier& dossier_of(ProcessId id);
  void drop_idle_dossiers();
  Thread& add_thread(Tid id, ProcessId process);
  void drop_thread(Tid id);
  ProcessId hold(ProcessId id);
  void release(ProcessId id);

  std::deque<Process> processes_;
  std::unordered_map<Tid, Thread> threads_;
  std::pair<Tid, Thread*> latest_thread_;
  std::unordered_map<Tid, ProcessId> unreaped_;
  std::unordered_set<std::string, Failures::Hash, std::equal_to<>> names_;
  Flow flow_;
  LastCalls last_calls_;
  Claims claims_;
  size_t standstills_taken_ = 0;
  Order order_ = 0;
  std::optional<Time> last_time_;
  std::unordered_set<ProcessId> active_;  // These three have dossiers.
  std::deque<ProcessId> failed_aloud_;
  std::deque<ProcessId> failed_otherwise_;
  std::deque<ProcessId> reusable_;  // Each before its parent, so that none is left with the wrong one.
  uint64_t forgotten_ = 0;
  ProcessId group_killer_ = no_process;
  std::string_view awaited_stack_;  // The signal whose stack would come next.
};

}  // namespace binsmith::explain
