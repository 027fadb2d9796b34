#include "trace/live/filter.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "trace/fast/hazards.h"
#include "trace/fast/program.h"
#include "trace/live/patient_wait.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

using recorder::Test;

// A call stops if all tests of any of its reasons hold.
using Reason = std::vector<Test>;

Test is_not_zero(size_t argument) {
  return {.mask = UINT64_MAX, .value = 1, .argument = static_cast<uint8_t>(argument), .is_lower_bound = true};
}

std::vector<Reason> reasons_to_stop(const Syscall& call, const Watch& watch) {
  const Selection& selection = watch.selection;
  std::vector<Reason> reasons;
  if (has_call(selection.calls, call)) {
    const Condition* condition = selection.condition_for(call);
    reasons.push_back(condition != nullptr ? Reason{condition->test()} : Reason());
  }
  if (has_word("execve seccomp prctl clone3", call.name)) reasons.emplace_back();
  if (call.name == "clone") reasons.push_back({{.mask = CLONE_UNTRACED, .value = CLONE_UNTRACED}});
  if (const PatientWait::Kind* wait = PatientWait::kind_of(call))
    reasons.push_back(wait->is_milliseconds ? Reason{is_not_zero(static_cast<size_t>(wait->timeout))} : Reason());
  if (const auto [hazard, test] = hazard_of(call); hazard != Hazard::none && watch.uses_recorder)
    reasons.push_back(test.mask != 0 ? Reason{test} : Reason());
  for (const Hook& hook : selection.hooks) {
    if (hook.call != call.name) continue;
    Reason& reason = reasons.emplace_back();
    if (hook.bits.mask != 0)
      reason.push_back({hook.bits.mask, hook.bits.value, static_cast<uint8_t>(hook.bits.argument)});
    if (hook.non_null) reason.push_back(is_not_zero(*hook.non_null));
  }
  return reasons;
}

// The program is written from its end to its start, so that each jump knows its goal. A place counts from the end.
class FilterWriter {
 public:
  using Place = size_t;

  Place here() const { return code_.size(); }
  Place answer(uint32_t action) { return add(BPF_STMT(BPF_RET | BPF_K, action)); }
  Place load(size_t offset) { return add(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<uint32_t>(offset))); }
  Place jump(Place goal) { return add(BPF_STMT(BPF_JMP | BPF_JA, static_cast<uint32_t>(here() - goal))); }

  // Neither goal may be more than 255 instructions on.
  Place branch(uint16_t comparison, uint64_t value, Place yes, Place no) {
    return add(BPF_JUMP(static_cast<uint16_t>(BPF_JMP | comparison | BPF_K), static_cast<uint32_t>(value),
                        static_cast<uint8_t>(here() - yes), static_cast<uint8_t>(here() - no)));
  }

  // The kernel compares 32 bits at a time.
  Place test(const Test& test, Place yes, Place no) {
    const auto load_half = [&](unsigned shift) {
      add(BPF_STMT(BPF_ALU | BPF_AND | BPF_K, static_cast<uint32_t>(test.mask >> shift)));
      return load(offsetof(seccomp_data, args) + sizeof(uint64_t) * test.argument + shift / 8);
    };
    branch(test.is_lower_bound ? BPF_JGE : BPF_JEQ, test.value, yes, no);
    const Place is_equal = branch(BPF_JEQ, test.value >> 32, load_half(0), no);
    if (test.is_lower_bound) branch(BPF_JGT, test.value >> 32, yes, is_equal);
    return load_half(32);
  }

  std::vector<sock_filter> finish() const { return {code_.rbegin(), code_.rend()}; }

 private:
  Place add(sock_filter instruction) {
    code_.push_back(instruction);
    return here();
  }

  std::vector<sock_filter> code_;
};

// The number is looked at first. The kernel then sees that some numbers always pass, and does not run it for those.
std::vector<sock_filter> filter_for(const Watch& watch) {
  using Place = FilterWriter::Place;
  FilterWriter out;
  const Place trace = out.answer(SECCOMP_RET_TRACE | our_filters_mark);
  if (watch.uses_recorder) {
    constexpr size_t place = offsetof(seccomp_data, instruction_pointer);
    const Place allow = out.answer(SECCOMP_RET_ALLOW);
    out.branch(BPF_JGE, recorder::plan_offset, trace, out.branch(BPF_JGE, RECORDER_ALLOWED, allow, trace));
    out.branch(BPF_JEQ, recorder_address() >> 32, out.load(place), trace);
    out.load(place + 4);
  }
  const Place stop = out.here();

  // A kernel may be newer than our names.
  const bool stops_others = watch.selection.calls.is_negated;
  Place others = stops_others ? out.jump(stop) : out.answer(SECCOMP_RET_ALLOW);
  for (const Syscall* call : native_syscalls()) {
    const std::vector<Reason> reasons = reasons_to_stop(*call, watch);
    const bool always_stops = std::ranges::any_of(reasons, &Reason::empty);
    if (stops_others ? always_stops : reasons.empty()) continue;
    const Place stops = out.jump(stop);
    Place next = always_stops ? stops : out.answer(SECCOMP_RET_ALLOW);
    for (const Reason& reason : always_stops ? std::vector<Reason>() : reasons) {
      Place holds = stops;
      for (const Test& test : reason) holds = out.test(test, holds, next);
      next = holds;
    }
    others = out.branch(BPF_JEQ, call->number, next, others);
  }

  // Those of 32-bit code and of x32 all stop.
  constexpr uint32_t x32_bit = 0x40000000;
  const Place foreign = out.jump(trace);
  out.branch(BPF_JGE, x32_bit, foreign, others);
  out.branch(BPF_JEQ, native_architecture(), out.load(offsetof(seccomp_data, nr)), foreign);
  out.load(offsetof(seccomp_data, arch));
  return out.finish();
}

}  // namespace

void install_filter(const Watch& watch) {
  std::vector<sock_filter> code = filter_for(watch);
  const sock_fprog program{static_cast<uint16_t>(code.size()), code.data()};
  // Some kernels slow down all filtered programs against speculation, unless told not to.
  const auto install = [&] {
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
  };
  // Only root may keep set-uid programs working under a filter.
  if (!install() && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) install();
}

// A filter that we are under ourselves, as in most containers, would refuse calls before ours could stop them. And
// without privileges no traced program gains any, but some tracers that may not install a filter could let it.
bool is_filter_harmless() {
  const std::string status = proc_file(getpid(), "status");
  const auto may = [&](int capability) { return (proc_number(status, "CapEff", 16) >> capability & 1) != 0; };
  return !status.empty() && proc_number(status, "Seccomp") == 0 && (may(CAP_SYS_ADMIN) || !may(CAP_SYS_PTRACE));
}

}  // namespace binsmith::trace
