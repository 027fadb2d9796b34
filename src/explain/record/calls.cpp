#include "explain/record/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "trace/notation.h"

namespace binsmith::explain {
namespace {

using trace::argument;
using trace::Event;
using trace::field;
using trace::has_flag;
using trace::number_in;
using trace::string_in;

constexpr size_t most_inputs = 6;
constexpr size_t longest_command = 160;
constexpr size_t longest_path = 4 * KiB;

int descriptor_in(std::string_view value) { return static_cast<int>(number_in(value).value_or(-1)); }

// The libraries and headers that every process reads say nothing about one.
bool is_telling_input(std::string_view path) {
  return !is_routine_probe(path) && !path.starts_with("/usr/") && !path.starts_with("/lib") &&
         !path.starts_with("/dev/") && !path.ends_with(".so") && !contains(path, ".so.") && !path.ends_with(".pyc");
}

// One finished call.
class Recorder {
 public:
  // `at` is the place of the call's path or descriptor; a folder's descriptor stands before any path but the first.
  Recorder(History& history, ProcessId id, const Event& event, size_t at)
      : history_(history),
        flow_(history.flow()),
        id_(id),
        process_(history[id]),
        dossier_(*process_.dossier),
        event_(event),
        at_(at) {}

  void open() {
    const std::string name = path();
    if (!settle_path(name)) return;
    const std::string_view flags = event_.name == "creat" ? "O_WRONLY|O_TRUNC" : argument(event_.arguments, at_ + 1);
    const std::string target = trace::target_in(event_.result).value_or(name);
    const bool writes = has_flag(flags, "O_WRONLY") || has_flag(flags, "O_RDWR");
    const bool replaces = writes && (has_flag(flags, "O_TRUNC") || has_flag(flags, "O_EXCL"));
    const bool reads = !has_flag(flags, "O_WRONLY");
    descriptors()[descriptor_in(event_.result)] = {target, reads, writes, has_flag(flags, "O_CLOEXEC")};
    if (reads && !replaces && !has_flag(flags, "O_DIRECTORY")) take_input(target);
    if (writes) flow_.open_for_writing(id_, target, replaces);
    dossier_.progress += is_routine_probe(target) ? 0U : 1U;
  }

  // A test of whether a file is there, or empty, can carry a failure as its content does.
  void look() {
    const std::string name = path();
    if (name.empty()) return;
    if (!event_.error.empty()) {
      settle_path(name);
      return;
    }
    const auto known = dossier_.failures.all().find(base_name(name));
    if (known != dossier_.failures.all().end() && known->second.error == "ENOENT")
      dossier_.failures.forgive(base_name(name));
    flow_.read(id_, name);
  }

  void change() { settle_path(path()); }

  void remove() {
    const std::string name = path();
    if (settle_path(name)) flow_.remove(id_, name);
  }

  void rename() {
    const std::string from = path();
    const std::string to = path(at_ == 0 ? 1 : 3);
    if (settle_path(event_.error == "ENOENT" ? from : to)) flow_.rename(id_, from, to);
  }

  void change_folder() {
    const std::string name = event_.name == "fchdir" ? target() : path();
    if (settle_path(name)) dossier_.folder = name;
  }

  void execute() {
    const std::optional<trace::Quoted> given = string_in(argument(event_.arguments, at_));
    const std::string program = given && !given->bytes.empty() ? given->bytes.substr(0, longest_path) : target(0);
    std::vector<std::string> arguments;
    bool is_cut = false;
    for (const std::string_view item : trace::elements(argument(event_.arguments, at_ + 1))) {
      std::optional<trace::Quoted> text = string_in(item);
      is_cut = is_cut || !text || text->is_cut;
      arguments.push_back(text ? text->bytes + (text->is_cut ? "…" : "") : "…");
    }
    if (!event_.error.empty()) return fail_to_execute(program, std::move(arguments));

    process_.program = history_.intern(program);
    process_.has_executed = true;
    process_.command.clear();
    for (const std::string& word : arguments) {
      if (process_.command.size() < longest_command) process_.command += (process_.command.empty() ? "" : " ") + word;
    }
    process_.command = elide_end(process_.command, longest_command);
    auto inherited = std::make_shared<Descriptors>(descriptors());
    std::erase_if(*inherited, [](const auto& item) { return item.second.closes_on_exec; });
    dossier_ = {std::move(arguments), is_cut, dossier_.folder, dossier_.folder, inherited, std::move(dossier_.limits)};
    flow_.read(id_, joined(dossier_.folder, program));
    if (inherited->contains(0)) flow_.read(id_, inherited->at(0).target);
    if (inherited->contains(1)) flow_.write(id_, inherited->at(1).target);
  }

