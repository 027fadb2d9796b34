#include "explain/live/snapshot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "base/descriptor.h"
#include "base/text.h"
#include "explain/live/holders.h"
#include "explain/live/interrupted_call.h"
#include "trace/calls/call.h"
#include "trace/live/proc.h"
#include "trace/live/stops.h"

namespace binsmith::explain {
namespace {

using trace::proc_file;
using Clock = std::chrono::steady_clock;

std::string descriptor_info(Tid thread, int64_t descriptor) {
  return proc_file(thread, fmt::format("fdinfo/{}", descriptor));
}

std::optional<struct stat> file_status(Tid thread, int descriptor) {
  struct stat status{};
  return stat(fmt::format("/proc/{}/fd/{}", thread, descriptor).c_str(), &status) == 0 ? std::optional(status)
                                                                                       : std::nullopt;
}

// glibc keeps it after the lock word and a count.
Tid owner_of_mutex(Tid thread, uint64_t address) {
  const Descriptor memory(open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDONLY | O_CLOEXEC));
  Tid owner = 0;
  return pread(memory.get(), &owner, sizeof owner, static_cast<off_t>(address + 8)) > 0 ? owner : 0;
}

std::optional<RawCall> current_call(Tid thread) {
  // "NUMBER ARGUMENT... SP PC" within a call; "-1 SP PC" or "running" outside one.
  const std::string text = proc_file(thread, "syscall");
  const std::vector<std::string_view> words = split(text, " \n");
  if (words.size() < 7 || words[0].starts_with('-')) return interrupted_call(thread);
  RawCall call{.number = parse_number(words[0]).value_or(0)};
  for (size_t at = 0; at < call.arguments.size(); ++at)
    call.arguments[at] = parse_number(clamped(words[at + 1], 2), 16).value_or(0);
  return call;
}

Standstill::Waiter waiter_at(Tid thread) {
  Standstill::Waiter waiter{thread};
  const std::optional<RawCall> current = current_call(thread);
  if (!current) return waiter;
  const trace::Syscall& syscall = trace::syscall_for(trace::native_architecture(), current->number);
  const trace::Style style{.string_limit = 256};
  trace::Call call(style);
  call.start(thread, syscall, current->arguments);
  waiter.call = syscall.name;
  waiter.action = call.view().action();
  if (const auto* wake = std::get_if<trace::action::AwaitWake>(&waiter.action); wake != nullptr && wake->is_for_mutex)
    waiter.mutex_owner = owner_of_mutex(thread, wake->address);
  const auto* poll = std::get_if<trace::action::Poll>(&waiter.action);
  const std::string watched = poll != nullptr && poll->epoll ? descriptor_info(thread, *poll->epoll) : "";
  for (const std::string_view line : split_lines(watched)) {
    if (line.starts_with("tfd:")) waiter.polled.push_back(static_cast<int>(trace::proc_number(line, "tfd")));
  }
  return waiter;
}

// A thread that a signal woke soon stops for its tracer, and then shows the call that it was in again.
void let_settle(Tid thread, Clock::time_point deadline) {
  while (proc_file(thread, "syscall").starts_with("running") && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void look_at_descriptors(ProcessId id, Standstill& standstill) {
  Standstill::Member& member = standstill.members.at(id);
  const Tid thread = member.threads.back().thread;
  const Descriptors recorded = std::exchange(member.descriptors, {});
  for (const int number : trace::proc_numbers(thread, "fd")) {
    std::optional<Opened> opened = opened_in(thread, number);
    const std::optional<struct stat> status = file_status(thread, number);
    if (!opened || !status) continue;
    const std::string info = descriptor_info(thread, number);
    const uint64_t mode = trace::proc_number(info, "flags", 8) & O_ACCMODE;
    opened->reads = mode != O_WRONLY;
    opened->writes = mode != O_RDONLY;
    opened->holds_lock = !trace::proc_value(info, "lock").empty();
    opened->is_fifo = S_ISFIFO(status->st_mode);
    const auto known = recorded.find(number);
    if (S_ISSOCK(status->st_mode))
      opened->target = known != recorded.end() && known->second.is_socket ? known->second.target : "a socket";
    const bool may_wait = std::ranges::any_of(member.threads, [&](const auto& waiter) {
      const auto* lock = std::get_if<trace::action::Lock>(&waiter.action);
      return lock != nullptr && lock->file.number == number;
    });
    if (std::string holder = may_wait ? holder_of_lock(opened->target) : ""; !holder.empty())
      standstill.outside_lock_holders[opened->target] = std::move(holder);
    member.descriptors[number] = *std::move(opened);
  }
}

}  // namespace

std::optional<Opened> opened_in(Tid thread, int descriptor) {
  std::string target = trace::proc_link(thread, fmt::format("fd/{}", descriptor));
  return target.empty() ? std::nullopt : std::optional(Opened{std::move(target)});
}

Standstill live_standstill(const History& history, bool was_interrupted) {
  Standstill standstill = standstill_in(history);
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(300);
  for (auto& [id, member] : standstill.members) {
    for (Standstill::Waiter& waiter : member.threads) {
      if (!waiter.stopped_by.empty()) continue;
      // Unless a signal brought it there, a thread that waits for its tracer is making progress.
      if (!was_interrupted && trace::proc_value(proc_file(waiter.thread, "status"), "State").starts_with('t')) {
        waiter = {waiter.thread};
        continue;
      }
      if (was_interrupted) let_settle(waiter.thread, deadline);
      Standstill::Waiter now = waiter_at(waiter.thread);
      if (!now.call.empty() || !was_interrupted) waiter = std::move(now);
      const std::optional<Time> last_call = history.threads().at(waiter.thread).entered_at;
      waiter.has_just_called = last_call && trace::Moment::now().clock - *last_call < std::chrono::seconds(1);
    }
    look_at_descriptors(id, standstill);
  }
  return standstill;
}

}  // namespace binsmith::explain
