// The kernel filter that makes tracing cheap cannot be taken off, and without a tracer every call that it stops fails.
// A compiler cache that the build leaves behind would be dead on its feet. So the tracer is a child of the process that
// the user waits for: it sends back the status, and stays for as long as any such daemon does.
#include "explain/live/run.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/signals.h"
#include "base/text.h"
#include "explain/evidence.h"
#include "explain/hang.h"
#include "explain/live/snapshot.h"
#include "explain/live/witness.h"
#include "trace/live/proc.h"
#include "trace/live/tracer.h"

namespace binsmith::explain {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int timed_out = W_EXITCODE(124, 0);
constexpr std::array relayed_signals = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2};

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
  bool must_linger() const { return !tracer_.processes().empty(); }
  void stop_ticking() { tracer_.stop_ticking(); }
  void linger() { tracer_.linger(); }

 private:
  // An interactive program takes Ctrl-C in its stride, and may fail much later for another reason.
  static constexpr std::chrono::seconds grace{5};

  void take_standstill(bool was_interrupted) {
    const Standstill standstill = live_standstill(explanation_.history, was_interrupted);
    if (standstill.members.contains(0)) hang_ = explain_hang(explanation_.history, standstill, 0);
  }

  void note_interrupt() {
    if (hang_ && Clock::now() - interrupted_ < std::chrono::seconds(1)) return;
    interrupted_ = Clock::now();
    take_standstill(true);
  }

  void add_stack_if_blamed(Tid thread) {
    if (!hang_ || hang_->thread != thread || std::ranges::count(hang_->evidence, "Backtrace", &Exhibit::title) > 0)
      return;
    const std::vector<trace::Frame> frames = witness_.stack_of(thread);
    if (!place_of(frames).empty()) add_backtrace(frames, *hang_);
  }

  // Ends all but the daemons, which have left both the session and their parents.
  void end_hang() {
    take_standstill(false);
    if (hang_ && trace::Tracer::halt(hang_->thread)) add_stack_if_blamed(hang_->thread);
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
      if (id != no_process && !explanation_.history[id].end.has_come())
        names.push_back(with_pid(explanation_.history[id]));
    }
    if (!names.empty())
      explanation_.notes.push_back(
          fmt::format("Left running: {}. The tracer (pid {}) stays behind until then, as they cannot work without it.",
                      some_of(names), getpid()));
  }

  const LiveOptions& options_;
  Explanation explanation_;
  const trace::Watch watch_ = Witness::watch();
  Witness witness_;
  trace::Tracer tracer_;
  std::optional<Cause> hang_;
  Clock::time_point interrupted_;
};

// It must hold nothing that anyone waits for: no pipe, terminal or folder.
void withdraw() {
  prctl(PR_SET_PDEATHSIG, 0);
  for (const int signal : relayed_signals) signal == SIGTERM ? default_signal(signal) : ignore_signal(signal);
  setsid();
  std::ignore = chdir("/");
}

// The answer is "STATUS STAYS", or an error's message after a "!".
[[noreturn]] void be_the_tracer(const LiveOptions& options, const std::function<void(const Explanation&)>& deliver,
                                const Descriptor& answer) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  LiveRun run(options);
  std::string message;
  try {
    const int status = run.run();
    run.stop_ticking();
    deliver(run.explanation());
    message = fmt::format("{} {}", status, run.must_linger());
  } catch (const std::exception& error) {
    message = fmt::format("!{}", error.what());
  }
  withdraw();
  std::ignore = write_all(answer.get(), message);
  closefrom(0);
  run.linger();
  _exit(0);
}

pid_t tracer_pid = 0;

void relay(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code != SI_KERNEL) kill(tracer_pid, signal);
}

}  // namespace

int explain_command(const LiveOptions& options, const std::function<void(const Explanation&)>& deliver) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("run", options.command.front());
  const Descriptor from_tracer(ends[0]);
  Descriptor to_us(ends[1]);
  default_signal(SIGCHLD);
  tracer_pid = fork();
  if (tracer_pid < 0) throw_system_error("run", options.command.front());
  if (tracer_pid == 0) be_the_tracer(options, deliver, to_us);
  to_us = Descriptor();
  trace::drop_inherited_descriptors();
  for (const int signal : relayed_signals) catch_signal(signal, relay);

  const std::string answer = read_all(from_tracer.get());
  if (answer.starts_with('!')) throw Error("{}", answer.substr(1));
  const auto [status, stays] = cut(answer, ' ');
  if (stays != "true") TEMP_FAILURE_RETRY(waitpid(tracer_pid, nullptr, 0));
  if (answer.empty()) throw Error("the tracer was killed, and the command with it");
  return static_cast<int>(parse_number(status).value_or(0));
}

}  // namespace binsmith::explain
