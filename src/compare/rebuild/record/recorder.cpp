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
#include "rebuild/record/programs.h"
#include "trace/live/proc.h"

namespace binsmith::rebuild {
namespace {

namespace action = trace::action;
using trace::Event;
using trace::Verb;

// Go names what it caches by a hash of all that went into it, so that hides nothing.
bool is_named_for_its_inputs(std::string_view path) {
  const auto [hash, kind] = cut(base_name(path), '-');
  return hash.size() == 64 && is_among(kind, {"a", "d"});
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

}  // namespace

trace::Watch Recorder::watch() {
  using Test = trace::Condition::Kind;
  trace::Watch watch{.style = {.string_limit = 0},
                     .follows_children = true,
                     .uses_kernel_filter = true,
                     .wants_text = false,
                     .wants_actions = true};
  trace::Selection& selection = watch.selection;
  selection.calls = selection.signals = {};
  selection.dumped_writes = trace::NameSet::all();
  select_named_changes(selection);
  selection.add_calls({Verb::read, Verb::write, Verb::copy, Verb::send_file, Verb::control_device, Verb::map,
                       Verb::resize, Verb::execute, Verb::list_folder, Verb::draw_random, Verb::connect,
                       Verb::make_socket_pair});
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
      awaits_return_ = event.call->verb() == Verb::execute || (thread.actor != none && enter(event, thread));
      break;
    case Event::Kind::return_:
      if (event.has_outcome()) leave(event, thread);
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
  const trace::Action& does = event.call->action();
  const Verb verb = event.call->verb();
  Actor& actor = record_.actors[thread.actor];
  thread.writing.reset();
  if (const auto* transfer = std::get_if<action::Transfer>(&does)) {
    if (!transfer->to) {
      read(event.thread, transfer->from.value(), thread.actor);
    } else if (transfer->from || event.name == "vmsplice") {  // Which lends its pages, and may change them later.
      copy(event.thread, transfer->from, *transfer->to, thread.actor);
    } else {
      thread.writing = write(event.thread, *transfer->to, thread.actor);
    }
    return thread.writing.has_value();
  }
  if (const auto* map = std::get_if<action::Map>(&does)) {
    read(event.thread, map->file, thread.actor);
    // A mapped file may be written at any later time.
    if (map->writes_file) copy(event.thread, {}, map->file, thread.actor, UINT64_MAX);
  } else if (const auto* resize = std::get_if<action::Use>(&does)) {
    const std::optional<Handle> file = resize->empties ? Handle::of(event.thread, resize->file.number) : std::nullopt;
    file ? files_.save(*file) : void(write(event.thread, resize->file, thread.actor));
  } else if (const auto* connect = std::get_if<action::Connect>(&does)) {
    actor.uses_network |= connect->is_internet;
  } else if (verb == Verb::list_folder) {
    actor.lists_folders = true;
  } else {
    // cp tries to clone a file first, and most file systems refuse.
    return std::holds_alternative<action::CloneFile>(does) || verb == Verb::make_socket_pair ||
           verb == Verb::draw_random || before_change(event, thread.actor);
  }
  return false;
}

void Recorder::leave(const Event& event, Thread& thread) {
  const trace::Action& did = event.call->action();
  if (const std::optional<ContentId> content = std::exchange(thread.writing, {})) {
    record_.contents[*content].was_cut_off |= event.error == "EPIPE";
    if (event.error.empty()) files_.written(*content, thread.actor, event.data);
    if (secret_sources_.awaits_output() && record_.contents[*content].path.empty())
      secret_sources_.learn_output(record_.actors[thread.actor].arguments, event.data, secrets_);
  } else if (!event.error.empty()) {
    return;
  } else if (std::holds_alternative<action::Execute>(did)) {
    execute(event, thread);
  } else if (const auto* random = std::get_if<action::DrawRandom>(&did)) {
    // malloc draws 8 bytes in every process, and Python 24 for its hashes.
    record_.actors[thread.actor].asks_for_randomness |= random->size != 8 && random->size != 24;
  } else if (const auto* clone = std::get_if<action::CloneFile>(&did)) {
    copy(event.thread, trace::Slot{clone->from}, clone->to, thread.actor);
  } else if (const auto* sockets = std::get_if<action::MakePair>(&did)) {
    const auto first = Handle::of(event.thread, sockets->first.number);
    const auto second = Handle::of(event.thread, sockets->second.number);
    if (first && second) files_.join(*first, *second, thread.actor);
  } else {
    after_change(event, thread.actor);
  }
}

bool Recorder::before_change(const Event& event, ActorId actor) {
  const std::optional<NamedChange> change = named_change(event);
  if (!change || change->verb == Verb::set_times || change->verb == Verb::change || change->verb == Verb::change_link)
    return false;
  const std::optional<Handle> file = Handle::at(change->paths.back(), change->follows_links);
  const bool loses_name = change->verb == Verb::remove || change->replaces;
  const bool is_replaced = file && change->verb == Verb::open && (change->truncates || file->status.st_size == 0);
  if (file && (is_replaced || (loses_name && file->status.st_nlink == 1))) files_.save(*file);
  if (change->verb == Verb::set_mode && file) files_.note_made(resolved(file->link, true), actor);
  return change->verb != Verb::remove && change->verb != Verb::set_mode;
}

void Recorder::after_change(const Event& event, ActorId actor) {
  const std::optional<NamedChange> change = named_change(event);
  if (!change) return;
  if (const auto* open = std::get_if<action::Open>(&event.call->action())) {
    const std::optional<Handle> file = Handle::of(event.thread, open->opened.number);
    if (!file || !S_ISREG(file->status.st_mode)) return;
    if (file->status.st_size == 0) files_.create(*file, actor);
    if (!files_.knows(*file)) note_foreign_read(*file, record_.actors[actor]);
    return;
  }
  const std::string path = files_.note_made(resolved(change->paths.back(), false), actor);
  const std::optional<Handle> file = Handle::at(change->paths.back(), false);
  if (file && change->verb != Verb::make) files_.renamed(*file, path);
}

void Recorder::execute(const Event& event, Thread& thread) {
  if (thread.actor != none && record_.actors[thread.actor].is_compiler) return;
  const std::string executable = trace::proc_link(event.thread, "exe");
  const std::string folder = trace::proc_link(event.thread, "cwd");
  const std::string& given = std::get<action::Execute>(event.call->action()).program.name.bytes;
  const std::string program = given.empty() ? executable : given;
  const std::vector<std::string> arguments = trace::strings_in(trace::proc_file(event.thread, "cmdline"));
  const bool is_compiler =
      is_compiler_driver(program, arguments) &&
      is_same_path(program.starts_with('/') ? program : fmt::format("{}/{}", folder, program), executable);
  record_.actors.push_back(
      {.program = program,
       .executable = executable,
       .arguments = arguments,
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

void Recorder::copy(trace::Tid thread, const std::optional<trace::Slot>& from, const trace::Slot& to, ActorId actor,
                    Order until) {
  if (from) read(thread, *from, actor);
  if (const auto content = write(thread, to, actor, until)) files_.written(*content, actor, std::nullopt);
}

void Recorder::read(trace::Tid thread, const trace::Slot& slot, ActorId actor) {
  const std::optional<Handle> file = Handle::of(thread, slot.number);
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
    if (!is_named_for_its_inputs(path) && base_name(path) != "trim.txt")
      record_.leftovers.insert(actor.leftover = path);
  } else {
    if (!path.starts_with('/') && is_compiled(path)) record_.stale_objects.insert(path);
    look_for_secrets(file, path, actor);
    plain_files_.emplace(status.st_dev, status.st_ino);
  }
}

std::optional<ContentId> Recorder::write(trace::Tid thread, const trace::Slot& slot, ActorId actor, Order until) {
  const std::optional<Handle> file = Handle::of(thread, slot.number);
  if (!file || (file->status.st_dev == log_.st_dev && file->status.st_ino == log_.st_ino)) return {};
  return files_.prepare_write(*file, actor, std::max(now_, until));
}

}  // namespace binsmith::rebuild
