// Signals: their names, sets, handlers and details.
#include <sys/ptrace.h>
#include <ucontext.h>

#include <bit>
#include <cstddef>

#include "base/text.h"
#include "trace/calls/constants.h"
#include "trace/calls/decoder.h"
#include "trace/calls/records.h"
#include "trace/calls/types.h"

namespace binsmith::trace {
namespace type {
namespace {

// The kernel's. The C library keeps the first real-time signals for itself, and its sets have room for 1,024.
constexpr int first_real_time = __SIGRTMIN, last_signal = 64;
using SignalSet = uint64_t;

struct Disposition {
  uint64_t handler, flags, restorer;
  SignalSet mask;
};

void write_signal(Decoder& out, int number) { signo(out, static_cast<uint64_t>(number)); }

void write_set_at(Decoder& out, uint64_t address, uint64_t size) {
  const auto set = size == sizeof(SignalSet) ? out.read_bytes(address, size) : std::nullopt;
  set ? write_signal_set(out, load<SignalSet>(*set)) : void(out << Address(address));
}

const Names& codes_for(const siginfo_t& info) {
  if (info.si_code <= 0 || info.si_code == SI_KERNEL) return sender_codes;
  switch (info.si_signo) {
    case SIGILL: return illegal_codes;
    case SIGFPE: return arithmetic_codes;
    case SIGSEGV: return segment_codes;
    case SIGBUS: return bus_codes;
    case SIGTRAP: return trap_codes;
    case SIGCHLD: return child_codes;
    case SIGIO: return poll_codes;
    case SIGSYS: return syscall_codes;
    default: return sender_codes;
  }
}

void write_sender(Decoder& out, const siginfo_t& info) {
  id(out << ", si_pid=" << Pid{info.si_pid} << ", si_uid=", info.si_uid);
}

void write_payload(Decoder& out, const siginfo_t& info) {
  out << ", si_int=" << info.si_int << ", si_ptr=" << Address(info.si_ptr);
}

void write_user_details(Decoder& out, const siginfo_t& info) {
  if (info.si_code == SI_TIMER) {
    out << ", si_timerid=" << Hex{static_cast<uint32_t>(info.si_timerid)} << ", si_overrun=" << info.si_overrun;
    write_payload(out, info);
  } else if (info.si_code == SI_SIGIO) {
    out << ", si_band=" << info.si_band << ", si_fd=" << Fd{info.si_fd};
  } else {
    write_sender(out, info);
    if (info.si_code != SI_USER && info.si_code != SI_TKILL && info.si_ptr != nullptr) write_payload(out, info);
  }
}

// Empty if it has no name.
std::string_view forbidden_call(const siginfo_t& info) {
  const Syscall& syscall = syscall_for(info.si_arch, static_cast<uint32_t>(info.si_syscall) % 65536);
  return syscall.signature != &unknown_signature && std::cmp_equal(syscall.number, info.si_syscall) ? syscall.name : "";
}

void write_kernel_details(Decoder& out, const siginfo_t& info) {
  switch (info.si_signo) {
    case SIGCHLD:
      write_sender(out, info);
      out << ", si_status=";
      info.si_code == CLD_EXITED ? void(out << info.si_status) : write_signal(out, info.si_status);
      write_ticks(out << ", si_utime=", info.si_utime);
      write_ticks(out << ", si_stime=", info.si_stime);
      break;
    case SIGILL:
    case SIGFPE:
    case SIGSEGV:
    case SIGBUS:
    case SIGTRAP: out << ", si_addr=" << Address(info.si_addr); break;
    case SIGIO:
      if (info.si_code <= POLL_HUP) out << ", si_band=" << info.si_band << ", si_fd=" << Fd{info.si_fd};
      break;
    case SIGSYS: {
      const std::string_view name = forbidden_call(info);
      out << ", si_call_addr=" << Address(info.si_call_addr) << ", si_syscall=";
      const auto number = static_cast<uint32_t>(info.si_syscall);
      name.empty() ? out << number : out.spell(number, [&] { out << "__NR_" << name; });
      out << ", si_arch=" << architectures(info.si_arch);
      break;
    }
    default:
      if (info.si_pid != 0 || info.si_uid != 0) write_sender(out, info);
      if (info.si_ptr != nullptr) write_payload(out, info);
  }
}

void write_siginfo(Decoder& out, const siginfo_t& info) {
  if (info.si_signo == 0) return void(out << "{}");
  write_signal(out << "{si_signo=", info.si_signo);
  out << ", si_code=" << codes_for(info)(info.si_code);
  if (info.si_errno != 0) error_code(out << ", si_errno=", static_cast<uint32_t>(info.si_errno));
  info.si_code <= 0 ? write_user_details(out, info) : write_kernel_details(out, info);
  out << '}';
}

}  // namespace
}  // namespace type

std::string_view signal_name(int number) {
  using namespace type;
  static const auto names = [] {
    std::array<std::string, last_signal + 1> names{"0"};
    for (int i = 1; i <= last_signal; ++i) {
      names[static_cast<size_t>(i)] =
          i <= first_real_time ? std::string(signals.find(i)) : "SIGRT_" + std::to_string(i - first_real_time);
    }
    return names;
  }();
  return number >= 0 && number <= last_signal ? std::string_view(names[static_cast<size_t>(number)]) : "";
}

std::optional<int> signal_number(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (int number = 1; number <= type::last_signal; ++number) {
    const std::string known = lower_case(signal_name(number));
    if (wanted == known || wanted == known.substr(3)) return number;
  }
  return std::nullopt;
}

std::string siginfo_text(const siginfo_t& info, const Style& style, Tid thread) {
  Decoder out(style);
  out.thread = thread;
  type::write_siginfo(out, info);
  return std::move(out.arguments);
}

// Which members of the union hold depends on the code and the signal.
SignalInfo signal_info_of(const siginfo_t& info) {
  SignalInfo found{.code = std::string(type::codes_for(info).find(info.si_code))};
  if (info.si_code <= 0) {
    if (info.si_code != SI_TIMER && info.si_code != SI_SIGIO) found.sender = info.si_pid;
    return found;
  }
  switch (info.si_signo) {
    case SIGCHLD:
      found.sender = info.si_pid;
      if (info.si_code == CLD_EXITED) found.exit_status = info.si_status;
      if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) found.fatal_signal = signal_name(info.si_status);
      break;
    case SIGILL:
    case SIGFPE:
    case SIGSEGV:
    case SIGBUS:
    case SIGTRAP: found.fault_address = Address(info.si_addr).value; break;
    case SIGIO: break;
    case SIGSYS:
      found.forbidden_call = type::forbidden_call(info);
      if (found.forbidden_call.empty()) found.forbidden_call = std::to_string(static_cast<uint32_t>(info.si_syscall));
      break;
    default:
      if (info.si_pid != 0 || info.si_uid != 0) found.sender = info.si_pid;
  }
  return found;
}

