// What becomes of a recording: it is compiled and linked in, and later perhaps dropped or flushed.
#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/ensure.h"
#include "jit/engine/engine.h"
#include "jit/engine/ledger.h"

namespace binsmith::jit {
namespace {

constexpr uint32_t tries_to_close = 2;
constexpr std::chrono::milliseconds time_before_first_match(40);
constexpr uint64_t most_bookkeeping = 64 << 20;

uint64_t size_of(const Trace& trace) {
  uint64_t bytes = sizeof trace + trace.body.nodes.size() * sizeof(Node) + trace.scopes.size() * sizeof(Scope);
  for (const Snapshot& snapshot : trace.body.snapshots) {
    bytes += sizeof snapshot + snapshot.cells.size() * sizeof(Cell) + snapshot.registers.size() * sizeof(Holding);
  }
  for (const Exit& exit : trace.exits) bytes += sizeof exit + exit.lowered.places.size() * sizeof(Placed);
  // A node of the index of folded memory, for each.
  return bytes + trace.body.folded.size() * 80;
}

RegisterSet names_in(const Snapshot& snapshot) {
  RegisterSet names = 0;
  for (const Holding& holding : snapshot.registers) names |= only(holding.name);
  return names;
}

// The steps at which a trace passes a loop or a call. A root's own hook is counted by whoever enters it.
Vector<size_t> passages_of(const Trace& trace, const Path& path) {
  Vector<size_t> steps;
  for (size_t step = trace.origin == nullptr ? 1 : 0; step < path.steps.size(); ++step) {
    if (is_passage(path.steps[step].instruction->hook)) steps.push_back(step);
  }
  return steps;
}

// A check often fails in a loop's first iteration but not in later ones, as when the loop is run on other types.
bool is_for_another_version(const Exit& exit) {
  const Trace& trace = *exit.trace;
  if (trace.origin != nullptr || !has_loop(trace)) return false;
  const uint32_t step = trace.body.steps[exit.lowered.node];
  return step < trace.steps && std::ranges::none_of(
                                   trace.exits,
                                   [&](const Exit& other) {
                                     return other.has_shortcut() &&
                                            trace.body.steps[other.lowered.node] == step + trace.steps - 1;
                                   });
}

// Going back to the same root would fail that check again in every iteration, so such a loop gets a second tree.
Junction link_target(const Tree& tree, const Exit* origin, const Path& path) {
  Junction target = path.junction;
  if (origin != nullptr && target == tree.junction && is_for_another_version(*origin)) {
    target.callers.ids.back() = origin->trace->body.steps[origin->lowered.node];
  }
  return target;
}

}  // namespace

void Engine::finish(Recording& recording) {
  const int interpreters_errno = errno;
  const std::scoped_lock lock(process_.mutex);
  Tree& tree = *recording.tree;
  if (process_.options.stats) process_.advice.note_recording(recording.recorder.path());
  const bool is_stale =
      process_.is_off || (recording.origin != nullptr ? recording.origin->trace->is_dropped.load() : tree.has_code());
  if (const auto call = recording.recorder.regretted_call(); call && !is_stale && regretted_.insert(*call).second) {
    drop(tree, Reason::varied_call);
  } else if (!is_stale) {
    try {
      check_worth(recording);
      install(recording);
    } catch (const GiveUp& failure) {
      set_back(recording, failure.reason);
    }
  }
  errno = interpreters_errno;
}

void Engine::check_worth(const Recording& recording) {
  if (recording.origin != nullptr) return;
  const Path& path = recording.recorder.path();
  Tree& tree = *recording.tree;
  // It may have been the loop's last iteration, which would make a poor trunk for the tree.
  if (tree.hook == Hook::loop && path.end != Path::End::loop && tree.unclosed++ < tries_to_close) {
    throw GiveUp{Reason::left_loop};
  }
}

void Engine::set_back(const Recording& recording, Reason reason) {
  Tree& tree = *recording.tree;
  tree.tally.gave_up = reason;
  process_.listing.add_failure(recording.recorder.path(), reason);
  if (reason == Reason::no_executable_memory) {
    process_.is_off = true;
    wants_flush_ = true;
  } else if (reason == Reason::left_loop) {
    // Again soon, but not in step with a loop of fixed length.
    Process::count_down(tree.junction.id, tree.unclosed);
    tree.countdown = tree.unclosed;
  } else if (recording.origin != nullptr) {
    ++recording.origin->failures;
  } else {
    ++tree.setbacks;
    tree.countdown = patience_for(tree);
  }
}

void Engine::install(Recording& recording) {
  const Options& options = process_.options;
  const Path& path = recording.recorder.path();
  Tree& tree = *recording.tree;
  Origin origin;
  if (const Exit* exit = recording.origin) {
    origin = {&exit->trace->body, &exit->snapshot(), exit->lowered.places, recording.observed_anchor};
  }

  auto made = std::make_unique<Trace>();
  Trace& trace = *made;
  trace.tree = &tree;
  trace.origin = recording.origin;
  trace.steps = static_cast<uint32_t>(path.steps.size());
  trace.repeats = recording.repeats;
  trace.scopes = path.scopes;
  trace.body = optimize(path, origin, *tree.module, process_.immutable,
                        {.uses_regions = recording.uses_regions,
                         .checks_head = options.verify || (options.stop_after && !recording.is_shortcut),
                         .checks_everywhere = options.verify});
  if (!trace.body.can_repeat && tree.unclosed++ < tries_to_close) throw GiveUp{Reason::left_loop};
  const bool is_optional = trace.origin == nullptr && (tree.hook != Hook::merge || path.end == Path::End::leave);
  if (is_optional && !options.threshold && !has_loop(trace) && saving_of(trace) <= 0) {
    tree.setbacks += 3;
    throw GiveUp{path.end == Path::End::leave ? path.reason : Reason::does_not_pay};
  }
  const Lowered lowered = write_code(trace, recording);
  const uint64_t address = lowered.address;
  tree.traces.push_back(std::move(made));
  tree.tally.code_bytes += lowered.code.size();
  charge(size_of(trace));
  if (recording.is_shortcut) {
    recording.origin->code = address;
    return;
  }

  trace.number = ++process_.trace_count;
  for (const Range& range : trace.body.folded) folded_.insert({range, &tree});
  for (const Junction& junction : recording.recorder.passed()) {
    uint8_t& copies = copies_[Junction::Hash{}(junction)];
    copies = recording.origin == nullptr ? 1 : static_cast<uint8_t>(std::min(copies + 1, 255));
  }

  Tally& tally = tree.tally;
  ++tally.traces;
  if (path.end == Path::End::leave || tally.gave_up == Reason::left_loop) tally.gave_up = path.reason;
  process_.listing.add(trace, path, lowered);
  if (options.stats) process_.advice.note_trace(trace, path);
  if (recording.origin != nullptr) {
    tree.side_traces += path.steps.empty() ? 0 : 1;
    tally.side_traces += path.steps.empty() ? 0 : 1;
    const uint64_t jump = recording.origin->lowered.jumps.front();
    ensure(fits_32_bits(static_cast<int64_t>(address - (jump + 4))), "an exit can reach where it is to lead");
    CodeCache::write(jump, std::bit_cast<std::array<uint8_t, 4>>(static_cast<int32_t>(address - (jump + 4))));
    return;
  }
  tally.recorded = path.steps.size();
  tally.kept = lowered.loop_instructions != 0 ? lowered.loop_instructions : lowered.instructions;
  tree.code = tree.entry = address;
  tree.loops = has_loop(trace);
  tree.is_short_loop = is_short_loop(trace);
  if (tally.traces == 1) compiled_.push_back(&tree);
  if (!stretch_end_ && !tree.is_short_loop) stretch_end_ = std::chrono::steady_clock::now() + time_before_first_match;
  if (tree.hook != Hook::merge) Process::count_down(tree.junction.id, 1);
}

Lowered Engine::write_code(Trace& trace, const Recording& recording) {
  const Path& path = recording.recorder.path();
  const Body& body = trace.body;
  Tree& tree = *trace.tree;
  trace.exits.resize(static_cast<size_t>(std::ranges::count_if(body.nodes, is_exit, &Node::op)));
  const bool counts = process_.options.stats;
  const Vector<size_t> passages = passages_of(trace, path);
  Linkage linkage = {
      .is_root = trace.origin == nullptr,
      .first_exit = address_of(trace.exits.data()),
      .exit_size = sizeof(Exit),
      .link = path.end == Path::End::leave
                  ? 0
                  : address_of(&tree_at(link_target(*trace.tree, trace.origin, path), *tree.module)),
      .when_hot = recording.is_shortcut ? address_of(&binsmith_jit_exit) : 0,
      .pads = {},
      .balance = address_of(&tree.balance),
      .saving = saving_of(trace),
      .passages_left = address_of(&local_.passages_left),
      .passages =
          std::min(std::ssize(passages), most_passages) - (trace.origin != nullptr ? trace.origin->passages_missed : 0),
      .counts_iterations = !is_short_loop(trace),
      .tree = address_of(&tree),
      .when_due = address_of(&binsmith_jit_tick),
      .entries = counts && trace.origin == nullptr ? address_of(&tree.tally.entries) : 0,
      .iterations = counts ? address_of(&tree.tally.iterations) : 0,
      .guards_until_failure = process_.options.fail_guards != 0 ? address_of(&process_.guards_until_failure) : 0};
  try {
    for (const Node& node : body.nodes) {
      if (node.op != Op::call) continue;
      const Snapshot& snapshot = body.snapshots[node.snapshot];
      const auto pad = pads_.take(tree.module->lifted(snapshot.rip).next, names_in(snapshot), process_.spare_pads);
      if (!pad) throw GiveUp{Reason::no_pads};
      pad->words().target = static_cast<uint64_t>(node.immediate);
      trace.pads.push_back(*pad);
      linkage.pads.push_back(pad->entry());
    }
    Lowered lowered = place_code(body, linkage);
    for (size_t index = 0; index < trace.pads.size(); ++index)
      trace.pads[index].words().next = lowered.call_returns[index];
    for (size_t index = 0; index < trace.exits.size(); ++index) {
      const auto countdown = static_cast<int64_t>(std::min(process_.threshold, exits_before_shortcut));
      Exit& exit =
          trace.exits[index] = {.countdown = countdown, .trace = &trace, .lowered = std::move(lowered.exits[index])};
      const size_t step =
          exit.snapshot().step - (exit.snapshot().step >= trace.steps && trace.origin == nullptr ? trace.steps - 1 : 0);
      exit.passages_missed = static_cast<uint16_t>(passages.end() - std::ranges::lower_bound(passages, step));
    }
    return lowered;
  } catch (const GiveUp&) {
    for (const Pad pad : trace.pads) pads_.release(pad);
    throw;
  }
}

Lowered Engine::place_code(const Body& body, Linkage& linkage) {
  for (;;) {
    if (chunk_.start < chunk_.end) {
      linkage.address = chunk_.start;
      Lowered lowered = lower(body, linkage);
      if (lowered.code.size() > process_.cache.chunk_size()) throw GiveUp{Reason::too_long};
      if (chunk_.contains(chunk_.start, lowered.code.size())) {
        CodeCache::write(chunk_.start, lowered.code);
        chunk_.start += (lowered.code.size() + 31) / 32 * 32;
        return lowered;
      }
    }
    const std::optional<Range> fresh = process_.cache.take_chunk(this);
    wants_flush_ = wants_flush_ || !fresh;
    if (!fresh) throw GiveUp{Reason::cache_full};
    chunk_ = *fresh;
  }
}

void Engine::drop_users_of(Range range) {
  constexpr uint64_t largest_load = 8;
  auto next = folded_.lower_bound({{range.start - std::min(range.start, largest_load), 0}, nullptr});
  while (next != folded_.end() && next->first.start < range.end) {
    if (next->first.end <= range.start) {
      ++next;
      continue;
    }
    drop(*next->second, Reason::invalidated);
    next = folded_.erase(next);
  }
}

void Engine::drop(Tree& tree, Reason reason) {
  if (!tree.has_code()) return;
  if (!tree.is_running()) tree.countdown = patience_for(tree);
  tree.code = address_of(&binsmith_jit_cold);
  tree.entry = 0;
  for (const auto& trace : tree.traces) {
    if (trace->is_dropped.exchange(true)) continue;
    for (const Pad pad : trace->pads) pads_.release(pad);
  }
  tree.side_traces = 0;
  ++tree.setbacks;
  // Code that is freed once has simply ended.
  if (reason != Reason::none && (reason != Reason::invalidated || ++tree.invalidations > 1))
    tree.tally.gave_up = reason;
}

// What describes the code is larger than the code, so it has a cap too.
void Engine::charge(uint64_t bytes) {
  bookkeeping_bytes_ += bytes;
  process_.bookkeeping_bytes += bytes;
  wants_flush_ = wants_flush_ || process_.bookkeeping_bytes > most_bookkeeping;
}

// This thread is in the engine, so none of its traces is running, and calls return through pads.
void Engine::flush() {
  for (auto& [junction, tree] : trees_) drop(tree, Reason::none);
  for (const Recording& recording : waiting_) pads_.release(*recording.pad);
  if (process_.options.stats) add_tallies(process_.past_tallies);
  if (std::exchange(wants_flush_, false)) ++process_.flush_count;
  waiting_.clear();
  local_.recent_trees = {};
  compiled_.clear();
  trees_.clear();
  copies_.clear();
  regretted_.clear();
  folded_.clear();
  verifier_ = {};
  chunk_ = {};
  process_.cache.release_chunks(this);
  process_.bookkeeping_bytes -= std::exchange(bookkeeping_bytes_, 0);
}

}  // namespace binsmith::jit
