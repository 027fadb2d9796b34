// A process that a signal ended.
#include <fmt/core.h>

#include <cstring>

#include "base/text.h"
#include "explain/diagnosis.h"
#include "explain/evidence.h"
#include "explain/suspects.h"
#include "trace/calls/syscall.h"

namespace binsmith::explain {
namespace {

std::string with_words(std::string_view signal, const trace::SignalInfo& info) {
  const std::optional<int> number = trace::signal_number(signal);
  const char* words = number ? sigdescr_np(*number) : nullptr;
  if (info.code == "FPE_INTDIV") words = "integer division by zero";
  return words != nullptr ? fmt::format("{} ({})", signal, lower_case(words)) : std::string(signal);
}

std::string amount(std::optional<int64_t> limit, bool is_size) {
  if (!limit) return {};
  return ", " + (is_size ? byte_size(static_cast<uint64_t>(*limit)) : fmt::format("{} s", *limit));
}

bool is_unexplained_kill(std::string_view signal, const Delivery& delivery) {
  return signal == "SIGKILL" && delivery.sender == no_process && delivery.info.forbidden_call.empty();
}

bool diagnose_limit(const Process& process, std::string_view signal, const Delivery& delivery, Cause& cause) {
  const auto cpu = process.dossier->limits.find("RLIMIT_CPU");
  const std::optional<int64_t> hard = cpu != process.dossier->limits.end() ? cpu->second.hard : std::nullopt;
  const bool may_have_used_it = hard && (!process.started || !process.ended ||
                                         std::chrono::duration<double>(*process.ended - *process.started).count() * 4 >=
                                             static_cast<double>(*hard));
  if (signal == "SIGXFSZ") {
    std::string file = "a file";
    for (const auto& [key, failure] : process.dossier->failures.all()) {
      if (failure.error == "EFBIG" && !failure.subject.empty()) file = failure.subject;
    }
    cause.summary = fmt::format("{} died of SIGXFSZ when {} reached its limit on file size (RLIMIT_FSIZE{}).",
                                process.name(), file, amount(soft_limit(process, "RLIMIT_FSIZE"), true));
    cause.advise("raise the limit, which ulimit -f sets");
  } else if (signal == "SIGXCPU" || (is_unexplained_kill(signal, delivery) && may_have_used_it)) {
    cause.is_guess = signal == "SIGKILL";
    cause.summary = fmt::format("{} died of {}{} when it reached its limit on CPU time (RLIMIT_CPU{}).", process.name(),
                                signal, cause.is_guess ? ", probably" : "",
                                amount(cause.is_guess ? hard : soft_limit(process, "RLIMIT_CPU"), false));
    cause.advise("raise the limit, which ulimit -t sets");
  } else {
    return false;
  }
  cause.kind = Cause::Kind::limit;
  return true;
}

// The stack is very deep, or the address lies where x86-64 and AArch64 keep the first thread's.
bool looks_like_overflow(const Delivery& delivery) {
  const auto address = static_cast<int64_t>(delivery.info.fault_address.value_or(0));
  const bool is_by_stack = address >> 34 == 0x7ffc'0000'0000 >> 34 || address >> 30 == 0xffff'c000'0000 >> 30;
  return (is_by_stack && delivery.info.code == "SEGV_MAPERR") || (address > 0xffff && delivery.frames.size() >= 200);
}

// The signal names it, if it was seen. Old logs and those of a newer kernel give only a number.
std::string forbidden_call(const Process& process, const Delivery& delivery) {
  const std::string& named = delivery.info.forbidden_call;
  const std::string& last = process.dossier->last_call;
  const bool is_number = !named.empty() && is_digit(named.front());
  if (!named.empty() && !is_number) return ", as a seccomp filter forbids " + named;
  if (process.dossier->died_in_last_call) return ", as a seccomp filter forbids " + last;
  if (is_number) return ", as a seccomp filter forbids the call with the number " + named;
  if (!last.empty())
    return fmt::format(", probably as a seccomp filter forbids {}, the last call that it was seen to make", last);
  return ", probably as a seccomp filter forbids a call that was not seen";
}

// Who sent it, or where it struck.
std::string circumstances(const History& history, const Process& process, std::string_view signal,
                          const Delivery& delivery) {
  const std::optional<uint64_t> address = delivery.info.fault_address;
  const std::optional<Tid> sender = delivery.info.sender;
  if (signal == "SIGSYS" && delivery.sender == no_process && !sender) return forbidden_call(process, delivery);
  if (signal == "SIGKILL" && !delivery.info.forbidden_call.empty())
    return ", as it had entered seccomp's strict mode, which forbids " + delivery.info.forbidden_call;
  if (delivery.sender != no_process && &history[delivery.sender] != &process)
    return ", sent by " + history[delivery.sender].with_pid();
  if (delivery.sender == no_process && sender && *sender != process.pid && process.pid != 0)
    return fmt::format(", sent by pid {}, which was not traced", *sender);
  if (delivery.sender == no_process && signal == "SIGKILL") return ", which no traced process sent";
  std::string text;
  if (address && (signal == "SIGSEGV" || signal == "SIGBUS"))
    text = *address == 0 ? " at address 0" : fmt::format(" at address {:#x}", *address);
  if (const std::string place = place_of(delivery.frames); !place.empty()) text += " in " + place;
  if (delivery.thread != 0 && delivery.thread != process.pid) text += fmt::format(", on thread {}", delivery.thread);
  if (signal == "SIGSEGV" && looks_like_overflow(delivery)) text += ", probably as its stack overflowed";
  return text;
}

void add_hints(const History& history, std::string_view signal, const Delivery& delivery, Cause& cause) {
  const Process& process = history[cause.process];
  const std::vector<Suspect> suspects = suspects_in(history, cause.process);
  const Failure* last = !suspects.empty() && suspects.front().standing != Suspect::Standing::possible
                            ? suspects.front().failure
                            : nullptr;
  if (signal == "SIGPIPE") {
    const auto version = last != nullptr ? history.flow().find(last->subject) : std::nullopt;
    const ProcessId reader = version ? history.flow()[*version].reader : no_process;
    cause.add("Reader",
              {reader != no_process && reader != cause.process
                   ? fmt::format("{} ({}) had closed the pipe", history[reader].with_pid(), history[reader].end.text())
                   : "whoever read its output had gone"});
  } else if (last != nullptr) {
    cause.add("Just before", {fmt::format("{} {} failed with {}", last->call, last->subject, last->error)});
  }
  if (is_unexplained_kill(signal, delivery))
    cause.add("A guess", {"the kernel may have killed it for want of memory; dmesg or journalctl -k would say so"});
  if (signal == "SIGILL" && delivery.info.fault_address)
    cause.add("A guess",
              {"it was built for a newer processor than this one, or it reached a trap that the compiler placed"});
  if (signal == "SIGBUS" && delivery.info.code == "BUS_ADRERR")
    cause.add("A guess", {"a file that it had mapped was cut short, or its file system (such as /dev/shm) is full"});
  if (signal == "SIGSEGV" && looks_like_overflow(delivery))
    cause.advise(fmt::format("look for endless recursion or a huge local array, or raise ulimit -s (RLIMIT_STACK{})",
                             amount(soft_limit(process, "RLIMIT_STACK"), true)));
}

}  // namespace

void diagnose_signal(const History& history, std::string_view signal, Cause& cause) {
  const Process& process = history[cause.process];
  const Delivery& delivery = process.dossier->signals.at(signal);
  cause.kind = Cause::Kind::signal;
  if (delivery.thread != 0) cause.thread = delivery.thread;
  add_backtrace(delivery.frames, cause);
  if (diagnose_limit(process, signal, delivery, cause)) return;

  const std::string what =
      with_words(signal, delivery.info) + (process.is_seen ? circumstances(history, process, signal, delivery) : "");
  if (process.end.kind == End::Kind::killed) {
    cause.summary = fmt::format("{}{} died of {}.", process.is_seen ? "" : "A child of ", process.name(), what);
  } else if (process.end.has_come()) {
    cause.summary =
        fmt::format("{} crashed with {}, reported that, and exited with {}.", process.name(), what, process.end.status);
  } else {
    cause.summary = fmt::format("{} got {}.", process.name(), what);
  }
  add_hints(history, signal, delivery, cause);
}

}  // namespace binsmith::explain
