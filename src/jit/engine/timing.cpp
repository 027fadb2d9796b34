// What the JIT may cost: the budget for compiling, and the matches that set slow traces aside.
#include <algorithm>
#include <numeric>
#include <utility>

#include "jit/engine/engine.h"

namespace binsmith::jit {
namespace {

using namespace std::chrono_literals;

// A processor runs about ten, so the program keeps a third of the gain.
constexpr int64_t instructions_for_a_nanosecond = 15;
constexpr int64_t most_debt = 8'000'000;

}  // namespace

// Whatever the program does, compiling may take only a small share of its time, and a part of what traces have saved.
bool Engine::is_over_budget() {
  if (process_.is_off) return true;
  if (!process_.is_timed) return false;
  if (referee_.is_in_match() || are_traces_aside_) return true;
  const std::chrono::nanoseconds now = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
  if (now - last_audit_ > 1ms + trees_.size() * 5us) audit(now - std::exchange(last_audit_, now));
  return process_.time_spent.load() > 4ms + now / 50 + std::chrono::nanoseconds(process_.nanoseconds_earned);
}

void Engine::audit(std::chrono::nanoseconds period) {
  int64_t saved = 0, saved_by_short_loops = 0;
  for (auto& [junction, tree] : trees_) {
    (tree.is_short_loop ? saved_by_short_loops : saved) += std::max<int64_t>(tree.balance, 0);
    // Iterations are not counted, so a loop's balance is too low.
    tree.debt = tree.loops ? 0 : std::max<int64_t>(0, tree.debt - tree.balance);
    tree.balance = 0;
    if (tree.debt < most_debt) continue;
    const SignalsHeld held;
    const std::scoped_lock lock(process_.mutex);
    drop(tree, Reason::does_not_pay);
    tree.setbacks += 3;
    tree.countdown = patience_for(tree);
    tree.debt = 0;
  }
  int64_t earned = saved / instructions_for_a_nanosecond;
  // A match leaves out the collector, so it overstates the gain.
  if (const std::optional<double> speedup = referee_.speedup())
    earned =
        std::min(earned, static_cast<int64_t>(static_cast<double>(period.count()) * std::max(*speedup - 1, 0.0) / 2));
  process_.nanoseconds_earned += earned + saved_by_short_loops / instructions_for_a_nanosecond;
}

void Engine::restart_clocks() {
  last_audit_ = stretch_start_ = {};
  progress_at_start_ = progress();
}

// How many loops and calls the program has passed, in the interpreter and in traces.
int64_t Engine::progress() const {
  const int64_t left = std::reduce(binsmith_jit_counters.begin(), binsmith_jit_counters.end(), int64_t{0});
  return Process::counts_granted - left + passages_granted_ - local_.passages_left;
}

void Engine::keep_time() {
  const int64_t passages = !process_.is_timed ? INT64_MAX / 4 : referee_.is_in_match() ? most_passages : 32768;
  passages_granted_ += passages - std::exchange(local_.passages_left, passages);
  if (!process_.is_timed || !stretch_end_ || std::chrono::steady_clock::now() < *stretch_end_) return;

  const SignalsHeld held;
  const std::scoped_lock lock(process_.mutex);
  // Threads share the hooks' counters, so the progress of one cannot be told.
  if (process_.engines.size() > 1) referee_ = {};
  const std::chrono::nanoseconds time = cpu_time(CLOCK_THREAD_CPUTIME_ID) - stretch_start_;
  const int64_t now = progress();
  const std::chrono::nanoseconds length =
      process_.engines.size() > 1 ? 100ms : referee_.end_stretch(time, now - std::exchange(progress_at_start_, now));
  if (!referee_.is_in_match()) process_.speedup = referee_.speedup();
  if (std::exchange(are_traces_aside_, !referee_.wants_traces()) != are_traces_aside_) set_aside_or_resume();
  passages_granted_ += most_passages - std::exchange(local_.passages_left, most_passages);
  stretch_start_ = cpu_time(CLOCK_THREAD_CPUTIME_ID);
  stretch_end_ = std::chrono::steady_clock::now() + length;
}

// A short loop is sure to win, and does not count its iterations. It runs in both halves of a round.
void Engine::set_aside_or_resume() {
  for (Tree* tree : compiled_) {
    if (!tree->has_code() || tree->is_short_loop) continue;
    tree->code = are_traces_aside_ ? address_of(&binsmith_jit_cold) : tree->entry.load();
    tree->countdown = are_traces_aside_ ? INT64_MAX : patience_for(*tree);
    if (tree->hook == Hook::merge) continue;
    recent(tree->junction) = are_traces_aside_ ? nullptr : tree;
    Process::count_down(tree->junction.id, are_traces_aside_ ? passages_between_looks() : 1);
  }
}

}  // namespace binsmith::jit
