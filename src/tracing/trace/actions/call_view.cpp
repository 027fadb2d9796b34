// The table of calls gives each call a verb, and says which of its arguments are paths and descriptors. That is enough
// to read open, openat and openat2 with one rule: the path, any folder before it, and the flags after it.
#include "trace/actions/call_view.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/futex.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>

#include "trace/calls/types.h"

#define CONSTANT(name) (Constant{#name, name})

namespace binsmith::trace {

class ActionReader {
 public:
  explicit ActionReader(const CallView& call) : call_(call), row_(call.signature()) {}

  Action read() const {
    using namespace action;
    switch (row_.verb) {
      case Verb::open: return open();
      case Verb::look:
      case Verb::query: return Look{path(last(type::path))};
      case Verb::make:
      case Verb::mount:
      case Verb::remove:
      case Verb::change_link: return Change{subject()};
      case Verb::set_mode:
      case Verb::set_times:
      case Verb::change: return Change{.path = subject(), .follows_links = !ends_with(CONSTANT(AT_SYMLINK_NOFOLLOW))};
      case Verb::link: return Change{subject(), path(first(type::path))};
      case Verb::rename: return Change{subject(), path(first(type::path)), false, replaces()};
      case Verb::enter_folder: return EnterFolder{subject()};
      case Verb::close: return Close{as_unsigned(0), as_unsigned(0)};
      case Verb::close_range: return Close{as_unsigned(0), as_unsigned(1), ends_with(CONSTANT(CLOSE_RANGE_CLOEXEC))};
      case Verb::duplicate: return Duplicate{slot(0), as_int(result), ends_with(CONSTANT(O_CLOEXEC))};
      case Verb::control: return control();
      case Verb::control_device: return call_.is(1, clone_file) ? CloneFile{as_int(2), slot(0)} : Action();
      case Verb::lock: return Lock{slot(0), call_.has(1, CONSTANT(LOCK_UN)), !call_.has(1, CONSTANT(LOCK_NB))};
      case Verb::make_pipe: return pair(0, ends_with(CONSTANT(O_CLOEXEC)));
      case Verb::make_socket_pair: return pair(3, call_.has(1, CONSTANT(SOCK_CLOEXEC)));
      case Verb::make_socket: return MakeDescriptor{as_int(result), true, call_.has(1, CONSTANT(SOCK_CLOEXEC))};
      case Verb::accept: return MakeDescriptor{as_int(result), true, ends_with(CONSTANT(SOCK_CLOEXEC)), slot(0)};
      case Verb::make_descriptor: return MakeDescriptor{as_int(result), false, new_descriptor_closes_on_exec()};
      case Verb::connect:
      case Verb::bind: return connect();
      case Verb::get_option: return asks_for_socket_error() ? AskSocketError{slot(0), call_.error_at(3)} : Action();
      case Verb::read: return Transfer{.from = slot(0)};
      case Verb::write: return Transfer{.to = slot(0)};
      case Verb::copy: return Transfer{slot(0), slot(last(type::fd))};
      case Verb::send_file: return Transfer{slot(1), slot(0)};
      case Verb::map: return Map{slot(4), call_.has(2, CONSTANT(PROT_WRITE)) && is_shared_mapping()};
      case Verb::resize: return Use{slot(0), call_.number(1) == 0};
      case Verb::use: return Use{slot(0)};
      case Verb::poll: return Poll{call_.polled(0, false), call_.polled(0, true)};
      case Verb::select: return Poll{call_.polled(1, false), call_.polled(2, true)};
      case Verb::epoll: return Poll{.epoll = as_int(0)};
      case Verb::execute: return execute();
      case Verb::exit: return call_.number(0) ? Exit{as_int(0) & 0xff} : Action();
      case Verb::wait: return wait();
      case Verb::send_signal: return SendSignal{as_int(0), call_.name_of_choice(last(type::signo))};
      case Verb::futex: return futex();
      case Verb::set_limit:
      case Verb::get_limit: return limit();
      case Verb::draw_random: return DrawRandom{as_address(result)};
      case Verb::list_folder:
      case Verb::sleep:
      case Verb::ask:
      case Verb::resume:
      case Verb::none: break;
    }
    return {};
  }

 private:
  static constexpr size_t result = CallView::result;
  static constexpr size_t nowhere = 6;
  static constexpr Constant clone_file{"FICLONE", _IOW(0x94, 9, int)};

  bool is_at(size_t at, Writer& writer) const { return at < nowhere && row_.arguments[at].writer == &writer; }

  size_t first(Writer& writer) const {
    return static_cast<size_t>(std::ranges::find(row_.arguments, &writer, &Type::writer) - row_.arguments.begin());
  }

  size_t last(Writer& writer) const {
    size_t found = nowhere;
    for (size_t at = 0; at < nowhere; ++at) found = is_at(at, writer) ? at : found;
    return found;
  }

  // Of a family such as dup, dup2 and dup3, only the newest takes flags, and it takes them last.
  bool ends_with(Constant flag) const {
    const auto count = static_cast<size_t>(std::ranges::count_if(row_.arguments, &Type::exists));
    return count > 0 && row_.arguments[count - 1].names != nullptr && call_.has(count - 1, flag);
  }

  int as_int(size_t at) const { return static_cast<int>(call_.number(at).value_or(-1)); }
  unsigned as_unsigned(size_t at) const { return static_cast<unsigned>(as_int(at)); }
  uint64_t as_address(size_t at) const { return static_cast<uint64_t>(call_.number(at).value_or(0)); }
  Slot slot(size_t at) const { return call_.slot(at); }

