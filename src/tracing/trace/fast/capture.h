// Has traced threads record their own calls, and reports those as if each had stopped.
#pragma once

#include <deque>
#include <unordered_map>

#include "trace/fast/evacuation.h"
#include "trace/fast/fault_action.h"
#include "trace/fast/lane_reader.h"
#include "trace/live/call_watcher.h"

namespace binsmith::trace {

// The tracer shows it every stop, before it acts on that itself.
class FastCapture {
 public:
  FastCapture(const Watch& watch, CallWatcher& calls, Stops& stops)
      : watch_(watch), calls_(calls), stops_(stops), program_(watch), files_(watch) {}

  // Reports what was recorded up to then, in the order in which it happened.
  void drain(const Moment& until);

  // With these two, true means that the stop was our own affair, and the thread is just to go on.
  bool takes_call(Tracee& tracee, const SyscallInfo& info, const Moment& now);
  bool takes_signal(Tracee& tracee, siginfo_t& info, const Moment& now);

  // For a stop of its whole job, or one that we asked for. With `is_for_good`, its next call may start afresh.
  void note_pause(Tracee& tracee, const Moment& now, bool is_for_good = false);

  // A child must wait for its parent's report, which says whose memory it has.
  bool expects_birth() const { return births_ > 0; }
  void note_birth(Tracee& parent, Tracee& child);
  void note_exec(Tracee& tracee);
  void forget(Tracee& tracee);

 private:
  // What goes on to a thread's children, and to the programs that they run.
  struct Lineage {
    bool shuns_recorder = false;
    bool may_have_other_id = false;  // Than we know it by, as in a container.
  };

  // What a thread is born with.
  struct Heritage {
    std::shared_ptr<AddressSpace> space;
    std::shared_ptr<FaultAction> fault_action = std::make_shared<FaultAction>();
    Lineage lineage;
  };

  struct Thread : Heritage {
    Tracee* tracee = nullptr;
    std::optional<LaneReader> reader;
    Snapshot snapshot;
    bool moves_its_children = false;  // Into another namespace of process ids.
    bool has_read_code = false;
    std::optional<Heritage> for_child;  // While it is making one.
    std::deque<siginfo_t> held_signals;
    std::vector<int> carriers_to_send;
  };

  Thread& thread_of(Tracee& tracee);
  void report_next(Thread& thread, Time clock_offset);
  void give_lane(Thread& thread);
  void take_lane(Thread& thread);
  void end_birth(Thread& thread);

  bool takes_own_call(Thread& thread, const SyscallInfo& info, const Moment& now);
  Evacuation evacuation_of(const Thread& thread) const;
  void evacuate(Thread& thread, Evacuation evacuation, const Moment& now, int signal = 0);
  bool takes_fault(Thread& thread, const siginfo_t& info, const Evacuation& evacuation);
  static void unload_carrier(Thread& thread, siginfo_t& info);

  // precautions.cpp
  void prepare_for(Thread& thread, const Syscall& syscall, const SyscallInfo& info, Errands& errands);
  void prepare_for_task(Thread& thread, const Syscall& syscall, const SyscallInfo& info, Errands& errands);
  void prepare_for_view(Thread& thread, const Syscall& syscall, const Registers& arguments, Errands& errands) const;
  void give_up_range(Thread& thread, uint64_t start, uint64_t size, Errands& errands) const;
  void withdraw(Thread& thread, Errands& errands) const;

  const Watch& watch_;
  CallWatcher& calls_;
  Stops& stops_;
  RecorderProgram program_;
  CodeFiles files_;
  std::unordered_map<const Tracee*, Thread> threads_;
  std::vector<Thread*> with_lanes_;
  std::vector<std::pair<uint64_t, Thread*>> ready_;  // By the time of their next records.
  std::deque<Heritage> unclaimed_;  // Of threads that were killed as they made a child. The latest is first.
  size_t births_ = 0;
};

}  // namespace binsmith::trace
