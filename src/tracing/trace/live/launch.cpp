#include "trace/live/launch.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "trace/live/filter.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

constexpr int exit_before_start = 2;

std::string why_forbidden(Tid thread) {
  const std::string theirs = proc_file(thread, "status");
  const std::string ours = proc_file(getpid(), "status");
  constexpr int may_trace_all = 19;  // CAP_SYS_PTRACE
  const bool is_privileged = (proc_number(ours, "CapEff", 16) >> may_trace_all & 1) != 0;
  const bool is_child = proc_number(theirs, "PPid") == static_cast<uint64_t>(getpid());
  const uint64_t scope = parse_number(trim(read_pseudo_file("/proc/sys/kernel/yama/ptrace_scope"))).value_or(0);

  if (const uint64_t tracer = proc_number(theirs, "TracerPid"); tracer != 0) {
    return fmt::format("{} (pid {}) already traces it, and there can be only one tracer. Run without that one",
                       trim(proc_file(static_cast<Tid>(tracer), "comm")), tracer);
  }
  if (thread == getpid()) return "a process cannot trace itself";
  if (proc_value(theirs, "State").starts_with('Z')) return "it has already ended";
  if (scope == 3) return "kernel.yama.ptrace_scope is 3, which forbids ptrace. Lower it in /etc/sysctl.d, and reboot";
  if (!is_privileged && proc_value(theirs, "Uid") != proc_value(ours, "Uid"))
    return "it runs as another user. Run as that user, or with sudo";
  if (!is_privileged && scope > (is_child ? 1U : 0U))
    return fmt::format("kernel.yama.ptrace_scope is {}. Run with sudo, or sudo sysctl kernel.yama.ptrace_scope=0",
                       scope);
  if (proc_number(ours, "Seccomp") != 0)
    return "a seccomp filter may forbid ptrace here. Start a container with --cap-add=SYS_PTRACE --security-opt "
           "seccomp=unconfined, or allow ptrace in a service's SystemCallFilter=";
  return "it is a kernel thread or has made itself undumpable, or SELinux or AppArmor forbids ptrace. Try with sudo";
}

std::string find_command(const std::string& name) {
  const auto is_file = [](const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  };
  if (contains(name, "/")) {
    if (access(name.c_str(), F_OK) != 0) throw_system_error("run", name);
    return name;
  }
  const char* folders = std::getenv("PATH");
  const std::string list = std::string(folders != nullptr ? folders : "/bin:/usr/bin") + ':';
  for (std::string_view rest = list; !rest.empty(); rest = cut(rest, ':').second) {
    const std::string_view folder = cut(rest, ':').first;
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_file(path) && access(path.c_str(), X_OK) == 0) return path;
  }
  throw Error("cannot run {}: it is in no folder of PATH", name);
}

[[noreturn]] void become(const Launch& command, const std::string& path, const Watch& watch) {
  for (const std::string& change : command.environment_changes) {
    const auto [name, value] = cut(change, '=');
    if (contains(change, "=")) {
      setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
    } else {
      unsetenv(change.c_str());
    }
  }
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (const std::string& argument : command.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  if (command.own_name) arguments.front() = const_cast<char*>(command.own_name->c_str());
  if (command.prepare) command.prepare();
  if (watch.uses_kernel_filter) install_filter(watch);
  if (const auto& user = command.user; user && (setgroups(user->groups.size(), user->groups.data()) != 0 ||
                                                setgid(user->group) != 0 || setuid(user->id) != 0)) {
    (void)write_all(STDERR_FILENO,
                    fmt::format("binsmith: cannot become user {}: {}\n", user->id, std::strerror(errno)));
    _exit(exit_before_start);
  }
  (command.searches_like_a_shell ? execvp : execv)(path.c_str(), arguments.data());
  if (command.searches_like_a_shell) _exit(errno == ENOENT ? 127 : 126);
  const char* reason = std::strerror(errno);
  (void)write_all(STDERR_FILENO, fmt::format("binsmith: cannot run {}: {}\n", printable(path), reason));
  _exit(1);
}

}  // namespace

bool seize(Tid thread, int ptrace_options) {
  if (ptrace(PTRACE_SEIZE, thread, 0, ptrace_options) == 0) return ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0;
  if (errno == ESRCH) return false;
  if (errno == ENOSYS) throw Error("cannot trace: there is no ptrace here, as under qemu-user. Run on a real kernel");
  throw Error("cannot trace process {}: {}", thread, why_forbidden(thread));
}

void drop_inherited_descriptors() {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int number : proc_numbers(getpid(), "fd")) {
    if (number != STDERR_FILENO && fcntl(number, F_GETFD) == 0) dup2(nothing.get(), number);
  }
}

Waiting launch(const Launch& command, const Watch& watch) {
  const std::string& name = command.arguments.front();
  const std::string path = command.searches_like_a_shell ? name : find_command(name);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("run", name);
  const Descriptor gate(ends[0]);
  Descriptor opener(ends[1]);

  const Tid own = getpid();
  const bool keeps_our_id = command.tracer_place != Launch::TracerPlace::parent;
  if (keeps_our_id) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Yama would let only an ancestor trace it.
  const Tid child = fork();
  if (child < 0) throw_system_error("run", name);
  if ((child == 0) != keeps_our_id) {
    // The command is to have no child that it did not start.
    if (keeps_our_id) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    restore_signals();
    close(opener.release());
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate.get(), &go, 1)) != 1) _exit(exit_before_start);
    if (keeps_our_id) prctl(PR_SET_PTRACER, 0);
    become(command, path, watch);
  }
  if (keeps_our_id && fork() != 0) _exit(0);
  if (command.tracer_place == Launch::TracerPlace::own_group) setpgid(0, 0);
  if (command.tracer_place == Launch::TracerPlace::own_session) setsid();
  return {keeps_our_id ? own : child, std::move(opener)};
}

void release(Waiting command, int ptrace_options) {
  if (!seize(command.process, ptrace_options) || !write_all(command.gate.get(), "!"))
    throw Error("the command was killed before it could start");
}

}  // namespace binsmith::trace
