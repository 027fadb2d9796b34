// Calls that do many jobs, where one argument says what the others are.
#include <linux/futex.h>
#include <sys/uio.h>

#include "trace/calls/constants.h"
#include "trace/calls/layout.h"

namespace binsmith::trace::type {
namespace {

void futex_bits(Decoder& out, uint64_t value) {
  const auto bits = static_cast<uint32_t>(value);
  bits == FUTEX_BITSET_MATCH_ANY ? out.spell(Hex{bits}, "FUTEX_BITSET_MATCH_ANY") : out << Hex{bits};
}

void futex_change(Decoder& out, uint64_t value) {
  if (value >> 28 & FUTEX_OP_OPARG_SHIFT) out.spell(Hex{FUTEX_OP_OPARG_SHIFT}, "FUTEX_OP_OPARG_SHIFT") << "<<28|";
  const auto write_field = [&](const Names& names, uint64_t field, std::string_view shift) {
    if (!names.find(static_cast<int64_t>(field)).empty() || out.is_raw()) return void(out << names(field) << shift);
    out << Hex{field} << shift << " /* " << names.unknown << " */";
  };
  write_field(futex_changes, value >> 28 & 7, "<<28");
  out << '|' << Hex{value >> 12 & 0xfff} << "<<12|";
  write_field(futex_comparisons, value >> 24 & 15, "<<24");
  out << '|' << Hex{value & 0xfff};
}

Rest futex_types(int operation) {
  switch (operation & 0x7f) {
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

constexpr auto futex_waiter = std::to_array<Member>(
    {{"val", 8, hex}, {"uaddr", 8, address}, {"flags", 4, futex_flags}, if_set({"__reserved", 4, hex})});

void write_waiters(Decoder& out, uint64_t address, uint32_t count) {
  constexpr uint32_t most = 128;
  out.array<std::array<char, 24>>(address, std::min(count, most), [&](const auto& waiter) {
    write_struct(out, {waiter.data(), waiter.size()}, futex_waiter);
  });
  if (count <= most || !out.arguments.ends_with("}]")) return;
  out.take_back(1);
  out << ", ...]";
}

void register_vector(Decoder& out, uint64_t value) {
  if (const auto vector = out.fetch<iovec>(value)) {
    out << "{iov_base=" << Address(vector->iov_base) << ", iov_len=" << vector->iov_len << '}';
  }
}

void mask_after_size(Decoder& out, uint64_t value) {
  const auto set = out.registers[2] == sizeof(uint64_t) ? out.read<uint64_t>(value) : std::nullopt;
  set ? write_signal_set(out, *set) : address(out, value);
}

constexpr auto ptrace_cases = std::to_array<Case<Rest>>({
    {"PTRACE_TRACEME", {}},
    {"PTRACE_ATTACH PTRACE_KILL PTRACE_INTERRUPT PTRACE_LISTEN", {pid}},
    {"PTRACE_CONT PTRACE_SYSCALL PTRACE_SINGLESTEP PTRACE_DETACH PTRACE_SINGLEBLOCK PTRACE_SYSEMU "
     "PTRACE_SYSEMU_SINGLESTEP",
     {pid, address, signo}},
    {"PTRACE_SEIZE PTRACE_SETOPTIONS", {pid, address, ptrace_options}},
    {"PTRACE_PEEKTEXT PTRACE_PEEKDATA PTRACE_PEEKUSER", {pid, address, filled(address_at)}},
    {"PTRACE_POKETEXT PTRACE_POKEDATA PTRACE_POKEUSER", {pid, address, hex}},
    {"PTRACE_GETEVENTMSG", {pid, address, filled(u64_at)}},
    {"PTRACE_GETSIGINFO", {pid, address, filled(siginfo_at)}},
    {"PTRACE_SETSIGINFO", {pid, address, siginfo_at}},
    {"PTRACE_GETSIGMASK", {pid, size, filled(mask_after_size)}},
    {"PTRACE_SETSIGMASK", {pid, size, mask_after_size}},
    {"PTRACE_GETREGSET PTRACE_SETREGSET", {pid, register_sets, register_vector}},
    {"PTRACE_GETREGS PTRACE_SETREGS PTRACE_GETFPREGS PTRACE_SETFPREGS", {pid, unused, address}},
    {"PTRACE_GET_SYSCALL_INFO PTRACE_SECCOMP_GET_FILTER PTRACE_SECCOMP_GET_METADATA", {pid, size, address}},
});

// They are descriptors of other processes, so -y has nothing to say.
constexpr auto epoll_slot = std::to_array<Member>({{"efd", 4, i32}, {"tfd", 4, i32}, {"toff", 4}});

constexpr auto kcmp_cases = std::to_array<Case<Rest>>({
    {"KCMP_FILE", {i32, i32}},
    {"KCMP_EPOLL_TFD", {i32, struct_at<epoll_slot>}},
    {"KCMP_VM KCMP_FILES KCMP_FS KCMP_SIGHAND KCMP_IO KCMP_SYSVSEM", {}},
});

constexpr auto log_cases = std::to_array<Case<Rest>>({
    {"SYSLOG_ACTION_READ SYSLOG_ACTION_READ_ALL SYSLOG_ACTION_READ_CLEAR", {filled(name_got), i32}},
    {"SYSLOG_ACTION_CONSOLE_LEVEL", {address, commented<log_levels>}},
    {"SYSLOG_ACTION_CLOSE SYSLOG_ACTION_OPEN SYSLOG_ACTION_CLEAR SYSLOG_ACTION_CONSOLE_OFF SYSLOG_ACTION_CONSOLE_ON "
     "SYSLOG_ACTION_SIZE_UNREAD SYSLOG_ACTION_SIZE_BUFFER",
     {}},
});

}  // namespace

void futex_arguments(Decoder& out, uint64_t) { write_rest(out, futex_types(static_cast<int>(out.registers[1]))); }
void futex_pair(Decoder& out, uint64_t value) { write_waiters(out, value, 2); }

void futex_waiters(Decoder& out, uint64_t value) {
  write_waiters(out, value, static_cast<uint32_t>(out.next_argument()));
}

void ptrace_arguments(Decoder& out, uint64_t) {
  write_case(out, ptrace_cases, ptrace_requests(out.registers[0]), {pid, address, address});
}

void kcmp_arguments(Decoder& out, uint64_t) { write_case(out, kcmp_cases, kcmp_types(out.registers[2]), {hex, hex}); }

void membarrier_cpu(Decoder& out, uint64_t value) { out.registers[1] & 1 ? i32(out, value) : out.omit(); }

void membarrier_result(Decoder& out, uint64_t value) {
  if (static_cast<int>(out.registers[0]) != 0 || value == 0) return size(out, value);
  write_note(out << Hex{value}, barrier_command_set, value);
}

void log_action(Decoder& out, uint64_t value) { write_commented(out, log_actions(value)); }
void log_arguments(Decoder& out, uint64_t) {
  write_case(out, log_cases, log_actions(out.registers[0]), {address, i32});
}

void reboot_argument(Decoder& out, uint64_t value) {
  reboot_commands.find(static_cast<int>(out.registers[2])) == "LINUX_REBOOT_CMD_RESTART2" ? string(out, value)
                                                                                          : out.omit();
}

}  // namespace binsmith::trace::type
