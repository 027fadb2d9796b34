// There are some 130 errors for over 300 calls, so each has many meanings. "No space left on device" is a full disk
// after write, and a limit in /proc/sys after inotify_add_watch. The rows follow the ERRORS of the manual pages. None
// holds for every call: a call that is not listed gets no advice, which is better than another call's.
#include "explain/meanings.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace binsmith::explain {
namespace {

struct Row {
  std::string_view errors;
  std::string_view calls;
  Meaning meaning;
  std::string_view folder;  // If the row holds only for paths that start so.
};

constexpr std::string_view storing =
    "write writev pwrite64 pwritev pwritev2 sendfile sendfile64 copy_file_range splice fallocate truncate truncate64 "
    "ftruncate ftruncate64 fsync fdatasync syncfs sync_file_range msync close open openat openat2 creat mkdir mkdirat "
    "mknod mknodat link linkat symlink symlinkat rename renameat renameat2 unlink unlinkat rmdir chmod fchmod fchmodat "
    "chown fchown lchown fchownat utimensat access faccessat faccessat2 bind";
constexpr std::string_view growing =
    "write writev pwrite64 pwritev pwritev2 sendfile sendfile64 copy_file_range "
    "splice fallocate truncate truncate64 ftruncate ftruncate64";
constexpr std::string_view making_descriptors =
    "open openat openat2 creat dup dup2 dup3 fcntl fcntl64 pipe pipe2 socket socketpair accept accept4 eventfd "
    "eventfd2 signalfd signalfd4 timerfd_create epoll_create epoll_create1 memfd_create pidfd_open mq_open "
    "perf_event_open io_uring_setup userfaultfd bpf execve execveat";
constexpr std::string_view forking = "fork vfork clone clone3";

constexpr bool limit = true;

// The first that fits is taken.
constexpr auto rows = std::to_array<Row>({
    {"ENOSPC",
     "inotify_add_watch",
     {"the limit on inotify watches", "raise it with sysctl fs.inotify.max_user_watches, or watch fewer folders",
      limit}},
    {"ENOSPC", "epoll_ctl", {"the limit on epoll watches", "raise it with sysctl fs.epoll.max_user_watches", limit}},
    {"ENOSPC",
     "fanotify_mark",
     {"the limit on fanotify marks", "raise it with sysctl fs.fanotify.max_user_marks", limit}},
    {"ENOSPC",
     "shmget",
     {"the limit on System V shared memory",
      "ipcs -m lists the segments; remove stale ones, or raise sysctl kernel.shmmni or kernel.shmall", limit}},
    {"ENOSPC",
     "semget",
     {"the limit on System V semaphores",
      "ipcs -s lists them; remove stale ones, or raise SEMMNI or SEMMNS in sysctl kernel.sem", limit}},
    {"ENOSPC",
     "msgget",
     {"the limit on System V message queues", "ipcs -q lists them; remove stale ones, or raise sysctl kernel.msgmni",
      limit}},
    {"ENOSPC", "mq_open", {"the limit on POSIX message queues", "raise it with sysctl fs.mqueue.queues_max", limit}},
    {"ENOSPC",
     "clone clone3 unshare",
     {"the limit on namespaces",
      "see sysctl user.max_user_namespaces and the others in /proc/sys/user; they also nest only 32 deep", limit}},
    {"ENOSPC", "mount move_mount", {"the limit on mounts", "raise it with sysctl fs.mount-max", limit}},
    {"ENOSPC", "pkey_alloc", {"the limit on memory protection keys", "a processor without them gives this too", limit}},
    {"ENOSPC", "perf_event_open", {"the limit on hardware breakpoints", "set fewer of them", limit}},
    {"ENOSPC",
     "setxattr lsetxattr fsetxattr",
     {"", "the file has no room for more extended attributes, or df shows that its file system has none"}},
    {"ENOSPC",
     storing,
     {"a refusal by the cgroup",
      "a cpuset needs cpuset.cpus and cpuset.mems before it takes a task, and the number of cgroups is limited"},
     "/sys/fs/cgroup/"},
    {"ENOSPC", storing, {"the limit on terminals", "raise it with sysctl kernel.pty.max", limit}, "/dev/pt"},
    {"ENOSPC", storing, {"", "/dev/full refuses every write, as a full disk would"}, "/dev/full"},
    {"ENOSPC", storing, {"a refusal by the kernel", "dmesg may say why"}, "/sys/"},
    {"ENOSPC", storing, {"a refusal by the kernel", "dmesg may say why"}, "/proc/"},
    {"ENOSPC",
     storing,
     {"", "/dev/shm is full: it is memory, and a container's size is set by --shm-size"},
     "/dev/shm/"},
    {"ENOSPC", storing, {"", "the disk is full: free some space. df and df -i on that folder show what ran out"}},

    {"EDQUOT",
     "add_key request_key keyctl",
     {"the limit on the user's keys", "raise it with sysctl kernel.keys.maxkeys or kernel.keys.maxbytes", limit}},
    {"EDQUOT", storing, {"", "the disk quota is used up: quota shows it"}},

    {"EMFILE",
     "inotify_init inotify_init1",
     {"the limit on inotify instances", "raise it with sysctl fs.inotify.max_user_instances", limit}},
    {"EMFILE",
     "fanotify_init",
     {"the limit on fanotify groups", "raise it with sysctl fs.fanotify.max_user_groups", limit}},
    {"EMFILE", "mq_open", {"the limit on bytes in message queues", "raise RLIMIT_MSGQUEUE (ulimit -q)", limit}},
    {"EMFILE", making_descriptors, {"", "close what is no longer needed, or raise the limit with ulimit -n", limit}},
    {"ENFILE",
     "pipe pipe2",
     {"the user's limit on pipe buffers, or the system's on files",
      "see sysctl fs.pipe-user-pages-hard and fs.file-max", limit}},
    {"ENFILE", making_descriptors, {"", "the whole system has run out: see sysctl fs.file-nr and fs.file-max", limit}},

    {"EFBIG", growing, {"", "raise the limit, which ulimit -f sets; a file system also has a largest file", limit}},
    {"E2BIG", "execve execveat", {"", "the arguments and the environment are too long: pass them in a file"}},
    {"E2BIG", "bpf", {"a program that is too large, or a map that is full", "", limit}},
    {"E2BIG",
     "setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr",
     {"the limit on the size of extended attributes", "", limit}},
    {"E2BIG", "semop semtimedop", {"the limit on operations in one call", "raise SEMOPM in sysctl kernel.sem", limit}},
    {"E2BIG", "msgrcv", {"a message that is longer than the buffer"}},
    {"E2BIG", "landlock_restrict_self", {"the limit on stacked rulesets", "", limit}},
    {"E2BIG",
     "openat2 clone3 perf_event_open sched_setattr mount_setattr landlock_create_ruleset",
     {"a structure with fields that this kernel does not know", "run it on a newer kernel"}},

    {"EAGAIN",
     forking,
     {"", "raise the limit on processes: RLIMIT_NPROC (ulimit -u), or the cgroup's pids.max", limit}},
    {"EAGAIN",
     "execve execveat",
     {"the new user's limit on processes", "raise that user's RLIMIT_NPROC (ulimit -u)", limit}},
    {"EAGAIN EWOULDBLOCK", "flock fcntl fcntl64", {"", "another process holds the lock: lslocks shows which"}},
    {"EAGAIN", "io_setup", {"the limit on asynchronous requests", "raise it with sysctl fs.aio-max-nr", limit}},
    {"EAGAIN",
     "timer_create",
     {"the limit on pending signals and timers", "raise RLIMIT_SIGPENDING (ulimit -i)", limit}},
    {"EAGAIN", "mmap mmap2 mremap", {"the limit on locked memory", "raise RLIMIT_MEMLOCK (ulimit -l)", limit}},
    {"ENOMEM EPERM",
     "mlock mlock2 mlockall",
     {"probably the limit on locked memory", "raise RLIMIT_MEMLOCK (ulimit -l), or give it CAP_IPC_LOCK", limit}},
    {"ENOMEM", "io_uring_setup io_uring_register", {"", "it may be the limit on locked memory: see ulimit -l"}},
    {"ENOMEM", "mprotect munmap", {"", "it may have as many mappings as sysctl vm.max_map_count allows"}},
    {"EINVAL", "shmget", {"", "the size may be over sysctl kernel.shmmax, or over that of the segment with that key"}},

    {"EROFS", "fsync fdatasync", {"", "a pipe or socket cannot be flushed; a file system may have turned read-only"}},
    {"EROFS", storing, {"", "write elsewhere, or mount that file system for writing"}},
    {"ETXTBSY",
     "execve execveat open openat openat2 creat truncate access faccessat faccessat2",
     {"", "the file is running, or is still open for writing"}},
    {"ECONNREFUSED",
     "connect read recvfrom recvmsg write sendto sendmsg",
     {"", "nothing listens there: start the server, or correct the address"}},
    {"EADDRINUSE", "bind", {"", "the socket's file is there already: remove it, unless ss -lxp shows a server"}, "/"},
    {"EADDRINUSE", "bind listen", {"", "another process has that address: ss -lnp shows which"}},
    {"EADDRNOTAVAIL",
     "connect",
     {"", "no local port is free (sysctl net.ipv4.ip_local_port_range), or there is no local address of that family"}},
});

}  // namespace

Meaning meaning_of(const Failure& failure) {
  const auto* found = std::ranges::find_if(rows, [&](const Row& row) {
    return has_word(row.errors, failure.error) && has_word(row.calls, failure.call) &&
           failure.subject.starts_with(row.folder);
  });
  return found != rows.end() && !failure.is_injected ? found->meaning : Meaning();
}

}  // namespace binsmith::explain
