// A process group of its own would be the easy way to end a command with all its children, but would cut it off from
// the terminal, and miss what has left the group. So a keeper stands between us and the command. It inherits every
// orphan below it, and when it is told to stop, or we die, it ends its children until it has none.
//
// We have threads, so the keeper makes nothing but system calls.
#include "base/foreground.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/interruption.h"
#include "base/signals.h"
#include "base/text.h"

namespace binsmith {
namespace {

constexpr int stop_keeping = SIGUSR1;

// Returns whether it could list them.
bool signal_children(int number) {
  const Descriptor list(open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
  std::array<char, 4 * KiB> text{};
  const ssize_t size = read(list.get(), text.data(), text.size());
  pid_t child = 0;
  for (const char c : std::string_view(text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)))) {
    if (!is_digit(c) && child > 0) kill(child, number);
    child = is_digit(c) ? child * 10 + (c - '0') : 0;
  }
  return size >= 0;
}

// They get two seconds to clean up.
void end_descendants(pid_t command, const sigset_t& awaited) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (pid_t ended = 0; ended >= 0; ended = waitpid(-1, nullptr, WNOHANG)) {
    if (ended > 0) continue;
    if (!signal_children(std::chrono::steady_clock::now() < deadline ? SIGTERM : SIGKILL))
      return void(kill(command, SIGKILL));
    constexpr timespec patience{.tv_sec = 1};
    sigtimedwait(&awaited, nullptr, &patience);
  }
}

[[noreturn]] void keep(char* const* arguments) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, stop_keeping}) sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, stop_keeping);
  const pid_t command = fork();
  if (command == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    restore_signals();
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execv(arguments[0], arguments);
  }
  if (command <= 0) _exit(127);
  // A signal to the whole group also reaches the keeper's parent, which decides what it means.
  std::optional<int> result;
  while (!result && sigwaitinfo(&awaited, nullptr) != stop_keeping) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == command) result = status;
    }
  }
  if (result != 0) end_descendants(command, awaited);
  end_like(result.value_or(W_EXITCODE(0, SIGTERM)));
}

}  // namespace

int run_in_foreground(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& text) { return text.data(); });
  default_signal(SIGCHLD);  // If it is ignored, children leave no status.
  throw_if_interrupted();
  const pid_t keeper = fork();
  if (keeper < 0) throw_system_error("run", command[0]);
  if (keeper == 0) keep(arguments.data());

  // The signal may go to another of our threads, and not end a wait.
  const Descriptor exit_notice(static_cast<int>(syscall(SYS_pidfd_open, keeper, 0)));
  int status = 0;
  while (waitpid(keeper, &status, WNOHANG) == 0) {
    try {
      throw_if_interrupted();
    } catch (const Interrupted&) {
      kill(keeper, stop_keeping);
      TEMP_FAILURE_RETRY(waitpid(keeper, nullptr, 0));
      throw;
    }
    pollfd event{exit_notice.get(), POLLIN, 0};
    poll(&event, 1, 50);
  }
  throw_if_interrupted();
  return status;
}

}  // namespace binsmith
