// Turns the instructions that an interpreter ran for one turn of a loop into the few that the loop needs.
//
// For `x = x + 1` an interpreter fetches an opcode, jumps through a table, loads x, checks its type, adds, and stores
// the result. Copying that path as it is would save only the jump. The tempting next step is a pipeline of passes that
// each remove something, but they feed each other: a known program counter makes the opcode known, which decides a
// branch, which makes the next program counter known.
//
// So there is one pass. It executes the path once more, with nodes in place of values. Values folds each node as it is
// made, and Memory answers loads from earlier stores. Each branch becomes a guard, which leaves the trace if the branch
// would go the other way, and which later nodes may take for granted.
//
// The rule is that at every exit the interpreter finds its registers and memory as if it had run alone. A snapshot says
// how to bring that about. A guard does not leave at its own instruction but at the last checkpoint: just after the
// last store, or the start of the interpreted instruction. The interpreter repeats the few loads in between. Far fewer
// registers are live there, many guards share one snapshot, and a guard may fail for any reason or none.
//
// A loop is peeled by executing the path a second time, from the state that the first left. Every guard and load that
// the first pass made for values which do not change then folds away.
#include "jit/optimize/optimize.h"

#include <algorithm>
#include <utility>

#include "base/ensure.h"

namespace binsmith::jit {
namespace {

constexpr Ref undefined = ~Ref{0};
using Registers = std::array<Ref, register_count>;

struct Checkpoint {
  Registers registers;
  uint64_t rip;
  uint32_t step;
  uint32_t work;
  Vector<uint64_t> returns;
  int64_t stack;
  Privacy privacy;
  // Calls inlined since then may write below this without being noticed.
  int64_t dead_below = INT64_MIN;
  std::optional<uint32_t> snapshot;
};

// What the top of a loop assumes about a cell. Assumptions start as strong as can be, and only weaken.
struct Assumption {
  bool varies = false;
  bool is_deferred = false;
  bool is_lost = false;
};

class Optimizer {
 public:
  Optimizer(const Path& path, Module& module, const RangeSet& immutable, Choices choices)
      : path_(path),
        module_(module),
        choices_(choices),
        values_([this] { return snapshot_of_checkpoint(); }),
        memory_(values_, module, immutable, path.stack) {
    values_.reserve(2 * path.steps.size());
    registers_.fill(undefined);
    registers_[rsp] = stack_ref;
  }

  Body run(const Origin& origin) {
    origin.parent == nullptr ? start_root() : start_side(origin);
    if (choices_.checks_head) check(path_.start, 0);
    take_checkpoint(path_.start, 0);
    follow_path();
    if (values_.is_contradictory()) throw GiveUp{Reason::changed};

    Body body;
    body.work = work_;
    const auto end = static_cast<uint32_t>(path_.steps.size());
    if (path_.end == Path::End::leave) {
      transfer(Op::leave, path_.stopped_at, end);
    } else if (path_.end == Path::End::link || !peel()) {
      transfer(Op::link, path_.steps.back().next, end);
    }
    body.can_repeat = can_repeat_;
    body.snapshots = std::move(snapshots_);
    body.folded = memory_.finish(loop_);
    values_.move_into(body);
    prune(body);
    return body;
  }

 private:
  Ref input(Place place) { return values_.append({.op = Op::input, .immediate = place}); }
  Ref get(size_t name) {
    return registers_[name] == undefined ? 0 : registers_[name] = values_.resolve(registers_[name]);
  }
  int64_t stack() const { return values_.as_sum(registers_[rsp]).offset; }

  void start_root() {
    for (Register name = 0; name < xmm_low; ++name) {
      if (name != rsp && contains(callee_saved, name)) registers_[name] = input(name);
    }
    // A root is found by its id, so that needs no guard.
    registers_[path_.steps.front().instruction->hook_arguments[0]] = values_.constant(path_.observations.front());
  }

