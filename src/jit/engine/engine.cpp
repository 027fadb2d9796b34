#include "jit/engine/engine.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace binsmith::jit {
namespace {

constexpr uint32_t most_setbacks = 10;
constexpr uint32_t most_side_traces = 64;
// From here on, a tree's side traces end at their first junction.
constexpr uint32_t many_side_traces = 40;
constexpr uint8_t most_copies = 4;
constexpr size_t most_waiting = 8;

// Side traces that start in one interpreted instruction, each from the one before, soon try something more general.
constexpr uint32_t repeats_with_inlining = 4;
constexpr uint32_t repeats_with_regions = 3;
constexpr uint32_t most_repeats = 12;

// Whenever the engine allocates, the machine is fit to go on natively. So the interpreter can outlive a lack of memory.
template <typename Work>
void in_engine(const Work& work) {
  try {
    work(Engine::get());
  } catch (const std::bad_alloc&) {
    Process::get().is_off = true;
  }
}

}  // namespace

constinit thread_local Local* binsmith_jit_local = nullptr;

Engine& Engine::get() {
  [[gnu::tls_model("initial-exec")]] static thread_local Engine* engine = nullptr;
  if (engine != nullptr) return *engine;
  const SignalsHeld held;
  // A key's destructor does not run in exit(), so the main thread can still report, and run hooks from atexit().
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void*) { delete std::exchange(engine, nullptr); });
    return made;
  }();
  engine = new Engine;
  pthread_setspecific(key, engine);
  return *engine;
}

Engine::Engine() {
  const std::scoped_lock lock(process_.mutex);
  process_.engines.push_back(this);
  binsmith_jit_local = &local_;
}

Engine::~Engine() {
  const std::scoped_lock lock(process_.mutex);
  flush();
  pads_.give_all_to(process_.spare_pads);
  std::erase(process_.engines, this);
  binsmith_jit_local = nullptr;
}

Module& Engine::module_at(uint64_t address) {
  for (const auto& module : modules_) {
    if (module->has_code_at(address)) return *module;
  }
  return *modules_.emplace_back(Module::containing(address, {Pad(0).entry(), Pad(BINSMITH_JIT_PAD_COUNT).entry()}));
}

Tree& Engine::tree_at(const Junction& junction, Module& module) {
  const auto [found, is_new] = trees_.try_emplace(junction);
  Tree& tree = found->second;
  if (is_new) {
    tree.junction = junction;
    tree.module = &module;
    tree.hook = module.lifted(junction.hook).hook;
    tree.resume = module.lifted(junction.hook).next;
    tree.countdown = patience_for(tree);
    tree.tally = {.hook = tree.hook, .id = junction.id};
    charge(sizeof tree);
  }
  return tree;
}

Tree*& Engine::recent(const Junction& junction) {
  return local_.recent_trees[(junction.id / 2 + junction.hook) % local_.recent_trees.size()];
}

void Engine::on_hook(Machine& machine, uint64_t hook, uint64_t id) {
  Process::counts_granted.fetch_add(0x10000, std::memory_order_relaxed);  // The counter has wrapped round.
  if (are_traces_aside_ || referee_.is_in_match()) keep_time();
  const Junction junction{hook, id};
  const auto found = trees_.find(junction);
  Tree* tree = found == trees_.end() ? nullptr : &found->second;
  if (tree == nullptr) {
    if (process_.is_off) return Process::count_down(id, UINT64_MAX);
    const SignalsHeld held;
    Module& module = module_at(hook);
    const std::scoped_lock lock(process_.mutex);
    if (wants_flush_) flush();
    tree = &tree_at(junction, module);
  }
  if (tree->is_running()) {
    Process::count_down(id, 1);
    recent(junction) = tree;
    machine.registers[rax] = address_of(tree);
    machine.rip = tree->code;
    return;
  }
  machine.rip = tree->resume;
  if (tree->has_code()) return Process::count_down(id, passages_between_looks());
  Process::count_down(id, process_.is_off ? UINT64_MAX : process_.threshold);
  tree->countdown -= static_cast<int64_t>(std::min<uint64_t>(process_.threshold, 0x10000));
  if (tree->countdown <= 0) on_hot(machine, *tree);
}

// Functions wait longer, so that a loop which calls one gets to inline it.
int64_t Engine::patience_for(const Tree& tree) const {
  if (tree.setbacks > most_setbacks) return INT64_MAX;
  return static_cast<int64_t>(process_.threshold << tree.setbacks << (tree.hook == Hook::call ? 1 : 0));
}

