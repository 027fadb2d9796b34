// The loop that waits for traced threads to stop, and lets each go on.
//
// The tempting loop takes every stop for a system call, and flips between entry and return. It goes wrong at the first
// signal or execve, and the program then no longer behaves as it would alone. wait() reports five kinds of stop through
// one status word, and each needs its own answer:
//
//   A call's entry or return,   CallWatcher reports it. The kernel says which of the two it is, so nothing is
//   or our filter's stop        flipped. Then the thread goes on to its return or, under a filter, to its next call.
//   A signal                    It has not been delivered yet. It is lost unless we pass it when we resume the thread.
//   A stop of the whole job     The thread must stay stopped, as after Ctrl-Z. PTRACE_LISTEN keeps it so, and still
//                               lets SIGCONT through.
//   A birth or an execve        The set of threads changes.
//   An end                      It is not resumed. The call that it was in never returns.
//
// Nothing orders the stops of different threads. A child's first stop can come before its parent's report of the birth,
// and a thread that calls execve comes back under its leader's id. Any thread can also be killed while we look at it,
// so a ptrace request that fails is no error: its end will be reported next.
//
// The rule is that each stop gets exactly one answer. Only an injected delay puts that off.
#include "trace/live/tracer.h"

#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "trace/fast/capture.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

Time steady_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

bool stops_a_job(int signal) {
  return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}
bool asks_to_end(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT || signal == SIGHUP; }

bool is_to_dump_core(Tid thread, int signal) {
  constexpr std::array dumping = {SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS};
  rlimit limit{};
  if (std::ranges::count(dumping, signal) == 0 || prlimit(thread, RLIMIT_CORE, nullptr, &limit) != 0) return false;
  const std::string status = limit.rlim_cur != 0 ? proc_file(thread, "status") : "";
  const uint64_t survived = proc_number(status, "SigCgt", 16) | proc_number(status, "SigIgn", 16);
  return !status.empty() && (survived >> (signal - 1) & 1) == 0;
}

Tid event_message(Tid thread) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, thread, 0, &message);
  return static_cast<Tid>(message);
}

// Only such a thread and its descendants pay for one more stop, as they end.
bool may_install_filter(const Tracee& tracee) {
  return tracee.is_reported && (tracee.syscall->name == "seccomp" || tracee.syscall->name == "prctl");
}

Tid status_id(std::string_view status, std::string_view key) { return static_cast<Tid>(proc_number(status, key)); }

}  // namespace

Tracer::Tracer(const Watch& watch, EventSink& sink)
    : watch_(watch), sink_(sink), calls_(watch, sink), stops_(watch.wants_system_time) {
  if (watch.uses_recorder) fast_ = std::make_unique<FastCapture>(watch, calls_, stops_);
}

Tracer::~Tracer() = default;

void Tracer::report(const Event& event) {
  if (!has_let_go_) sink_.take(event);
}

int Tracer::ptrace_options() const {
  return PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
         (watch_.follows_children ? PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0) |
         (watch_.uses_kernel_filter ? PTRACE_O_TRACESECCOMP : 0) |
         (watch_.uses_kernel_filter || watch_.kills_on_exit ? PTRACE_O_EXITKILL : 0);
}

Tid Tracer::start(Waiting command) {
  command_ = command.process;
  release(std::move(command), ptrace_options());
  calls_.hide_launch();
  add(command_, command_);
  return command_;
}

size_t Tracer::attach(Tid process) {
  const size_t before = tracees_.size();
  const Tid leader = status_id(proc_file(process, "status"), "Tgid");
  // A thread that we do not hold yet may start another meanwhile.
  for (size_t known = SIZE_MAX; std::exchange(known, tracees_.size()) != tracees_.size();) {
    const std::vector<int> threads = watch_.follows_children ? proc_numbers(process, "task") : std::vector{process};
    for (const Tid thread : threads) {
      const std::string status = proc_file(thread, "status");
      const bool has_ended = threads.size() > 1 && (status.empty() || proc_value(status, "State").starts_with('Z'));
      if (has_ended || status_id(status, "TracerPid") == getpid()) continue;
      try {
        if (seize(thread, ptrace_options())) add(thread, leader);
      } catch (const Error&) {
        // The kernel refuses a thread that is ending as it would a forbidden one.
        if (tracees_.size() == before) throw;
      }
    }
  }
  if (tracees_.size() == before && !tracees_.contains(process)) throw Error("there is no process {}", process);
  return tracees_.size() - before;
}

