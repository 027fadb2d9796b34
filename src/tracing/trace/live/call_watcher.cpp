#include "trace/live/call_watcher.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "trace/calls/memory.h"
#include "trace/fast/code_editor.h"
#include "trace/live/filter.h"
#include "trace/live/proc.h"
#include "trace/live/registers.h"

namespace binsmith::trace {

namespace {

// Whether any of them could be written. They may be aimed at constants.
bool poke(const Tracee& tracee, const std::vector<Injection::Poke>& pokes) {
  return std::ranges::count_if(pokes, [&](const Injection::Poke& it) {
           return CodeEditor(tracee.thread).write(tracee.call.registers()[it.argument], it.bytes);
         }) > 0;
}

// A child that escaped us would keep the filter, and each call that it stops would fail.
void keep_child_traced(Tid thread, const Syscall& syscall, const Registers& registers) {
  constexpr uint64_t untraced = CLONE_UNTRACED;
  if (syscall.name == "clone" && (registers[0] & untraced) != 0) set_argument(thread, 0, registers[0] & ~untraced);
  if (syscall.name != "clone3") return;
  const uint64_t flags = read_value<uint64_t>(thread, Remote{registers[0]}).value_or(0);
  if ((flags & untraced) != 0) write_value(thread, Remote{registers[0]}, flags & ~untraced);
}

std::string namespaces_entered(const Tracee& tracee, const Syscall& syscall) {
  if (syscall.name != "unshare" && syscall.name != "setns") return {};
  const Registers& arguments = tracee.call.registers();
  if (syscall.name == "setns" && arguments[1] == 0) return proc_link(tracee.thread, fmt::format("fd/{}", arguments[0]));
  constexpr auto kinds = std::to_array<std::pair<uint64_t, const char*>>({{CLONE_NEWCGROUP, "ns/cgroup"},
                                                                          {CLONE_NEWIPC, "ns/ipc"},
                                                                          {CLONE_NEWNS, "ns/mnt"},
                                                                          {CLONE_NEWNET, "ns/net"},
                                                                          {CLONE_NEWPID, "ns/pid"},
                                                                          {CLONE_NEWTIME, "ns/time"},
                                                                          {CLONE_NEWUSER, "ns/user"},
                                                                          {CLONE_NEWUTS, "ns/uts"}});
  std::string names;
  for (const auto& [flag, link] : kinds) {
    if ((arguments[syscall.name == "setns" ? 1 : 0] & flag) != 0)
      names.append(names.empty() ? "" : ", ").append(proc_link(tracee.thread, link));
  }
  return names;
}

}  // namespace

bool CallWatcher::acts_on_something_chosen(const Call& call) const {
  const Selection& selection = watch_.selection;
  if (selection.paths.empty() && !selection.descriptors) return true;
  const auto is_chosen_path = [&](const std::string& path) { return selection.paths.contains(path); };
  const auto is_chosen = [&](int descriptor) { return selection.descriptors->contains(std::to_string(descriptor)); };
  return (!selection.paths.empty() && std::ranges::any_of(call.paths(), is_chosen_path)) ||
         (selection.descriptors && std::ranges::any_of(call.descriptors(), is_chosen));
}

const CallWatcher::Plan& CallWatcher::plan_for(const Syscall& syscall) {
  const Plan** known =
      syscall.is_native && syscall.number < native_plans_.size() ? &native_plans_[syscall.number] : nullptr;
  if (known != nullptr && *known != nullptr) return **known;
  const auto [place, is_new] = plans_.try_emplace(&syscall);
  Plan& plan = place->second;
  if (known != nullptr) *known = &plan;
  if (!is_new) return plan;
  plan = {has_call(watch_.selection.calls, syscall), syscall.name == "exit" || syscall.name == "exit_group",
          PatientWait::kind_of(syscall), watch_.selection.condition_for(syscall)};
  for (const Injection& injection : watch_.selection.injections) {
    if (has_call(injection.calls, syscall)) plan.injection = &injection;
  }
  for (const Hook& hook : watch_.selection.hooks) {
    if (hook.call == syscall.name && syscall.is_native) plan.hooks.push_back(&hook);
  }
  return plan;
}

Time CallWatcher::handle_stop(Tracee& tracee, const SyscallInfo& info, const Moment& now) {
  const Event event{.thread = tracee.thread, .time = now.clock, .instruction = info.instruction_pointer};
  const bool had_entered = std::exchange(tracee.has_entered, info.op == PTRACE_SYSCALL_INFO_ENTRY);
  if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
    const bool is_granted = tracee.strict.leave(tracee.thread);
    if (tracee.syscall == nullptr) return {};
    // An execve may return as a 32-bit program.
    const bool has_result = info.exit.is_error == 0 && info.arch == native_architecture();
    if (tracee.held)
      release(tracee, has_result ? std::optional<uint64_t>(info.exit.rval) : std::nullopt, info.stack_pointer);
    return leave(tracee, is_granted ? 0 : info.exit.rval, info.exit.is_error != 0, event, now);
  }
  // The filter's stop follows that at the entry, if there was one. It starts with the same fields.
  const bool is_filters = info.op == PTRACE_SYSCALL_INFO_SECCOMP;
  const bool is_news = !is_filters || !had_entered;
  const Syscall& syscall = syscall_for(info.arch, info.entry.nr);
  const Registers registers = std::to_array(info.entry.args);
  const Time delay = is_news ? enter(tracee, syscall, registers, event, now) : Time();
  if (is_news && tracee.strict.forbids(syscall)) {
    punish(tracee, syscall, now);
    return delay;
  }
  if (is_filters && (tracee.injection == nullptr || !tracee.injection->result)) {
    tracee.strict.enter(tracee.thread, syscall, registers);
    tracee.own_filter.enter(tracee.thread, syscall, registers, info.seccomp.ret_data != our_filters_mark);
  }
  if (is_news && !watch_.selection.hooks.empty() && !is_launching_)
    hold(tracee, syscall, registers, info.stack_pointer);
  return delay;
}