void Engine::on_hot(Machine& machine, Tree& tree) {
  if (recent(tree.junction) == &tree) recent(tree.junction) = nullptr;
  machine.rip = tree.resume;
  tree.countdown = patience_for(tree);
  if (tree.setbacks > most_setbacks || tree.has_code() || is_over_budget()) return;

  const SignalsHeld held;
  if (end_waiting(&tree, nullptr)) return;
  if (const std::scoped_lock lock(process_.mutex); process_.never_traced.contains(tree.junction.id)) {
    tree.setbacks = most_setbacks + 1;
    tree.tally.gave_up = Reason::forbidden;
    return;
  }
  machine.rip = tree.junction.hook;
  const auto kind = tree.hook == Hook::loop ? Recorder::Kind::loop : Recorder::Kind::join;
  const Scope scope = {.id = tree.junction.id, .callers = tree.junction.callers, .calls = {}};
  record(machine, {Recorder(*tree.module, *this, kind, machine.rip, machine.registers[rsp], scope), &tree});
}

void Engine::on_exit(Machine& machine, Exit& exit) {
  const Machine in_trace = machine;
  const ExitState state(exit, in_trace);
  if (process_.options.verify) verifier_.arrive(exit, state);
  const bool is_check = exit.node().op == Op::check;
  if (is_check && passes_check(machine, exit)) return;

  state.each_deferred(poke);
  machine = state.machine();
  Tree& tree = *exit.trace->tree;
  if (is_check) {
    if (exit.trace->origin == nullptr) machine.rip = tree.resume;
    return;
  }
  ++tree.tally.exits;
  local_.passages_left += exit.passages_missed;
  if (const uint64_t period = process_.options.fail_guards; period != 0 && process_.guards_until_failure <= 0) {
    process_.guards_until_failure = static_cast<int64_t>(1 + process_.guards_failed++ % period);
    return;
  }
  if (--exit.countdown > 0) return;
  exit.countdown =
      exit.failures > most_setbacks ? INT64_MAX : static_cast<int64_t>(process_.threshold << exit.failures);
  if (exit.trace->is_dropped || (exit.has_shortcut() ? is_over_budget() : referee_.is_in_match())) return;
  record_side(machine, exit, state.value_of(stack_ref), state.value_of(exit.snapshot().region.anchor));
}

// With stop-after, traces are numbered as they first run: one that never does cannot be to blame.
bool Engine::passes_check(Machine& machine, const Exit& exit) {
  Trace& trace = *exit.trace;
  if (const std::optional<uint64_t> most = process_.options.stop_after; most && trace.number != 0) {
    if (trace.ordinal == 0) trace.ordinal = ++process_.traces_run;
    if (trace.ordinal == std::min(*most, process_.traces_run.load())) process_.last_trace_allowed = trace.number;
    if (trace.ordinal > *most) {
      verifier_ = {};
      return false;
    }
  }
  machine.rip = exit.lowered.jumps.front();
  return true;
}

void Engine::record_side(Machine& machine, Exit& exit, uint64_t stack, uint64_t anchor) {
  const SignalsHeld held;
  if (end_waiting(nullptr, &exit)) return;
  const Trace& parent = *exit.trace;
  const Scope& scope = parent.scopes[exit.snapshot().scope];
  const uint32_t repeats = parent.origin != nullptr && scope.id == parent.scopes.front().id ? parent.repeats + 1 : 0;
  Recording recording = {
      .recorder = Recorder(*parent.tree->module, *this, Recorder::Kind::side, machine.rip, stack, scope),
      .tree = parent.tree,
      .origin = &exit,
      .observed_anchor = anchor,
      .repeats = repeats,
      .uses_regions = repeats < repeats_with_regions || (exit.node().op != Op::apart && repeats < most_repeats - 2)};
  if (repeats >= repeats_with_inlining) recording.recorder.keep_first_calls();
  if (!exit.has_shortcut() && process_.threshold > exits_before_shortcut) {
    recording.is_shortcut = true;
    recording.recorder.record_nothing(Reason::none);
  } else if (repeats >= most_repeats || parent.tree->side_traces >= most_side_traces) {
    recording.recorder.record_nothing(Reason::too_many_side_traces);
  }
  record(machine, std::move(recording));
}

// If a place gets hot again while its recording waits for a call, the call has unwound or is recursing.
bool Engine::end_waiting(const Tree* tree, const Exit* origin) {
  const auto found = std::ranges::find_if(waiting_, [&](const Recording& recording) {
    return recording.origin == origin && (origin != nullptr || recording.tree == tree);
  });
  if (found == waiting_.end()) return false;
  abandon(take_waiting(found), Reason::never_returned);
  return true;
}

