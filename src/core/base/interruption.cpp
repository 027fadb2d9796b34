#include "base/interruption.h"

#include <sys/wait.h>

#include <atomic>

#include "base/signals.h"

namespace binsmith {
namespace {

std::atomic<int> received = 0;
unsigned guards = 0;  // Only the outermost acts.

void note(int number, siginfo_t* /*details*/, void* /*context*/) { received = number; }

}  // namespace

InterruptionGuard::InterruptionGuard() {
  if (guards++ > 0) return;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const bool was_ignored = catch_signal(number, note);
    was_ignored ? ignore_signal(number) : caught_.push_back(number);
  }
}

InterruptionGuard::~InterruptionGuard() {
  if (--guards > 0) return;
  for (const int number : caught_) default_signal(number);
  if (received != 0) end_like(W_EXITCODE(0, received));
}

void throw_if_interrupted() {
  if (received != 0) throw Interrupted();
}

}  // namespace binsmith