  void close() { descriptors().erase(descriptor_in(argument(event_.arguments, 0))); }

  void close_range() {
    const auto first = descriptors().lower_bound(descriptor_in(argument(event_.arguments, 0)));
    const auto last = static_cast<unsigned>(descriptor_in(argument(event_.arguments, 1)));
    const auto end = std::find_if(first, descriptors().end(),
                                  [&](const auto& item) { return static_cast<unsigned>(item.first) > last; });
    if (!event_.error.empty()) return;
    for (auto item = first; item != end; ++item) item->second.closes_on_exec = true;
    if (!has_flag(event_.arguments, "CLOSE_RANGE_CLOEXEC")) descriptors().erase(first, end);
  }

  void duplicate() {
    if (!settle({})) return;
    Opened copy = opened();
    copy.closes_on_exec = has_flag(event_.arguments, "O_CLOEXEC") || has_flag(event_.arguments, "F_DUPFD_CLOEXEC");
    descriptors()[descriptor_in(event_.result)] = std::move(copy);
  }

  void control() {
    const std::string_view command = argument(event_.arguments, 1);
    if (contains(command, "F_DUPFD")) duplicate();
    if (contains(command, "SETLK")) lock();
    if (contains(command, "F_SETFD") && event_.error.empty())
      opened().closes_on_exec = has_flag(event_.arguments, "FD_CLOEXEC");
  }

  void lock() {
    if (settle(target()))
      opened().holds_lock = !has_flag(event_.arguments, "LOCK_UN") && !has_flag(event_.arguments, "F_UNLCK");
  }

  void pipe() {
    const std::vector<std::string_view> ends = trace::elements(argument(event_.arguments, 0));
    if (!settle({}) || ends.size() != 2) return;
    const std::string name = trace::target_in(ends[0]).value_or(fmt::format("pipe:[{}]", history_.order()));
    const bool closes = has_flag(event_.arguments, "O_CLOEXEC");
    descriptors()[descriptor_in(ends[0])] = {name, true, false, closes};
    descriptors()[descriptor_in(ends[1])] = {name, false, true, closes};
    flow_.open_for_writing(id_, name, true);
    // A live run does not see reads. The pipe is its maker's input until another process takes it.
    if (trace::target_in(ends[0])) flow_.read(id_, name);
  }

  void socket() {
    if (settle({}))
      descriptors()[descriptor_in(event_.result)] = {
          .target = "a socket", .closes_on_exec = contains(event_.arguments, "CLOEXEC"), .is_socket = true};
  }

  void connect() {
    const std::string address = address_in(argument(event_.arguments, 1));
    if (address.empty()) return;
    opened().target = address;
    opened().is_socket = true;
    if (event_.error != "EINPROGRESS") settle_connection(event_.name, address, event_.error);
  }

  // The outcome of a connect that did not wait.
  void socket_option() {
    if (!event_.error.empty() || !has_flag(argument(event_.arguments, 2), "SO_ERROR")) return;
    std::string_view error = trim(argument(event_.arguments, 3), "[]");
    // Old logs give the number, and these three are the same on the common architectures.
    error = error == "111" ? "ECONNREFUSED" : error == "110" ? "ETIMEDOUT" : error == "113" ? "EHOSTUNREACH" : error;
    settle_connection("connect", opened().target, error.starts_with('E') ? error : "");
  }

  void read() {
    const std::string& source = opened().target;
    if (!event_.error.empty()) {
      settle(target());
    } else if (is_pipe(source)) {
      flow_.read(id_, source);
    }
  }

