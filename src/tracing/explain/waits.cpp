#include "explain/waits.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/loops.h"

namespace binsmith::explain {
namespace {

namespace action = trace::action;
using trace::Slot;
using Waiter = Standstill::Waiter;

constexpr size_t most_helpers = 256;

Wait plain(Wait wait, Wait::Kind kind, std::string doing) {
  wait.kind = kind;
  wait.doing = std::move(doing);
  return wait;
}

Wait on_stop(Wait wait, std::string_view signal) {
  const bool used_terminal = signal == "SIGTTOU" || signal == "SIGTTIN";
  if (used_terminal)
    wait.advice = "bring it to the foreground, or give it no terminal: </dev/null. timeout needs --foreground";
  return plain(wait, Wait::Kind::stopped,
               fmt::format("is stopped by {}{}, and waits for SIGCONT", signal,
                           used_terminal ? " as it used the terminal from the background" : ""));
}

class Survey {
 public:
  Survey(const History& history, const Standstill& standstill) : history_(history), standstill_(standstill) {
    for (const auto& [id, member] : standstill.members) {
      children_[history[id].parent].push_back(id);
      for (const auto& [number, descriptor] : member.descriptors)
        open_on_.emplace(descriptor.target, std::pair(id, &descriptor));
    }
  }

  // A loop of calls is a wait too, unless the call that it is in says more.
  std::vector<Wait> waits_of(ProcessId id, const Waiter& waiter) const {
    std::vector<Wait> waits = waits_in_call(id, waiter);
    const std::vector<Waiter>& threads = standstill_.members.at(id).threads;
    const Wait::Kind kind = waits.front().kind;
    // Most programs with threads have some that idle in a loop.
    const bool is_main = threads.size() == 1 || (waiter.thread == history_[id].pid && kind != Wait::Kind::thread);
    if (kind > Wait::Kind::child || kind == Wait::Kind::mutex || waits.front().is_deadlock) return waits;
    const bool may_poll = kind == Wait::Kind::sleep || (is_main && (waiter.has_just_called || !waiter.call.empty()));
    std::optional<Rut> rut = may_poll ? polling_of(history_, id) : std::nullopt;
    if (!rut && is_main && waiter.has_just_called && kind != Wait::Kind::child) rut = rut_of(history_, waiter.thread);
    if (rut) waits.push_back({Wait::Kind::loop, id, waiter.thread, rut->doing, {}, false, rut->advice});
    return waits;
  }

 private:
  std::vector<Wait> waits_in_call(ProcessId id, const Waiter& waiter) const {
    const std::string& call = waiter.call;
    Wait wait{Wait::Kind::other, id, waiter.thread, "waits in " + call};
    if (std::optional<Wait> only = single_wait(wait, waiter)) return {*std::move(only)};
    if (call.starts_with("futex")) return {on_thread(wait, waiter)};

    const auto* transfer = std::get_if<action::Transfer>(&waiter.action);
    const Slot* source = transfer != nullptr ? source_that_may_wait(id, *transfer) : nullptr;
    std::vector<Wait> waits =
        source != nullptr ? std::vector{on_descriptor(wait, *source, true)} : on_polled(wait, waiter);
    // With nothing better to wait for, a parent waits for its children, by whatever means.
    const auto children = children_.find(id);
    const bool is_for_children = children != children_.end() && std::ranges::none_of(waits, &Wait::is_for_holder) &&
                                 (source == nullptr || is_pipe(opened(id, *source).target));
    if (!is_for_children) return waits.empty() ? std::vector{wait} : waits;
    const auto* reaping = std::get_if<action::Wait>(&waiter.action);
    const ProcessId named = reaping != nullptr ? history_.process_of(reaping->awaited) : no_process;
    wait.helpers = standstill_.members.contains(named) ? std::vector{named} : foreground_of(id, children->second);
    return {plain(wait, Wait::Kind::child, "waits for its child")};
  }