  void start_side(const Origin& origin) {
    Vector<Ref> made(origin.parent->nodes.size(), undefined);
    made[stack_ref] = stack_ref;
    for (const Placed& placed : origin.places) made[placed.value] = input(placed.place);
    const std::function<void(Ref&)> remake = [&](Ref& ref) {
      if (made[ref] == undefined) {
        Node node = origin.parent->nodes[ref];
        node.deferred = false;
        if (node.op != Op::constant) each_operand(node, remake);
        made[ref] = values_.make(node);
      }
      ref = made[ref];
    };
    Snapshot snapshot = *origin.snapshot;
    Snapshot::each_ref(snapshot, remake);
    for (const Holding& holding : snapshot.registers) {
      registers_[holding.name] = holding.value;
      values_.mark(holding.value, holding.marking);
    }
    memory_.inherit(snapshot, origin.observed_anchor);
    if (!choices_.uses_regions) memory_.mark_region(0, {});
  }

  void follow_path() {
    for (uint32_t index = 0; index < path_.steps.size(); ++index) {
      const Step& step = path_.steps[index];
      const Instruction& instruction = *step.instruction;
      values_.set_step(steps_before_ + index);
      is_in_detour_ = instruction.hook == Hook::in_traces || (is_in_detour_ && instruction.flow != Flow::jump);
      work_ += is_in_detour_ || instruction.hook != Hook::none || instruction.flow == Flow::jump ? 0 : 1;
      observation_ = path_.observations.data() + step.observations;
      if (instruction.stores_twice) take_checkpoint(instruction.address, index);
      bool committed = instruction.hook != Hook::none && obey(instruction);
      const Step* branch = index + 1 < path_.steps.size() ? &step + 1 : nullptr;
      const bool is_tested = branch != nullptr && branch->instruction->flow == Flow::branch &&
                             branch->instruction->hook == Hook::none && (instruction.overwrites & flag_set) != 0;
      committed = execute(instruction, is_tested ? branch : nullptr) || committed;
      const size_t observed =
          index + 1 < path_.steps.size() ? path_.steps[index + 1].observations : path_.observations.size();
      ensure(observation_ <= path_.observations.data() + observed, "a step uses only what the recorder saw at it");
      follow_stack(step);
      committed = follow_control(step, index) || committed;
      if (committed) take_checkpoint(step.stays_call == Reason::none ? step.next : instruction.next, index + 1);
    }
  }

  // These give true if the last checkpoint can no longer be gone back to, or a better one is at hand.
  bool obey(const Instruction& instruction) {
    const Ref argument = get(instruction.hook_arguments[0]);
    const Range observed = {observation_[0], observation_[1]};
    if (is_junction(instruction.hook) || instruction.hook == Hook::promote) {
      values_.guard_equal(argument, values_.constant(observed.start));
    } else if (instruction.hook == Hook::region && choices_.uses_regions) {
      memory_.escape(argument);
      memory_.mark_region(argument, observed);
    } else if (instruction.hook == Hook::locals) {
      guard_bound(argument, observed.start);
      guard_bound(get(instruction.hook_arguments[1]), observed.end);
      memory_.mark_locals(observed, stack());
      for (size_t index = 0; index < kept_across_calls.size(); ++index) {
        memory_.recognise(get(kept_across_calls[index]), observation_[2 + index]);
      }
    } else if (instruction.hook == Hook::object && argument != 0) {
      values_.mark(argument, any_object);
    } else if (instruction.hook == Hook::unshared) {
      are_objects_unshared_ = true;
    } else if (instruction.hook == Hook::structure && argument != 0 && observed.end < any_object) {
      values_.mark(argument, static_cast<Marking>(observed.end));
    } else if (instruction.hook >= Hook::promote_with && instruction.hook <= Hook::follows) {
      const Ref key = get(instruction.hook_arguments[1]);
      const bool is_known = values_.is_constant(key) && values_.value_of(key) == observed.end;
      if (is_known && instruction.hook == Hook::follows) values_.replace(argument, values_.constant(observed.start));
      if (is_known && instruction.hook != Hook::follows)
        values_.guard_equal(argument, values_.constant(observed.start));
    }
    if (!is_junction(instruction.hook)) return false;
    keep_only(callee_saved);
    return true;
  }

