// Threads that throw, switch, jump through pointers and take signals. What it prints does not depend on their timing.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

std::atomic<long> unwound, raised, ticks;
sigjmp_buf recovery;
int* volatile nowhere;

struct Guard {
  ~Guard() { ++unwound; }
};

}  // namespace

// check-rewriting knows how often this is called.
extern "C" [[gnu::noipa]] unsigned step(unsigned value, unsigned turn) {
  const Guard guard;
  if (turn % 1000 == 999) throw std::range_error("a thousandth turn");
  switch (value % 9) {
    case 0: return value * 3 + turn;
    case 1: return value ^ (turn << 7);
    case 2: return value / 5 + 11;
    case 3: return value - turn * turn;
    case 4: return ~value;
    case 5: return value + (value >> 3);
    case 6: return static_cast<unsigned>(value * 0.37) + turn;
    case 7: return __builtin_bswap32(value);
    default: return value + 1;
  }
}

[[gnu::noipa]] unsigned work(unsigned value) {
  for (unsigned turn = 0; turn < 50000; ++turn) {
    try {
      value = step(value, turn);
    } catch (const std::range_error&) {
      std::raise(SIGUSR1);
    }
  }
  return value;
}

int main() {
  std::signal(SIGUSR1, [](int) { ++raised; });
  std::signal(SIGALRM, [](int) { ++ticks; });
  std::signal(SIGSEGV, [](int) { siglongjmp(recovery, 1); });
  // These come between any two instructions, those that count included.
  const itimerval often{{0, 2000}, {0, 2000}};
  setitimer(ITIMER_REAL, &often, nullptr);

  unsigned results[4];
  std::vector<std::thread> threads;
  for (unsigned at = 0; at < 4; ++at) threads.emplace_back([&results, at] { results[at] = work(at); });
  for (std::thread& thread : threads) thread.join();
  while (ticks == 0) pause();
  for (const unsigned result : results) std::printf("%u\n", result);

  if (sigsetjmp(recovery, 1) == 0) *nowhere = 1;
  if (fork() == 0) _exit(static_cast<int>(work(9) % 100));
  int status = 0;
  wait(&status);
  std::printf("%ld unwound, %ld raised, and the child gave %d\n", unwound.load(), raised.load(), WEXITSTATUS(status));
}