  Path path(size_t at) const {
    Path found{.name = call_.path_name(at).value_or(Quoted())};
    if (is_at(at - 1, type::at) && !found.name.bytes.starts_with('/')) found.folder = slot(at - 1);
    return found;
  }

  // What a call acts on: its last path, or else its descriptor.
  Path subject() const { return last(type::path) != nowhere ? path(last(type::path)) : Path{slot(0)}; }

  bool replaces() const {
    return !ends_with({"RENAME_NOREPLACE", 1}) && !ends_with({"RENAME_EXCHANGE", 2}) &&
           !ends_with({"RENAME_WHITEOUT", 4});
  }

  Action open() const {
    const size_t name = first(type::path);
    action::Open open{.path = path(name), .opened = slot(result)};
    if (is_at(name + 1, type::mode)) {  // creat
      open.writes = open.creates = open.truncates = true;
      return open;
    }
    const auto has = [&](Constant flag) { return call_.has(name + 1, flag); };
    const bool does_both = has(CONSTANT(O_RDWR)) || has(CONSTANT(O_ACCMODE));
    open.reads = does_both || !has(CONSTANT(O_WRONLY));
    open.writes = does_both || !open.reads;
    open.creates = has(CONSTANT(O_CREAT));
    open.truncates = has(CONSTANT(O_TRUNC));
    open.is_exclusive = has(CONSTANT(O_EXCL));
    open.is_folder = has(CONSTANT(O_DIRECTORY)) && !has(CONSTANT(O_TMPFILE));
    open.closes_on_exec = has(CONSTANT(O_CLOEXEC));
    return open;
  }

  Action control() const {
    const auto is = [&](Constant command) { return call_.is(1, command); };
    if (is(CONSTANT(F_DUPFD)) || is(CONSTANT(F_DUPFD_CLOEXEC)))
      return action::Duplicate{slot(0), as_int(result), is(CONSTANT(F_DUPFD_CLOEXEC))};
    if (is(CONSTANT(F_SETFD))) return action::SetCloseOnExec{as_int(0), call_.has(2, CONSTANT(FD_CLOEXEC))};
    // The last of each three is only in 32-bit processes.
    const bool tries = is(CONSTANT(F_SETLK)) || is(CONSTANT(F_OFD_SETLK)) || is({"F_SETLK64", 13});
    const bool waits = is(CONSTANT(F_SETLKW)) || is(CONSTANT(F_OFD_SETLKW)) || is({"F_SETLKW64", 14});
    return tries || waits ? action::Lock{slot(0), call_.is_unlock(2), waits} : Action();
  }

  Action pair(size_t at, bool closes_on_exec) const {
    std::vector<Slot> ends = call_.slot_pair(at);
    if (ends.size() != 2) ends.assign(2, {});
    return action::MakePair{ends[0], ends[1], closes_on_exec};
  }

  bool new_descriptor_closes_on_exec() const {
    if (row_.name == "mq_open") return true;
    return row_.name == "fanotify_init" ? call_.has(0, CONSTANT(FAN_CLOEXEC)) : ends_with(CONSTANT(IN_CLOEXEC));
  }

  bool asks_for_socket_error() const { return call_.is(1, CONSTANT(SOL_SOCKET)) && call_.is(2, CONSTANT(SO_ERROR)); }
  bool is_shared_mapping() const {
    return call_.has(3, CONSTANT(MAP_SHARED)) || call_.has(3, CONSTANT(MAP_SHARED_VALIDATE));
  }

  Action futex() const {
    const auto is = [&](Constant operation) {
      return call_.is(1, operation) || call_.is(1, {operation.name, operation.value | FUTEX_CLOCK_REALTIME});
    };
    const bool is_private = is(CONSTANT(FUTEX_WAIT_PRIVATE)) || is(CONSTANT(FUTEX_WAIT_BITSET_PRIVATE));
    if (!is_private && !is(CONSTANT(FUTEX_WAIT)) && !is(CONSTANT(FUTEX_WAIT_BITSET))) return {};
    // glibc marks a mutex that has waiters with 2.
    const bool is_for_mutex = is(CONSTANT(FUTEX_WAIT_PRIVATE)) && call_.number(2) == 2;
    return action::AwaitWake{as_address(0), as_address(2), is_for_mutex, is_private, !call_.is_null(3)};
  }

  Action connect() const {
    action::Connect connect{slot(0)};
    call_.read_address(1, connect);
    return connect;
  }

  Action execute() const {
    const size_t name = first(type::path);
    return action::Execute{path(name), call_.strings(name + 1), call_.strings(name + 2), as_address(name + 2)};
  }

  Action wait() const {
    if (is_at(2, type::siginfo_at)) return action::Wait{.news = call_.child_news(2)};
    action::Wait wait{as_int(0), call_.child_news(1)};
    if (as_int(result) > 0) wait.news.sender = as_int(result);
    return wait;
  }

  Action limit() const {
    const size_t values = first(type::rlimit_at);
    if (values == 2 && as_int(0) != 0) return {};  // prlimit64 of another process.
    action::Limit limit{call_.name_of_choice(values - 1)};
    const bool is_known =
        call_.read_limit(values, limit) || (is_at(values + 1, type::rlimit_at) && call_.read_limit(values + 1, limit));
    return is_known && !limit.resource.empty() ? limit : Action();
  }

  const CallView& call_;
  const Signature& row_;
};

const Action& CallView::action() const {
  if (!action_) action_ = ActionReader(*this).read();
  return *action_;
}

}  // namespace binsmith::trace

#undef CONSTANT
