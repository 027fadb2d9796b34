// What is remembered of one process.
#pragma once

#include <map>
#include <memory>

#include "explain/record/delays.h"
#include "explain/record/failures.h"
#include "explain/record/flow.h"
#include "trace/event.h"

namespace binsmith::explain {

using trace::Tid;
using trace::Time;

struct End {
  enum class Kind : uint8_t { running, detached, exited, killed };

  Kind kind = Kind::running;
  int status = 0;
  std::string_view signal;  // The history owns it.

  bool has_come() const { return kind == Kind::exited || kind == Kind::killed; }
  bool is_failure() const { return kind == Kind::killed || status != 0; }

  // By its own doing, and not because another told it to or stopped listening.
  bool is_crash() const;

  // "exit 1", "SIGSEGV", "detached", "running"
  std::string text() const;
};

// What a descriptor is open on.
struct Opened {
  std::string target;  // A path, "pipe:[7]", an address, or "standard error" where a log does not say more.
  bool reads = false;
  bool writes = false;
  bool closes_on_exec = false;
  bool holds_lock = false;
  bool is_fifo = false;
  bool is_socket = false;
  bool may_hold_secrets = false;
  bool is_unread_library = false;
};

using Descriptors = std::map<int, Opened>;

struct Delivery {
  Tid thread = 0;
  trace::SignalInfo info;
  std::vector<trace::Frame> frames;
  Order order = 0;
  ProcessId sender = no_process;
  size_t count = 0;
};

struct Limit {
  std::optional<int64_t> soft;  // Empty for no limit.
  std::optional<int64_t> hard;
};

struct Credentials {
  uint64_t user = 0;
  std::vector<uint64_t> groups;
};

// The evidence, which is dropped when it can no longer matter.
struct Dossier {
  struct Input {
    std::string path;
    std::optional<VersionId> version;
  };

  struct Library {
    static constexpr size_t header_size = 20;  // Of an ELF file, up to its machine.

    std::string path;
    std::string header;     // Empty if it was not seen.
    uint64_t progress = 0;  // The process's, once it had opened it.
  };

  std::vector<std::string> arguments;
  bool are_arguments_cut = false;
  std::string start_folder;
  std::string folder;  // Empty while a log has not given it away.
  std::shared_ptr<Descriptors> descriptors;
  std::map<std::string, Limit, std::less<>> limits;

  Failures failures;
  uint64_t progress = 0;  // Counts the files opened and children started.
  uint64_t progress_at_complaint = UINT64_MAX;
  std::optional<Failure> failed_exec;
  std::vector<std::string> failed_exec_arguments;
  std::vector<Input> inputs;       // The last few.
  std::vector<Library> libraries;  // The last few that it opened.
  std::string own_header;          // Its program's or its C library's, if one was seen.
  std::string last_call;           // If SIGSYS killed it.
  bool died_in_last_call = false;
  std::string standard_output;  // What that was open on at its execve.
  Words errors;
  Words output;
  std::map<std::string_view, Delivery> signals;
  Polling polling;
  int asked_socket = -1;       // One that it has connected or written to, and not heard from since.
  bool is_connecting = false;  // On that socket.
  std::optional<Time> told_to_end;
  Failure slight_failure;  // The last of those that mean nothing unless it complains of them.
  bool was_refused_memory = false;
  Order last_failed_child = 0;     // Each is the `last` of that process.
  Order denounced_child = 0;       // The first that it reported, as make and ninja do at once.
  std::vector<std::string> stuck;  // If it was told to end while it waited: a sentence, and then each wait.

  const Words& words() const { return errors.empty() ? output : errors; }

  // Only a live run has these.
  std::vector<std::string> environment_changes;
  std::string library_path;     // LD_LIBRARY_PATH
  std::string obstructed;       // The file of `failed_exec` that does exist,
  std::string obstacle;         // why it could not be run,
  std::string remedy;           // and what to do.
  std::string lost_privileges;  // What it would have gained alone: "set-uid", "set-gid", "file capabilities".
  uint64_t peak_address_space = 0;
  std::optional<Credentials> credentials;  // As it failed.
};

struct Process {
  Tid pid = 0;
  ProcessId parent = no_process;
  std::string_view program;  // The last path that it or an ancestor executed. The history owns it.
  std::vector<std::string_view> earlier_programs;  // Those that it executed itself before that.
  std::string command;                             // The start of its arguments.
  End end;
  bool is_seen = false;  // False if it is known only from its parent's calls.
  bool has_executed = false;
  bool is_silenced = false;  // Its standard error was /dev/null, so someone expected it to fail.
  bool is_loud = false;      // It, or a child that failed, crashed or wrote to the run's standard error.
  bool was_ended_by_parent = false;
  bool has_threads = false;
  uint32_t holds = 0;  // The threads, children and records that refer to its place.
  uint64_t syscalls = 0;
  Order first = 0;
  Order last = 0;
  Order last_spawn = 0;
  std::optional<Time> started;
  std::optional<Time> ended;
  Delays delays;
  std::unique_ptr<Dossier> dossier;

  // Its program's file name, or else "process 12".
  std::string name() const;

  // "cc1 (pid 12)"
  std::string with_pid() const;
};

// It runs others' commands side by side, as make does, and has little to do itself.
bool schedules_jobs(const Process& process);

}  // namespace binsmith::explain