  // What LOCALS leaves out may differ from one time to the next.
  void guard_bound(Ref bound, uint64_t observed) {
    const auto offset = static_cast<int64_t>(observed - path_.stack);
    const bool is_in_stack = observed != 0 && fits_32_bits(offset);
    values_.guard_equal(bound, is_in_stack ? values_.plus(stack_ref, offset) : values_.constant(observed));
  }

  // A branch on the outcome is guarded before the store, as when a reference count goes down. Then no exit needs the
  // old value, and both can work on memory.
  bool execute(const Instruction& instruction, const Step* branch) {
    bool committed = false;
    std::optional<std::pair<Access, Ref>> late_store;
    locals_[0] = 0;
    for (size_t at = 1; at < instruction.nodes.size(); ++at) {
      Node node = instruction.nodes[at];
      each_operand(node, [&](Ref& operand) { operand = operand == 0 ? 0 : values_.resolve(locals_[operand]); });
      const auto access = [&] {
        const Ref pointer = pointer_of(instruction, at);
        return Access{values_.plus(node.a, node.immediate), node.size, *observation_++, locals_[pointer],
                      pointer != 0 && std::cmp_equal(instruction.nodes[pointer].immediate, rsp)};
      };
      switch (node.op) {
        case Op::constant: locals_[at] = values_.constant(static_cast<uint64_t>(node.immediate)); break;
        case Op::read: locals_[at] = get(static_cast<size_t>(node.immediate)); break;
        case Op::write: registers_[static_cast<size_t>(node.immediate)] = node.a; break;
        case Op::guard: values_.guard(node.a, node.condition); break;
        case Op::load: locals_[at] = load(access()); break;
        case Op::store:
          if (branch != nullptr)
            late_store.emplace(access(), node.b);
          else
            committed = store(access(), node.b) || committed;
          break;
        default:
          locals_[at] = values_.make(node);
          if (!is_flags(node.op) && values_.as_sum(locals_[at]).base != stack_ref) {
            each_operand(node, [&](Ref operand) { memory_.escape(operand); });
          }
      }
    }
    if (!late_store) return committed;
    guard_branch(*branch);
    return store(late_store->first, late_store->second);
  }

  void guard_branch(const Step& step) {
    const Instruction& branch = *step.instruction;
    if (branch.target != branch.next)
      values_.guard(get(flags), step.next == branch.target ? branch.condition : !branch.condition);
  }

  // The instruction's node that reads the register which an access is at a fixed offset from, or zero.
  static Ref pointer_of(const Instruction& instruction, size_t access) {
    const Ref address = instruction.nodes[access].a;
    return instruction.nodes[address].op == Op::read ? address : 0;
  }

  Ref load(const Access& access) {
    const Ref first_new = values_.size();
    const Ref value = memory_.load(access);
    const uint64_t observed = *observation_++;
    if (value < first_new) return value;
    values_.observe(value, observed);
    if (values_[value].a == stack_ref && access.size == 8) memory_.recognise(value, observed);
    return values_.resolve(value);
  }

  bool store(const Access& access, Ref value) {
    memory_.escape(value);
    const Values::Sum place = values_.as_sum(access.address);
    const bool is_dead_at_checkpoint = place.base == stack_ref && place.offset + access.size <= checkpoint_.dead_below;
    return memory_.store(access, value) && !is_dead_at_checkpoint;
  }

  void follow_stack(const Step& step) {
    if (values_.as_sum(get(rsp)).base == stack_ref) return;
    const Ref expected = values_.plus(stack_ref, step.stack);
    values_.guard_equal(get(rsp), expected);
    registers_[rsp] = expected;
  }

