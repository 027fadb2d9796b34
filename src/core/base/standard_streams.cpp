#include "base/standard_streams.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include <array>
#include <cerrno>

namespace binsmith {
namespace {

std::array<bool, 3> is_unusable;

}  // namespace

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    // Unlike /dev/null, it cannot be opened again as /dev/stdin, where it would pass for an empty file.
    epoll_create1(EPOLL_CLOEXEC);
    is_unusable.at(static_cast<size_t>(stream)) = true;
  }
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) open("/dev/null", O_WRONLY | O_CLOEXEC);
}

Descriptor duplicate_stream(int stream) {
  if (!is_unusable.at(static_cast<size_t>(stream))) return Descriptor(fcntl(stream, F_DUPFD_CLOEXEC, 3));
  errno = EBADF;
  return {};
}

}  // namespace binsmith