void Tracer::run(const Supervision& supervision) {
  supervision_ = &supervision;
  std::vector<Stop> stops;
  for (uint64_t round = 0; (!tracees_.empty() || stops_.has_some_waiting() || command_runs()) && interruption_ == 0;
       ++round) {
    stops.clear();
    if (const std::optional<Stop> stop = stops_.next(0)) {
      stops.push_back(*stop);
    } else if (errno == ECHILD) {
      // A leader can vanish without a word, when a thread that we do not follow calls execve.
      let_go();
      break;
    }
    const bool has_news = inbox_.take_news();
    // wait() always prefers the same threads, so a few busy ones could starve the rest.
    if (has_news || (tracees_.size() > 1 && round % 16 == 0)) {
      while (const std::optional<Stop> stop = stops_.next(WNOHANG)) stops.push_back(*stop);
    }
    if (has_news) read_inbox();
    const bool command_ran = command_runs();
    for (const Stop& stop : stops) handle(stop);
    if (has_news) do_what_is_due();
    if (!delayed_.empty()) wake_delayed();
    if ((has_news || command_ran != command_runs()) && !supervision.goes_on()) break;
  }
  supervision_ = nullptr;
}

void Tracer::handle(const Stop& stop) {
  if (!WIFSTOPPED(stop.status)) return handle_end(stop);
  const bool is_commands_exec =
      stop.event() == PTRACE_EVENT_EXEC && stop.thread == command_ && !std::exchange(has_command_started_, true);
  if (is_detaching_ || (watch_.detaches_at_exec && stop.event() == PTRACE_EVENT_EXEC && !is_commands_exec))
    return detach(stop);
  const auto known = tracees_.find(stop.thread);
  Tracee* tracee = known != tracees_.end() ? &known->second : nullptr;
  if (tracee == nullptr) {
    // A child's first stop can overtake its parent's report of it.
    if (fast_ && fast_->expects_birth()) return early_children_.push_back(stop);
    const std::string status = proc_file(stop.thread, "status");
    const Tid process = status.empty() ? stop.thread : status_id(status, "Tgid");
    seen_before_their_birth_.insert(stop.thread);
    tracee = &add_child(process != stop.thread ? process : status_id(status, "PPid"), stop.thread, process, stop.when);
  }

  if (stop.is_at_call()) {
    handle_call(*tracee, stop);
  } else if (stop.event() != 0) {
    handle_event(*tracee, stop);
  } else {
    handle_signal(*tracee, stop);
  }
  release_early_children();
}

// Once no birth is under way, those that are left have lost their parents.
void Tracer::release_early_children() {
  std::erase_if(early_children_, [&](const Stop& stop) {
    const bool goes_on = tracees_.contains(stop.thread) || !fast_->expects_birth();
    if (goes_on) stops_.put_back(stop);
    return goes_on;
  });
}

void Tracer::handle_call(Tracee& tracee, const Stop& stop) {
  is_filtering_ = is_filtering_ || stop.event() == PTRACE_EVENT_SECCOMP;
  const std::optional<SyscallInfo> info = syscall_info(stop.thread);
  if (!info) return;
  if (fast_ && fast_->takes_call(tracee, *info, stop.when)) {
    // In this order, the thread fills one half of its lane while we read the other.
    resume(tracee);
    return fast_->drain(stop.when);
  }
  const Time delay = calls_.handle_stop(tracee, *info, stop.when);
  if (tracee.own_filter.take_need_to_spread()) spread_filter(tracee);
  if (watch_.shows_seccomp_kills && may_install_filter(tracee))
    ptrace(PTRACE_SETOPTIONS, stop.thread, 0, ptrace_options() | PTRACE_O_TRACEEXIT);
  if (delay == Time(0)) return resume(tracee);
  delayed_.emplace(stop.when.steady + delay, stop.thread);
}

// The other threads are about to get the filter too, and must stop at every call from then on.
void Tracer::spread_filter(const Tracee& installer) {
  for (auto& [thread, tracee] : tracees_) {
    if (tracee.process != installer.process || tracee.own_filter.exists()) continue;
    tracee.own_filter = installer.own_filter;
    if (tracee.syscall == nullptr || tracee.is_in_recorded_call) ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  }
}

