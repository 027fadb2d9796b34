// Follows each wait to whoever could end it: a child, the holder of a pipe's other end, the holder of a lock. A path
// that comes back on itself is a deadlock. The one to blame is a holder, since a waiter can do nothing.
#include "explain/hang.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "explain/evidence.h"
#include "explain/record/calls.h"
#include "trace/notation.h"

namespace binsmith::explain {
namespace {

using trace::argument;
using trace::has_flag;
using Waiter = Standstill::Waiter;

struct Wait {
  // In rising order of what they tell.
  enum class Kind : uint8_t { thread, other, sleep, running, child, outside, stopped, pipe_data, pipe_room, lock };

  Kind kind = Kind::other;
  ProcessId process = no_process;
  Tid thread = 0;
  std::string doing;  // "waits for a lock on /x"
  std::vector<ProcessId> helpers;

  bool is_for_holder() const { return kind >= Kind::pipe_data; }
};

struct Path {
  std::vector<Wait> waits;
  size_t loop = SIZE_MAX;  // The wait that the last one leads back to.

  auto rank() const {
    const auto best = std::ranges::max_element(waits, {}, &Wait::kind);
    return std::tuple(loop != SIZE_MAX, best != waits.end() ? best->kind : Wait::Kind::thread, waits.size());
  }
};

class Graph {
 public:
  Graph(const History& history, const Standstill& standstill) : history_(history), standstill_(standstill) {
    for (const auto& [id, member] : standstill.members) children_[history[id].parent].push_back(id);
  }

  Path path_from(ProcessId root) {
    visit(root);
    return best_;
  }

 private:
  void visit(ProcessId id) {
    constexpr size_t longest = 500;
    const auto earlier = std::ranges::find(path_.waits, id, &Wait::process);
    if (earlier != path_.waits.end()) return consider(static_cast<size_t>(earlier - path_.waits.begin()));
    if (path_.waits.size() == longest || !visited_.insert(id).second) return consider(SIZE_MAX);
    for (const Waiter& waiter : standstill_.members.at(id).threads) {
      for (const Wait& wait : waits_of(id, waiter)) {
        path_.waits.push_back(wait);
        if (wait.helpers.empty()) consider(SIZE_MAX);
        for (const ProcessId helper : wait.helpers) visit(helper);
        path_.waits.pop_back();
      }
    }
  }

  void consider(size_t loop) {
    // A loop is a deadlock only if nobody else could end one of its waits.
    const auto has_way_out = [&](const Wait& wait) {
      return wait.is_for_holder() &&
             std::ranges::any_of(wait.helpers, [&](ProcessId helper) { return is_busy(helper); });
    };
    if (loop != SIZE_MAX && std::ranges::any_of(std::span(path_.waits).subspan(loop), has_way_out)) return;
    path_.loop = loop;
    if (best_.waits.empty() || path_.rank() > best_.rank()) best_ = path_;
  }

  bool is_busy(ProcessId id) const {
    const std::vector<Waiter>& threads = standstill_.members.at(id).threads;
    return std::ranges::any_of(
        threads, [](const Waiter& waiter) { return waiter.call.empty() || contains(waiter.call, "sleep"); });
  }

  template <typename Test>
  std::vector<ProcessId> holders(std::string_view target, Test test) const {
    std::vector<ProcessId> found;
    for (const auto& [id, member] : standstill_.members) {
      const auto holds = [&](const auto& item) { return item.second.target == target && test(item.second); };
      if (std::ranges::any_of(member.descriptors, holds)) found.push_back(id);
    }
    return found;
  }

  Opened opened(ProcessId id, std::string_view descriptor) const {
    const Descriptors& all = standstill_.members.at(id).descriptors;
    const auto found = all.find(static_cast<int>(trace::number_in(descriptor).value_or(-1)));
    Opened result = found != all.end() ? found->second : Opened();
    if (result.target.empty())
      result.target = trace::target_in(descriptor).value_or(fmt::format("descriptor {}", descriptor));
    return result;
  }

  Wait on_descriptor(Wait wait, std::string_view descriptor, bool reads) const {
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
      const bool is_input = trace::number_in(descriptor) == 0 && own.target != "standard input";
      wait.doing = fmt::format("waits to {} {}{}", reads ? "read from" : "write to",
                               is_terminal ? "the terminal" : name, is_input ? ", its standard input" : "");
    }
    return wait;
  }

