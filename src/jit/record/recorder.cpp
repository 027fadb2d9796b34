#include "jit/record/recorder.h"

#include <algorithm>
#include <utility>

#include "jit/record/emulate.h"

namespace binsmith::jit {
namespace {

constexpr size_t longest_inlined_call = 400;
constexpr unsigned most_jumps_back = 8;
// From here on, any junction will do as an end. Short traces are shared more, and run to their end more often.
constexpr size_t long_loop = 3'000;
constexpr size_t long_branch = 500;
// From leaving the interpreter's function to the next junction, as after a metamethod.
constexpr size_t longest_way_back = 150;
constexpr uint64_t highest_return = 1 << 20;

}  // namespace

Recorder::Recorder(Module& module, const Surroundings& surroundings, Kind kind, uint64_t start, uint64_t stack,
                   Scope scope)
    : module_(module),
      surroundings_(surroundings),
      kind_(kind),
      scope_(std::move(scope)),
      open_(scope_.calls.size(), {inherited, 0}),
      stack_floor_(stack - deepest_inlining) {
  path_.start = start;
  path_.stack = stack;
}

uint64_t Recorder::load(uint64_t address, unsigned size) {
  path_.observations.push_back(address);
  return path_.observations.emplace_back(peek(address, size));
}

void Recorder::store(uint64_t address, unsigned size, uint64_t value) {
  path_.observations.push_back(address);
  poke(address, size, value);
}

Recorder::Outcome Recorder::run(Machine& machine) {
  if (is_finished_) return Outcome::finished;
  // After a call, the recorder's own frames start a frame_size below where it returned.
  if (!path_.steps.empty()) stack_floor_ = std::max(stack_floor_, machine.registers[rsp] - deepest_inlining);
  for (;;) {
    if (const auto outcome = step(machine)) return *outcome;
  }
}

std::optional<Recorder::Outcome> Recorder::step(Machine& machine) {
  if (!module_.has_code_at(machine.rip)) return stop(Reason::other_module, machine);
  if (returned_at_ && path_.steps.size() - *returned_at_ > longest_way_back)
    return leave(Reason::returned, machine.rip);
  if (path_.steps.size() >= longest_trace) return leave(Reason::too_long, machine.rip);
  const Instruction& instruction = module_.lifted(machine.rip);
  if (instruction.state != Instruction::State::lifted) return stop(Reason::unsupported, machine);
  if (instruction.hook == Hook::untraced) return stop(Reason::untraced, machine);
  if (instruction.hook == Hook::leave) return leave(Reason::untraced, machine.rip);

  // Running out of memory must not leave an instruction half done.
  if (path_.observations.capacity() - path_.observations.size() < 16)
    path_.observations.reserve(2 * path_.observations.size() + 256);
  const auto observations = static_cast<uint32_t>(path_.observations.size());
  if (instruction.hook != Hook::none) {
    for (const Register argument : instruction.hook_arguments)
      path_.observations.push_back(machine.registers[argument]);
  }
  if (instruction.hook == Hook::locals) {
    for (const Register name : kept_across_calls) path_.observations.push_back(machine.registers[name]);
  }
  if (const Reason obstacle = execute(instruction, machine); obstacle != Reason::none) return stop(obstacle, machine);

  if (!std::exchange(scope_is_saved_, true)) path_.scopes.push_back(scope_);
  const uint64_t stack = machine.registers[rsp] + (instruction.flow == Flow::call ? 8 : 0);
  path_.steps.push_back({&instruction, machine.rip, observations, static_cast<uint32_t>(path_.scopes.size() - 1),
                         static_cast<int32_t>(stack - path_.stack)});
  if (instruction.flow == Flow::ret && open_.empty() && !returned_at_) returned_at_ = path_.steps.size() - 1;
  if (instruction.flow == Flow::call) return enter_call(instruction, machine);
  if (is_junction(instruction.hook)) return pass_junction(instruction, path_.observations[observations]);
  if (instruction.hook == Hook::ret && scope_.callers.depth > 0) {
    Callers& callers = changed_scope().callers;
    callers.ids[--callers.depth] = 0;
  }
  return check_calls(instruction, machine);
}

Reason Recorder::execute(const Instruction& instruction, Machine& machine) {
  if (!contains(instruction.overwrites, rsp) && instruction.flow != Flow::call)
    return emulate(instruction, machine, *this) ? Reason::none : Reason::unsupported;
  // The recorder's own frames are below the floor.
  Machine after = machine;
  if (!emulate(instruction, after, *this)) return Reason::unsupported;
  if (after.registers[rsp] < stack_floor_ || after.registers[rsp] > path_.stack + highest_return)
    return Reason::deep_call;
  machine = after;
  if (instruction.flow == Flow::call) poke(machine.registers[rsp] -= 8, 8, instruction.next);
  return Reason::none;
}

std::optional<Recorder::Outcome> Recorder::enter_call(const Instruction& call, Machine& machine) {
  changed_scope().calls.push_back({call.address, path_.steps.back().stack});
  open_.push_back({path_.steps.size() - 1, path_.steps.size()});

  if (!module_.has_code_at(machine.rip)) return keep_call(Reason::other_module);
  if (keeps_calls_) return keep_call(Reason::varied_call);
  if (!surroundings_.may_inline(call.address, scope_.id, machine.rip)) return keep_call(Reason::untraced);
  return std::nullopt;
}

std::optional<Recorder::Outcome> Recorder::check_calls(const Instruction& instruction, const Machine& machine) {
  while (!open_.empty() && path_.steps.back().stack >= scope_.calls.back().stack) {
    open_.pop_back();
    changed_scope().calls.pop_back();
  }
  if (open_.empty()) return std::nullopt;

  OpenCall& innermost = open_.back();
  if (instruction.flow == Flow::branch && machine.rip <= instruction.address &&
      ++innermost.jumps_back > most_jumps_back) {
    return stop(Reason::native_loop, machine);
  }
  if (path_.steps.size() - innermost.first_own_step > longest_inlined_call) return stop(Reason::long_call, machine);
  return std::nullopt;
}

std::optional<Recorder::Outcome> Recorder::pass_junction(const Instruction& instruction, uint64_t id) {
  // The calls around a junction have re-entered the interpreter. They are its frames now, and stay inlined.
  Scope& scope = changed_scope();
  scope.calls.clear();
  open_.clear();
  returned_at_.reset();
  const bool is_head = path_.steps.size() == 1 && kind_ != Kind::side;
  // A merge without an id is known by those passed since the last id.
  if (instruction.hook == Hook::merge && id == 0) id = is_head ? scope.id : scope.id * 31 + instruction.address;
  const uint64_t from = std::exchange(scope.id, id);

  // A hook that counts is entered by the interpreter too, which does not know the callers.
  const Junction junction{instruction.address, id, instruction.hook == Hook::merge ? scope.callers : Callers{}};
  if (is_head) {
    path_.junction = junction;
    passed_.insert(junction);
    return std::nullopt;
  }

  keeps_calls_ = false;
  bool ends = instruction.hook == Hook::loop || path_.steps.size() > (kind_ == Kind::loop ? long_loop : long_branch);
  if (instruction.hook == Hook::call) {
    Callers& callers = scope.callers;
    const bool recurses = std::ranges::find(callers.ids, from) != callers.ids.end();
    ends = ends || recurses || callers.depth == callers.ids.size();
    if (!ends) callers.ids[callers.depth++] = from;
  } else if (!ends) {
    ends = ends_at(junction);
  }
  if (!ends) return std::nullopt;

  const bool closes = kind_ == Kind::loop && junction == path_.junction && path_.steps.back().stack == 0;
  path_.end = closes ? Path::End::loop : Path::End::link;
  path_.junction = junction;
  return Outcome::finished;
}

bool Recorder::ends_at(const Junction& junction) {
  if (kind_ != Kind::loop && surroundings_.has_trace(junction)) return true;
  if (kind_ == Kind::side && surroundings_.is_overcopied(junction)) return true;
  // Without CALL hooks, a loop that calls a function twice passes its junctions twice.
  return !passed_.insert(junction).second && kind_ != Kind::loop;
}

// The instruction at the machine's rip cannot be part of a trace.
Recorder::Outcome Recorder::stop(Reason reason, const Machine& machine) {
  if (open_.empty()) return leave(reason, machine.rip);
  if (reason == Reason::unsupported) path_.unsupported_in_calls.push_back(machine.rip);
  if (open_.back().step != inherited) return keep_call(reason);
  regretted_ = {scope_.calls.back().site, scope_.id};
  return leave(reason, machine.rip);
}

Recorder::Outcome Recorder::keep_call(Reason reason) {
  if (returned_at_) return leave(Reason::returned, 0);
  cut_back_to(open_.back().step + 1);
  path_.steps.back().stays_call = reason;
  open_.pop_back();
  changed_scope().calls.pop_back();
  return Outcome::calling;
}

Recorder::Outcome Recorder::leave(Reason reason, uint64_t at) {
  if (returned_at_) {
    // Whoever called the interpreter is better left to run as it was compiled.
    at = path_.steps[*returned_at_].instruction->address;
    reason = Reason::returned;
    cut_back_to(*returned_at_);
  }
  path_.end = Path::End::leave;
  path_.reason = reason;
  path_.stopped_at = at;
  return Outcome::finished;
}

void Recorder::abandon_call(Reason reason) {
  const uint64_t call = path_.steps.back().instruction->address;
  cut_back_to(path_.steps.size() - 1);
  leave(reason, call);
}

void Recorder::cut_back_to(size_t step) {
  if (step == path_.steps.size()) return;
  path_.observations.resize(path_.steps[step].observations);
  path_.steps.resize(step);
}

Scope& Recorder::changed_scope() {
  scope_is_saved_ = false;
  return scope_;
}

}  // namespace binsmith::jit
