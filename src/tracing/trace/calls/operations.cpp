// Calls that do many jobs, where one argument says what the others are.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <linux/mqueue.h>
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <linux/seccomp.h>
#include <sys/sem.h>
#include <unistd.h>

#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/types.h"

namespace binsmith::trace::type {
namespace {

// The types of the present argument and those after it.
using Rest = std::array<Type, 4>;

// Writes them all in one go, so that only the first may wait for the return.
void write_rest(Decoder& out, const Rest& types) {
  if (!types[0].exists()) return out.omit();
  if (types[0].is_filled && out.waits_for_return()) return;
  for (size_t i = 0; i < types.size() && types[i].exists(); ++i) {
    (out << (i > 0 ? ", " : "")).write(types[i], out.registers[out.index + i]);
  }
}

void futex_bits(Decoder& out, uint64_t value) {
  static_cast<uint32_t>(value) == FUTEX_BITSET_MATCH_ANY ? void(out << "FUTEX_BITSET_MATCH_ANY") : hex32(out, value);
}

void futex_change(Decoder& out, uint64_t value) {
  if (value >> 28 & FUTEX_OP_OPARG_SHIFT) out << "FUTEX_OP_OPARG_SHIFT<<28|";
  out << futex_changes(value >> 28 & 7) << "<<28|" << Hex{value >> 12 & 0xfff} << "<<12|"
      << futex_comparisons(value >> 24 & 15) << "<<24|" << Hex{value & 0xfff};
}

Rest futex_types(int operation) {
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT: return {u32, timespec_at};
    case FUTEX_WAKE:
    case FUTEX_FD: return {u32};
    case FUTEX_WAIT_BITSET: return {u32, timespec_at, unused, futex_bits};
    case FUTEX_WAKE_BITSET: return {u32, unused, unused, futex_bits};
    case FUTEX_REQUEUE: return {u32, u32, address};
    case FUTEX_CMP_REQUEUE:
    case FUTEX_CMP_REQUEUE_PI: return {u32, u32, address, u32};
    case FUTEX_WAKE_OP: return {u32, u32, address, futex_change};
    case FUTEX_WAIT_REQUEUE_PI: return {u32, timespec_at, address};
    case FUTEX_LOCK_PI:
    case FUTEX_LOCK_PI2: return {unused, timespec_at};
    case FUTEX_UNLOCK_PI:
    case FUTEX_TRYLOCK_PI: return {};
    default: return {u32, address, address, hex32};
  }
}

void thread_name(Decoder& out, uint64_t value) {
  constexpr size_t longest = 15;
  out.string(value, std::min(longest, out.style.string_limit));
}

void signo_at(Decoder& out, uint64_t value) {
  if (const auto number = out.fetch<uint32_t>(value)) {
    signo(out << '[', *number);
    out << ']';
  }
}

void dumpable(Decoder& out, uint64_t value) {
  constexpr std::array names{"SUID_DUMP_DISABLE", "SUID_DUMP_USER", "SUID_DUMP_ROOT"};
  value < names.size() ? out << names[value] : out << Hex{value} << " /* SUID_DUMP_??? */";
}

void filter_at(Decoder& out, uint64_t value) {
  if (const auto program = out.fetch<sock_fprog>(value)) {
    out << "{len=" << program->len << ", filter=" << Address(program->filter) << '}';
  }
}

void area_naming(Decoder& out, uint64_t) { out << "PR_SET_VMA_ANON_NAME"; }

Rest prctl_types(int option, uint64_t second) {
  switch (option) {
    case PR_SET_NAME: return {thread_name};
    case PR_GET_NAME: return {filled(thread_name)};
    case PR_SET_PDEATHSIG: return {signo};
    case PR_GET_PDEATHSIG: return {filled(signo_at)};
    case PR_GET_CHILD_SUBREAPER: return {filled(i32_at)};
    case PR_GET_TID_ADDRESS: return {filled(address_at)};
    case PR_SET_DUMPABLE: return {dumpable};
    case PR_CAPBSET_READ:
    case PR_CAPBSET_DROP: return {capabilities};
    case PR_CAP_AMBIENT:
      return {ambient_operations, second == PR_CAP_AMBIENT_CLEAR_ALL ? Type(hex) : capabilities, hex, hex};
    case PR_SET_KEEPCAPS:
    case PR_SET_CHILD_SUBREAPER:
    case PR_SET_TIMERSLACK: return {size};
    case PR_SET_PTRACER: return {i32};
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_THP_DISABLE: return {size, hex, hex, hex};
    case PR_GET_DUMPABLE:
    case PR_GET_KEEPCAPS:
    case PR_GET_SECCOMP:
    case PR_GET_TIMERSLACK:
    case PR_GET_TIMING:
    case PR_GET_SECUREBITS: return {};
    case PR_SET_SECCOMP: return second == SECCOMP_MODE_FILTER ? Rest{seccomp_modes, filter_at} : Rest{seccomp_modes};
    case PR_SET_VMA:
      if (second == PR_SET_VMA_ANON_NAME) return {area_naming, address, size, string};
      [[fallthrough]];
    default: return {hex, hex, hex, hex};
  }
}

Rest ptrace_types(uint64_t request) {
  switch (request) {
    case PTRACE_TRACEME: return {};
    case PTRACE_ATTACH:
    case PTRACE_KILL:
    case PTRACE_INTERRUPT:
    case PTRACE_LISTEN: return {i32};
    case PTRACE_CONT:
    case PTRACE_SYSCALL:
    case PTRACE_SINGLESTEP:
    case PTRACE_DETACH: return {i32, address, signo};
    case PTRACE_SEIZE:
    case PTRACE_SETOPTIONS: return {i32, address, ptrace_options};
    default: return {i32, address, address};
  }
}

}  // namespace