  Wait on_lock(Wait wait, const Waiter& waiter) const {
    const std::string target = opened(wait.process, argument(waiter.arguments, 0)).target;
    wait.kind = Wait::Kind::lock;
    wait.doing = fmt::format("waits in {} for a lock on {}", waiter.call, target);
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
  static std::vector<std::string> polled_by(const Waiter& waiter) {
    std::vector<std::string> descriptors;
    descriptors.reserve(waiter.polled.size());
    for (const int number : waiter.polled) descriptors.push_back(std::to_string(number));
    if (waiter.call == "poll" || waiter.call == "ppoll") {
      for (const std::string_view item : trace::elements(argument(waiter.arguments, 0))) {
        if (contains(item, "POLLIN")) descriptors.emplace_back(trace::field(item, "fd"));
      }
    } else if (contains(waiter.call, "select")) {
      for (const std::string_view item : split(argument(waiter.arguments, 1), " ")) {
        if (trace::number_in(trim(item, "["))) descriptors.emplace_back(item.substr(item.starts_with('[') ? 1 : 0));
      }
    }
    return descriptors;
  }

  std::vector<Wait> waits_of(ProcessId id, const Waiter& waiter) const {
    const std::string& call = waiter.call;
    const std::string_view first = argument(waiter.arguments, 0);
    Wait wait{Wait::Kind::other, id, waiter.thread, fmt::format("waits in {}", call)};
    const auto as = [&](Wait::Kind kind, std::string doing) {
      return std::vector{Wait{kind, id, waiter.thread, std::move(doing)}};
    };
    if (waiter.is_stopped) return as(Wait::Kind::stopped, "is stopped by a signal, and waits for SIGCONT");
    if (call.empty()) return as(Wait::Kind::running, "is still running");
    if (call == "flock" || (call.starts_with("fcntl") && contains(waiter.arguments, "SETLKW")))
      return {on_lock(wait, waiter)};
    if (contains(call, "sleep") || call == "restart_syscall") return as(Wait::Kind::sleep, "sleeps");
    if (call == "connect")
      return as(Wait::Kind::outside, "waits to connect to " + address_in(argument(waiter.arguments, 1)));
    if (call.starts_with("accept"))
      return as(Wait::Kind::outside, "waits for a connection on " + opened(id, first).target);
    if (const auto path = trace::string_in(waiter.arguments); path && call.starts_with("open"))
      return as(Wait::Kind::outside,
                fmt::format("waits to open {}, as one does a named pipe until its other end is opened", path->bytes));
    if (call.starts_with("futex"))
      wait = {Wait::Kind::thread, id, waiter.thread,
              "waits in futex for another thread, or for a mutex that is never released"};

    std::vector<Wait> waits;
    if (has_flag("write writev sendto sendmsg sendfile", call)) return {on_descriptor(wait, first, false)};
    if (has_flag("read readv recvfrom recvmsg splice", call)) waits.push_back(on_descriptor(wait, first, true));
    for (const std::string& descriptor : polled_by(waiter)) {
      if (!opened(id, descriptor).target.starts_with("anon_inode:"))
        waits.push_back(on_descriptor(wait, descriptor, true));
    }
    // An event loop keeps a pipe to wake itself.
    if (waits.size() > 1 || !waiter.polled.empty())
      std::erase_if(waits, [&](const Wait& one) { return one.helpers == std::vector{id}; });
    const auto children = children_.find(id);
    if (children != children_.end() && std::ranges::none_of(waits, &Wait::is_for_holder)) {
      const ProcessId named = call.starts_with("wait")
                                  ? history_.process_of(static_cast<Tid>(trace::number_in(first).value_or(-1)))
                                  : no_process;
      if (waits.empty() || !call.starts_with("re") || is_pipe(opened(id, first).target))
        waits = {{Wait::Kind::child, id, waiter.thread, "waits for its child",
                  standstill_.members.contains(named) ? std::vector{named} : children->second}};
    }
    return waits.empty() ? std::vector{wait} : waits;
  }

  const History& history_;
  const Standstill& standstill_;
  std::unordered_map<ProcessId, std::vector<ProcessId>> children_;
  std::unordered_set<ProcessId> visited_;
  Path path_;
  Path best_;
};

// The wait whose holder is to blame. In a loop, a holder that only waits for its child has the easiest way out.
std::optional<size_t> decisive_wait(const Path& path) {
  std::optional<size_t> best;
  int best_rank = 0;
  for (size_t at = path.loop != SIZE_MAX ? path.loop : 0; at < path.waits.size(); ++at) {
    const size_t next = at + 1 < path.waits.size() ? at + 1 : path.loop;
    if (!path.waits[at].is_for_holder() || next == SIZE_MAX) continue;
    const bool is_last = next + 1 == path.waits.size();
    const int rank = path.loop != SIZE_MAX                     ? (path.waits[next].kind == Wait::Kind::child ? 2 : 1)
                     : path.waits[at].kind == Wait::Kind::lock ? 2
                     : is_last                                 ? 1
                                                               : -1;
    if (rank < best_rank) continue;
    best = at;
    best_rank = rank;
  }
  // A lock that is held elsewhere ends the path, and is then the answer.
  return path.loop == SIZE_MAX && path.waits.back().kind == Wait::Kind::lock ? std::nullopt : best;
}

}  // namespace

Standstill standstill_in(const History& history) {
  Standstill standstill;
  for (const auto& [tid, thread] : history.threads()) {
    const Process& process = history[thread.process];
    if (process.end.has_come()) continue;
    Standstill::Member& member = standstill.members[thread.process];
    if (member.threads.empty()) member.descriptors = *process.dossier->descriptors;
    member.threads.push_back({tid, process.is_seen ? thread.call : "a call that the log does not show",
                              thread.arguments, thread.is_stopped});
  }
  for (auto& [id, member] : standstill.members) std::ranges::sort(member.threads, {}, &Waiter::thread);
  return standstill;
}

Cause explain_hang(const History& history, const Standstill& standstill, ProcessId root) {
  const Path path = Graph(history, standstill).path_from(root);
  Cause cause{.kind = Cause::Kind::blocked, .process = root, .thread = history[root].pid};
  cause.summary = history[root].name() + " did not finish.";
  const auto after = [&](size_t at) {
    return at + 1 < path.waits.size() ? &path.waits[at + 1] : path.loop != SIZE_MAX ? &path.waits[path.loop] : nullptr;
  };
  const auto doing = [&](size_t at) {
    const Wait& wait = path.waits[at];
    if (after(at) == nullptr) return wait.doing;
    const std::string other = after(at)->process == wait.process ? "it itself" : history[after(at)->process].name();
    switch (wait.kind) {
      case Wait::Kind::pipe_data: return fmt::format("{} whose write end {} keeps open", wait.doing, other);
      case Wait::Kind::pipe_room: return fmt::format("{}, which {} does not read", wait.doing, other);
      case Wait::Kind::lock: return fmt::format("{}, which {} holds", wait.doing, other);
      default: return fmt::format("{} {}", wait.doing, other);
    }
  };

  if (!path.waits.empty()) {
    const std::optional<size_t> decisive = decisive_wait(path);
    const size_t waiter = decisive.value_or(path.waits.size() - 1);
    const Wait& culprit = decisive ? *after(waiter) : path.waits.back();
    cause.process = culprit.process;
    cause.thread = culprit.thread;
    cause.summary = fmt::format("{}{} {}", path.loop != SIZE_MAX ? "Deadlock: " : "",
                                history[path.waits[waiter].process].name(), doing(waiter));
    if (&culprit != &path.waits[waiter])
      cause.summary += " while it " + doing(static_cast<size_t>(&culprit - path.waits.data()));
    cause.summary += '.';
  }
  cause.program = history[cause.process].program;

  constexpr size_t most_lines = 10;
  std::vector<std::string> lines;
  for (size_t at = path.waits.size() - std::min(most_lines, path.waits.size()); at < path.waits.size(); ++at) {
    const Wait& wait = path.waits[at];
    const Process& process = history[wait.process];
    lines.push_back(fmt::format("{}{} {}", with_pid(process),
                                wait.thread != process.pid ? fmt::format(", thread {},", wait.thread) : "", doing(at)));
  }
  if (lines.size() > 1 || cause.thread != history[cause.process].pid) cause.add("Waiting", std::move(lines));
  add_last_words(history[cause.process], cause);
  add_command(history, cause);
  return cause;
}

}  // namespace binsmith::explain
