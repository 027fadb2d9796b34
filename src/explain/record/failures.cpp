#include "explain/record/failures.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "trace/notation.h"

namespace binsmith::explain {
namespace {

constexpr size_t most_kept = 256;
constexpr size_t most_sought = 24;

bool is_one_of(std::string_view word, std::string_view words) { return trace::has_flag(words, word); }

// The loader tries these below every folder that it searches.
bool is_hardware_variant(std::string_view path) {
  const std::string_view folder = folder_of(path);
  return contains(base_name(path), ".so") && (contains(folder, "/glibc-hwcaps/") || contains(folder, "/tls/") ||
                                              is_one_of(base_name(folder.substr(0, folder.size() - 1)),
                                                        "x86_64 aarch64 haswell avx512_1 xeon_phi atomics i686 sse2"));
}

}  // namespace

void Failures::add(std::string_view key, Failure failure) {
  auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    if (by_key_.size() == most_kept) {
      std::vector<Order> orders;
      orders.reserve(most_kept);
      for (const auto& [name, old] : by_key_) orders.push_back(old.order);
      std::ranges::nth_element(orders, orders.begin() + most_kept / 2);
      std::erase_if(by_key_, [&](const auto& item) { return item.second.order < orders[most_kept / 2]; });
    }
    found = by_key_.emplace(key, Failure()).first;
  }
  Failure& kept = found->second;
  const bool is_variant = failure.is_path && is_hardware_variant(failure.subject);
  if (failure.is_path && !is_variant && kept.sought.size() < most_sought &&
      std::ranges::count(kept.sought, failure.subject) == 0)
    kept.sought.push_back(failure.subject);
  kept.attempts += 1;
  kept.order = failure.order;
  kept.progress = failure.progress;
  // In a search, one refusal says more than the misses after it.
  if (kept.attempts > 1 && weight_of(failure.call, failure.error) < weight_of(kept.call, kept.error)) return;
  kept.call = std::move(failure.call);
  kept.error = std::move(failure.error);
  kept.subject = std::move(failure.subject);
  kept.is_path = failure.is_path;
  kept.is_injected = failure.is_injected;
}

void Failures::forgive(std::string_view key) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) by_key_.erase(found);
}

int weight_of(std::string_view call, std::string_view error) {
  const bool only_looks =
      contains(call, "stat") || contains(call, "access") || contains(call, "readlink") || contains(call, "xattr");
  if (error == "ENOENT" || error == "ENOTDIR") return only_looks || call.starts_with("unlink") ? 10 : 25;
  if (error == "EAGAIN" || error == "EWOULDBLOCK")
    return is_one_of(call, "fork vfork clone clone3 flock fcntl fcntl64 execve") ? 60 : 0;
  if (error == "ETIMEDOUT") return is_one_of(call, "futex restart_syscall futex_time64 rt_sigtimedwait") ? 0 : 60;
  if (error.starts_with("ERESTART") ||
      is_one_of(error, "EINTR ENOTTY ECHILD EINPROGRESS EALREADY ESPIPE ENODATA ENOTSOCK ESRCH ERANGE ENXIO EISCONN"))
    return 0;
  if (error == "EINVAL" || error == "EBADF")
    return only_looks || is_one_of(call, "close fcntl ioctl prctl arch_prctl madvise") ? 0 : 10;
  if (is_one_of(
          error,
          "EEXIST ENOSYS EOPNOTSUPP ENOTSUP EXDEV EAFNOSUPPORT EPROTONOSUPPORT ENOPROTOOPT ENODEV ENOTCONN EFAULT"))
    return 10;
  if (error == "EISDIR" || error == "ENOTEMPTY") return 25;
  if (error == "EACCES" || error == "EPERM") return only_looks ? 25 : 45;
  return 60;
}

bool is_routine_probe(std::string_view path) {
  const auto starts = [&](std::string_view start) { return path.starts_with(start); };
  const auto holds = [&](std::string_view part) { return contains(path, part); };
  return std::ranges::any_of(std::array{"/proc/", "/sys/", "/etc/ld.so.", "/etc/selinux", "/selinux", "/etc/localtime",
                                        "/etc/nsswitch", "/etc/suid-debug"},
                             starts) ||
         std::ranges::any_of(std::array{"/locale", "/gconv", "/nscd/", "/__pycache__", "/zoneinfo/", "/userdb"},
                             holds) ||
         path.ends_with(".gch") || path.ends_with(".pch") || path == "/dev/tty" || path == "/dev/null" ||
         path == "/dev/log";
}

}  // namespace binsmith::explain
