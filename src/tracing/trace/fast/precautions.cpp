// What is done before a call that hazards.h names. The thread is stopped at it, and it has not been made.
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <climits>

#include "trace/calls/types.h"
#include "trace/fast/capture.h"
#include "trace/fast/hazards.h"

namespace binsmith::trace {
namespace {

uint64_t clone_flags_of(Tid thread, const Syscall& syscall, const Registers& arguments) {
  if (syscall.name == "clone3") return read_value<uint64_t>(thread, Remote{arguments[0]}).value_or(0);
  if (syscall.name == "clone") return arguments[0] & ~uint64_t{CSIGNAL};
  return syscall.name == "vfork" ? CLONE_VM | CLONE_VFORK : 0;
}

bool writes_from_veiled_code(Tid thread, const AddressSpace& space, const Syscall& syscall,
                             const Registers& arguments) {
  if (syscall.signature->arguments[1].writer != type::vectors) return space.was_veiled(arguments[1]);
  std::vector<iovec> vectors(std::min<uint64_t>(arguments[2], IOV_MAX));
  read_memory(thread, Remote{arguments[1]}, {reinterpret_cast<char*>(vectors.data()), vectors.size() * sizeof(iovec)});
  return std::ranges::any_of(
      vectors, [&](const iovec& it) { return space.was_veiled(reinterpret_cast<uint64_t>(it.iov_base)); });
}

enum class Reach : uint8_t { nothing, this_program, descendants };

// How far the call makes the recorder unsafe.
Reach reach_of_confinement(const Syscall& syscall, const Registers& arguments) {
  if (OwnFilter::is_installed_by(syscall, arguments) || StrictMode::is_asked_for_by(syscall, arguments))
    return Reach::descendants;
  // A thread that is taken out of the recorder would leave its return addresses on a shadow stack.
  constexpr uint32_t enable_shadow_stack = 0x5001, set_shadow_stack_status = 75;
  const auto option = static_cast<uint32_t>(arguments[0]);
  if (syscall.name == "arch_prctl") return option == enable_shadow_stack ? Reach::this_program : Reach::nothing;
  if (syscall.name != "prctl") return Reach::nothing;
  if (option == PR_SET_TSC) return Reach::descendants;
  // Without privileges we could no longer change its code, or read what it has parked.
  const bool hides = option == PR_SET_DUMPABLE && arguments[1] == 0;
  return hides || option == PR_SET_SYSCALL_USER_DISPATCH || option == set_shadow_stack_status ? Reach::this_program
                                                                                              : Reach::nothing;
}

}  // namespace

void FastCapture::prepare_for(Thread& thread, const Syscall& syscall, const SyscallInfo& info, Errands& errands) {
  const Registers arguments = std::to_array(info.seccomp.args);
  const auto [hazard, test] = hazard_of(syscall);
  if (!test.holds(arguments.data())) return;
  AddressSpace& space = *thread.space;
  switch (hazard) {
    case Hazard::none: return;
    case Hazard::starts_task: return prepare_for_task(thread, syscall, info, errands);
    case Hazard::changes_view: return prepare_for_view(thread, syscall, arguments, errands);
    case Hazard::sets_fault_action: return space.note_fault_action(errands.thread(), Remote{arguments[1]});
    case Hazard::changes_mappings:
      if (syscall.name == "mremap" && (arguments[3] & MREMAP_FIXED) != 0)
        give_up_range(thread, arguments[4], arguments[2], errands);
      return give_up_range(thread, arguments[0], arguments[1], errands);
    case Hazard::reads_buffer:
      if (!space.is_withdrawn() && writes_from_veiled_code(errands.thread(), space, syscall, arguments))
        space.withdraw(errands);
      return;
    case Hazard::confines:
      if (const Reach reach = reach_of_confinement(syscall, arguments); reach != Reach::nothing) {
        thread.lineage.shuns_recorder |= reach == Reach::descendants;
        space.withdraw(errands);
      }
  }
}

void FastCapture::prepare_for_task(Thread& thread, const Syscall& syscall, const SyscallInfo& info, Errands& errands) {
  const uint64_t flags = clone_flags_of(errands.thread(), syscall, std::to_array(info.seccomp.args));
  thread.clone_flags = flags;
  ++births_;
  if ((flags & CLONE_VM) == 0) return;
  AddressSpace& space = *thread.space;
  const bool runs_beside_us = (flags & CLONE_VFORK) == 0;
  // Threads find their lanes by their ids, and in another namespace the child's may be that of one of them.
  const bool may_share_an_id =
      (thread.moves_its_children || (flags & CLONE_NEWPID) != 0) && (runs_beside_us || space.has_threads());
  if (may_share_an_id || !syscall.is_native || (flags & CLONE_NEWTIME) != 0) return space.withdraw(errands);
  if (!runs_beside_us || space.has_threads()) return;
  for (Thread* sharer : std::vector(with_lanes_)) {
    if (sharer->space == thread.space) take_lane(*sharer);
  }
  space.expect_threads(info.instruction_pointer - call_instruction.size(), errands);
}

// The recorder would name files as the process sees them, and count time from another start.
void FastCapture::prepare_for_view(Thread& thread, const Syscall& syscall, const Registers& arguments,
                                   Errands& errands) const {
  constexpr uint64_t all = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWTIME;
  const uint64_t changed = syscall.name == "unshare" ? arguments[0]
                           : syscall.name != "setns" ? CLONE_FS
                           : arguments[1] != 0       ? arguments[1]
                                                     : all;
  thread.moves_its_children |= (changed & CLONE_NEWPID) != 0;
  const bool names_files = watch_.style.targets != Style::Targets::none || !watch_.selection.paths.empty();
  const bool changes_root = syscall.name != "unshare" && (changed & (CLONE_FS | CLONE_NEWNS)) != 0;
  if ((changed & CLONE_NEWTIME) == 0 && !(changes_root && names_files)) return;
  thread.lineage.shuns_recorder = true;
  thread.space->withdraw(errands);
}

void FastCapture::give_up_range(Thread& thread, uint64_t start, uint64_t size, Errands& errands) {
  if (!thread.space->overlaps(start, size)) return;
  if (!thread.space->is_withdrawn()) {
    for (const Thread* other : with_lanes_) {
      if (other != &thread && other->space == thread.space) ptrace(PTRACE_INTERRUPT, other->tracee->thread, 0, 0);
    }
  }
  thread.space->withdraw(errands);
  thread.space->forget_range(start, size);
}

}  // namespace binsmith::trace