void Tracer::handle_signal(Tracee& tracee, const Stop& stop) {
  const int signal = WSTOPSIG(stop.status);
  siginfo_t info{};
  if (ptrace(PTRACE_GETSIGINFO, stop.thread, 0, &info) != 0) return;
  if (fast_ && fast_->takes_signal(tracee, info, stop.when)) return resume(tracee);
  // The terminal signals a group from the youngest up, so ours may be still on its way.
  if (signal == SIGINT && info.si_code == SI_KERNEL && getpgid(stop.thread) == getpgrp())
    supervision_->on_interrupt(signal);
  // One that we passed on must not be taken for the group's copy of the next.
  if (info.si_code != SI_USER || info.si_pid != getpid()) last_delivered_[signal] = stop.when.steady;
  tracee.took_sigsys = signal == SIGSYS;
  calls_.report_signal(tracee, info, stop.when);
  if (fast_ && is_to_dump_core(stop.thread, signal)) halt_siblings(tracee);
  resume(tracee, signal);
}

// That takes them out of the recorder, through which no debugger could unwind.
void Tracer::halt_siblings(const Tracee& tracee) {
  std::vector<Tid> siblings;
  for (const auto& [thread, other] : tracees_) {
    if (other.process == tracee.process && other.is_in_recorded_call) siblings.push_back(thread);
  }
  for (const Tid thread : siblings) ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  for (const Tid thread : siblings) halt(thread);
}

void Tracer::handle_end(const Stop& stop) {
  if (stop.thread == command_ && command_runs()) command_status_ = stop.status;
  const auto known = tracees_.find(stop.thread);
  if (known == tracees_.end()) {
    std::erase_if(early_children_, [&](const Stop& early) { return early.thread == stop.thread; });
    seen_before_their_birth_.insert(stop.thread);
    return;
  }
  const uint64_t last_call = known->second.last_call;
  remove(known->second, stop.when);
  release_early_children();
  std::erase_if(delayed_, [&](const auto& item) { return item.second == stop.thread; });
  Event event{.kind = Event::Kind::exited, .thread = stop.thread, .time = stop.when.clock, .number = last_call};
  if (WIFEXITED(stop.status)) {
    event.status = WEXITSTATUS(stop.status);
  } else {
    event.kind = Event::Kind::killed;
    event.name = signal_name(WTERMSIG(stop.status));
    event.dumped_core = WCOREDUMP(stop.status) != 0;
  }
  report(event);
}

void Tracer::remove(Tracee& tracee, const Moment& now) {
  if (fast_) {
    fast_->drain(now);
    fast_->forget(tracee);
  }
  calls_.abandon(tracee, now);
  tracees_.erase(tracees_.find(tracee.thread));
}

void Tracer::detach(const Stop& stop) {
  if (stop.event() == PTRACE_EVENT_EXEC) {
    if (const auto leader = tracees_.find(stop.thread); leader != tracees_.end())
      handle_exec(leader->second, stop.when);
  }
  ptrace(PTRACE_DETACH, stop.thread, 0, stop.event() == 0 && !stop.is_at_call() ? WSTOPSIG(stop.status) : 0);
  report({.kind = Event::Kind::detached, .thread = stop.thread, .time = stop.when.clock});
  tracees_.erase(stop.thread);
}

void Tracer::detach_all() {
  if (std::exchange(is_detaching_, true)) return;
  let_go();
  for (const auto& [thread, tracee] : tracees_) ptrace(PTRACE_INTERRUPT, thread, 0, 0);
}

void Tracer::handle_birth(Tracee& parent, const Moment& now) {
  const Tid child = event_message(parent.thread);
  if (child == 0 || seen_before_their_birth_.erase(child) != 0) return;
  Tracee& made = add_child(parent.thread, child, tgkill(parent.process, child, 0) == 0 ? parent.process : child, now);
  if (fast_) fast_->note_birth(parent, made);
}

void Tracer::handle_event(Tracee& tracee, const Stop& stop) {
  const int signal = WSTOPSIG(stop.status);
  const int event = stop.event();
  if (fast_ && event == PTRACE_EVENT_STOP) fast_->note_pause(tracee, stop.when);
  if (fast_ && event != PTRACE_EVENT_STOP) fast_->drain(stop.when);
  if (event == PTRACE_EVENT_EXEC) {
    Tracee& survivor = handle_exec(tracee, stop.when);
    if (fast_) fast_->note_exec(survivor);
    return resume(survivor);
  }
  if (event == PTRACE_EVENT_EXIT) {
    report_seccomp_kill(tracee, stop.when);
  } else if (event != PTRACE_EVENT_STOP) {
    handle_birth(tracee, stop.when);
  } else {
    if (tracee.process == command_) command_stop_ = stops_a_job(signal) ? signal : 0;
    if (stops_a_job(signal)) {
      if (watch_.selection.signals.contains(signal_name(signal)))
        report(
            {.kind = Event::Kind::stop, .thread = stop.thread, .time = stop.when.clock, .name = signal_name(signal)});
      ptrace(PTRACE_LISTEN, stop.thread, 0, 0);  // It stays stopped, and we hear when it is continued.
      return;
    }
  }
  resume(tracee);
}

