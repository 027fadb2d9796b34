#include "explain/live/run.h"

#include <sys/wait.h>

#include <algorithm>

#include "base/text.h"
#include "explain/evidence.h"
#include "explain/hang.h"
#include "explain/live/snapshot.h"
#include "explain/live/witness.h"
#include "trace/live/filter.h"
#include "trace/live/front.h"
#include "trace/live/proc.h"
#include "trace/live/tracer.h"

namespace binsmith::explain {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int timed_out = W_EXITCODE(124, 0);

Witness::Means means_for(const LiveOptions& options) {
  if (!trace::is_filter_harmless()) return Witness::Means::ptrace;
  return options.may_record ? Witness::Means::recorder : Witness::Means::filter;
}

bool is_being_ended(const Process& process) {
  return process.dossier &&
         (process.dossier->signals.contains("SIGKILL") ||
          (process.dossier->signals.contains("SIGTERM") && !trace::has_handler(process.pid, SIGTERM)));
}

class LiveRun {
 public:
  explicit LiveRun(const LiveOptions& options)
      : options_(options), witness_(explanation_.history, options.wants_environment), tracer_(watch_, witness_) {}

  // Returns a wait status.
  int run() {
    witness_.introduce(tracer_.start({.arguments = options_.command, .searches_like_a_shell = true}));
    trace::drop_inherited_descriptors();
    witness_.on_signal = [this](Tid thread) { add_stack_if_blamed(thread); };
    const Clock::time_point start = Clock::now();
    const auto goes_on = [&] {
      witness_.look_at_waits();
      const bool is_late =
          options_.timeout && std::chrono::duration<double>(Clock::now() - start).count() >= *options_.timeout;
      return !tracer_.command_status() && !is_late;
    };
    tracer_.run({goes_on, [this](int) { note_interrupt(); }, true});

    const std::optional<int> status = tracer_.command_status();
    if (!status) {
      end_hang();
    } else if (hang_ && *status != 0 && Clock::now() - interrupted_ < grace) {
      explanation_.cause = std::move(hang_);
      explanation_.notes.emplace_back("The command was interrupted. This is what it was doing then.");
    }
    note_survivors();
    explanation_.folder = trace::proc_link(getpid(), "cwd");
    conclude(explanation_);
    return status.value_or(timed_out);
  }

  const Explanation& explanation() const { return explanation_; }
  trace::Tracer& tracer() { return tracer_; }

 private:
  // An interactive program takes Ctrl-C in its stride, and may fail much later for another reason.
  static constexpr std::chrono::seconds grace{5};

  void take_standstill(bool was_interrupted) {
    const Standstill standstill = live_standstill(explanation_.history, was_interrupted);
    if (!standstill.members.contains(0)) return;
    hang_ = explain_hang(explanation_.history, standstill, 0);
    stacks_wanted_ = hang_->other_sides;
    stacks_wanted_.insert(stacks_wanted_.begin(), hang_->thread);
  }

  void note_interrupt() {
    if (hang_ && Clock::now() - interrupted_ < std::chrono::seconds(1)) return;
    interrupted_ = Clock::now();
    take_standstill(true);
  }

  void add_stack_if_blamed(Tid thread) {
    if (std::erase(stacks_wanted_, thread) == 0 || !hang_) return;
    const std::vector<trace::Frame> frames = witness_.stack_of(thread);
    if (names_own_function(frames))
      add_backtrace(frames, *hang_, hang_->other_sides.empty() ? std::nullopt : std::optional(thread));
  }

  // Ends all but the daemons, which have left both the session and their parents.
  void end_hang() {
    take_standstill(false);
    for (const Tid thread : std::vector(stacks_wanted_)) {
      if (tracer_.halt(thread)) add_stack_if_blamed(thread);
    }
    explanation_.cause = std::move(hang_);
    explanation_.notes.push_back(
        fmt::format("The command was killed after {} s (--timeout).", options_.timeout.value_or(0)));
    const History& history = explanation_.history;
    const auto is_daemon = [&](Tid pid) {
      ProcessId id = history.process_of(pid);
      while (id != no_process && id != 0 && !history[id].end.has_come()) id = history[id].parent;
      return id != 0 && getsid(pid) != getsid(0);
    };
    const auto kill_the_rest = [&] {
      bool is_any_left = false;
      for (const Tid pid : tracer_.processes()) is_any_left |= !is_daemon(pid) && kill(pid, SIGKILL) == 0;
      return is_any_left;
    };
    // A process may be in the middle of a fork, or stuck in the kernel.
    witness_.is_listening = false;
    const Clock::time_point start = Clock::now();
    if (kill_the_rest())
      tracer_.run({[&] { return kill_the_rest() && Clock::now() - start < std::chrono::seconds(1); }});
  }

  void note_survivors() {
    std::vector<std::string> names;
    for (const Tid pid : tracer_.processes()) {
      const ProcessId id = explanation_.history.process_of(pid);
      if (id != no_process && !explanation_.history[id].end.has_come() && !is_being_ended(explanation_.history[id]))
        names.push_back(explanation_.history[id].with_pid());
    }
    if (names.empty()) return;
    std::string& note = explanation_.notes.emplace_back(fmt::format("Left running: {}.", some_of(names)));
    if (tracer_.must_linger())
      note += fmt::format(" The tracer (pid {}) stays behind until then, as they cannot work without it.", getpid());
  }

  const LiveOptions& options_;
  Explanation explanation_;
  const trace::Watch watch_ = Witness::watch(means_for(options_));
  Witness witness_;
  trace::Tracer tracer_;
  std::optional<Cause> hang_;
  std::vector<Tid> stacks_wanted_;
  Clock::time_point interrupted_;
};

}  // namespace

int explain_command(const LiveOptions& options, const std::function<void(const Explanation&)>& deliver) {
  return trace::Front::stand_before(trace::Front::OnDeath::all_die, [&](const trace::Front& front) {
    LiveRun run(options);
    front.conclude(run.tracer(), [&] {
      const int status = run.run();
      run.tracer().stop_ticking();
      deliver(run.explanation());
      return status;
    });
  });
}

}  // namespace binsmith::explain
