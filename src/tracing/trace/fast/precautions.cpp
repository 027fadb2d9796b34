// What is done before a call that hazards.h names. The thread is stopped at it, and it has not been made.
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>

#include "trace/calls/types.h"
#include "trace/fast/capture.h"
#include "trace/fast/hazards.h"
#include "trace/live/proc.h"

namespace binsmith::trace {
namespace {

uint64_t clone_flags_of(Tid thread, const Syscall& syscall, const Registers& arguments) {
  if (syscall.name == "clone3") return read_value<uint64_t>(thread, Remote{arguments[0]}).value_or(0);
  if (syscall.name == "clone") return arguments[0] & ~uint64_t{CSIGNAL};
  return syscall.name == "vfork" ? CLONE_VM | CLONE_VFORK : 0;
}

template <typename Item>
std::vector<Item> items_at(Tid thread, uint64_t address, uint64_t count) {
  std::vector<Item> items(std::min<uint64_t>(count, IOV_MAX));
  read_memory(thread, Remote{address}, {reinterpret_cast<char*>(items.data()), items.size() * sizeof(Item)});
  return items;
}

// Whatever may be a pointer that the kernel follows.
std::vector<uint64_t> pointers_passed(Tid thread, const Syscall& syscall, const Registers& arguments) {
  std::vector<uint64_t> pointers;
  const auto add_vectors = [&](uint64_t address, uint64_t count) {
    for (const iovec& it : items_at<iovec>(thread, address, count))
      pointers.push_back(reinterpret_cast<uint64_t>(it.iov_base));
  };
  for (size_t at = 0; at < arguments.size() && syscall.signature->arguments[at].writer != nullptr; ++at) {
    Writer* const kind = syscall.signature->arguments[at].writer;
    pointers.push_back(arguments[at]);
    if (kind == type::vectors || kind == type::remote_vectors) add_vectors(arguments[at], arguments[at + 1]);
    if (kind == type::string_list)
      std::ranges::copy(items_at<uint64_t>(thread, arguments[at], 16), back_inserter(pointers));
    if (const auto message = kind == type::message ? read_value<msghdr>(thread, Remote{arguments[at]}) : std::nullopt)
      add_vectors(reinterpret_cast<uint64_t>(message->msg_iov), message->msg_iovlen);
  }
  return pointers;
}

bool is_on_a_processor(Tid thread) { return proc_value(proc_file(thread, "status"), "State").starts_with('R'); }

enum class Reach : uint8_t { nothing, this_program, descendants };

// How far the call makes the recorder unsafe.
Reach reach_of_confinement(const Syscall& syscall, const Registers& arguments) {
  if (OwnFilter::is_installed_by(syscall, arguments) || StrictMode::is_asked_for_by(syscall, arguments))
    return Reach::this_program;  // And each later one, which note_exec() sees to.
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
  AddressSpace& space = *thread.space;
  // The C library has no data in its code, and an argument that a call ignores may well point there by chance.
  const bool copies = hazard == Hazard::reads_buffer || hazard == Hazard::reads_memory;
  const auto is_veiled = [&](uint64_t address) {
    const CodeFile* file = space.veiled_file_at(address);
    return file != nullptr && (copies || !file->is_trusted());
  };
  if (space.has_patches() && can_veil() && syscall.is_native && hazard != Hazard::changes_mappings &&
      std::ranges::any_of(pointers_passed(errands.thread(), syscall, arguments), is_veiled))
    withdraw(thread, errands);

  if (!test.holds(arguments.data())) return;
  switch (hazard) {
    case Hazard::none:
    case Hazard::reads_buffer:
    case Hazard::reads_memory: return;
    case Hazard::starts_task: return prepare_for_task(thread, syscall, info, errands);
    case Hazard::changes_view: return prepare_for_view(thread, syscall, arguments, errands);
    case Hazard::sets_fault_action: return thread.fault_action->note(errands.thread(), Remote{arguments[1]});
    case Hazard::changes_mappings:
      if (syscall.name == "mremap" && (arguments[3] & MREMAP_FIXED) != 0)
        give_up_range(thread, arguments[4], arguments[2], errands);
      return give_up_range(thread, arguments[0], arguments[1], errands);
    case Hazard::counts_memory:
      if (syscall.name == "prlimit64" && arguments[2] == 0) return;
      withdraw(thread, errands);
      return space.shrink(errands);
    case Hazard::confines:
      if (const Reach reach = reach_of_confinement(syscall, arguments); reach != Reach::nothing) {
        thread.lineage.shuns_recorder |= reach == Reach::descendants;
        withdraw(thread, errands);
      }
  }
}

void FastCapture::prepare_for_task(Thread& thread, const Syscall& syscall, const SyscallInfo& info, Errands& errands) {
  const uint64_t flags = clone_flags_of(errands.thread(), syscall, std::to_array(info.seccomp.args));
  AddressSpace& space = *thread.space;
  Heritage& child = thread.for_child.emplace(thread);
  ++births_;
  child.lineage.may_have_other_id |= thread.moves_its_children || (flags & CLONE_NEWPID) != 0;
  child.lineage.shuns_recorder |= (flags & CLONE_NEWTIME) != 0;
  if ((flags & CLONE_SIGHAND) == 0) {
    const FaultAction& action = *thread.fault_action;
    child.fault_action =
        std::make_shared<FaultAction>((flags & CLONE_CLEAR_SIGHAND) != 0 ? action.without_handler() : action);
  }
  if ((flags & CLONE_VM) == 0) return void(child.space = space.copy());

  const bool runs_beside_us = (flags & CLONE_VFORK) == 0;
  // Threads find their lanes by their ids, and in another namespace the child's may be that of one of them.
  const bool may_share_an_id =
      (thread.moves_its_children || (flags & CLONE_NEWPID) != 0) && (runs_beside_us || space.has_threads());
  if (may_share_an_id || !syscall.is_native || (flags & CLONE_NEWTIME) != 0) return withdraw(thread, errands);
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
  withdraw(thread, errands);
}

void FastCapture::give_up_range(Thread& thread, uint64_t start, uint64_t size, Errands& errands) const {
  if (!thread.space->overlaps(start, size)) return;
  // A thread that sleeps in the recorder would wake to find it gone.
  for (const Thread* other : with_lanes_) {
    if (other != &thread && other->space == thread.space && thread.space->overlaps_own_mappings(start, size))
      ptrace(PTRACE_INTERRUPT, other->tracee->thread, 0, 0);
  }
  withdraw(thread, errands);
  thread.space->forget_range(start, size);
}

// A thread that runs may be halfway through a patch. One that is in a call is not, and to interrupt it could cut that
// call short.
void FastCapture::withdraw(Thread& thread, Errands& errands) const {
  if (thread.space->has_patches() && thread.space->has_threads()) {
    for (const auto& [tracee, other] : threads_) {
      if (&other != &thread && other.space == thread.space && tracee->syscall == nullptr &&
          is_on_a_processor(tracee->thread))
        ptrace(PTRACE_INTERRUPT, tracee->thread, 0, 0);
    }
  }
  thread.space->withdraw(errands);
}

}  // namespace binsmith::trace
