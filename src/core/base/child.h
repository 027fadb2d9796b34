// Runs a program that may crash, hang, fill the memory or print without end, and leaves none of it running.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace binsmith {

struct ChildOptions {
  std::vector<std::string> command;              // The program's path, and its arguments.
  std::map<std::string, std::string> variables;  // These add to our environment, or replace what it has.
  std::string folder;                            // Where it runs, if not in ours.
  int input = -1;                                // A descriptor. By default, /dev/null.
  std::optional<double> timeout_seconds;
  std::optional<uint64_t> memory_limit;  // Resident bytes of the first process, looked at 20 times a second.

  // Sees each line of output, or only the end of a long one. If it returns true, the time-out starts afresh.
  std::function<bool(std::string_view)> is_progress;
};

struct ChildResult {
  enum class End : uint8_t { exited, signalled, out_of_time, out_of_memory };

  End end = End::exited;
  int number = 0;           // The exit status, or the signal.
  std::string last_output;  // Up to 64 KiB of standard output and standard error together.

  bool exited_with(int status) const { return end == End::exited && number == status; }
};

// The child has a process group of its own, which is killed at the end, no terminal and no core dumps. Threads may call
// this at once. Throws an Error if the program cannot be started, and heeds an InterruptionGuard.
ChildResult run_child(const ChildOptions& options);

// Starts it with its output thrown away, for the calling thread to trace. Its first stop is at its first instruction.
pid_t start_traced_child(const ChildOptions& options);

// The path of the program of that name in $PATH.
std::optional<std::string> find_program(std::string_view name);

// Empty if it is not set.
std::string_view environment_variable(const char* name);

std::string signal_abbreviation(int number);  // "SIGSEGV"

}  // namespace binsmith