  void write() {
    const std::string_view descriptor = argument(event_.arguments, at_);
    const std::string sink = target_of(dossier_, descriptor);
    if (!event_.error.empty()) settle(sink);
    flow_.write(id_, sink);
    const int number = descriptor_in(descriptor);
    if (number != 1 && number != 2) return;
    if (!sink.empty()) opened().target = sink;
    // A shell writes `echo >&2` to descriptor 1. Where both streams go to one terminal, that looks like any output.
    const bool is_error = number == 2 || (sink == history_.standard_error && !history_.has_merged_streams);
    process_.is_loud = process_.is_loud || (is_error && sink == history_.standard_error);
    if (event_.name.starts_with("write")) hear(is_error ? dossier_.errors : dossier_.output);
  }

  void use_descriptor() { settle(target()); }

  void wait() {
    const std::string_view text = event_.arguments;
    const auto after = [&](std::string_view mark) {
      const std::string_view rest = contains(text, mark) ? text.substr(text.find(mark) + mark.size()) : "";
      return rest.substr(0, rest.find_first_of(" }"));
    };
    const bool is_waitid = event_.name == "waitid";
    const std::string_view code = field(text, "si_code");
    const std::string_view status =
        is_waitid ? (code == "CLD_EXITED" ? field(text, "si_status") : "") : after("WEXITSTATUS(s) == ");
    const std::string_view signal = is_waitid
                                        ? (code == "CLD_KILLED" || code == "CLD_DUMPED" ? field(text, "si_status") : "")
                                        : after("WTERMSIG(s) == ");
    const Tid child = descriptor_in(is_waitid ? field(text, "si_pid") : event_.result);
    if (!status.empty()) history_.hear_of_end(id_, child, {End::Kind::exited, descriptor_in(status)}, true);
    if (!signal.empty()) history_.hear_of_end(id_, child, {End::Kind::killed, 0, history_.intern(signal)}, true);
  }

  void limit() {
    const std::string_view resource = argument(event_.arguments, at_);
    if (!event_.error.empty() || !resource.starts_with("RLIMIT_") ||
        (at_ == 1 && descriptor_in(argument(event_.arguments, 0)) != 0))
      return;
    const auto value = [&](std::string_view key) -> std::optional<int64_t> {
      const std::string_view text = field(event_.arguments, key);  // A new limit stands before an old one.
      const std::optional<int64_t> number = number_in(text);
      return number && text.ends_with("*1024") && *number < INT64_MAX / 1024 && *number > 0 ? *number * 1024 : number;
    };
    if (contains(event_.arguments, "rlim_cur"))
      dossier_.limits[std::string(resource)] = {value("rlim_cur"), value("rlim_max")};
  }

  void other() { settle({}); }

 private:
  Descriptors& descriptors() { return *dossier_.descriptors; }
  std::string target(size_t at) const { return target_of(dossier_, argument(event_.arguments, at)); }
  std::string target() const { return target(at_); }
  Opened& opened() { return descriptors()[descriptor_in(argument(event_.arguments, at_))]; }
  std::string path() { return path(at_); }

  std::string path(size_t at) {
    const std::optional<trace::Quoted> name = string_in(argument(event_.arguments, at));
    if (!name || name->bytes.empty()) return {};
    const std::string_view bytes = std::string_view(name->bytes).substr(0, longest_path);
    const std::string_view folder = at > 0 && !bytes.starts_with('/') ? argument(event_.arguments, at - 1) : "";
    if (folder.empty() || folder.starts_with('"')) return joined(dossier_.folder, bytes);
    if (!has_flag(folder, "AT_FDCWD")) return joined(target_of(dossier_, folder), bytes);
    if (const auto known = trace::target_in(folder)) {
      if (dossier_.folder.empty()) dossier_.start_folder = *known;
      dossier_.folder = *known;
    }
    return joined(dossier_.folder, bytes);
  }

  Failure failure(std::string_view call, std::string_view error, std::string_view subject, bool is_path) const {
    return {std::string(call),  std::string(error), std::string(subject), is_path,
            event_.is_injected, history_.order(),   dossier_.progress};
  }

  // Each of these records the call's outcome, and returns whether it succeeded.
  bool settle(std::string_view key, std::string_view subject, bool is_path) {
    if (event_.error.empty()) {
      dossier_.failures.forgive(key);
    } else if (event_.is_injected || weight_of(event_.name, event_.error) > 0) {
      dossier_.failures.add(key, failure(event_.name, event_.error, subject, is_path));
    }
    return event_.error.empty();
  }

