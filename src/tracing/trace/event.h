// What happened in a traced run. The live tracer and the log reader both produce these; printing and explaining consume
// them, one at a time.
//
// A call comes in two forms. Its text, in strace's notation, is for printing. Its action holds values, and is for those
// who reason about it. Errors and signals go by name in both, as their numbers differ between architectures.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "trace/actions/call_view.h"

namespace binsmith::trace {

// Since the epoch. In a log, since whatever its stamps count from; they never wrap at midnight.
using Time = std::chrono::nanoseconds;

struct Frame {
  std::string module;    // The file that is mapped there. Empty if none is.
  std::string function;  // As the symbol table spells it. Empty if unknown.
  uint64_t offset = 0;   // Into the function.
  uint64_t address = 0;  // As it was linked.
  std::string source;    // "main.c:12", if that was looked up.
};

// Its views are good only until the sink returns.
struct Event {
  enum class Kind : uint8_t {
    entry,       // A call starts: `name`, and the `arguments` that are known so far.
    return_,     // It ends: `name`, all `arguments`, `result`, `error`, `note`. A cut log may lack the entry.
    signal,      // The signal `name` is delivered. `arguments` is its siginfo, with braces; old logs have none.
    stop,        // The process is stopped by the signal `name`.
    stack,       // `frames`, innermost first, for this thread's previous event.
    spawn,       // This thread made `other`. It comes before any event of `other`, and may precede the call's return.
    superseded,  // `other` called execve, and goes on as this thread, the leader, whose own work has ended.
    identified,  // Thread zero turns out to be this thread.
    exited,      // With `status`.
    killed,      // By the signal `name`.
    detached,
  };

  Kind kind = Kind::entry;
  Tid thread = 0;
  std::optional<Time> time;

  std::string_view name;       // "openat", "SIGSEGV"
  std::string_view arguments;  // Without the call's parentheses. At the return, it starts as it did at the entry.
  std::string_view result;     // "3", "3</etc/hosts>", "0x7f00", "-1"; "?" if it did not return or is to be restarted.
  std::string_view error;      // "ENOENT", "ERESTARTSYS". Empty after success.
  std::string_view note;       // What follows in parentheses, without them: "Timeout", "No such file or directory".
  std::optional<Time> duration;
  bool is_injected = false;  // Its result was.

  const CallView* call = nullptr;           // For an entry or a return.
  const SignalInfo* signal_info = nullptr;  // For a signal.
  bool returns_at_once = false;             // For an entry in a log: the next event is its outcome.

  Tid other = 0;
  bool is_thread = false;     // `other` is in this thread's process.
  bool shares_files = false;  // `other` uses this thread's table of descriptors, not a copy.
  int status = 0;
  bool dumped_core = false;
  std::span<const Frame> frames;

  // Only the live tracer gives these.
  std::optional<uint64_t> instruction;
  uint64_t number = 0;  // That of the call, or of the thread's last.
  bool has_injected_arguments = false;
  bool is_delayed = false;
  Time system_time{};        // What the call took in the kernel, if that was asked for.
  std::string_view data;     // What a call read or wrote, if that was asked for.
  bool is_recorded = false;  // By the thread itself, which has gone on since.

  // Of a return.
  bool has_outcome() const { return result != "?"; }
};

class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void take(const Event& event) = 0;

  // Asked after a live call's entry. Under a kernel filter, a no saves one of the call's two stops.
  virtual bool awaits_return() const { return true; }

  // Whether it looks at a thread in /proc, or keeps it from making a call. A source that can never hold a thread still
  // must refuse such a sink.
  virtual bool needs_stopped_thread() const { return false; }
};

}  // namespace binsmith::trace
