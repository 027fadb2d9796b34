// Calls that make, use and close descriptors.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {

using trace::has_flag;
using trace::string_in;

void Recorder::close() { descriptors().erase(descriptor_in(argument(0))); }

void Recorder::close_range() {
  const auto first = descriptors().lower_bound(descriptor_in(argument(0)));
  const auto last = static_cast<unsigned>(descriptor_in(argument(1)));
  const auto end = std::find_if(first, descriptors().end(),
                                [&](const auto& item) { return static_cast<unsigned>(item.first) > last; });
  if (!event_.error.empty()) return;
  for (auto item = first; item != end; ++item) item->second.closes_on_exec = true;
  if (!has_flag(event_.arguments, "CLOSE_RANGE_CLOEXEC")) descriptors().erase(first, end);
}

void Recorder::duplicate() {
  if (!settle({})) return;
  Opened copy = opened();
  copy.closes_on_exec = has_flag(event_.arguments, "O_CLOEXEC") || has_flag(event_.arguments, "F_DUPFD_CLOEXEC");
  descriptors()[descriptor_in(event_.result)] = std::move(copy);
}

void Recorder::control() {
  const std::string_view command = argument(1);
  if (contains(command, "F_DUPFD")) duplicate();
  if (contains(command, "SETLK")) lock();
  if (contains(command, "F_SETFD") && event_.error.empty())
    opened().closes_on_exec = has_flag(event_.arguments, "FD_CLOEXEC");
}

void Recorder::lock() {
  if (settle(target()))
    opened().holds_lock = !has_flag(event_.arguments, "LOCK_UN") && !has_flag(event_.arguments, "F_UNLCK");
}

void Recorder::pipe() {
  const std::vector<std::string_view> ends = trace::elements(argument(0));
  if (!settle({}) || ends.size() != 2) return;
  const std::string name = trace::target_in(ends[0]).value_or(fmt::format("pipe:[{}]", history_.order()));
  const bool closes = has_flag(event_.arguments, "O_CLOEXEC");
  descriptors()[descriptor_in(ends[0])] = {name, true, false, closes};
  descriptors()[descriptor_in(ends[1])] = {name, false, true, closes};
  flow_.open_for_writing(id_, name, true);
  // A live run does not see reads. The pipe is its maker's input until another process takes it.
  if (trace::target_in(ends[0])) flow_.read(id_, name);
}

void Recorder::socket() {
  if (settle({}))
    descriptors()[descriptor_in(event_.result)] = {
        .target = "a socket", .closes_on_exec = contains(event_.arguments, "CLOEXEC"), .is_socket = true};
}

void Recorder::make_descriptor() {
  if (settle({}))
    descriptors()[descriptor_in(event_.result)] = {.target = std::string(event_.name),
                                                   .closes_on_exec = contains(event_.arguments, "CLOEXEC")};
}

void Recorder::connect() {
  const std::string address = address_in(argument(1));
  if (address.empty()) return;
  opened().target = address;
  opened().is_socket = true;
  if (event_.error != "EINPROGRESS") settle_connection(event_.name, address, event_.error);
}

// The outcome of a connect that did not wait.
void Recorder::socket_option() {
  if (!event_.error.empty() || !has_flag(argument(2), "SO_ERROR")) return;
  std::string_view error = trim(argument(3), "[]");
  // Old logs give the number, and these three are the same on the common architectures.
  error = error == "111" ? "ECONNREFUSED" : error == "110" ? "ETIMEDOUT" : error == "113" ? "EHOSTUNREACH" : error;
  settle_connection("connect", opened().target, error.starts_with('E') ? error : "");
}

// A client tries each of a host's addresses on the same port.
void Recorder::settle_connection(std::string_view call, std::string_view address, std::string_view error) {
  const std::string key = fmt::format("{}/{}", call, clamped(address, address.rfind(':') + 1));
  if (error.empty()) {
    dossier_.failures.forgive(key);
    dossier_.progress += 1;
  } else if (weight_of(call, error) > 0) {
    dossier_.failures.add(key, failure(call, error, address, false));
  }
}

void Recorder::read() {
  history_.shows_transfers = true;
  Opened& source = opened();
  if (!event_.error.empty()) {
    settle(target());
  } else if (is_pipe(source.target)) {
    flow_.read(id_, source.target);
  } else if (source.may_hold_secrets || source.is_unread_library) {
    look_at_content(source);
  }
}

// What a log shows of a file. A live run sees no reads, and looks at the file itself.
void Recorder::look_at_content(Opened& source) {
  const bool may_be_header = std::exchange(source.is_unread_library, false) && !dossier_.libraries.empty();
  const std::optional<trace::Quoted> content = string_in(argument(1));
  if (!content) return;
  if (source.may_hold_secrets)
    history_.secret_sources.learn_piece(source.target, content->bytes + (content->is_cut ? "…" : ""), history_.secrets);
  if (!may_be_header || !content->bytes.starts_with("\177ELF")) return;
  Dossier::Library& library = dossier_.libraries.back();
  library.header = content->bytes.substr(0, Dossier::Library::header_size);
  // The C library was loaded if the search went on to another.
  for (const Dossier::Library& earlier : dossier_.libraries) {
    if (base_name(earlier.path).starts_with("libc.so") && base_name(earlier.path) != base_name(library.path))
      dossier_.own_header = earlier.header;
  }
}

void Recorder::write() {
  history_.shows_transfers = true;
  const std::string_view descriptor = argument(at_);
  const int number = descriptor_in(descriptor);
  std::string& sink = descriptors()[number].target;
  if (descriptor.ends_with('>')) sink = target();
  if (!event_.error.empty()) settle(sink);
  flow_.write(id_, sink);
  if (number != 1 && number != 2) return;
  // A shell writes `echo >&2` to descriptor 1. Where both streams go to one terminal, that looks like any output.
  const bool is_error = number == 2 || (sink == history_.standard_error && !history_.has_merged_streams);
  process_.is_loud = process_.is_loud || (is_error && sink == history_.standard_error);
  if (const auto printed = number == 1 && is_pipe(sink) && history_.secret_sources.awaits_output()
                               ? string_in(argument(1))
                               : std::nullopt)
    history_.secret_sources.learn_output(dossier_.arguments, printed->bytes + (printed->is_cut ? "…" : ""),
                                         history_.secrets);
  if (event_.name.starts_with("write")) hear(is_error ? dossier_.errors : dossier_.output);
}

void Recorder::hear(Words& words) {
  if (!event_.data.empty()) return words.add(event_.data, false, history_.order());
  const std::string_view data = argument(1);
  const auto add = [&](std::string_view piece) {
    if (const auto text = string_in(piece)) words.add(text->bytes, text->is_cut, history_.order());
  };
  if (!data.starts_with('[')) return add(data);
  std::ranges::for_each(trace::elements(data), add);
}

void Recorder::use_descriptor() { settle(target()); }

}  // namespace binsmith::explain