  // A shell waits for any child, but goes on once its last command has ended. The older ones are in its background.
  std::vector<ProcessId> foreground_of(ProcessId id, std::vector<ProcessId> children) const {
    const auto start_of = [&](ProcessId child) { return history_[child].started.value_or(Time()); };
    const Time latest = start_of(std::ranges::max(children, {}, start_of));
    if (has_word("sh dash bash zsh ksh", history_[id].name()))
      std::erase_if(children,
                    [&](ProcessId child) { return latest - start_of(child) > std::chrono::milliseconds(200); });
    return children;
  }

  // Of the two ends of a copy, the source is likelier to be what it waits for, unless that is a plain file.
  const Slot* source_that_may_wait(ProcessId id, const action::Transfer& transfer) const {
    if (!transfer.to) return &transfer.from.value();
    if (transfer.from) {
      const Opened from = opened(id, *transfer.from);
      const bool is_file = from.target.starts_with('/') && !from.target.starts_with("/dev/") && !from.is_fifo;
      return is_file ? nullptr : &*transfer.from;
    }
    // vmsplice goes whichever way its descriptor allows.
    const Opened to = opened(id, *transfer.to);
    return to.reads && !to.writes ? &*transfer.to : nullptr;
  }

  // For a call that can wait for just one thing.
  std::optional<Wait> single_wait(const Wait& wait, const Waiter& waiter) const {
    const std::string& call = waiter.call;
    if (!waiter.stopped_by.empty()) return on_stop(wait, waiter.stopped_by);
    if (call.empty())
      return plain(
          wait, Wait::Kind::running,
          history_.shows_transfers ? "is still running" : "is running, or waits in a call that the log leaves out");
    const trace::Action& does = waiter.action;
    if (const auto* lock = std::get_if<action::Lock>(&does); lock != nullptr && lock->may_wait)
      return on_lock(wait, call, lock->file);
    if (const auto* wake = std::get_if<action::AwaitWake>(&does); wake != nullptr && wake->is_for_mutex)
      return on_mutex(wait, waiter);
    if (contains(call, "sleep") || call == "restart_syscall") return plain(wait, Wait::Kind::sleep, "sleeps");
    if (const auto* transfer = std::get_if<action::Transfer>(&does);
        transfer != nullptr && source_that_may_wait(wait.process, *transfer) == nullptr)
      return on_descriptor(wait, transfer->to.value(), false);
    if (const auto* connect = std::get_if<action::Connect>(&does); connect != nullptr && call == "connect")
      return plain(wait, Wait::Kind::outside, "waits to connect to " + connect->address);
    if (const auto* accept = std::get_if<action::MakeDescriptor>(&does); accept != nullptr && accept->listener)
      return plain(wait, Wait::Kind::outside,
                   "waits for a connection on " + opened(wait.process, *accept->listener).target);
    if (const auto* open = std::get_if<action::Open>(&does); open != nullptr && !open->path.name.bytes.empty())
      return plain(
          wait, Wait::Kind::outside,
          fmt::format("waits to open {}, probably a named pipe whose other end nobody opens", open->path.name.bytes));
    return {};
  }

  bool joins(ProcessId id, const action::AwaitWake& wake) const {
    const std::vector<Waiter>& threads = standstill_.members.at(id).threads;
    return !wake.is_private && wake.value != 0 &&
           std::ranges::count(threads, static_cast<Tid>(wake.value), &Waiter::thread) > 0;
  }

  // Whatever its locks are made of, nobody is left to release one. Only a log that has its start shows all its threads.
  bool is_at_a_dead_end(ProcessId id) const {
    const auto waits_for_a_sibling = [&](const Waiter& waiter) {
      const auto* wake = std::get_if<action::AwaitWake>(&waiter.action);
      return wake != nullptr && waiter.stopped_by.empty() && !wake->has_timeout &&
             (wake->is_private || joins(id, *wake));
    };
    const auto [known, is_new] = dead_ends_.try_emplace(id);
    if (is_new) {
      known->second = (history_[id].has_executed || history_[id].parent != no_process) && history_.shows_transfers &&
                      std::ranges::all_of(standstill_.members.at(id).threads, waits_for_a_sibling);
    }
    return known->second;
  }

