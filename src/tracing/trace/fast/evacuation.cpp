// A signal's handler sees where the thread was. pthread_cancel unwinds from there, to run destructors; profilers and
// crash reporters walk the stack; Go and Java look the address up in their tables. None of them knows our code, and a
// handler may also never return, or make calls of its own. So no handler ever runs on top of the recorder. The thread
// is first moved to the program's own instruction for the call, or just past it, and what the recorder had begun is
// dropped.
#include "trace/fast/evacuation.h"

namespace binsmith::trace {
namespace {

using From = Evacuation::From;

Evacuation out_of_stub(Cpu cpu, const StubStep& step) {
  if (step.is_parked && !cpu.unpark_in_stub()) return {};
  cpu.go_to(step.place + (step.is_past_call ? call_instruction.size() : 0));
  return {step.is_copy ? From::program : step.is_past_call ? From::after_call : From::before_call, cpu};
}

Evacuation out_of_lane(Cpu cpu, uint64_t step, const recorder::Lane& lane, const recorder::Directory& directory) {
  const bool has_result = step > directory.call && step < directory.noted;
  const int64_t result = has_result ? cpu.result() : lane.result;
  const uint64_t number = cpu.number();
  if (!cpu.load(lane)) return {};
  if (has_result || lane.is_made != 0) {
    cpu.set_result(result);
    cpu.go_to(lane.site + call_instruction.size());
    return {step == directory.call + call_instruction.size() ? From::kernel : From::after_call, cpu};
  }
  cpu.go_to(lane.site);
  if (step != directory.call) return {From::before_call, cpu};
  cpu.set_number(number);  // The kernel may have made it restart_syscall.
  return {From::call, cpu};
}

}  // namespace

Evacuation plan_evacuation(Tid thread, const AddressSpace& space, const recorder::Lane* lane,
                           const recorder::Directory& directory) {
  std::optional<Cpu> cpu = space.has_recorder() ? Cpu::of(thread) : std::nullopt;
  if (!cpu) return {};
  if (const std::optional<StubStep> step = space.step_at(cpu->pc())) return out_of_stub(*cpu, *step);

  if (!SharedPart::is_in_recorder(cpu->pc(), cpu->stack_pointer())) return {};
  const uint64_t step = cpu->pc() - recorder_address();
  if (SharedPart::holds_stack(cpu->stack_pointer()) || step >= directory.saved)
    return lane != nullptr ? out_of_lane(*cpu, step, *lane, directory) : Evacuation();

  const std::optional<uint64_t> origin = cpu->unpark(step, directory);
  if (!origin) return {};
  const std::optional<StubStep> in_stub = space.step_at(*origin);
  cpu->go_to(in_stub ? in_stub->place : *origin);
  return {From::before_call, cpu};
}

}  // namespace binsmith::trace