Engine::Recording Engine::take_waiting(std::list<Recording>::iterator found) {
  Recording recording = std::move(*found);
  waiting_.erase(found);
  const std::scoped_lock lock(process_.mutex);
  pads_.release(*recording.pad);
  return recording;
}

void Engine::abandon(Recording recording, Reason reason) {
  recording.recorder.abandon_call(reason);
  finish(recording);
}

void Engine::on_return(Machine& machine, Pad pad) {
  machine.rip = pad.words().return_address;
  const auto found = std::ranges::find_if(waiting_, [&](const Recording& recording) {
    return recording.pad == pad && recording.recorder.return_slot() + 8 == machine.registers[rsp];
  });
  if (found == waiting_.end()) return;
  const SignalsHeld held;
  record(machine, take_waiting(found));
}

void Engine::record(Machine& machine, Recording recording) {
  const std::chrono::nanoseconds began = cpu_time(CLOCK_THREAD_CPUTIME_ID);
  recording_for_ = recording.tree;
  if (recording.recorder.run(machine) == Recorder::Outcome::finished) {
    finish(recording);
  } else {
    const uint64_t slot = recording.recorder.return_slot();
    std::unique_lock lock(process_.mutex);
    recording.pad =
        pads_.take(recording.recorder.path().steps.back().instruction->next, everything, process_.spare_pads);
    lock.unlock();
    // A callee that has changed its own return address is not coming back here.
    if (recording.pad && peek(slot, 8) == recording.pad->words().return_address) {
      recording.pad->return_to_engine();
      poke(slot, 8, recording.pad->return_point());
    }
    if (recording.pad) {
      waiting_.push_back(std::move(recording));
    } else {
      abandon(std::move(recording), Reason::no_pads);
    }
    if (waiting_.size() > most_waiting) abandon(take_waiting(waiting_.begin()), Reason::never_returned);
  }
  const std::scoped_lock lock(process_.mutex);
  process_.time_spent = process_.time_spent.load() + (cpu_time(CLOCK_THREAD_CPUTIME_ID) - began);
  if (wants_flush_) flush();
}

bool Engine::may_inline(uint64_t site, uint64_t id, uint64_t function) const {
  const std::scoped_lock lock(process_.mutex);
  return !regretted_.contains({site, id}) && !process_.never_inlined.contains(function);
}

bool Engine::has_trace(const Junction& junction) const {
  const auto found = trees_.find(junction);
  return found != trees_.end() && found->second.has_code();
}

bool Engine::is_overcopied(const Junction& junction) const {
  const auto found = copies_.find(Junction::Hash{}(junction));
  return recording_for_->side_traces >= many_side_traces || (found != copies_.end() && found->second >= most_copies);
}

void Engine::add_tallies(std::vector<Tally>& tallies) const {
  for (const auto& [junction, tree] : trees_) {
    if (tree.tally.traces != 0 || tree.tally.gave_up != Reason::none) tallies.push_back(tree.tally);
  }
}

void binsmith_jit_on_hook(Machine* machine) noexcept {
  const uint64_t hook = machine->registers[rsi];
  machine->rip = 0;
  in_engine([&](Engine& engine) { engine.on_hook(*machine, hook, machine->registers[rdi]); });
  if (machine->rip == 0) machine->rip = decode({pointer_to<const uint8_t>(hook), 15}, hook).next;
}

void binsmith_jit_on_link(Machine* machine) noexcept {
  in_engine([&](Engine& engine) { engine.on_hot(*machine, *pointer_to<Tree>(machine->registers[rax])); });
}

void binsmith_jit_on_tick(Machine* machine) noexcept {
  in_engine([&](Engine& engine) { engine.keep_time(); });
  machine->rip = pointer_to<Tree>(machine->registers[rax])->code;
}

void binsmith_jit_on_exit(Machine* machine) noexcept {
  in_engine([&](Engine& engine) { engine.on_exit(*machine, *pointer_to<Exit>(machine->registers[rax])); });
}

void binsmith_jit_on_return(Machine* machine) noexcept {
  const Pad pad = Pad::returning_to_engine_at(peek(machine->registers[rsp], 8));
  machine->registers[rsp] += 8;
  in_engine([&](Engine& engine) { engine.on_return(*machine, pad); });
}

}  // namespace binsmith::jit
