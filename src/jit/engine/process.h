// What all threads share. It is never destroyed, since threads may outlive main().
#pragma once

#include <chrono>
#include <csignal>
#include <mutex>
#include <set>

#include "jit/engine/code_cache.h"
#include "jit/engine/options.h"
#include "jit/engine/tree.h"
#include "jit/ir/range_set.h"
#include "jit/report/advice.h"
#include "jit/report/listing.h"

namespace binsmith::jit {

class Engine;

struct Process {
  explicit Process(Options chosen);
  static Process& get();

  // Sets the counter of an id to run out after so many more times, or as many as it can count.
  static void count_down(uint64_t id, uint64_t times);
  // All that was ever added to the counters.
  static inline std::atomic<int64_t> counts_granted = 0;

  const Options options;
  const uint64_t threshold;
  // These settings turn off all that depends on the clock, so that runs can be repeated exactly.
  const bool is_timed = !options.threshold && !options.stop_after && !options.verify;
  std::atomic<bool> is_off = options.off;
  int64_t guards_until_failure = 1;
  uint64_t guards_failed = 0;
  std::atomic<int64_t> nanoseconds_earned = 0;
  std::atomic<uint64_t> traces_run = 0;
  std::atomic<uint64_t> last_trace_allowed = 0;

  // Guards all that follows, and what one engine may touch of another.
  std::mutex mutex;
  std::vector<Engine*> engines;
  RangeSet immutable;
  std::set<uint64_t> never_inlined;
  std::set<uint64_t> never_traced;
  CodeCache cache;
  Pads spare_pads;
  uint64_t bookkeeping_bytes = 0;
  Listing listing;

  uint64_t trace_count = 0;
  uint64_t flush_count = 0;
  std::atomic<std::chrono::nanoseconds> time_spent;
  std::optional<double> speedup;
  Advice advice;
  std::vector<Tally> past_tallies;
};

std::chrono::nanoseconds cpu_time(clockid_t clock);

// Holds signals back while the engine allocates or has the lock, as a handler might longjmp away or run a hook.
class SignalsHeld {
 public:
  SignalsHeld();
  ~SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;

 private:
  sigset_t before_;
};

}  // namespace binsmith::jit