// A set that is mostly full is written as what it lacks.
void type::write_signal_set(Decoder& out, uint64_t set) {
  if (std::popcount(set) >= last_signal * 2 / 3) {
    out << '~';
    set = ~set;
  }
  Separator space(" ");
  out << '[';
  for (; set != 0; set &= set - 1) {
    const int number = std::countr_zero(set) + 1;
    (out << space()).spell(number, signal_name(number).substr(3));
  }
  out << ']';
}

void type::signo(Decoder& out, uint64_t value) {
  const std::string_view name = signal_name(static_cast<int>(value));
  name.empty() || name == "0" ? out << static_cast<int>(value) : out.spell(static_cast<int>(value), name);
}

void type::signo_result(Decoder& out, uint64_t value) {
  out << value;
  if (value != 0) out.begin_note() << signal_name(static_cast<int>(value));
}

void type::sigset_at(Decoder& out, uint64_t value) { write_set_at(out, value, out.registers[3]); }
void type::sized_sigset_at(Decoder& out, uint64_t value) { write_set_at(out, value, out.next_argument()); }

void type::pselect_mask(Decoder& out, uint64_t value) {
  if (const auto mask = out.fetch<std::array<uint64_t, 2>>(value)) {
    const auto [address, size] = *mask;
    write_set_at(out << "{sigmask=", address, size);
    out << ", sigsetsize=" << size << '}';
  }
}

void type::sigaction_at(Decoder& out, uint64_t value) {
  const auto action = out.fetch<Disposition>(value);
  if (!action) return;
  out << "{sa_handler=" << handlers(action->handler);
  write_signal_set(out << ", sa_mask=", action->mask);
  out << ", sa_flags=" << action_flags(action->flags);
  constexpr uint64_t restorer_flag = 0x4000000;  // SA_RESTORER, which the C library hides.
  if (action->flags & restorer_flag) out << ", sa_restorer=" << Address(action->restorer);
  out << '}';
}

void type::stack_at(Decoder& out, uint64_t value) {
  if (const auto stack = out.fetch<stack_t>(value)) {
    out << "{ss_sp=" << Address(stack->ss_sp) << ", ss_flags=" << stack_flags(stack->ss_flags)
        << ", ss_size=" << stack->ss_size << '}';
  }
}

void type::siginfo_at(Decoder& out, uint64_t value) {
  if (const auto info = out.fetch<siginfo_t>(value)) write_siginfo(out, *info);
}

void type::awaited_siginfo(Decoder& out, uint64_t value) {
  out.write(value == 0 ? address : filled(siginfo_at), value);
}

void type::sigevent_at(Decoder& out, uint64_t value) {
  const auto event = out.fetch<sigevent>(value);
  if (!event) return;
  out << '{';
  if (const sigval payload = event->sigev_value; payload.sival_ptr != nullptr) {
    out << "sigev_value={sival_int=" << payload.sival_int << ", sival_ptr=" << Address(payload.sival_ptr) << "}, ";
  }
  out << "sigev_signo=";
  const bool sends = event->sigev_notify != SIGEV_NONE && !notifications.find(event->sigev_notify).empty();
  sends ? write_signal(out, event->sigev_signo) : void(out << static_cast<uint32_t>(event->sigev_signo));
  out << ", sigev_notify=" << notifications(event->sigev_notify);
  if (event->sigev_notify == SIGEV_THREAD_ID) out << ", sigev_notify_thread_id=" << Pid{event->_sigev_un._tid};
  if (event->sigev_notify == SIGEV_THREAD) {
    out << ", sigev_notify_function=" << Address(reinterpret_cast<uint64_t>(event->sigev_notify_function))
        << ", sigev_notify_attributes=" << Address(event->sigev_notify_attributes);
  }
  out << '}';
}

// rt_sigreturn has no arguments: the mask that it restores is in the frame that the kernel pushed for the handler.
void type::signal_frame(Decoder& out, uint64_t) {
#ifdef __aarch64__
  constexpr size_t context_offset = sizeof(siginfo_t);
#else
  constexpr size_t context_offset = 0;
#endif
  __ptrace_syscall_info stop{};
  if (!out.syscall->is_native || ptrace(PTRACE_GET_SYSCALL_INFO, out.thread, sizeof stop, &stop) <= 0) return;
  const uint64_t address = stop.stack_pointer + context_offset + offsetof(ucontext_t, uc_sigmask);
  write_set_at(out << "{mask=", address, sizeof(SignalSet));
  out << '}';
}

}  // namespace binsmith::trace