  bool follow_control(const Step& step, uint32_t index) {
    const Instruction& instruction = *step.instruction;
    if (instruction.flow == Flow::next || instruction.hook != Hook::none) return false;
    if (instruction.flow == Flow::branch) {
      guard_branch(step);
      return false;
    }
    // For a call that was inlined at first, `next` is still where it went.
    if (instruction.target == 0) guard_destination(values_.resolve(locals_[instruction.destination]), step.next);
    if (instruction.flow == Flow::ret) {
      if (!returns_.empty()) returns_.pop_back();
      memory_.leave_call(stack());
      return stack() > checkpoint_.stack;
    }
    if (instruction.flow != Flow::call) return false;
    if (step.stays_call == Reason::none) return inline_call(instruction);
    keep_call(step, index);
    return true;
  }

  // A jump through a table is decided by the byte that indexes it. That is cheaper to check, and teaches more.
  void guard_destination(Ref destination, uint64_t observed) {
    if (const std::optional<Ref> index = small_source_of(destination);
        index && value_given(destination, *index) == observed) {
      return values_.guard_equal(*index, values_.constant(values_.observed(*index)));
    }
    values_.guard_equal(destination, values_.constant(observed));
  }

  std::optional<Ref> small_source_of(Ref value) const {
    for (;; value = values_[value].a) {
      const Node& node = values_[value];
      if (node.op == Op::load && node.size <= 2) return value;
      if (node.op != Op::load && (node.op < Op::add || node.op > Op::extend_signed || !values_.is_constant(node.b)))
        return std::nullopt;
    }
  }

  // Empty if it depends on memory that may change.
  std::optional<uint64_t> value_given(Ref value, Ref source) const {
    if (value == source) return values_.observed(source);
    const Node& node = values_[value];
    const std::optional<uint64_t> a = value_given(node.a, source);
    if (!a) return std::nullopt;
    if (node.op != Op::load) return evaluate(node, *a, values_.value_of(node.b), 0);
    const uint64_t address = *a + static_cast<uint64_t>(node.immediate);
    return module_.is_read_only(address, node.size) ? std::optional(peek(address, node.size)) : std::nullopt;
  }

  bool inline_call(const Instruction& call) {
    const int64_t top = stack();
    memory_.enter_call(top);
    checkpoint_.dead_below = std::max(checkpoint_.dead_below, top);
    registers_[rsp] = values_.plus(stack_ref, top - 8);
    memory_.store({registers_[rsp], 8, path_.stack + static_cast<uint64_t>(top - 8)}, values_.constant(call.next));
    returns_.push_back(call.next);
    return top > checkpoint_.stack;
  }

  // Across a call, all of a trace's state is where the interpreter would have it, and afterwards the trace assumes
  // nothing. So the callee may unwind, re-enter the interpreter, or have this very trace thrown away.
  void keep_call(const Step& step, uint32_t index) {
    const Instruction& call = *step.instruction;
    // The compiler may know that the callee leaves scratch registers alone, even through a pointer, as for TLSDESC.
    const RegisterSet after = module_.live_at(call.next, returns_);
    const RegisterSet preserved = after & ~flag_set;
    const RegisterSet passed =
        module_.has_code_at(step.next) ? module_.live_at(step.next, {{call.next}}) : arguments | preserved;
    keep_only((passed & ~flag_set) | callee_saved);
    const std::optional<Ref> anchor = memory_.anchor();
    const Registers before = resolved(registers_);
    transfer(Op::call, call.address, index, step.next);

    memory_.forget_all();
    values_.end_lifetimes();
    returns_.clear();
    registers_.fill(undefined);
    for (Register name = 0; name < flags; ++name) {
      const bool survives = before[name] != undefined && contains(preserved, name);
      if (name == rsp || (!survives && !contains(results & after, name))) continue;
      registers_[name] = input(name);
      if (survives && contains(callee_saved, name)) values_.mark(registers_[name], values_.marking_of(before[name]));
    }
    registers_[rsp] = values_.plus(stack_ref, step.stack);
    for (Register name = 0; name < xmm_low && anchor && !memory_.anchor(); ++name) {
      if (!contains(callee_saved, name) || before[name] == undefined) continue;
      const Values::Sum sum = values_.as_sum(before[name]);
      if (sum.base != *anchor || sum.base <= stack_ref) continue;
      memory_.anchor_at(registers_[name], memory_.observed_anchor() + static_cast<uint64_t>(sum.offset),
                        memory_.is_vouched_for());
    }
    if (choices_.checks_everywhere) check(call.next, index + 1);
  }

