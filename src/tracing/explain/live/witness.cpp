#include "explain/live/witness.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

#include "base/descriptor.h"
#include "base/replaced_files.h"
#include "base/text.h"
#include "explain/hang.h"
#include "explain/live/holders.h"
#include "explain/live/obstacle.h"
#include "explain/live/snapshot.h"
#include "explain/record/targets.h"
#include "trace/calls/memory.h"
#include "trace/live/proc.h"

namespace binsmith::explain {
namespace {

using trace::Event;
using trace::strings_in;
using Kind = Event::Kind;

// What env must be told to turn our environment into the thread's.
std::vector<std::string> environment_changes(Tid thread) {
  const std::vector<std::string> theirs = strings_in(trace::proc_file(thread, "environ"));
  std::vector<std::string> changes;
  for (char** ours = environ; *ours != nullptr; ++ours) {
    const std::string_view name = cut(*ours, '=').first;
    if (std::ranges::none_of(theirs, [&](std::string_view variable) { return cut(variable, '=').first == name; }))
      changes.push_back(fmt::format("--unset={}", name));
  }
  for (const std::string& variable : theirs) {
    const auto [name, value] = cut(variable, '=');
    const char* own = std::getenv(std::string(name).c_str());
    if ((own == nullptr || own != value) && !has_word("_ PWD OLDPWD SHLVL", name)) changes.push_back(variable);
  }
  return changes;
}

// A program that did not start has no environment in /proc. It is still where the caller put it.
void learn_variables_at(Tid thread, uint64_t list, report::Secrets& secrets) {
  constexpr uint64_t most_variables = 1000;
  std::string text(8 * KiB, '\0');
  for (uint64_t at = 0; at < most_variables; ++at) {
    const auto entry = trace::read_value<uint64_t>(thread, trace::Remote{list + at * sizeof(uint64_t)});
    if (entry.value_or(0) == 0) return;
    secrets.learn_variable(until_nul({text.data(), trace::read_memory(thread, trace::Remote{*entry}, text)}));
  }
}

std::string privileges_of(const std::string& program) {
  struct stat status{};
  if (geteuid() == 0 || stat(program.c_str(), &status) != 0) return {};
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) return "set-uid";
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()) return "set-gid";
  return getxattr(program.c_str(), "security.capability", nullptr, 0) > 0 ? "marked with file capabilities" : "";
}

std::string header_of(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string header(Dossier::Library::header_size, '\0');
  header.resize(static_cast<size_t>(std::max<ssize_t>(pread(file.get(), header.data(), header.size(), 0), 0)));
  return header;
}

// Only a process that fails is worth it. Its paths may be relative, or below another root.
void look_at_libraries(Tid thread, Dossier& dossier) {
  dossier.own_header = header_of(fmt::format("/proc/{}/exe", thread));
  for (Dossier::Library& library : dossier.libraries)
    library.header =
        header_of(fmt::format("/proc/{}/{}/{}", thread, library.path.starts_with('/') ? "root" : "cwd", library.path));
}

// Each line of ids ends in the one that counts for files.
Credentials credentials_of(Tid thread) {
  const std::string status = trace::proc_file(thread, "status");
  const auto numbers = [&](std::string_view key) {
    std::vector<uint64_t> all;
    for (const std::string_view word : split(trace::proc_value(status, key), " \t"))
      all.push_back(parse_number(word).value_or(0));
    return all;
  };
  const std::vector<uint64_t> users = numbers("Uid"), groups = numbers("Gid");
  Credentials credentials{users.empty() ? 0 : users.back(), numbers("Groups")};
  if (!groups.empty()) credentials.groups.push_back(groups.back());
  return credentials;
}

void measure_memory(Tid thread, Dossier& dossier) {
  const auto limit = dossier.limits.find("RLIMIT_AS");
  if (limit != dossier.limits.end() && limit->second.soft)
    dossier.peak_address_space = trace::proc_number(trace::proc_file(thread, "status"), "VmPeak") * KiB;
}

}  // namespace

