#include "explain/record/calls.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "explain/record/recorder.h"

namespace binsmith::explain {
namespace {

using trace::argument;
using trace::Event;
using trace::number_in;

struct Rule {
  void (Recorder::*record)();
  size_t at;
  bool is_needed_live;
  std::string_view calls;
};

constexpr auto rules = std::to_array<Rule>({
    {&Recorder::open, 0, true, "open creat"},
    {&Recorder::open, 1, true, "openat openat2"},
    {&Recorder::look, 0, true, "stat stat64 lstat lstat64 access"},
    {&Recorder::look, 1, true, "newfstatat fstatat64 statx faccessat faccessat2"},
    {&Recorder::look, 0, false, "readlink statfs getxattr lgetxattr"},
    {&Recorder::look, 1, false, "readlinkat"},
    {&Recorder::change, 0, true, "mkdir mknod chmod chown lchown truncate chroot setxattr lsetxattr umount2"},
    {&Recorder::change, 1, true, "mkdirat mknodat fchmodat fchownat link symlink mount"},
    {&Recorder::change, 1, false, "utimensat"},
    {&Recorder::change, 2, true, "symlinkat"},
    {&Recorder::change, 3, true, "linkat"},
    {&Recorder::remove, 0, true, "unlink rmdir"},
    {&Recorder::remove, 1, true, "unlinkat"},
    {&Recorder::rename, 0, true, "rename"},
    {&Recorder::rename, 1, true, "renameat renameat2"},
    {&Recorder::change_folder, 0, true, "chdir fchdir"},
    {&Recorder::execute, 0, true, "execve"},
    {&Recorder::execute, 1, true, "execveat"},
    {&Recorder::close, 0, false, "close"},
    {&Recorder::close_range, 0, false, "close_range"},
    {&Recorder::duplicate, 0, false, "dup dup2 dup3"},
    {&Recorder::control, 0, true, "fcntl fcntl64"},
    {&Recorder::lock, 0, true, "flock"},
    {&Recorder::pipe, 0, true, "pipe pipe2"},
    {&Recorder::socket, 0, true, "socket accept accept4"},
    {&Recorder::make_descriptor, 0, true, "inotify_init inotify_init1 fanotify_init mq_open"},
    {&Recorder::connect, 0, true, "connect bind"},
    {&Recorder::socket_option, 0, true, "getsockopt"},
    {&Recorder::read, 0, false, "read readv pread64 recvfrom recvmsg"},
    {&Recorder::write, 0, true, "write writev pwrite64 pwritev pwritev2 sendfile sendfile64 sendto sendmsg"},
    {&Recorder::write, 2, true, "copy_file_range splice"},
    {&Recorder::use_descriptor, 0, true, "fsync fdatasync ftruncate fallocate listen fchown"},
    {&Recorder::wait, 0, false, "wait4 waitpid waitid"},
    {&Recorder::limit, 0, true, "setrlimit"},
    {&Recorder::limit, 0, false, "getrlimit ugetrlimit"},
    {&Recorder::limit, 1, true, "prlimit64"},
    {&Recorder::other, 0, true,
     "mmap mremap fork vfork clone clone3 ptrace unshare setns setuid setgid setresuid setresgid setgroups socketpair "
     "inotify_add_watch mlock mlockall sched_setscheduler setpriority perf_event_open bpf "
     "io_uring_setup fanotify_mark shmget semget msgget io_setup add_key mlock2"},
    {nullptr, 0, true, "exit_group kill tgkill tkill"},
    {nullptr, 0, false, "rt_sigreturn sigreturn"},  // Their result is whatever was interrupted.
});

// Enough to tell most calls apart, at a fraction of the cost of the standard hash.
struct CallHash {
  size_t operator()(std::string_view name) const {
    return name.empty() ? 0
                        : name.size() << 16U | static_cast<size_t>(name.front() & 0x7f) << 8U |
                              static_cast<size_t>(name.back() & 0x7f);
  }
};

const Rule* rule_for(std::string_view call) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Rule*, CallHash> table;
    for (const Rule& rule : rules) {
      for (const std::string_view name : split(rule.calls, " ")) table.emplace(name, &rule);
    }
    return table;
  }();
  const auto found = by_name.find(call);
  return found != by_name.end() ? found->second : nullptr;
}

}  // namespace

void record_entry(History& history, ProcessId id, const Event& event) {
  if (event.name == "exit_group") {
    if (const auto status = number_in(argument(event.arguments, 0)))
      history.finish(id, {End::Kind::exited, static_cast<int>(*status & 0xff)});
  } else if (event.name == "kill" || event.name == "tkill" || event.name == "tgkill") {
    history.note_sent(id, descriptor_in(argument(event.arguments, 0)),
                      argument(event.arguments, event.name == "tgkill" ? 2 : 1));
  }
}

void record_return(History& history, ProcessId id, const Event& event) {
  if (event.result == "?") return;
  const Rule* rule = rule_for(event.name);
  if (rule == nullptr && !event.error.empty()) Recorder(history, id, event, 0).other();
  if (rule != nullptr && rule->record != nullptr) (Recorder(history, id, event, rule->at).*rule->record)();
}

std::vector<std::string_view> calls_worth_stopping_at() {
  std::vector<std::string_view> names;
  for (const Rule& rule : rules) {
    if (rule.is_needed_live) std::ranges::copy(split(rule.calls, " "), std::back_inserter(names));
  }
  return names;
}

}  // namespace binsmith::explain
