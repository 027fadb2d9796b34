// What a system call does, as values. A live call and its line in a log give the same action, on any architecture.
//
// A log may be cut anywhere and a pointer may be bad, so any value can be missing. What the call itself produces is
// there only once it has returned without an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace binsmith::trace {

// A thread's id, which for a process's first thread is the process id. Zero in a log that does not give it.
using Tid = int32_t;

struct Quoted {
  std::string bytes;
  bool is_cut = false;

  std::string with_ellipsis() const { return is_cut ? bytes + "…" : bytes; }
  bool operator==(const Quoted&) const = default;
};

// A descriptor of the traced process.
struct Slot {
  static constexpr int working_folder = -100;  // AT_FDCWD

  int number = -1;
  std::optional<std::string> target;  // A path or such as "pipe:[12]", where targets are shown, as with -y.

  bool operator==(const Slot&) const = default;
};

struct Path {
  std::optional<Slot> folder;  // Where a relative name starts, if the call takes that. Without a name, the file itself.
  Quoted name;

  bool operator==(const Path&) const = default;
};

struct SignalInfo {
  std::string code;  // "SEGV_MAPERR"
  std::optional<Tid> sender;
  std::optional<uint64_t> fault_address;
  std::string forbidden_call;  // By seccomp. Its name, or its number in decimal.

  // If it tells of the end of a child, which is then the sender.
  std::optional<int> exit_status;
  std::string fatal_signal;

  bool operator==(const SignalInfo&) const = default;
};

namespace action {

struct Open {
  Path path;
  bool reads = false;
  bool writes = false;
  bool creates = false;
  bool truncates = false;
  bool is_exclusive = false;
  bool is_folder = false;
  bool closes_on_exec = false;
  Slot opened;

  bool operator==(const Open&) const = default;
};

struct Look {
  Path path;
  bool operator==(const Look&) const = default;
};

// Makes, removes or alters the file that `path` names. The call's verb says which.
struct Change {
  Path path;
  std::optional<Path> source;  // Of a hard link or a rename.
  bool follows_links = false;
  bool replaces = false;  // A rename that takes the name from any file that has it.

  bool operator==(const Change&) const = default;
};

struct EnterFolder {
  Path path;
  bool operator==(const EnterFolder&) const = default;
};

struct Close {
  unsigned first = 0;
  unsigned last = 0;
  bool only_on_exec = false;

  bool operator==(const Close&) const = default;
};

struct Duplicate {
  Slot original;
  int copy = -1;
  bool closes_on_exec = false;

  bool operator==(const Duplicate&) const = default;
};

struct SetCloseOnExec {
  int number = -1;
  bool closes_on_exec = false;

  bool operator==(const SetCloseOnExec&) const = default;
};

struct Lock {
  Slot file;
  bool unlocks = false;
  bool may_wait = false;

  bool operator==(const Lock&) const = default;
};

// A pipe, whose first end reads, or a pair of sockets.
struct MakePair {
  Slot first;
  Slot second;
  bool closes_on_exec = false;

  bool operator==(const MakePair&) const = default;
};

struct MakeDescriptor {
  int made = -1;
  bool is_socket = false;
  bool closes_on_exec = false;
  std::optional<Slot> listener;  // If it accepts a connection.

  bool operator==(const MakeDescriptor&) const = default;
};

// Or bind.
struct Connect {
  Slot socket;
  std::string address;  // "127.0.0.1:80", "[::1]:80", a path or "@name". Empty for other families.
  bool is_internet = false;

  bool operator==(const Connect&) const = default;
};

// Asks for the outcome of a connect that did not wait.
struct AskSocketError {
  Slot socket;
  std::string error;  // Empty if there was none.

  bool operator==(const AskSocketError&) const = default;
};

// A side that is absent is the process's memory.
struct Transfer {
  std::optional<Slot> from;
  std::optional<Slot> to;

  bool operator==(const Transfer&) const = default;
};

// Makes one file share another's blocks.
struct CloneFile {
  int from = -1;
  Slot to;

  bool operator==(const CloneFile&) const = default;
};

struct Map {
  Slot file;
  bool writes_file = false;

  bool operator==(const Map&) const = default;
};

struct Use {
  Slot file;
  bool empties = false;

  bool operator==(const Use&) const = default;
};

struct Poll {
  std::vector<Slot> awaited;  // To be read.
  std::vector<Slot> awaited_for_writing;
  std::optional<int> epoll;  // The descriptor that holds the list.

  bool operator==(const Poll&) const = default;
};

struct Execute {
  Path program;
  std::vector<Quoted> arguments;  // If the list is cut short, it ends with an empty one that is cut.

  // A log may show the variables. Otherwise this is where the caller has them.
  std::vector<Quoted> environment;
  uint64_t environment_address = 0;

  bool operator==(const Execute&) const = default;
};

struct Exit {
  int status = 0;
  bool operator==(const Exit&) const = default;
};

struct Wait {
  Tid awaited = -1;
  SignalInfo news;  // As a SIGCHLD would tell it.

  bool operator==(const Wait&) const = default;
};

struct SendSignal {
  Tid target = -1;  // Zero or less for a group.
  std::string signal;

  bool operator==(const SendSignal&) const = default;
};

// Waits in futex.
struct AwaitWake {
  uint64_t address = 0;
  uint64_t value = 0;  // For a join, the id of the thread.
  bool is_for_mutex = false;
  bool is_private = false;  // Only a thread of its own process can wake it.
  bool has_timeout = false;

  bool operator==(const AwaitWake&) const = default;
};

// Sets or reads a limit of the caller's own. If it does both, this is the new one.
struct Limit {
  std::string resource;         // "RLIMIT_AS"
  std::optional<int64_t> soft;  // Empty for no limit.
  std::optional<int64_t> hard;

  bool operator==(const Limit&) const = default;
};

struct DrawRandom {
  uint64_t size = 0;
  bool operator==(const DrawRandom&) const = default;
};

}  // namespace action

using Action = std::variant<std::monostate, action::Open, action::Look, action::Change, action::EnterFolder,
                            action::Close, action::Duplicate, action::SetCloseOnExec, action::Lock, action::MakePair,
                            action::MakeDescriptor, action::Connect, action::AskSocketError, action::Transfer,
                            action::CloneFile, action::Map, action::Use, action::Poll, action::Execute, action::Exit,
                            action::Wait, action::SendSignal, action::AwaitWake, action::Limit, action::DrawRandom>;

}  // namespace binsmith::trace