  bool settle(std::string_view subject) {
    if (event_.error.empty() && dossier_.failures.all().empty()) return true;
    return settle(fmt::format("{}/{}", event_.name, subject), subject, false);
  }

  bool settle_path(std::string_view name) { return !name.empty() && settle(base_name(name), name, true); }

  // A client tries each of a host's addresses on the same port.
  void settle_connection(std::string_view call, std::string_view address, std::string_view error) {
    const std::string key = fmt::format("{}/{}", call, clamped(address, address.rfind(':') + 1));
    if (error.empty()) {
      dossier_.failures.forgive(key);
      dossier_.progress += 1;
    } else if (weight_of(call, error) > 0) {
      dossier_.failures.add(key, failure(call, error, address, false));
    }
  }

  void fail_to_execute(const std::string& program, std::vector<std::string> arguments) {
    const std::string_view name = base_name(program);
    dossier_.failures.add(name, failure(event_.name, event_.error, program, true));
    dossier_.failed_exec = dossier_.failures.all().find(name)->second;
    dossier_.failed_exec_arguments = std::move(arguments);
  }

  void take_input(const std::string& name) {
    flow_.read(id_, name);
    const std::optional<VersionId> version = flow_.find(name);
    if (!version && !is_telling_input(name)) return;
    std::vector<Dossier::Input>& inputs = dossier_.inputs;
    std::erase_if(inputs, [&](const Dossier::Input& input) { return input.path == name; });
    if (inputs.size() == most_inputs) inputs.erase(inputs.begin());
    inputs.push_back({name, version});
  }

  void hear(Words& words) const {
    if (!event_.data.empty()) return words.add(event_.data, false, history_.order());
    const std::string_view data = argument(event_.arguments, 1);
    for (const std::string_view piece : data.starts_with('[') ? trace::elements(data) : std::vector{data}) {
      if (const auto text = string_in(piece)) words.add(text->bytes, text->is_cut, history_.order());
    }
  }

  History& history_;
  Flow& flow_;
  ProcessId id_;
  Process& process_;
  Dossier& dossier_;
  const Event& event_;
  size_t at_;
};

struct Rule {
  void (Recorder::*record)();
  size_t at;
  bool is_needed_live;
  std::string_view calls;
};

constexpr auto rules = std::to_array<Rule>({
    {&Recorder::open, 0, true, "open creat"},
    {&Recorder::open, 1, true, "openat openat2"},
    {&Recorder::look, 0, true, "stat stat64 lstat lstat64 access"},
    {&Recorder::look, 1, true, "newfstatat fstatat64 statx faccessat faccessat2"},
    {&Recorder::look, 0, false, "readlink statfs getxattr lgetxattr"},
    {&Recorder::look, 1, false, "readlinkat"},
    {&Recorder::change, 0, true, "mkdir mknod chmod chown lchown truncate chroot setxattr lsetxattr umount2"},
    {&Recorder::change, 1, true, "mkdirat mknodat fchmodat fchownat link symlink mount"},
    {&Recorder::change, 1, false, "utimensat"},
    {&Recorder::change, 2, true, "symlinkat"},
    {&Recorder::change, 3, true, "linkat"},
    {&Recorder::remove, 0, true, "unlink rmdir"},
    {&Recorder::remove, 1, true, "unlinkat"},
    {&Recorder::rename, 0, true, "rename"},
    {&Recorder::rename, 1, true, "renameat renameat2"},
    {&Recorder::change_folder, 0, true, "chdir fchdir"},
    {&Recorder::execute, 0, true, "execve"},
    {&Recorder::execute, 1, true, "execveat"},
    {&Recorder::close, 0, false, "close"},
    {&Recorder::close_range, 0, false, "close_range"},
    {&Recorder::duplicate, 0, false, "dup dup2 dup3"},
    {&Recorder::control, 0, true, "fcntl fcntl64"},
    {&Recorder::lock, 0, true, "flock"},
    {&Recorder::pipe, 0, true, "pipe pipe2"},
    {&Recorder::socket, 0, true, "socket accept accept4"},
    {&Recorder::connect, 0, true, "connect bind"},
    {&Recorder::socket_option, 0, true, "getsockopt"},
    {&Recorder::read, 0, false, "read readv pread64 recvfrom recvmsg"},
    {&Recorder::write, 0, true, "write writev pwrite64 pwritev pwritev2 sendfile sendfile64 sendto sendmsg"},
    {&Recorder::write, 2, true, "copy_file_range splice"},
    {&Recorder::use_descriptor, 0, true, "fsync fdatasync ftruncate fallocate listen fchown"},
    {&Recorder::wait, 0, false, "wait4 waitpid waitid"},
    {&Recorder::limit, 0, true, "setrlimit"},
    {&Recorder::limit, 0, false, "getrlimit ugetrlimit"},
    {&Recorder::limit, 1, true, "prlimit64"},
    {&Recorder::other, 0, true,
     "mmap mremap fork vfork clone clone3 ptrace unshare setns setuid setgid setresuid setresgid setgroups socketpair "
     "inotify_add_watch inotify_init1 mlock mlockall sched_setscheduler setpriority perf_event_open bpf "
     "io_uring_setup"},
    {nullptr, 0, true, "exit_group kill tgkill tkill"},
    {nullptr, 0, false, "rt_sigreturn sigreturn"},  // Their result is whatever was interrupted.
});

const Rule* rule_for(std::string_view call) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Rule*> table;
    for (const Rule& rule : rules) {
      for (const std::string_view name : split(rule.calls, " ")) table.emplace(name, &rule);
    }
    return table;
  }();
  const auto found = by_name.find(call);
  return found != by_name.end() ? found->second : nullptr;
}

}  // namespace