  Wait on_thread(Wait wait, const Waiter& waiter) const {
    const auto* wake = std::get_if<action::AwaitWake>(&waiter.action);
    if (wake != nullptr && joins(wait.process, *wake))
      return plain(wait, Wait::Kind::thread, fmt::format("waits for its thread {} to end", wake->value));
    wait.is_deadlock = is_at_a_dead_end(wait.process);
    if (!wait.is_deadlock) return plain(wait, Wait::Kind::thread, "waits in futex for another thread");
    return at_dead_end(wait, "another thread");
  }

  Wait at_dead_end(Wait wait, std::string_view awaited) const {
    const size_t threads = standstill_.members.at(wait.process).threads.size();
    wait.is_deadlock = true;
    if (threads == 1 && !history_[wait.process].has_executed)
      wait.advice =
          "fork copies a lock but not the thread that holds it: execute a program in the child, or fork first";
    return plain(wait, Wait::Kind::mutex,
                 fmt::format("waits in futex for {}, {}", awaited,
                             threads == 1 ? "and has no other thread" : "and so do all its threads"));
  }

  Wait on_mutex(Wait wait, const Waiter& waiter) const {
    const std::vector<Waiter>& threads = standstill_.members.at(wait.process).threads;
    const auto owner_of = [&](const Waiter& one) {
      return std::ranges::find(threads, one.mutex_owner, &Waiter::thread);
    };
    auto owner = owner_of(waiter);
    if (waiter.mutex_owner == 0 || owner == threads.end()) {
      return is_at_a_dead_end(wait.process)
                 ? at_dead_end(wait, "a mutex")
                 : plain(wait, Wait::Kind::mutex, "waits in futex for a mutex that is not released");
    }
    for (size_t step = 0; step < threads.size() && owner != threads.end() && owner->thread != waiter.thread; ++step)
      owner = owner_of(*owner);
    wait.is_deadlock = owner != threads.end() && owner->thread == waiter.thread;
    if (waiter.mutex_owner == waiter.thread)
      return plain(wait, Wait::Kind::mutex, "waits in futex for a mutex that it holds itself");
    return plain(wait, Wait::Kind::mutex,
                 fmt::format("waits in futex for a mutex that its thread {} holds{}", waiter.mutex_owner,
                             wait.is_deadlock ? " while that waits for another" : ""));
  }

  std::vector<Wait> on_polled(const Wait& wait, const Waiter& waiter) const {
    std::vector<Wait> waits;
    for (const Slot& descriptor : polled_by(wait.process, waiter)) {
      if (!opened(wait.process, descriptor).target.starts_with("anon_inode:"))
        waits.push_back(on_descriptor(wait, descriptor, true));
    }
    if (const auto* poll = std::get_if<action::Poll>(&waiter.action)) {
      for (const Slot& descriptor : poll->awaited_for_writing) waits.push_back(on_descriptor(wait, descriptor, false));
    }
    // An event loop keeps a pipe to wake itself.
    if (waits.size() > 1 || !waiter.polled.empty())
      std::erase_if(waits, [&](const Wait& one) { return one.helpers == std::vector{wait.process}; });
    return waits;
  }

  template <typename Test>
  std::vector<ProcessId> holders(std::string_view target, Test test) const {
    std::vector<ProcessId> found;
    for (auto [item, end] = open_on_.equal_range(target); item != end && found.size() < most_helpers; ++item) {
      const auto [id, descriptor] = item->second;
      if (test(*descriptor) && (found.empty() || found.back() != id)) found.push_back(id);
    }
    return found;
  }

  Opened opened(ProcessId id, const Slot& descriptor) const {
    const Descriptors& all = standstill_.members.at(id).descriptors;
    const auto found = all.find(descriptor.number);
    Opened result = found != all.end() ? found->second : Opened();
    if (result.target.empty())
      result.target = descriptor.target.value_or(fmt::format("descriptor {}", descriptor.number));
    return result;
  }

