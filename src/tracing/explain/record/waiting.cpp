#include "explain/record/waiting.h"

#include <algorithm>

#include "base/text.h"
#include "explain/record/targets.h"

namespace binsmith::explain {
namespace {

using trace::Verb;
using DelayKind = Delay::Kind;

std::optional<Delay> wait_on(const Dossier& dossier, const trace::Slot& slot) {
  const std::string target = target_of(dossier, slot);
  const auto known = dossier.descriptors->find(slot.number);
  if ((known != dossier.descriptors->end() && known->second.is_socket) || target.starts_with("socket:"))
    return Delay{DelayKind::peer, target.starts_with("socket:") ? "a socket" : target};
  if (is_pipe(target)) return Delay{DelayKind::pipe, target};
  if (target.starts_with("/dev/pts/") || target.starts_with("/dev/tty")) return Delay{DelayKind::input, "the terminal"};
  if (target == "standard input" || target == "/dev/random") return Delay{DelayKind::input, target};
  return {};
}

// An event loop watches many things. If it has asked a server something, or has only one, that is the one. What epoll
// watches is not known, and it also serves as a timer.
std::optional<Delay> wait_in_poll(const trace::action::Poll& poll, bool timed_out, const Dossier& dossier) {
  if (poll.epoll) {
    const bool may_be_asked = dossier.asked_socket >= 0 && (!timed_out || dossier.is_connecting);
    std::optional<Delay> wait = may_be_asked ? wait_on(dossier, {dossier.asked_socket}) : std::nullopt;
    if (wait) wait->is_guess = true;
    return wait;
  }
  std::vector<trace::Slot> slots = poll.awaited;
  slots.insert(slots.end(), poll.awaited_for_writing.begin(), poll.awaited_for_writing.end());
  if (std::ranges::count(slots, dossier.asked_socket, &trace::Slot::number) > 0)
    return wait_on(dossier, {dossier.asked_socket});
  if (slots.size() > 1) {
    std::erase_if(slots, [&](const trace::Slot& slot) {
      const auto known = dossier.descriptors->find(slot.number);
      return known == dossier.descriptors->end() || !known->second.is_socket || !contains(known->second.target, ":");
    });
    if (timed_out) return {};
  }
  return slots.size() == 1 ? wait_on(dossier, slots.front()) : std::nullopt;
}

std::optional<Delay> wait_of_any_thread(const trace::Event& event, const Dossier& dossier) {
  namespace action = trace::action;
  if (sleeps_in(event)) return Delay{DelayKind::sleep};
  const trace::Action& does = event.call->action();
  if (const auto* lock = std::get_if<action::Lock>(&does); lock != nullptr && lock->may_wait && !lock->unlocks)
    return Delay{DelayKind::lock, target_of(dossier, lock->file)};
  if (const auto* transfer = std::get_if<action::Transfer>(&does); transfer != nullptr && event.error != "EAGAIN")
    return wait_on(dossier, transfer->from ? *transfer->from : transfer->to.value());
  if (const auto* poll = std::get_if<action::Poll>(&does)) return wait_in_poll(*poll, event.result == "0", dossier);
  if (const auto* connect = std::get_if<action::Connect>(&does); connect != nullptr && event.name == "connect")
    return event.error != "EINPROGRESS" ? std::optional(Delay{DelayKind::peer, connect->address}) : std::nullopt;
  if (const auto* accept = std::get_if<action::MakeDescriptor>(&does); accept != nullptr && accept->listener)
    return Delay{DelayKind::client, target_of(dossier, *accept->listener)};
  if (const auto* use = std::get_if<action::Use>(&does); use != nullptr && event.name.ends_with("sync"))
    return Delay{DelayKind::disk};
  // Only a named pipe or a far file system makes it take so long.
  const auto* open = std::get_if<action::Open>(&does);
  if (open == nullptr || event.duration.value_or(Time()) < std::chrono::milliseconds(250)) return {};
  return Delay{DelayKind::fifo, joined(dossier.folder, open->path.name.bytes)};
}

}  // namespace

bool sleeps_in(const trace::Event& event) {
  const Verb verb = event.call->verb();
  if (verb != Verb::poll && verb != Verb::select) return verb == Verb::sleep;
  const auto& poll = std::get<trace::action::Poll>(event.call->action());
  return event.result == "0" && poll.awaited.empty() && poll.awaited_for_writing.empty();
}

const trace::action::Lock* locking_in(const trace::Event& event) {
  const Verb verb = event.call->verb();
  return verb == Verb::lock || verb == Verb::control ? std::get_if<trace::action::Lock>(&event.call->action())
                                                     : nullptr;
}

// A thread may idle while others work. So what only shows idleness counts only where nobody else can be at work.
std::optional<Delay> wait_in(const trace::Event& event, const Process& process, bool is_main_thread) {
  if (event.call->verb() == Verb::none || event.call->verb() == Verb::look) return {};
  const Dossier& dossier = *process.dossier;
  std::optional<Delay> wait = wait_of_any_thread(event, dossier);
  if (!wait) return {};
  wait->timed_out = event.error == "ETIMEDOUT" ||
                    (event.result == "0" && std::holds_alternative<trace::action::Poll>(event.call->action()));
  const bool is_for_answer = wait->kind == DelayKind::peer && (dossier.asked_socket >= 0 || event.name == "connect");
  if (!process.has_threads || is_for_answer || wait->kind == DelayKind::lock || wait->kind == DelayKind::disk)
    return wait;
  return is_main_thread && wait->kind != DelayKind::sleep ? wait : std::nullopt;
}

void note_step_of_loop(const Process& child, Process& parent, Order order) {
  Polling& polling = parent.dossier->polling;
  if (child.has_executed && has_word("sleep usleep", child.name())) {
    const auto duration = child.started && child.ended ? std::optional(*child.ended - *child.started) : std::nullopt;
    return polling.note_sleep(duration, child.ended, order, parent.delays);
  }
  if (!polling.has_slept() || !child.has_executed) return;
  // Its last failure that is no step of starting up, if it did nothing after that.
  const Failure* last = nullptr;
  for (const auto& [key, failure] : child.dossier->failures.all()) {
    if (failure.progress == child.dossier->progress && !failure.subject.empty() && !is_routine_probe(failure.subject) &&
        !is_library(failure.subject) && (last == nullptr || failure.order > last->order))
      last = &failure;
  }
  const std::string arguments = child.command.substr(std::min(child.command.find(' '), child.command.size()));
  const bool is_its_subject =
      last != nullptr && (last->call == "connect" || contains(arguments, base_name(last->subject)));
  if (child.end.is_failure() && is_its_subject) return polling.note_probe({last->subject, last->call, last->error});
  polling.note_probe({"`" + child.name() + arguments + "`", "", child.end.is_failure() ? child.end.text() : ""});
}

}  // namespace binsmith::explain