void CallWatcher::enter_recorded(Tracee& tracee, const Syscall& syscall, const Registers& registers,
                                 const Snapshot& snapshot, uint64_t instruction, const Moment& now) {
  tracee.is_in_recorded_call = true;
  tracee.instruction = instruction;
  enter(tracee, syscall, registers,
        {.thread = tracee.thread, .time = now.clock, .instruction = instruction, .is_recorded = true}, now, &snapshot);
}

void CallWatcher::leave_recorded(Tracee& tracee, int64_t value, const Snapshot* snapshot, const Moment& now) {
  if (!std::exchange(tracee.is_in_recorded_call, false) || tracee.syscall == nullptr) return;
  constexpr int64_t last_error = 4095;
  leave(tracee, value, value < 0 && value >= -last_error,
        {.thread = tracee.thread,
         .time = now.clock,
         .instruction = tracee.instruction,
         .is_recorded = snapshot != nullptr},
        now, snapshot);
}

void CallWatcher::hold(Tracee& tracee, const Syscall& syscall, const Registers& registers, uint64_t stack_pointer) {
  const Plan& plan = plan_for(syscall);
  if (plan.hooks.empty()) return;
  HeldCall call(tracee.thread, tracee.process, registers, stack_pointer);
  bool needs_return = false;
  for (const Hook* hook : plan.hooks) {
    if (!hook->applies_to(registers)) continue;
    if (hook->at_entry) hook->at_entry(call);
    needs_return |= hook->on_success != nullptr;
  }
  if (needs_return || call.needs_undoing()) {
    tracee.held = call;
    tracee.syscall = &syscall;
  } else if (!tracee.is_reported && plan.wait == nullptr) {
    tracee.syscall = nullptr;
  }
}

void CallWatcher::release(Tracee& tracee, std::optional<uint64_t> result, uint64_t stack_pointer) {
  HeldCall call = std::exchange(tracee.held, {}).value();
  call.thread = tracee.thread;  // An execve gives it the leader's id.
  call.stack_pointer = stack_pointer;
  call.undo();
  for (const Hook* hook : plan_for(*tracee.syscall).hooks) {
    if (result && hook->on_success && hook->applies_to(call.arguments)) hook->on_success(call, *result);
  }
}

void CallWatcher::punish(const Tracee& tracee, const Syscall& syscall, const Moment& now) {
  if (watch_.shows_seccomp_kills && !is_looking_away_ && StrictMode::is_only_thread(tracee.thread)) {
    const std::string details = fmt::format("{{si_signo=SIGKILL, si_syscall=__NR_{}}}", syscall.name);
    const SignalInfo info{.forbidden_call = std::string(syscall.name)};
    sink_.take({.kind = Event::Kind::signal,
                .thread = tracee.thread,
                .time = now.clock,
                .name = "SIGKILL",
                .arguments = details,
                .signal_info = &info});
  }
  StrictMode::punish(tracee.thread, syscall);
}