void futex_arguments(Decoder& out, uint64_t) { write_rest(out, futex_types(static_cast<int>(out.registers[1]))); }
void ptrace_arguments(Decoder& out, uint64_t) { write_rest(out, ptrace_types(out.registers[0])); }

void prctl_arguments(Decoder& out, uint64_t value) {
  write_rest(out, prctl_types(static_cast<int>(out.registers[0]), value));
}

void prctl_result(Decoder& out, uint64_t value) {
  out << value;
  if (out.registers[0] == PR_GET_DUMPABLE) dumpable(out.begin_note(), value);
}

void arch_prctl_argument(Decoder& out, uint64_t value) {
  const std::string_view code = arch_prctl_codes.find(static_cast<int>(out.registers[0]));
  if (code == "ARCH_GET_CPUID") return out.omit();
  out.write(code.starts_with("ARCH_GET_") ? filled(address_at) : hex, value);
}

void seccomp_arguments(Decoder& out, uint64_t) {
  write_rest(out, out.registers[0] == SECCOMP_SET_MODE_FILTER ? Rest{seccomp_flags, filter_at} : Rest{hex32, address});
}

void mremap_target(Decoder& out, uint64_t value) {
  constexpr uint64_t fixed = MREMAP_MAYMOVE | MREMAP_FIXED;
  (out.registers[3] & fixed) == fixed ? address(out, value) : out.omit();
}

// The top bits give the size of huge pages.
void mapping_flags(Decoder& out, uint64_t value) {
  const uint64_t page_bits = value >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
  out << map_flags(value - (page_bits << MAP_HUGE_SHIFT));
  if (page_bits != 0) out << '|' << page_bits << "<<MAP_HUGE_SHIFT";
}

void membarrier_result(Decoder& out, uint64_t value) {
  if (static_cast<int>(out.registers[0]) != 0 || value == 0) return size(out, value);
  Names supported = barrier_commands;
  supported.kind = Names::Kind::flags;
  (out << Hex{value}).begin_note() << supported(value);
}

void resident_pages(Decoder& out, uint64_t value) {
  const auto page_size = static_cast<uint64_t>(getpagesize());
  out.array<uint8_t>(value, (out.registers[1] + page_size - 1) / page_size, [&](uint8_t state) { out << (state & 1); });
}

void policy_got(Decoder& out, uint64_t value) {
  if (const auto policy = out.fetch<int>(value)) out << '[' << memory_policies(*policy) << ']';
}

void queue_message(Decoder& out, uint64_t value) {
  if (const auto kind = out.fetch<long>(value)) {
    (out << "{mtype=" << *kind << ", mtext=").buffer(value + sizeof(long), out.next_argument());
    out << '}';
  }
}

void queue_attributes(Decoder& out, uint64_t value) {
  const bool is_opening = out.syscall->name == "mq_open";
  if (is_opening && !(out.registers[1] & O_CREAT)) return out.omit();
  if (const auto queue = out.fetch<mq_attr>(value)) {
    out << "{mq_flags=";
    is_opening ? hex(out, static_cast<uint64_t>(queue->mq_flags)) : void(out << descriptor_flags(queue->mq_flags));
    out << ", mq_maxmsg=" << queue->mq_maxmsg << ", mq_msgsize=" << queue->mq_msgsize
        << ", mq_curmsgs=" << queue->mq_curmsgs << '}';
  }
}

void ipc_key(Decoder& out, uint64_t value) {
  static_cast<key_t>(value) == IPC_PRIVATE ? void(out << "IPC_PRIVATE") : hex32(out, value);
}

void ipc_flags(Decoder& out, uint64_t value) {
  const uint64_t permissions = value & 0777;
  if (value != permissions) out << creation_flags(value - permissions) << '|';
  out << Octal{permissions};
}

void ipc_command(Decoder& out, uint64_t value) {
  const std::string_view call = out.syscall->name;
  const Names& own = call == "semctl" ? semaphore_commands : call == "shmctl" ? segment_commands : queue_commands;
  out << (ipc_commands.find(static_cast<int>(value)).empty() ? own : ipc_commands)(value);
}

void semaphore_operations(Decoder& out, uint64_t value) {
  out.array<sembuf>(value, static_cast<uint32_t>(out.next_argument()), [&](const sembuf& step) {
    out << "{sem_num=" << step.sem_num << ", sem_op=" << step.sem_op << ", sem_flg=" << semaphore_flags(step.sem_flg)
        << '}';
  });
}

}  // namespace binsmith::trace::type