trace::Watch Witness::watch(Means means) {
  using Test = trace::Condition::Kind;
  using enum trace::Verb;
  trace::Watch watch{.style = {.string_limit = 128, .targets = trace::Style::Targets::paths},
                     .follows_children = true,
                     .uses_kernel_filter = means != Means::ptrace,
                     .uses_recorder = means == Means::recorder,
                     .shows_seccomp_kills = true,
                     .wants_text = false,
                     .wants_actions = true};
  trace::Selection& selection = watch.selection;
  selection.dumped_writes = {{"2"}};
  if (means == Means::ptrace) return watch;

  watch.verbs_without_targets = {read, write, close, close_range, duplicate, control, map, poll, select, epoll};
  // Its target is to be seen as it was before the signal.
  watch.held_calls = {"kill"};
  // Any other file may hold a secret, and is read before the thread can remove it.
  watch.dull_names = split(
      "^/usr/lib ^/usr/include/ ^/usr/share/ ^/usr/local/lib ^/usr/local/include/ ^/lib ^/proc/ ^/sys/ "
      "^/etc/ld.so ^/dev/null $.h $.hpp $.c $.cc $.cpp $.s $.o $.a $.so $.rs $.rlib $.go $.pyc $.class $.jar",
      " ");
  selection.calls = {};
  selection.add_calls({open, look, make, link, set_mode, change, change_link, mount, remove, rename, enter_folder});
  selection.add_calls({close, close_range, duplicate, control, lock, make_pipe, make_descriptor});
  selection.add_calls({make_socket_pair, make_socket, accept, connect, bind, get_option});
  selection.add_calls({read, write, copy, send_file, map, resize, use, poll, select, epoll, sleep});
  selection.add_calls({execute, exit, send_signal, set_limit, ask});
  selection.calls.names.insert({"seccomp", "prctl"});
  // glibc's fstat comes this way.
  selection.conditions = {{"newfstatat", 3, Test::lacks_bits, AT_EMPTY_PATH},
                          {"statx", 2, Test::lacks_bits, AT_EMPTY_PATH},
                          {"prctl", 0, Test::lacks_bits, ~uint32_t{PR_SET_SECCOMP}},
                          {"prlimit64", 2, Test::at_least, 1}};
  return watch;
}

void Witness::introduce(Tid command) {
  history_.standard_error = opened_in(getpid(), STDERR_FILENO).value_or(Opened()).target;
  history_.shows_transfers = history_.is_live = true;
  history_.ask_what_keeps = [this](ProcessId id, bool is_late) {
    return what_keeps(history_, live_standstill(history_, is_late), id);
  };
  history_.has_merged_streams = opened_in(getpid(), STDOUT_FILENO).value_or(Opened()).target == history_.standard_error;
  Dossier& dossier = *history_[history_.thread(command).process].dossier;
  dossier.start_folder = dossier.folder = trace::proc_link(getpid(), "cwd");
  const auto finite = [](rlim_t value) {
    return value != RLIM_INFINITY ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
  };
  for (const auto& [name, resource] : {std::pair("RLIMIT_AS", RLIMIT_AS),
                                       {"RLIMIT_CPU", RLIMIT_CPU},
                                       {"RLIMIT_FSIZE", RLIMIT_FSIZE},
                                       {"RLIMIT_NOFILE", RLIMIT_NOFILE},
                                       {"RLIMIT_STACK", RLIMIT_STACK}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) dossier.limits[name] = {finite(limit.rlim_cur), finite(limit.rlim_max)};
  }
}

void Witness::take(const Event& event) {
  if (!is_listening) return;
  const ProcessId id = history_.process_of(event.thread);
  if (id == no_process || history_[id].end.has_come()) return history_.take(event);
  Process& process = history_[id];
  if (!process.started) process.started = event.time;
  const trace::Action none;
  const trace::Action& action = event.call != nullptr ? event.call->action() : none;
  const bool has_returned = event.kind == Kind::return_ && event.has_outcome();
  const bool is_exec = has_returned && std::holds_alternative<trace::action::Execute>(action);
  const auto* exit = std::get_if<trace::action::Exit>(&action);
  const bool fails = event.kind == Kind::entry && exit != nullptr && exit->status != 0;
  if ((is_exec && event.error.empty()) || fails) look_at_streams(event.thread, *process.dossier);
  if (fails || event.kind == Kind::signal) measure_memory(event.thread, *process.dossier);
  if (fails) process.dossier->credentials = credentials_of(event.thread);
  if (fails && !history_.serves_files) {
    look_at_libraries(event.thread, *process.dossier);
    look_for_holders(*process.dossier);
  }
  history_.take(event);
  const auto* open = std::get_if<trace::action::Open>(&action);
  if (open != nullptr && has_returned && event.error.empty() && process.dossier)
    after_open(event, open->opened.number, *process.dossier);
  if (is_exec && event.error.empty()) after_exec(event.thread, process);
  if (is_exec && !event.error.empty()) after_failed_exec(event, *process.dossier);
  if (event.kind == Kind::signal) after_signal(event, process);
}

