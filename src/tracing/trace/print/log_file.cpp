#include "trace/print/log_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>

#include "base/error.h"
#include "base/signals.h"
#include "base/standard_streams.h"

namespace binsmith::trace {
namespace {

bool is_same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino && (!S_ISCHR(first.st_mode) || isatty(a) != 0);
}

// The program may have made a pipe or terminal that we share with it non-blocking.
bool write_patiently(int descriptor, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{.fd = descriptor, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

LogFile::LogFile(std::string name, bool appends) : name_(std::move(name)) {
  if (name_.starts_with('|') || name_.starts_with('!')) {
    start_reader();
  } else if (name_.empty() || name_ == "/dev/stderr" || name_ == "/dev/stdout") {
    file_ = duplicate_stream(name_ == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO);
    if (name_.empty()) name_ = "standard error";
  } else {
    file_ = Descriptor(open(name_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC), 0666));
  }
  if (!file_) throw_system_error("write", name_);
  is_shared_ = is_same_file(file_.get(), STDOUT_FILENO) || is_same_file(file_.get(), STDERR_FILENO);
}

void LogFile::start_reader() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_system_error("run", name_);
  const Descriptor input(ends[0]);
  file_ = Descriptor(ends[1]);
  reader_ = fork();
  if (reader_ < 0) throw_system_error("run", name_);
  if (reader_ > 0) return;
  restore_signals();
  dup2(input.get(), STDIN_FILENO);
  execl("/bin/sh", "sh", "-c", name_.c_str() + 1, nullptr);
  _exit(127);
}

void LogFile::flush() {
  if (error_ == 0 && !write_patiently(file_.get(), text_)) error_ = errno;
  text_.clear();
}

void LogFile::close() {
  flush();
  if (::close(file_.release()) != 0 && error_ == 0) error_ = errno;
  if (reader_ != 0) TEMP_FAILURE_RETRY(waitpid(reader_, nullptr, 0));
  errno = error_;
  if (error_ != 0 && error_ != EPIPE) throw_system_error("write", name_);  // A reader may leave, as `head` does.
}

}  // namespace binsmith::trace