// A filter that kills outranks ours, and its signal is never delivered. The dying thread's registers still hold the
// call.
void Tracer::report_seccomp_kill(const Tracee& tracee, const Moment& now) {
  const int status = event_message(tracee.thread);
  if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGSYS) return;
  constexpr uint64_t killed_by_filter = 3;  // Since Linux 5.17.
  const std::string state = proc_file(tracee.thread, "status");
  if (proc_number(state, "Seccomp") != killed_by_filter && proc_number(state, "Threads") != 1) return;
  __ptrace_syscall_info info{};
  // AArch64 has forgotten the call by now, but not the register that asked for it.
  std::optional<uint64_t> number = parse_number(cut(proc_file(tracee.thread, "syscall"), ' ').first);
  if (const std::optional<Cpu> cpu = Cpu::of(tracee.thread); cpu && !number && Cpu::rewinds_early)
    number = cpu->number();
  if (!number || tracee.took_sigsys || ptrace(PTRACE_GET_SYSCALL_INFO, tracee.thread, sizeof info, &info) <= 0) return;
  const SignalInfo values{.code = "SYS_SECCOMP", .forbidden_call = std::string(syscall_for(info.arch, *number).name)};
  const std::string details =
      fmt::format("{{si_signo=SIGSYS, si_code=SYS_SECCOMP, si_syscall=__NR_{}}}", values.forbidden_call);
  report({.kind = Event::Kind::signal,
          .thread = tracee.thread,
          .time = now.clock,
          .name = "SIGSYS",
          .arguments = details,
          .signal_info = &values});
}

// A thread that calls execve takes over the leader's id, and the leader's end is never reported.
Tracee& Tracer::handle_exec(Tracee& leader, const Moment& now) {
  const Tid id = leader.thread;
  const Tid caller = event_message(id);
  if (caller == id || !tracees_.contains(caller)) return leader;
  remove(leader, now);
  report({.kind = Event::Kind::superseded, .thread = id, .time = now.clock, .other = caller});
  auto node = tracees_.extract(caller);
  node.key() = node.mapped().thread = id;
  return tracees_.insert(std::move(node)).position->second;
}

Tracee& Tracer::add(Tid thread, Tid process) {
  return tracees_.try_emplace(thread, thread, process, watch_.style).first->second;
}

Tracee& Tracer::add_child(Tid parent, Tid child, Tid process, const Moment& now) {
  const bool is_thread = process != child;
  report({.kind = Event::Kind::spawn,
          .thread = parent,
          .time = now.clock,
          .other = child,
          .is_thread = is_thread,
          .shares_files = is_thread});
  Tracee& added = add(child, process);
  if (const auto maker = tracees_.find(parent); maker != tracees_.end()) added.own_filter = maker->second.own_filter;
  return added;
}

void Tracer::resume(const Tracee& tracee, int signal) const {
  // It has come to another stop in the middle of an errand, and that is yet to be answered.
  if (stops_.has_one_waiting(tracee.thread)) return;
  const bool runs_freely = is_filtering_ && tracee.syscall == nullptr && !tracee.awaits_entry &&
                           !tracee.strict.needs_every_stop() && !tracee.own_filter.exists();
  ptrace(runs_freely ? PTRACE_CONT : PTRACE_SYSCALL, tracee.thread, 0, signal);
}

void Tracer::wake_delayed() {
  const Time now = steady_now();
  for (; !delayed_.empty() && delayed_.begin()->first <= now; delayed_.erase(delayed_.begin())) {
    if (const auto found = tracees_.find(delayed_.begin()->second); found != tracees_.end()) resume(found->second);
  }
  if (!delayed_.empty() && delayed_.begin()->first - now < Inbox::tick) inbox_.tick_in(delayed_.begin()->first - now);
}