Time CallWatcher::enter(Tracee& tracee, const Syscall& syscall, const Registers& registers, Event event,
                        const Moment& now, const Snapshot* snapshot) {
  const Plan& plan = plan_for(syscall);
  const Selection& selection = watch_.selection;
  is_launching_ = is_launching_ && syscall.name != "execve";
  tracee.syscall = &syscall;
  tracee.last_call = syscall.number;
  tracee.entered = now;
  tracee.injection = nullptr;
  tracee.wait.enter(tracee.thread, plan.wait, registers, now.steady);
  if (watch_.uses_kernel_filter && syscall.is_native) keep_child_traced(tracee.thread, syscall, registers);

  tracee.call.start(tracee.thread, syscall, registers, snapshot);
  const bool is_wanted =
      (plan.is_selected && (plan.condition == nullptr || plan.condition->test().holds(registers.data()))) ||
      (watch_.shows_seccomp_kills && tracee.own_filter.exists());
  tracee.is_reported = is_wanted && !is_launching_ && !is_looking_away_ && acts_on_something_chosen(tracee.call);
  if (!tracee.is_reported) return {};

  if (plan.injection != nullptr && plan.injection->applies_to(++tracee.uses[&syscall])) {
    tracee.injection = plan.injection;
    tracee.is_poked = poke(tracee, plan.injection->pokes_at_entry);
  }

  const NameSet& dumped =
      syscall.transfer == Syscall::Transfer::reads ? selection.dumped_reads : selection.dumped_writes;
  tracee.dumps_data = syscall.transfer != Syscall::Transfer::none && !dumped.is_none() &&
                      dumped.contains(std::to_string(static_cast<int>(registers[0])));
  if (watch_.wants_text) tracee.call.decode_entry();
  if (watch_.wants_actions) tracee.call.view().action();  // While its arguments are as it passed them.
  event.call = &tracee.call.view();
  event.name = syscall.name;
  event.arguments = tracee.call.arguments();
  event.number = syscall.number;
  sink_.take(event);

  if (tracee.injection != nullptr) {
    if (plan.injection->result)
      replace_call(tracee.thread, syscall.is_native ? plan.injection->substitute.value_or(-1) : -1);
    if (plan.injection->signal != 0) tgkill(tracee.process, tracee.thread, plan.injection->signal);
    return plan.injection->delay_at_entry;
  }
  if (plan.never_returns) {
    abandon(tracee, now);
    tracee.syscall = &syscall;
    report_stack(tracee);
  } else if (!sink_.awaits_return() && plan.wait == nullptr) {
    tracee.syscall = nullptr;
    tracee.is_reported = false;
  }
  return {};
}

Time CallWatcher::leave(Tracee& tracee, int64_t value, bool is_error, Event event, const Moment& now,
                        const Snapshot* snapshot) {
  const Syscall& syscall = *std::exchange(tracee.syscall, nullptr);
  value = tracee.wait.leave(tracee.thread, value, now.steady);
  is_error = is_error && value != 0;
  if (!std::exchange(tracee.is_reported, false)) return {};
  const Injection* injection = tracee.injection;
  if (injection != nullptr && injection->result) {
    value = *injection->result;
    is_error = injection->is_error;
    set_result(tracee.thread, value);
    event.is_injected = true;
  }
  if (injection != nullptr) {
    event.has_injected_arguments = poke(tracee, injection->pokes_at_return) || tracee.is_poked;
    event.is_delayed = injection->delay_at_entry + injection->delay_at_return != Time(0);
  }

  event.kind = Event::Kind::return_;
  event.name = syscall.name;
  event.number = syscall.number;
  event.duration = now.steady - tracee.entered.steady;
  event.system_time = now.system_time - tracee.entered.system_time;
  std::string data;
  event.call = &tracee.call.view();
  if (watch_.wants_text || watch_.wants_actions) {
    Call& call = tracee.call;
    call.finish(tracee.thread, value, is_error, snapshot);
    if (watch_.wants_text) call.decode_return();
    event.arguments = call.arguments();
    event.result = !watch_.wants_text && value == 0 ? "0" : call.result();
    event.error = call.error();
    event.note = call.note();
    if (watch_.wants_namespaces && !is_error && event.note.empty())
      event.note = data = namespaces_entered(tracee, syscall);
    if (tracee.dumps_data) event.data = data = call.transferred();
  } else if (is_error) {
    event.result = "-1";
    event.error = error_name(static_cast<int>(-value));
  }
  sink_.take(event);
  report_stack(tracee);
  return injection != nullptr ? injection->delay_at_return : Time();
}

void CallWatcher::abandon(Tracee& tracee, const Moment& now) {
  const Syscall* syscall = std::exchange(tracee.syscall, nullptr);
  if (!std::exchange(tracee.is_reported, false)) return;
  sink_.take({.kind = Event::Kind::return_,
              .thread = tracee.thread,
              .time = now.clock,
              .name = syscall->name,
              .arguments = tracee.call.arguments(),
              .result = "?",
              .call = &tracee.call.view(),
              .number = syscall->number});
}

void CallWatcher::report_signal(Tracee& tracee, const siginfo_t& info, const Moment& now) {
  const int signal = info.si_signo;
  tracee.wait.note_signal(tracee.thread, signal);
  if (is_looking_away_ || !watch_.selection.signals.contains(signal_name(signal))) return;
  const std::string details = siginfo_text(info, watch_.style, tracee.thread);
  const SignalInfo values = signal_info_of(info);
  const auto place = syscall_info(tracee.thread);
  sink_.take({.kind = Event::Kind::signal,
              .thread = tracee.thread,
              .time = now.clock,
              .name = signal_name(signal),
              .arguments = details,
              .signal_info = &values,
              .instruction = place ? std::optional(place->instruction_pointer) : std::nullopt,
              .number = tracee.last_call});
  report_stack(tracee);
}

void CallWatcher::report_stack(const Tracee& tracee) {
  if (watch_.stack_frames == 0) return;
  std::vector<Frame> frames = unwinder_.frames(tracee.process, tracee.thread);
  frames.resize(std::min(frames.size(), watch_.stack_frames));
  if (watch_.wants_source_lines) source_lines_.add_to(frames);
  sink_.take({.kind = Event::Kind::stack, .thread = tracee.thread, .frames = frames});
}

}  // namespace binsmith::trace
