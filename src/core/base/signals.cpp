#include "base/signals.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <optional>

namespace binsmith {
namespace {

struct Inherited {
  bool is_ignored = false;
  bool is_blocked = false;
};

std::array<std::optional<Inherited>, NSIG> inherited;

// Returns whether it was blocked.
bool change_mask(int how, int number) {
  sigset_t one;
  sigset_t before;
  sigemptyset(&one);
  sigaddset(&one, number);
  sigprocmask(how, &one, &before);
  return sigismember(&before, number) == 1;
}

const Inherited& change(int number, const struct sigaction& action) {
  struct sigaction before{};
  sigaction(number, &action, &before);
  const bool was_blocked = change_mask(SIG_UNBLOCK, number);
  std::optional<Inherited>& first = inherited[static_cast<size_t>(number)];
  if (!first) first = {before.sa_handler == SIG_IGN, was_blocked};
  return *first;
}

void change(int number, sighandler_t disposition) {
  struct sigaction action{};
  action.sa_handler = disposition;
  change(number, action);
}

}  // namespace

void ignore_signal(int number) { change(number, SIG_IGN); }
void default_signal(int number) { change(number, SIG_DFL); }

bool catch_signal(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  return change(number, action).is_ignored;
}

void restore_signals() {
  for (int number = 1; number < NSIG; ++number) {
    const std::optional<Inherited>& first = inherited[static_cast<size_t>(number)];
    if (!first) continue;
    std::signal(number, first->is_ignored ? SIG_IGN : SIG_DFL);
    if (first->is_blocked) change_mask(SIG_BLOCK, number);
  }
}

void end_like(int wait_status) {
  if (WIFEXITED(wait_status)) _exit(WEXITSTATUS(wait_status));
  prctl(PR_SET_DUMPABLE, 0);
  default_signal(WTERMSIG(wait_status));
  kill(getpid(), WTERMSIG(wait_status));
  _exit(128 + WTERMSIG(wait_status));  // The first process of a container cannot be killed from within.
}

}  // namespace binsmith