void Tracer::read_inbox() {
  const Time now = steady_now();
  while (const std::optional<Inbox::Signal> signal = inbox_.take_signal()) {
    if (asks_to_end(signal->number) && supervision_->ignores_signals) continue;
    if (stops_a_job(signal->number) && supervision_->never_stops) continue;
    if (stops_a_job(signal->number)) {
      own_stop_ = signal->number;
      own_stop_time_ = now;
    }
    if (asks_to_end(signal->number)) {
      supervision_->on_interrupt(signal->number);
      if (!command_runs()) interruption_ = signal->number;
    }
    if (!signal->is_from_terminal) to_pass_on_.emplace(signal->number, now);
  }
}

void Tracer::do_what_is_due() {
  // What a stop that is still to be handled has to say comes before later records.
  if (fast_ && !stops_.has_some_waiting()) fast_->drain(Moment::now());
  const Time now = steady_now();
  for (const auto& [thread, tracee] : tracees_) tracee.wait.end_if_overdue(thread, now);
  // Nothing says whether a signal was sent to us or to our whole group, except that it reaches a tracee too.
  std::erase_if(to_pass_on_, [&](const auto& item) {
    const auto [signal, received] = item;
    if (now - received < Inbox::tick) return false;
    if (last_delivered_[signal] < received - Inbox::tick) pass_on(signal);
    return true;
  });
  // The shell waits for us to stop. Had we done so first, the command could not have handled its own signal.
  const bool is_asked_to_stop = own_stop_ != 0 && now - own_stop_time_ < std::chrono::seconds(2);
  if ((is_asked_to_stop && (command_stop_ != 0 || !command_runs())) ||
      (command_stop_ == SIGTTOU && !supervision_->never_stops)) {
    inbox_.stop_as(is_asked_to_stop ? own_stop_ : SIGTTOU);
    own_stop_ = command_stop_ = 0;
    to_pass_on_[SIGCONT] = steady_now();
  }
}

void Tracer::pass_on(int signal) const {
  if (command_runs()) kill(command_, signal);
  for (const Tid process : processes()) {
    if (process != command_ && supervision_->signals_reach_group && getpgid(process) == getpgrp())
      kill(process, signal);
  }
}

void Tracer::let_go() {
  const Moment now = Moment::now();
  if (fast_) fast_->drain(now);
  for (const auto& [thread, tracee] : tracees_)
    report({.kind = Event::Kind::detached, .thread = thread, .time = now.clock});
  look_away();
}

void Tracer::look_away() {
  has_let_go_ = true;
  calls_.look_away();
  for (auto& [thread, tracee] : tracees_) tracee.is_reported = false;
}

void Tracer::linger() {
  if (!must_linger()) return;
  inbox_.stop_listening();
  look_away();
  for (const auto& [time, thread] : std::exchange(delayed_, {})) ptrace(PTRACE_SYSCALL, thread, 0, 0);
  const Supervision none;
  supervision_ = &none;
  while (!tracees_.empty() || stops_.has_some_waiting()) {
    const std::optional<Stop> stop = stops_.next(0);
    if (!stop && errno == ECHILD) break;
    if (stop) handle(*stop);
  }
  supervision_ = nullptr;
}

void Tracer::kill_all() {
  for (const Tid process : processes()) kill(process, SIGKILL);
  fast_.reset();
  tracees_.clear();
  int status = 0;
  // A child that we have not heard of yet starts with a stop.
  for (Tid thread = 0; (thread = static_cast<Tid>(TEMP_FAILURE_RETRY(waitpid(-1, &status, __WALL)))) > 0;) {
    if (!WIFSTOPPED(status)) continue;
    kill(thread, SIGKILL);
    if (status >> 16 == PTRACE_EVENT_EXIT) ptrace(PTRACE_CONT, thread, 0, 0);  // No signal ends this stop.
  }
}

bool Tracer::halt(Tid thread) {
  ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  // A thread that waits for a disk or a vfork child cannot stop, and must not hold us up.
  for (int attempt = 0; attempt < 100; ++attempt) {
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(thread), &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0) return false;
    if (info.si_pid != 0) {
      const auto known = tracees_.find(thread);
      if (fast_ && known != tracees_.end() && info.si_status >> 8 == PTRACE_EVENT_STOP)
        fast_->note_pause(known->second, Moment::now(), true);
      return true;
    }
    usleep(2000);
  }
  return false;
}

std::vector<Tid> Tracer::processes() const {
  std::set<Tid> found;
  for (const auto& [thread, tracee] : tracees_) found.insert(tracee.process);
  return {found.begin(), found.end()};
}

}  // namespace binsmith::trace