// Afterwards it is too late to ask.
void Witness::look_at_waits() {
  const Time now = trace::Moment::now().clock;
  for (const auto& [id, thread] : history_.threads()) {
    const auto* lock = thread.call.empty() ? nullptr : std::get_if<trace::action::Lock>(&thread.action);
    const Dossier* dossier = history_[thread.process].dossier.get();
    if (lock != nullptr && dossier != nullptr && thread.holder.empty() && !history_.serves_files &&
        now - thread.entered_at.value_or(now) < std::chrono::milliseconds(300))
      history_.thread(id).holder = holder_of_lock(target_of(*dossier, lock->file));
  }
}

// That takes a walk over all processes, and a script may try a lock by the thousand.
void Witness::look_for_holders(Dossier& dossier) {
  constexpr size_t most_searches = 100;
  const auto look = [&](Failure& failure) {
    const bool is_held = is_refused_lock(failure) || is_among(failure.error, {"EADDRINUSE", "ECONNREFUSED", "ETXTBSY"});
    if (!is_held || searches_for_holders_++ >= most_searches) return;
    if (std::string holder = holder_behind(failure, dossier.folder); !holder.empty())
      failure.holder = std::move(holder);
  };
  for (auto& [key, failure] : dossier.failures.all()) look(failure);
  if (dossier.failed_exec) look(*dossier.failed_exec);
}

void Witness::look_at_streams(Tid thread, Dossier& dossier) {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    (*dossier.descriptors)[descriptor] = opened_in(thread, descriptor).value_or(Opened());
}

void Witness::after_open(const Event& event, int descriptor, const Dossier& dossier) {
  const auto found = dossier.descriptors->find(descriptor);
  if (found == dossier.descriptors->end() || !found->second.reads) return;
  history_.serves_files = history_.serves_files || found->second.target == "/dev/fuse";
  if (history_.serves_files) return;
  const std::string& target = found->second.target;
  if (found->second.may_hold_secrets) {
    const std::string link = event.is_recorded ? target : fmt::format("/proc/{}/fd/{}", event.thread, descriptor);
    history_.secret_sources.learn_from_disk(target, link, history_.secrets);
  }
  if (!found->second.writes) note_input(target);
}

void Witness::after_exec(Tid thread, Process& process) const {
  Dossier& dossier = *process.dossier;
  if (dossier.are_arguments_cut) {
    std::vector<std::string> whole = strings_in(trace::proc_file(thread, "cmdline"));
    dossier.are_arguments_cut = whole.empty();
    history_.secret_sources.learn_command(whole, history_.secrets);
    if (!whole.empty()) dossier.arguments = std::move(whole);
  }
  const std::string environment = trace::proc_file(thread, "environ");
  history_.secrets.learn_environment(environment);
  constexpr std::string_view library_path = "LD_LIBRARY_PATH=";
  for (std::string_view rest = environment; !rest.empty(); rest = cut(rest, '\0').second) {
    if (rest.starts_with(library_path)) dossier.library_path = until_nul(rest.substr(library_path.size()));
  }
  dossier.lost_privileges = privileges_of(joined(dossier.folder, std::string(process.program)));
  if (wants_environment_) dossier.environment_changes = environment_changes(thread);
}

void Witness::after_failed_exec(const Event& event, Dossier& dossier) const {
  const auto& execute = std::get<trace::action::Execute>(event.call->action());
  const std::string& path = execute.program.name.bytes;
  if (dossier.failed_exec->attempts == 1) {
    dossier.obstacle = dossier.remedy = "";
    learn_variables_at(event.thread, execute.environment_address, history_.secrets);
  }
  if (path.empty()) return;
  const Obstacle obstacle = obstacle_to_running(joined(dossier.folder, path), event.error);
  if (obstacle.what.empty() || !dossier.obstacle.empty()) return;
  dossier.obstacle = obstacle.what;
  dossier.remedy = obstacle.remedy;
  dossier.obstructed = path;
}

void Witness::after_signal(const Event& event, Process& process) {
  on_signal(event.thread);
  const auto found = process.dossier->signals.find(event.name);
  if (found == process.dossier->signals.end() || found->second.order != history_.order()) return;
  if (!has_word("SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGTRAP SIGSYS SIGXCPU SIGXFSZ SIGKILL", event.name)) return;
  // A run-time such as Java's takes faults by the thousand, and handles them.
  constexpr size_t most_handled = 8;
  if (found->second.count > most_handled &&
      trace::has_handler(event.thread, trace::signal_number(event.name).value_or(1)))
    return;
  found->second.frames = stack_of(event.thread);
}

std::vector<trace::Frame> Witness::stack_of(Tid thread) {
  std::vector<trace::Frame> frames = unwinder_.frames(history_[history_.process_of(thread)].pid, thread);
  constexpr size_t most_with_lines = 16;
  trace::SourceLines().add_to(std::span(frames).first(std::min(frames.size(), most_with_lines)));
  return frames;
}

}  // namespace binsmith::explain