  void keep_only(RegisterSet kept) {
    for (Register name = 0; name < register_count; ++name) {
      if (!contains(kept, name)) registers_[name] = undefined;
    }
  }

  Registers resolved(Registers registers) {
    for (Ref& value : registers) value = value == undefined ? undefined : values_.resolve(value);
    return registers;
  }

  void take_checkpoint(uint64_t rip, uint32_t step) {
    checkpoint_ = {registers_, rip, step, work_, returns_, stack(), memory_.privacy()};
  }

  uint32_t snapshot_of_checkpoint() {
    if (!checkpoint_.snapshot)
      checkpoint_.snapshot = snapshot(checkpoint_, module_.live_at(checkpoint_.rip, checkpoint_.returns));
    return *checkpoint_.snapshot;
  }

  uint32_t snapshot(const Checkpoint& state, RegisterSet live) {
    Snapshot& made = snapshots_.emplace_back();
    made.rip = state.rip;
    made.step = state.step + steps_before_;
    made.work = state.work;
    made.scope = path_.steps.empty() ? 0 : path_.steps[std::min<size_t>(state.step, path_.steps.size() - 1)].scope;
    made.privacy = state.privacy.below < memory_.privacy().below ? state.privacy : memory_.privacy();
    for (Register name = 0; name < register_count; ++name) {
      if (state.registers[name] == undefined || !contains(live, name)) continue;
      const Ref value = values_.resolve(state.registers[name]);
      made.registers.push_back({name, values_.marking_of(value), value});
    }
    memory_.describe(made, state.dead_below);
    return static_cast<uint32_t>(snapshots_.size() - 1);
  }

  void check(uint64_t rip, uint32_t step, bool goes_on = true) {
    take_checkpoint(rip, step);
    values_.append({.op = Op::check, .snapshot = snapshot(checkpoint_, everything), .immediate = goes_on ? 1 : 0});
  }

  void transfer(Op op, uint64_t rip, uint32_t step, uint64_t target = 0) {
    ensure(values_.as_sum(get(rsp)).base == stack_ref, "the stack pointer is known wherever a trace is left");
    memory_.commit_all();
    if (choices_.checks_everywhere) check(rip, step, false);
    take_checkpoint(rip, step);
    const RegisterSet live = op == Op::leave ? module_.live_at(rip, returns_) : everything;
    values_.append({.op = op, .snapshot = snapshot(checkpoint_, live), .immediate = static_cast<int64_t>(target)});
  }

  bool peel() {
    if (std::ranges::any_of(path_.steps, [](const Step& step) { return step.stays_call != Reason::none; }))
      return false;
    std::erase_if(memory_.cells(), [&](const Cell& cell) {
      return cell.zone == Zone::heap && (!are_objects_unshared_ || values_.marking_of(cell.pointer) != any_object);
    });
    registers_ = resolved(registers_);

    const Values values = values_;
    const Memory memory = memory_;
    const Registers registers = registers_;
    const size_t snapshot_count = snapshots_.size();
    Vector<Assumption> assumptions(memory_.cells().size());
    RegisterSet varying = 0;
    constexpr int most_attempts = 8;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      const Attempt outcome = try_loop(assumptions, varying);
      if (outcome == Attempt::closed) return true;
      values_ = values;
      memory_ = memory;
      registers_ = registers;
      snapshots_.resize(snapshot_count);
      returns_.clear();
      loop_ = steps_before_ = 0;
      if (outcome == Attempt::hopeless) break;
    }
    return false;
  }

  enum class Attempt : uint8_t { closed, weakened, hopeless };

