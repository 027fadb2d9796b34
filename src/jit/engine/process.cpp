#include "jit/engine/process.h"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "jit/engine/engine.h"
#include "jit/report/say.h"
#include "jit/report/stats.h"

namespace binsmith::jit {
namespace {

// A trace costs as much to make as it saves in a few thousand runs.
constexpr uint64_t default_threshold = 1500;

Options options_from_environment() {
  const char* text = secure_getenv("BINSMITH_JIT");
  try {
    return parse_options(text == nullptr ? "" : text);
  } catch (const std::invalid_argument& error) {
    say("binsmith-jit: BINSMITH_JIT is ignored: {}\n", error.what());
    return {};
  }
}

void after_fork_in_child() {
  Process& process = Process::get();
  // The other threads do not exist here, and may have been anywhere, so their engines are left as they are.
  std::erase_if(process.engines, [&](const Engine* engine) {
    if (engine->is_of_this_thread()) return false;
    process.cache.release_chunks(engine);
    return true;
  });
  for (Engine* engine : process.engines) engine->restart_clocks();
  process.time_spent = std::chrono::nanoseconds();
  process.nanoseconds_earned = 0;
  process.mutex.unlock();
}

void report() try {
  Process& process = Process::get();
  if (!process.options.stats && !process.options.stop_after) return;
  const std::scoped_lock lock(process.mutex);
  if (process.options.stop_after) {
    say("binsmith-jit: {} traces were entered; the last that was let run is trace {}\n", process.traces_run.load(),
        process.last_trace_allowed.load());
  }
  if (!process.options.stats) return;
  std::vector<Tally> tallies = process.past_tallies;
  for (const Engine* engine : process.engines) engine->add_tallies(tallies);
  say("{}", format_stats(tallies, {process.cache.most_used(), process.flush_count, process.time_spent.load(),
                                   process.speedup, process.advice.text()}));
} catch (const std::bad_alloc&) {
  std::fputs("binsmith-jit: no memory is left for stats\n", stderr);
}

[[gnu::constructor]] void start() { Process::get(); }

}  // namespace

Counters binsmith_jit_counters;

Process::Process(Options chosen)
    : options(std::move(chosen)),
      threshold(options.threshold.value_or(default_threshold)),
      cache(options.cache_bytes),
      listing(options.listing, options.perf_map) {
  std::atexit(report);
  pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, after_fork_in_child);
  binsmith_jit_counters.fill(static_cast<uint16_t>(options.off ? 0xffff : std::min<uint64_t>(threshold - 1, 0xffff)));
}

Process& Process::get() {
  static auto* process = new Process(options_from_environment());
  return *process;
}

void Process::count_down(uint64_t id, uint64_t times) {
  const auto count = static_cast<uint16_t>(std::min<uint64_t>(times - 1, 0xffff));
  counts_granted.fetch_add(count - std::exchange(binsmith_jit_counters[id & 0xffff], count), std::memory_order_relaxed);
}

std::chrono::nanoseconds cpu_time(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

SignalsHeld::SignalsHeld() {
  sigset_t held;
  sigfillset(&held);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) sigdelset(&held, fault);
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace binsmith::jit
