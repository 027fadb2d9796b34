#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/replaced_files.h"
#include "base/standard_streams.h"

namespace binsmith {
namespace {

std::string name_beside(const std::string& path) {
  return std::filesystem::path(path).replace_filename(fmt::format(".binsmith-{:08x}", std::random_device()()));
}

}  // namespace

OutputFile::OutputFile(std::string path, unsigned mode)
    : name_(std::move(path)), is_standard_output_(name_ == "-" || name_ == "/dev/stdout") {
  struct stat status{};
  if (is_standard_output_) {
    name_ = "standard output";
    file_ = duplicate_stream(STDOUT_FILENO);
  } else if (name_ == "/dev/stderr") {
    name_ = "standard error";
    file_ = duplicate_stream(STDERR_FILENO);
  } else if (stat(name_.c_str(), &status) != 0) {
    destination_ = name_;
    open_beside(mode != 0 ? mode : 0666);
  } else if (S_ISREG(status.st_mode) && !name_.starts_with("/dev/fd/")) {
    destination_ = std::filesystem::canonical(name_);  // A symbolic link is written through, not replaced.
    open_beside(mode != 0 ? mode : status.st_mode & 0777);
  } else {
    file_ = Descriptor(open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  }
  if (!file_) throw_system_error("write", name_);
}

// A file without a name leaves nothing behind even if we are killed. Not every file system can make one.
void OutputFile::open_beside(unsigned mode) {
  const std::string folder = std::filesystem::path(destination_).replace_filename(".");
  file_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (file_ && access("/proc/self/fd", F_OK) == 0) return;
  temporary_ = name_beside(destination_);
  file_ = Descriptor(open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(Bytes bytes) {
  pending_ += bytes;
  if (pending_.size() >= 256 * KiB) flush();
}

void OutputFile::flush() {
  if (!write_all(file_.get(), pending_)) {
    if (errno == EPIPE) throw ClosedPipe();
    throw_system_error("write", name_);
  }
  pending_.clear();
}

void OutputFile::commit() {
  if (was_read(destination_)) throw Error("{} was not written, as it turned out to be an input", name_);
  flush();
  if (!destination_.empty() && temporary_.empty()) {
    temporary_ = name_beside(destination_);
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.get());
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw_system_error("write", name_);
    }
  }
  if (close(file_.release()) != 0) throw_system_error("write", name_);
  if (!destination_.empty() && rename(temporary_.c_str(), destination_.c_str()) != 0) {
    throw_system_error("write", name_);
  }
  temporary_.clear();
}

bool OutputFile::is_terminal() const { return isatty(file_.get()) != 0; }

}  // namespace binsmith