void record_entry(History& history, ProcessId id, const Event& event) {
  if (event.name == "exit_group") {
    if (const auto status = number_in(argument(event.arguments, 0)))
      history.finish(id, {End::Kind::exited, static_cast<int>(*status & 0xff)});
  } else if (event.name == "kill" || event.name == "tkill" || event.name == "tgkill") {
    history.note_sent(id, descriptor_in(argument(event.arguments, 0)),
                      argument(event.arguments, event.name == "tgkill" ? 2 : 1));
  }
}

void record_return(History& history, ProcessId id, const Event& event) {
  if (event.result == "?") return;
  const Rule* rule = rule_for(event.name);
  if (rule == nullptr && !event.error.empty()) Recorder(history, id, event, 0).other();
  if (rule != nullptr && rule->record != nullptr) (Recorder(history, id, event, rule->at).*rule->record)();
}

std::vector<std::string_view> calls_worth_stopping_at() {
  std::vector<std::string_view> names;
  for (const Rule& rule : rules) {
    if (rule.is_needed_live) std::ranges::copy(split(rule.calls, " "), std::back_inserter(names));
  }
  return names;
}

std::string joined(std::string_view folder, std::string_view name) {
  std::string path = name.starts_with('/') || folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
  while (contains(path, "/./") || contains(path, "//")) path = replace_all(replace_all(path, "/./", "/"), "//", "/");
  if (path.starts_with("./")) path.erase(0, 2);
  if (path.ends_with("/.")) path.pop_back();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string target_of(const Dossier& dossier, std::string_view descriptor) {
  std::optional<std::string> shown = trace::target_in(descriptor);
  const auto known = dossier.descriptors->find(descriptor_in(descriptor));
  // The address that a socket was connected to says more than its inode.
  const bool is_address = known != dossier.descriptors->end() && known->second.is_socket;
  if (shown && !(shown->starts_with("socket:") && is_address)) return *std::move(shown);
  return known != dossier.descriptors->end() ? known->second.target : "";
}

std::string address_in(std::string_view sockaddr) {
  const std::string_view port =
      cut(field(sockaddr, contains(sockaddr, "sin6_port") ? "sin6_port" : "sin_port"), '(').second;
  const std::optional<trace::Quoted> host = string_in(sockaddr);
  if (!host) return {};
  if (!number_in(port)) return (contains(sockaddr, "=@") ? "@" : "") + host->bytes;
  return fmt::format("{}:{}", contains(host->bytes, ":") ? "[" + host->bytes + "]" : host->bytes, *number_in(port));
}

}  // namespace binsmith::explain
