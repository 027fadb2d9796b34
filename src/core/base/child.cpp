#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "base/interruption.h"
#include "base/mapped_file.h"
#include "base/signals.h"
#include "base/text.h"

namespace binsmith {
namespace {

using Clock = std::chrono::steady_clock;
using End = ChildResult::End;

constexpr std::chrono::milliseconds tick(50);
constexpr size_t kept_output = 64 * KiB;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(cut(*entry, '=').first))) all.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Returns only if it fails. It borrows the parent's memory, so it makes nothing but system calls.
void become(char* const* command, char* const* environment, const ChildOptions& options, int output, bool is_traced) {
  const rlimit no_core{};
  restore_signals();
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &no_core);
  if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) return;
  dup2(options.input >= 0 ? options.input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (!is_traced || ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execve(command[0], command, environment);
}

// fork would copy our page tables for each of thousands of children, and posix_spawn cannot set limits.
[[gnu::noinline]] pid_t spawn(char* const* command, char* const* environment, const ChildOptions& options, int output,
                              bool is_traced) {
  volatile int failure = 0;
  // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t child = vfork();
  if (child == 0) {
    become(command, environment, options, output, is_traced);
    failure = errno;
    _exit(127);
  }
  // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (failure == 0) return child;
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  errno = failure;
  return -1;
}

pid_t start(const ChildOptions& options, int output, bool is_traced) {
  static std::once_flag once;
  std::call_once(once, default_signal, SIGCHLD);  // If it is ignored, children leave no status.
  std::vector<std::string> command = options.command;
  std::vector<std::string> environment = environment_with(options.variables);
  const pid_t child = spawn(pointers_to(command).data(), pointers_to(environment).data(), options, output, is_traced);
  if (child < 0) throw_system_error(is_traced ? "trace" : "run", command[0]);
  return child;
}

class Child {
 public:
  explicit Child(const ChildOptions& options) : options_(options) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("run", options.command[0]);
    output_ = Descriptor(ends[0]);
    const Descriptor their_end(ends[1]);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    pid_ = start(options, their_end.get(), false);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Until it is reaped, its number cannot become another group's.
  ~Child() {
    kill(-pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  ChildResult watch() {
    // The end of the output says nothing: it may be closed early, or held open by a grandchild.
    const Descriptor exit_notice(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    for (Clock::time_point next_look = Clock::now() + tick;;) {
      std::array<pollfd, 2> events = {{{output_.get(), POLLIN, 0}, {exit_notice.get(), POLLIN, 0}}};
      poll(events.data(), events.size(), tick.count());
      throw_if_interrupted();
      siginfo_t state{};
      waitid(P_PID, static_cast<id_t>(pid_), &state, WEXITED | WNOHANG | WNOWAIT);
      read_output();
      if (state.si_pid != 0) return result(state.si_code == CLD_EXITED ? End::exited : End::signalled, state.si_status);
      const Clock::time_point now = Clock::now();
      if (now < next_look) continue;
      next_look = now + tick;
      if (options_.memory_limit && resident_size() > *options_.memory_limit) return result(End::out_of_memory);
      const std::chrono::duration<double> waited = now - last_progress_;
      if (options_.timeout_seconds && waited.count() > *options_.timeout_seconds) return result(End::out_of_time);
    }
  }

 private:
  // One read empties a pipe of the usual size.
  void read_output() {
    std::array<char, 64 * KiB> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    const ssize_t size = read(output_.get(), buffer.data(), buffer.size());
    if (size == 0) output_ = Descriptor();
    if (size <= 0) return;
    const size_t unfinished_line = text_.rfind('\n') + 1;
    text_.append(buffer.data(), static_cast<size_t>(size));
    if (options_.is_progress) {
      for (const std::string_view line : split_lines(std::string_view(text_).substr(unfinished_line))) {
        if (line.ends_with('\n') && options_.is_progress(line)) last_progress_ = Clock::now();
      }
    }
    if (text_.size() > kept_output) text_.erase(0, text_.size() - kept_output);
  }

  uint64_t resident_size() const {
    const Descriptor file(open(fmt::format("/proc/{}/statm", pid_).c_str(), O_RDONLY | O_CLOEXEC));
    const std::string sizes = read_all(file.get());
    const std::string_view pages = cut(cut(sizes, ' ').second, ' ').first;
    return parse_number(pages).value_or(0) * static_cast<uint64_t>(getpagesize());
  }

  ChildResult result(End end, int number = 0) { return {end, number, std::move(text_)}; }

  const ChildOptions& options_;
  pid_t pid_ = -1;
  Descriptor output_;
  std::string text_;
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace

ChildResult run_child(const ChildOptions& options) {
  throw_if_interrupted();
  return Child(options).watch();
}

pid_t start_traced_child(const ChildOptions& options) {
  return start(options, Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), true);
}

std::optional<std::string> find_program(std::string_view name) {
  for (const std::string_view folder : split(environment_variable("PATH"), ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string signal_abbreviation(int number) {
  const char* name = sigabbrev_np(number);
  return fmt::format("SIG{}", name != nullptr ? name : "RT");
}

}  // namespace binsmith
