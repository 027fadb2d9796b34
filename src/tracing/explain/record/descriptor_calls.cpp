// Calls that make, use and close descriptors.
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {

// Linux frees a descriptor even if close fails.
void Recorder::record(const action::Close& close) {
  if (!event_.error.empty() && event_.call->verb() != trace::Verb::close) return;
  if (close.first > INT_MAX) return;
  const auto first = descriptors().lower_bound(static_cast<int>(close.first));
  const auto end = std::find_if(first, descriptors().end(),
                                [&](const auto& item) { return static_cast<unsigned>(item.first) > close.last; });
  for (auto item = first; item != end; ++item) item->second.closes_on_exec = true;
  if (!close.only_on_exec) descriptors().erase(first, end);
  if (!descriptors().contains(dossier_.asked_socket)) dossier_.asked_socket = -1;
}

void Recorder::record(const action::Duplicate& duplicate) {
  if (!settle({})) return;
  Opened copy = opened(duplicate.original);
  copy.closes_on_exec = duplicate.closes_on_exec;
  descriptors()[duplicate.copy] = std::move(copy);
}

void Recorder::record(const action::SetCloseOnExec& setting) {
  if (event_.error.empty()) descriptors()[setting.number].closes_on_exec = setting.closes_on_exec;
}

void Recorder::record(const action::Lock& lock) {
  const std::string file = target(lock.file);
  note_probe(file, event_.error);
  if (!settle(file)) return;
  opened(lock.file).holds_lock = !lock.unlocks;
  if (lock.unlocks) return history_.claims().drop(id_, file);
  history_.claims().add({id_, process_.first, file});
}

void Recorder::record(const action::MakePair& pipe) {
  if (!settle({}) || pipe.first.number < 0) return;
  const std::string name = pipe.first.target.value_or(fmt::format("pipe:[{}]", history_.order()));
  opened(pipe.first) = {name, true, false, pipe.closes_on_exec};
  opened(pipe.second) = {name, false, true, pipe.closes_on_exec};
  flow_.open_for_writing(id_, name, true);
}

void Recorder::record(const action::MakeDescriptor& making) {
  if (!settle({})) return;
  descriptors()[making.made] = {.target = std::string(making.is_socket ? "a socket" : event_.name),
                                .closes_on_exec = making.closes_on_exec,
                                .is_socket = making.is_socket};
}

void Recorder::record(const action::Connect& connect) {
  if (connect.address.empty()) return;
  opened(connect.socket).target = connect.address;
  opened(connect.socket).is_socket = true;
  if (event_.name == "connect") dossier_.asked_socket = connect.socket.number;
  dossier_.is_connecting = event_.error == "EINPROGRESS";
  if (event_.name == "bind" && event_.error.empty()) history_.claims().add({id_, process_.first, connect.address});
  if (event_.error != "EINPROGRESS") settle_connection(event_.name, connect.address, event_.error);
}

void Recorder::record(const action::AskSocketError& asked) {
  if (event_.error.empty()) settle_connection("connect", opened(asked.socket).target, asked.error);
}

// A client tries each of a host's addresses on the same port.
void Recorder::settle_connection(std::string_view call, std::string_view address, std::string_view error) {
  const std::string key = fmt::format("{}/{}", call, clamped(address, address.rfind(':') + 1));
  note_probe(address, error);
  if (error.empty()) {
    dossier_.failures.forgive(key);
    dossier_.progress += 1;
  } else if (weight_of(call, error) > 0) {
    dossier_.failures.add(key, failure(call, error, address, false));
  }
}

void Recorder::record(const action::Transfer& transfer) {
  history_.shows_transfers = true;
  transfer.to ? write(*transfer.to) : read(transfer.from.value());
}

void Recorder::read(const trace::Slot& from) {
  Opened& source = opened(from);
  if (from.number == dossier_.asked_socket && event_.error != "EAGAIN") dossier_.asked_socket = -1;
  if (!event_.error.empty()) {
    settle(target(from));
  } else if (is_pipe(source.target)) {
    flow_.read(id_, source.target);
  } else if (!history_.is_live && (source.may_hold_secrets || source.is_unread_library)) {
    look_at_content(source);
  }
}

// What a call shows of a file. A live run looks at the file itself.
void Recorder::look_at_content(Opened& source) {
  const bool may_be_header = std::exchange(source.is_unread_library, false) && !dossier_.libraries.empty();
  const std::vector<trace::Quoted> pieces = event_.call->data();
  if (pieces.empty()) return;
  const trace::Quoted& content = pieces.front();
  if (source.may_hold_secrets)
    history_.secret_sources.learn_piece(source.target, content.with_ellipsis(), history_.secrets);
  if (!may_be_header || !content.bytes.starts_with("\177ELF")) return;
  Dossier::Library& library = dossier_.libraries.back();
  library.header = content.bytes.substr(0, Dossier::Library::header_size);
  // The C library was loaded if the search went on to another.
  for (const Dossier::Library& earlier : dossier_.libraries) {
    if (base_name(earlier.path).starts_with("libc.so") && base_name(earlier.path) != base_name(library.path))
      dossier_.own_header = earlier.header;
  }
}

void Recorder::write(const trace::Slot& to) {
  const int number = to.number;
  std::string& sink = opened(to).target;
  if (to.target) sink = target(to);
  if (!event_.error.empty()) settle(sink);
  flow_.write(id_, sink, !event_.error.empty() && is_telling_failure() ? history_.intern(event_.error) : "");
  if (opened(to).is_socket) std::tie(dossier_.asked_socket, dossier_.is_connecting) = std::pair(number, false);
  if (number != 1 && number != 2) return;
  // A shell writes `echo >&2` to descriptor 1. Where both streams go to one terminal, that looks like any output.
  const bool is_error = number == 2 || (sink == history_.standard_error && !history_.has_merged_streams);
  if (is_error) dossier_.progress_at_complaint = dossier_.progress;
  process_.is_loud = process_.is_loud || (is_error && sink == history_.standard_error);
  if (number == 1 && is_pipe(sink) && history_.secret_sources.awaits_output() &&
      event_.call->verb() == trace::Verb::write) {
    if (const std::vector<trace::Quoted> pieces = event_.call->data(); !pieces.empty())
      history_.secret_sources.learn_output(dossier_.arguments, pieces.front().with_ellipsis(), history_.secrets);
  }
  if (event_.name.starts_with("write")) hear(is_error ? dossier_.errors : dossier_.output);
}

void Recorder::hear(Words& words) {
  const auto add = [&](Bytes text, bool is_cut) {
    words.add(text, is_cut, history_.order());
    if (dossier_.last_failed_child == 0 || dossier_.denounced_child != 0) return;
    if (contains(text, "(ignored)")) dossier_.last_failed_child = 0;
    for (const Bytes cue : {"*** [", "FAILED: ", "***Failed", "***Exception", "***Timeout"}) {
      if (contains(text, cue)) dossier_.denounced_child = dossier_.last_failed_child;
    }
  };
  if (!event_.data.empty()) return add(event_.data, false);
  for (const trace::Quoted& piece : event_.call->data()) add(piece.bytes, piece.is_cut);
}

// Memory is short whatever is mapped, but other errors are about the file.
void Recorder::record(const action::Map& map) {
  dossier_.was_refused_memory |= event_.error == "ENOMEM";
  settle(event_.error.empty() || event_.error == "ENOMEM" || map.file.number < 0 ? "" : target(map.file));
}

void Recorder::record(const action::Use& use) { settle(target(use.file)); }

}  // namespace binsmith::explain
