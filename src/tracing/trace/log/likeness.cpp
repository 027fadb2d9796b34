#include "trace/log/likeness.h"

#include <algorithm>

#include "base/text.h"

namespace binsmith::trace::log {
namespace {

// In order: the commonest calls, those that block, and those with nothing but numbers for arguments.
constexpr std::string_view familiar_calls =
    "_exit _llseek _newselect accept accept4 access alarm arch_prctl bind brk chdir chmod chown chroot "
    "clock_gettime clock_nanosleep clone clone3 close close_range connect copy_file_range creat dup dup2 dup3 "
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd eventfd2 execve execveat exit exit_group "
    "faccessat faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fcntl64 fdatasync flock "
    "fork fstat fstat64 fstatat64 fstatfs fsync ftruncate ftruncate64 futex getcwd getdents getdents64 getegid "
    "getegid32 geteuid geteuid32 getgid getgid32 getgroups getpgid getpgrp getpid getppid getrandom getrlimit "
    "getsid getsockname getsockopt gettid gettimeofday getuid getuid32 inotify_init inotify_init1 inotify_rm_watch "
    "io_uring_enter ioctl kill link linkat listen lseek lstat lstat64 madvise mkdir mkdirat mmap mmap2 mount "
    "mprotect mremap msgrcv munmap nanosleep newfstatat nice open openat openat2 pause pidfd_open pipe pipe2 poll "
    "ppoll prctl pread64 prlimit64 pselect6 pwrite64 read readlink readlinkat readv recv recvfrom recvmsg rename "
    "renameat renameat2 restart_syscall rmdir rseq rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend "
    "rt_sigtimedwait sched_getaffinity sched_yield select semop semtimedop send sendfile sendmsg sendto "
    "set_robust_list set_tid_address setfsgid setfsuid setgid setgid32 setgroups setpgid setregid setresgid "
    "setresuid setreuid setsid setsockopt setuid setuid32 shutdown sigreturn socket socketpair splice stat stat64 "
    "statfs statx symlink symlinkat sync syncfs tgkill time tkill truncate umask uname unlink unlinkat utimensat "
    "vfork wait4 waitid waitpid write writev ";

}  // namespace

bool is_familiar_call(std::string_view name) {
  static const std::vector<std::string_view> names = split(familiar_calls, " ");
  return std::ranges::binary_search(names, name);
}

bool looks_like_system_call(const Record& call) {
  if (is_familiar_call(call.name) || (!call.error.empty() && !call.note.empty())) return true;
  const std::string_view text = call.arguments;
  const auto joins_constant = [](char a, char b) { return a >= 'A' && a <= 'Z' && b == '_'; };
  return contains(text, "0x") || contains(text, "NULL") || contains(text, "\"/") ||
         std::ranges::adjacent_find(text, joins_constant) != text.end();
}

std::string_view other_format(Bytes start) {
  if (start.starts_with("\x1f\x8b")) return "it is compressed with gzip; pipe it through zcat";
  if (start.starts_with("\x28\xb5\x2f\xfd")) return "it is compressed with zstd; pipe it through zstdcat";
  if (start.starts_with("\3757zXZ")) return "it is compressed with xz; pipe it through xzcat";
  if (start.starts_with("BZh") && clamped(start, 4).starts_with("1AY"))
    return "it is compressed with bzip2; pipe it through bzcat";
  if (start.starts_with("PK\3\4")) return "it is a zip archive; unpack it first";
  if (start.starts_with("\177ELF")) return "it is a binary file, in ELF format";
  return {};
}

}  // namespace binsmith::trace::log