  Attempt try_loop(Vector<Assumption>& assumptions, RegisterSet& varying) {
    const std::optional<Ref> anchor = memory_.anchor();
    const Vector<Cell> top = open_loop(assumptions, varying);
    const Registers top_registers = registers_;
    const auto length = static_cast<uint32_t>(path_.steps.size());
    steps_before_ = length - 1;
    // The first step is the hook, which was also the last.
    if (choices_.checks_everywhere) check(path_.steps.front().next, 1);
    take_checkpoint(path_.steps.front().next, 1);
    follow_path();
    if (memory_.anchor() != anchor) return Attempt::hopeless;

    bool weakened = false;
    const auto weaken = [&](bool& assumed) { weakened = !std::exchange(assumed, true) || weakened; };
    for (Register name = 0; name < xmm_low; ++name) {
      const Ref first = top_registers[name];
      if (first == undefined) continue;
      if (contains(varying, name)) {
        values_.edit(first).b = get(name);
      } else if (get(name) != values_.resolve(first)) {
        // The frame moves: this is recursion that only looks like a loop.
        if (first != 0 && first == anchor) return Attempt::hopeless;
        varying |= only(name);
        weakened = true;
      }
    }
    for (size_t index = 0; index < top.size(); ++index) {
      Assumption& assumption = assumptions[index];
      const Cell& first = top[index];
      if (assumption.is_lost) continue;
      const auto last = std::ranges::find_if(memory_.cells(), [&](const Cell& cell) {
        return cell.base == first.base && cell.offset == first.offset && cell.size == first.size &&
               cell.zone == first.zone;
      });
      if (last == memory_.cells().end()) {
        weaken(assumption.is_lost);
        continue;
      }
      const Ref value = values_.resolve(last->value);
      if (assumption.varies) {
        values_.edit(first.value).b = value;
      } else if (value != values_.resolve(first.value)) {
        weaken(assumption.varies);
      }
      // A temporary that the next iteration overwrites unread is cheaper to store than to hold in a register.
      const bool is_temporary = assumption.varies && !values_.was_read(first.value);
      if (last->store != 0 && !is_temporary) weaken(assumption.is_deferred);
      if (assumption.is_deferred) last->store = 0;
    }
    if (weakened) return Attempt::weakened;
    can_repeat_ = !values_.is_contradictory();
    if (!can_repeat_) return Attempt::hopeless;

    memory_.commit_all();
    values_.append({.op = Op::repeat});
    return Attempt::closed;
  }

  // Gives the cells at the top of the loop.
  Vector<Cell> open_loop(const Vector<Assumption>& assumptions, RegisterSet varying) {
    const auto phi = [&](Ref first) { return values_.append({.op = Op::phi, .a = first}); };
    for (Register name = 0; name < xmm_low; ++name) {
      if (contains(varying, name)) registers_[name] = phi(registers_[name]);
    }
    Vector<Cell> top = std::exchange(memory_.cells(), {});
    for (size_t index = 0; index < top.size(); ++index) {
      Cell& cell = top[index];
      if (assumptions[index].is_lost || !assumptions[index].is_deferred) memory_.commit(cell);
      cell.value = values_.resolve(cell.value);
      if (assumptions[index].varies) cell.value = phi(cell.value);
    }
    loop_ = values_.append({.op = Op::loop});
    for (size_t index = 0; index < top.size(); ++index) {
      if (assumptions[index].is_lost) continue;
      if (assumptions[index].is_deferred) memory_.defer_store(top[index]);
      memory_.cells().push_back(top[index]);
    }
    return top;
  }

  const Path& path_;
  Module& module_;
  const Choices choices_;
  Values values_;
  Memory memory_;
  Registers registers_;
  Vector<uint64_t> returns_;
  Checkpoint checkpoint_ = {};
  Vector<Snapshot> snapshots_;
  std::array<Ref, most_nodes_in_an_instruction> locals_ = {};
  const uint64_t* observation_ = nullptr;
  uint32_t work_ = 0;
  bool is_in_detour_ = false;
  bool are_objects_unshared_ = false;
  bool can_repeat_ = true;
  Ref loop_ = 0;
  uint32_t steps_before_ = 0;
};

}  // namespace

Body optimize(const Path& path, const Origin& origin, Module& module, const RangeSet& immutable, Choices choices) {
  return Optimizer(path, module, immutable, choices).run(origin);
}

}  // namespace binsmith::jit
