#include "explain/record/calls.h"

#include "explain/record/recorder.h"

namespace binsmith::explain {

void record_entry(History& history, ProcessId id, const trace::Event& event) {
  const trace::Verb verb = event.call->verb();
  if (verb != trace::Verb::exit && verb != trace::Verb::send_signal) return;
  if (const auto* exit = std::get_if<action::Exit>(&event.call->action()))
    history.finish(id, {End::Kind::exited, exit->status});
  if (const auto* sent = std::get_if<action::SendSignal>(&event.call->action()))
    history.note_sent(id, sent->target, sent->signal);
}

void record_return(History& history, ProcessId id, const trace::Event& event) {
  if (!event.has_outcome()) return;
  Recorder recorder(history, id, event);
  switch (event.call->verb()) {
    case trace::Verb::ask:
    case trace::Verb::make_socket_pair: return recorder.record_outcome();
    case trace::Verb::none:
    case trace::Verb::control_device:
    case trace::Verb::list_folder:
    case trace::Verb::poll:
    case trace::Verb::select:
    case trace::Verb::epoll:
    case trace::Verb::futex:
    case trace::Verb::sleep:
    case trace::Verb::draw_random:
      // These are so common that one success does not make up for an earlier failure.
      if (!event.error.empty()) recorder.record_outcome();
      return;
    default: std::visit([&](const auto& action) { recorder.record(action); }, event.call->action());
  }
}

}  // namespace binsmith::explain
