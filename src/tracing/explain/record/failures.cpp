#include "explain/record/failures.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::explain {
namespace {

constexpr size_t most_kept = 256;
constexpr size_t most_sought = 24;

// The loader tries these below every folder that it searches.
bool is_hardware_variant(std::string_view path) {
  if (!contains(path, ".so")) return false;
  const std::string_view folder = folder_of(path);
  return (contains(folder, "/glibc-hwcaps/") || contains(folder, "/tls/") ||
          has_word("x86_64 aarch64 haswell avx512_1 xeon_phi atomics i686 sse2",
                   base_name(folder.substr(0, folder.size() - 1))));
}

bool starts_routine_folder(std::string_view rest) {
  return rest.starts_with("locale") || rest.starts_with("gconv") || rest.starts_with("nscd/") ||
         rest.starts_with("__pycache__") || rest.starts_with("zoneinfo/") || rest.starts_with("userdb");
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
  kept.holder = std::move(failure.holder);
}

const Failure* Failures::find(std::string_view key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? &found->second : nullptr;
}

void Failures::forgive(std::string_view key) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) by_key_.erase(found);
}

bool is_refused_lock(const Failure& failure) {
  return has_word("flock fcntl fcntl64", failure.call) && has_word("EAGAIN EWOULDBLOCK EACCES", failure.error);
}

bool is_seldom_forbidden(std::string_view call) {
  return has_word(
      "clone3 faccessat2 statx close_range getrandom pidfd_open epoll_pwait2 futex_waitv clock_gettime "
      "clock_gettime64 clock_nanosleep_time64 futex_time64 personality memfd_create mmap mmap2",
      call);
}

int weight_of(std::string_view call, std::string_view error) {
  const bool only_looks = !call.starts_with("open") && (call.starts_with("readlink") || contains(call, "stat") ||
                                                        contains(call, "access") || contains(call, "xattr"));
  if (error == "ENOENT" || error == "ENOTDIR")
    return only_looks || call.starts_with("unlink") ? Weight::probe : Weight::miss;
  if (error == "EINVAL" || error == "EBADF")
    return only_looks || has_word("close fcntl ioctl prctl arch_prctl madvise", call) ? 0 : Weight::probe;
  if (error == "EAGAIN" || error == "EWOULDBLOCK")
    return has_word("fork vfork clone clone3 flock fcntl fcntl64 execve io_setup timer_create mmap mmap2 mremap", call)
               ? Weight::rare
               : 0;
  if (error == "ETIMEDOUT")
    return has_word("futex restart_syscall futex_time64 rt_sigtimedwait", call) ? 0 : Weight::rare;
  if (error.starts_with("ERESTART") ||
      has_word("EINTR ENOTTY ECHILD EINPROGRESS EALREADY ESPIPE ENODATA ENOTSOCK ESRCH ERANGE ENXIO EISCONN", error))
    return 0;
  if (has_word("EEXIST ENOSYS EOPNOTSUPP ENOTSUP EXDEV EAFNOSUPPORT EPROTONOSUPPORT ENOPROTOOPT ENODEV ENOTCONN EFAULT",
               error))
    return Weight::probe;
  if (error == "EISDIR" || error == "ENOTEMPTY") return Weight::miss;
  if (error == "EPERM" && is_seldom_forbidden(call)) return Weight::rare;
  if (error == "EACCES" || error == "EPERM") return only_looks ? Weight::miss : Weight::refusal;
  return Weight::rare;
}

bool is_library(std::string_view path) {
  return path.ends_with(".so") || path.ends_with(".node") ||
         (contains(base_name(path), ".so.") && !path.ends_with(".cache"));
}

bool is_of_the_system(std::string_view library) {
  return library.starts_with("/lib") || library.starts_with("/usr/lib");
}

bool is_routine_probe(std::string_view path) {
  if (path.starts_with("/etc/"))
    return path.starts_with("/etc/ld.so.") || path.starts_with("/etc/selinux") || path.starts_with("/etc/local") ||
           path.starts_with("/etc/nsswitch") || path == "/etc/suid-debug";
  if (path.starts_with("/proc/") || path.starts_with("/sys/") || path.starts_with("/selinux") ||
      path.ends_with(".gch") || path.ends_with(".pch") || path == "/dev/tty" || path == "/dev/null" ||
      path == "/dev/log")
    return true;
  for (size_t at = 0; at < path.size(); ++at) {
    if (path[at] == '/' && starts_routine_folder(path.substr(at + 1))) return true;
  }
  return false;
}

}  // namespace binsmith::explain