  Wait on_descriptor(Wait wait, const Slot& descriptor, bool reads) const {
    const Opened own = opened(wait.process, descriptor);
    if (own.is_fifo || is_pipe(own.target))
      wait.helpers = holders(own.target, [&](const Opened& other) { return reads ? other.writes : other.reads; });
    // Like make with its jobs, it may keep the pipe open only to hear from its children.
    if (children_.contains(wait.process)) std::erase(wait.helpers, wait.process);
    const std::string name = is_pipe(own.target) ? "a pipe" : own.is_fifo ? "the named pipe " + own.target : own.target;
    if (!wait.helpers.empty()) {
      wait.kind = reads ? Wait::Kind::pipe_data : Wait::Kind::pipe_room;
      wait.doing = reads ? "waits for data or the end of file on " + name
                         : fmt::format("waits to write to {} that is full", name);
    } else {
      wait.kind = Wait::Kind::outside;
      const bool is_terminal = own.target.starts_with("/dev/pts/") || own.target.starts_with("/dev/tty");
      const bool is_input = descriptor.number == 0 && own.target != "standard input";
      const Dossier* dossier = history_[wait.process].dossier.get();
      const bool has_asked = dossier != nullptr && dossier->asked_socket == descriptor.number;
      wait.doing = fmt::format("waits to {} {}{}",
                               reads       ? "read from"
                               : has_asked ? "connect or write to"
                                           : "write to",
                               is_terminal ? "the terminal" : name,
                               is_input    ? ", its standard input"
                               : has_asked ? ", which does not answer"
                                           : "");
    }
    return wait;
  }

  Wait on_lock(Wait wait, std::string_view call, const Slot& file) const {
    const std::string target = opened(wait.process, file).target;
    wait.kind = Wait::Kind::lock;
    wait.doing = fmt::format("waits in {} for a lock on {}", call, target);
    wait.helpers = holders(target, [](const Opened& other) { return other.holds_lock; });
    if (wait.helpers.size() > 1) std::erase(wait.helpers, wait.process);
    const auto outsider = standstill_.outside_lock_holders.find(target);
    if (wait.helpers.empty())
      wait.doing += outsider != standstill_.outside_lock_holders.end()
                        ? fmt::format(", which {} holds from outside the run", outsider->second)
                        : ", whose holder was not traced";
    return wait;
  }

  // The descriptors that it waits to read.
  std::vector<Slot> polled_by(ProcessId id, const Waiter& waiter) const {
    const auto* poll = std::get_if<action::Poll>(&waiter.action);
    std::vector<Slot> descriptors = poll != nullptr ? poll->awaited : std::vector<Slot>();
    for (const int number : waiter.polled) descriptors.push_back({number});
    // A log does not say what epoll watches.
    const Dossier* dossier = history_[id].dossier.get();
    if (poll != nullptr && poll->epoll && descriptors.empty() && dossier != nullptr && dossier->asked_socket >= 0)
      descriptors.push_back({dossier->asked_socket});
    return descriptors;
  }

  const History& history_;
  const Standstill& standstill_;
  std::unordered_map<ProcessId, std::vector<ProcessId>> children_;
  std::multimap<std::string_view, std::pair<ProcessId, const Opened*>> open_on_;
  mutable std::unordered_map<ProcessId, bool> dead_ends_;
};

}  // namespace

Standstill standstill_in(const History& history) {
  Standstill standstill;
  for (const auto& [tid, thread] : history.threads()) {
    const Process& process = history[thread.process];
    if (process.end.has_come()) continue;
    Standstill::Member& member = standstill.members[thread.process];
    if (member.threads.empty() && process.dossier) member.descriptors = *process.dossier->descriptors;
    member.threads.push_back({tid, process.is_seen ? thread.call : "a call that the log does not show",
                              process.is_seen && !thread.call.empty() ? thread.action : trace::Action(),
                              thread.stopped_by});
  }
  for (auto& [id, member] : standstill.members) std::ranges::sort(member.threads, {}, &Waiter::thread);
  return standstill;
}

Waits waits_in(const History& history, const Standstill& standstill) {
  const Survey survey(history, standstill);
  Waits waits;
  for (const auto& [id, member] : standstill.members) {
    for (const Waiter& waiter : member.threads)
      std::ranges::move(survey.waits_of(id, waiter), std::back_inserter(waits[id]));
  }
  return waits;
}

}  // namespace binsmith::explain
