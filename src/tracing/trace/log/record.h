// One thing that strace printed, before it is known whose it is or what it continues.
#pragma once

#include <vector>

#include "trace/log/reader.h"

namespace binsmith::trace::log {

struct Place {
  std::string_view file;
  uint64_t line = 0;
};

struct Record {
  enum class Kind : uint8_t {
    call,        // name(arguments) = result
    unfinished,  // name(arguments <unfinished ...>
    resumed,     // <... name resumed>arguments) = result
    signal,      // --- name arguments ---
    stop,        // --- stopped by name ---
    exited,      // +++ exited with number +++
    killed,      // +++ killed by name +++
    superseded,  // +++ superseded by execve in pid other +++
    frame,       // > arguments
    attached,    // Process other attached with number threads
    detached,    // Process other detached
    named,       // [ Process PID=other runs in 32 bit mode. ], or the name of a file of -ff
  };
  enum class Clock : uint8_t { none, of_day, epoch, relative };

  Kind kind = Kind::call;
  Clock clock = Clock::none;
  bool is_injected = false;
  bool dumped_core = false;
  bool is_unmarked = false;  // Unfinished, but nothing says so. It may as well have been cut.
  bool is_detached = false;  // Unfinished for good.
  Tid thread = 0;
  Tid other = 0;  // Of a call, its result as an id outside the caller's namespace, if that is given.
  int number = 0;
  Time stamp{};
  std::optional<Time> duration;
  std::string_view name, arguments, result, error, note;
  Place place;

  bool starts_call() const { return kind == Kind::call || kind == Kind::unfinished; }
  bool ends_call() const { return kind == Kind::call || kind == Kind::resumed; }
  bool ends_task() const { return kind == Kind::exited || kind == Kind::killed; }
  bool is_notice() const { return kind >= Kind::attached; }
};

// A record with its own copy of the text.
class KeptRecord {
 public:
  explicit KeptRecord(const Record& record);
  KeptRecord(KeptRecord&&) = default;
  KeptRecord& operator=(KeptRecord&&) = default;

  const Record& get() const { return record_; }
  size_t footprint() const { return sizeof(*this) + text_.size(); }

 private:
  Record record_;
  std::vector<char> text_;
};

inline constexpr Tid highest_tid = 1 << 22;

inline bool is_clone(std::string_view name) {
  return name == "clone" || name == "clone3" || name == "vfork" || name == "fork" || name == "clone2";
}
inline bool is_exec(std::string_view name) { return name == "execve" || name == "execveat"; }
inline bool is_wait(std::string_view name) { return name == "wait4" || name == "waitpid" || name == "waitid"; }

// The same on every architecture.
inline constexpr uint64_t clone_files = 0x400;
inline constexpr uint64_t clone_thread = 0x10000;

uint64_t clone_flags(std::string_view arguments);

// The task that the record says was made, or zero.
Tid child_in(const Record& record);

// Whether the caller of a clone ended before it returned. There may be a child all the same: a new thread that crashes
// or exits at once takes its maker with it.
bool is_cut_off_clone(const Record& record);

// The signal or exit status of a record that ends a task, and else empty. Threads that end together have the same.
std::string fate_in(const Record& record);

// A time of day as a time that goes on past midnight, given one shortly before it.
Time unwrapped(Time of_day, Time previous);

void count_unreadable(LogSummary& summary, Place place, std::string_view why);

}  // namespace binsmith::trace::log
