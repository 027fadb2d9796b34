#include "rebuild/record/recorder.h"

#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "base/text.h"
#include "rebuild/record/changes.h"
#include "trace/live/proc.h"
#include "trace/notation.h"

namespace binsmith::rebuild {
namespace {

using trace::argument;
using trace::Event;
using trace::has_flag;
using trace::number_in;

constexpr std::string_view reads = "read readv pread64 preadv preadv2 recvfrom recvmsg";
constexpr std::string_view writes = "write writev pwrite64 pwritev pwritev2 sendto sendmsg";
constexpr std::string_view others =
    "execve execveat sendfile copy_file_range splice tee vmsplice ioctl mmap ftruncate getdents64 getrandom connect "
    "socketpair";

// Also with a target before its name and a version after it: "x86_64-linux-gnu-g++-12".
bool is_compiler_driver(std::string_view program) {
  std::vector<std::string_view> words = split(base_name(program), "-");
  while (!words.empty() && (is_digit(words.back().front()) || words.back() == "posix")) words.pop_back();
  constexpr auto drivers =
      std::to_array<std::string_view>({"cc", "c++", "gcc", "g++", "cpp", "clang", "clang++", "gfortran", "flang",
                                       "nvcc", "hipcc", "icx", "icpx", "rustc"});
  return !words.empty() && std::ranges::count(drivers, words.back()) > 0;
}

bool is_compiled(std::string_view path) {
  return std::ranges::any_of(split(".o .obj .lo .a .so .gch .rlib", " "),
                             [&](auto end) { return path.ends_with(end); });
}

// Run-times and coreutils read these whatever they are asked to do.
bool is_routine(std::string_view path) {
  return std::ranges::any_of(split("/maps /filesystems /mounts /mountinfo /cgroup /online /overcommit_memory", " "),
                             [&](auto end) { return path.ends_with(end); }) ||
         path.starts_with("/sys/fs/") || path.starts_with("/sys/kernel/mm/") || path.starts_with("/proc/sys/crypto/");
}

std::optional<Handle> handle_in(const Event& event, size_t at) {
  const std::optional<int64_t> descriptor = number_in(argument(event.arguments, at));
  return descriptor ? Handle::of(event.thread, *descriptor) : std::nullopt;
}

}  // namespace

trace::Watch Recorder::watch() {
  using Test = trace::Condition::Test;
  trace::Watch watch{.style = {.string_limit = 0}, .follows_children = true, .uses_kernel_filter = true};
  trace::Selection& selection = watch.selection;
  selection.calls = selection.signals = {};
  selection.dumped_writes = trace::NameSet::all();
  select_named_changes(selection);
  for (const std::string_view calls : {reads, writes, others}) {
    for (const std::string_view call : split(calls, " ")) selection.calls.names.emplace(call);
  }
  // The loader reads a library before it maps it.
  selection.conditions.push_back({"mmap", 3, Test::lacks_bits, MAP_ANONYMOUS | MAP_DENYWRITE});
  selection.conditions.push_back({"ioctl", 1, Test::at_least, FICLONE});
  return watch;
}

void Recorder::take(const Event& event) {
  ++now_;
  Thread& thread = threads_[event.thread];
  switch (event.kind) {
    case Event::Kind::entry:
      awaits_return_ = event.name.starts_with("execve") || (thread.actor != none && enter(event, thread));
      break;
    case Event::Kind::return_:
      if (event.result != "?") leave(event, thread);
      break;
    case Event::Kind::spawn:
      threads_[event.other] = {thread.actor};
      if (thread.actor == none) break;
      record_.actors[thread.actor].has_threads_or_forks = true;
      record_.actors[thread.actor].pids.push_back(event.other);
      break;
    case Event::Kind::exited:
    case Event::Kind::killed: threads_.erase(event.thread); break;
    default: break;
  }
}

// Returns whether the outcome matters.
bool Recorder::enter(const Event& event, Thread& thread) {
  const std::string_view call = event.name;
  Actor& actor = record_.actors[thread.actor];
  const auto copy = [&](std::optional<size_t> from, size_t to, Order until = 0) {
    if (from) read(event, *from, thread.actor);
    if (const auto content = write(event, to, thread.actor, until))
      files_.written(*content, thread.actor, std::nullopt);
  };
  thread.writing.reset();
  if (has_flag(reads, call)) {
    read(event, 0, thread.actor);
  } else if (has_flag(writes, call)) {
    thread.writing = write(event, 0, thread.actor);
    return thread.writing.has_value();
  } else if (call == "mmap") {
    read(event, 4, thread.actor);
    // A mapped file may be written at any later time.
    if (has_flag(event.arguments, "PROT_WRITE") && contains(event.arguments, "MAP_SHARED")) copy({}, 4, UINT64_MAX);
  } else if (call == "copy_file_range" || call == "splice") {
    copy(0, 2);
  } else if (call == "sendfile") {
    copy(1, 0);
  } else if (call == "tee") {
    copy(0, 1);
  } else if (call == "vmsplice") {
    copy({}, 0);
  } else if (call == "ioctl") {
    // cp tries this first, and most file systems refuse.
    return has_flag(event.arguments, "FICLONE");
  } else if (call == "ftruncate") {
    const std::optional<Handle> file = argument(event.arguments, 1) == "0" ? handle_in(event, 0) : std::nullopt;
    file ? files_.save(*file) : void(write(event, 0, thread.actor));
  } else if (call == "getdents64") {
    actor.lists_folders = true;
  } else if (call == "connect") {
    actor.uses_network |= contains(event.arguments, "AF_INET");
  } else {
    return call == "socketpair" || call == "getrandom" || before_change(event, thread.actor);
  }
  return false;
}

void Recorder::leave(const Event& event, Thread& thread) {
  if (const std::optional<ContentId> content = std::exchange(thread.writing, {})) {
    record_.contents[*content].was_cut_off |= event.error == "EPIPE";
    if (event.error.empty()) files_.written(*content, thread.actor, event.data);
    if (secret_sources_.awaits_output() && record_.contents[*content].path.empty())
      secret_sources_.learn_output(record_.actors[thread.actor].arguments, event.data, secrets_);
  } else if (!event.error.empty()) {
    return;
  } else if (event.name.starts_with("execve")) {
    execute(event, thread);
  } else if (event.name == "getrandom") {
    // malloc draws 8 bytes in every process, and Python 24 for its hashes.
    record_.actors[thread.actor].asks_for_randomness |= event.result != "8" && event.result != "24";
  } else if (event.name == "ioctl") {
    read(event, 2, thread.actor);
    if (const auto content = write(event, 0, thread.actor)) files_.written(*content, thread.actor, std::nullopt);
  } else if (event.name == "socketpair") {
    const std::vector<std::string_view> ends = trace::elements(argument(event.arguments, 3));
    const auto end = [&](size_t at) {
      return Handle::of(event.thread, ends.size() == 2 ? number_in(ends[at]).value_or(-1) : -1);
    };
    if (const auto first = end(0), second = end(1); first && second) files_.join(*first, *second, thread.actor);
  } else {
    after_change(event, thread.actor);
  }
}

bool Recorder::before_change(const Event& event, ActorId actor) {
  using Kind = NamedChange::Kind;
  const std::optional<NamedChange> change = named_change(event);
  if (!change || change->kind == Kind::other) return false;
  const std::optional<Handle> file = Handle::at(change->paths.back(), change->follows_links);
  const bool loses_name =
      change->kind == Kind::remove || (change->kind == Kind::rename && !contains(event.arguments, "RENAME_"));
  const bool is_replaced = file && change->kind == Kind::open && (change->truncates || file->status.st_size == 0);
  if (file && (is_replaced || (loses_name && file->status.st_nlink == 1))) files_.save(*file);
  if (change->kind == Kind::mode && file) files_.note_made(resolved(file->link, true), actor);
  return change->kind != Kind::remove && change->kind != Kind::mode;
}

void Recorder::after_change(const Event& event, ActorId actor) {
  const std::optional<NamedChange> change = named_change(event);
  if (!change) return;
  if (change->kind == NamedChange::Kind::open) {
    const std::optional<Handle> file = Handle::of(event.thread, number_in(event.result).value_or(-1));
    if (!file || !S_ISREG(file->status.st_mode)) return;
    if (file->status.st_size == 0) files_.create(*file, actor);
    if (!files_.knows(*file)) note_foreign_read(*file, record_.actors[actor]);
    return;
  }
  const std::string path = files_.note_made(resolved(change->paths.back(), false), actor);
  const std::optional<Handle> file = Handle::at(change->paths.back(), false);
  if (file && change->kind != NamedChange::Kind::make) files_.renamed(*file, path);
}

void Recorder::execute(const Event& event, Thread& thread) {
  if (thread.actor != none && record_.actors[thread.actor].is_compiler) return;
  const std::string executable = trace::proc_link(event.thread, "exe");
  const std::string folder = trace::proc_link(event.thread, "cwd");
  const std::optional<trace::Quoted> given = trace::string_in(event.arguments);
  const std::string program = given && !given->bytes.empty() ? given->bytes : executable;
  const bool is_compiler =
      is_compiler_driver(program) &&
      is_same_path(program.starts_with('/') ? program : fmt::format("{}/{}", folder, program), executable);
  record_.actors.push_back(
      {.program = program,
       .executable = executable,
       .arguments = trace::strings_in(trace::proc_file(event.thread, "cmdline")),
       .environment = *record_.environments.insert(trace::proc_file(event.thread, "environ")).first,
       .folder = files_.spelled(folder),
       .parent = thread.actor,
       .started = now_,
       .is_compiler = is_compiler,
       .pids = {event.thread}});
  secrets_.learn_environment(record_.actors.back().environment);
  secret_sources_.learn_command(record_.actors.back().arguments, secrets_);
  secrets_.spare(base_name(program));
  thread.actor = static_cast<ActorId>(record_.actors.size() - 1);
  if (const auto file = Handle::at(fmt::format("/proc/{}/exe", event.thread))) files_.read(*file, thread.actor, now_);
}

void Recorder::read(const Event& event, size_t at, ActorId actor) {
  const std::optional<Handle> file = handle_in(event, at);
  if (!file) return;
  Actor& reader = record_.actors[actor];
  const size_t known_inputs = reader.inputs.size();
  if (!files_.read(*file, actor, now_)) note_foreign_read(*file, reader);
  if (reader.inputs.size() > known_inputs)
    look_for_secrets(*file, record_.contents[reader.inputs.back().content].path, reader);
}

void Recorder::look_for_secrets(const Handle& file, const std::string& path, const Actor& reader) {
  if (!path.empty() && secret_sources_.is_worth_reading(path, reader.executable))
    secret_sources_.learn_from_disk(path, file.link, secrets_);
}

void Recorder::note_foreign_read(const Handle& file, Actor& actor) {
  const struct stat& status = file.status;
  actor.reads_random_device |=
      S_ISCHR(status.st_mode) && (status.st_rdev == makedev(1, 8) || status.st_rdev == makedev(1, 9));
  if (!S_ISREG(status.st_mode) || plain_files_.contains({status.st_dev, status.st_ino})) return;
  const std::string path = files_.spelled(resolved(file.link, true));
  if (path.starts_with("/proc/") || path.starts_with("/sys/")) {
    if (!is_routine(path)) actor.system_file = path;
  } else if (earlier_ != nullptr && path.starts_with('/') && earlier_->makers.contains(path)) {
    record_.leftovers.insert(actor.leftover = path);
  } else {
    if (!path.starts_with('/') && is_compiled(path)) record_.stale_objects.insert(path);
    look_for_secrets(file, path, actor);
    plain_files_.emplace(status.st_dev, status.st_ino);
  }
}

std::optional<ContentId> Recorder::write(const Event& event, size_t at, ActorId actor, Order until) {
  const std::optional<Handle> file = handle_in(event, at);
  if (!file || (file->status.st_dev == log_.st_dev && file->status.st_ino == log_.st_ino)) return {};
  return files_.prepare_write(*file, actor, std::max(now_, until));
}

}  // namespace binsmith::rebuild
