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

constexpr std::string_view reading = "read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg";
constexpr std::string_view on_sockets =
    "connect read readv recvfrom recvmsg write writev sendto sendmsg sendmmsg sendfile";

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

    {"EPERM",
     "mmap mmap2",
     {"a file system that is mounted noexec, or a sealed file",
      "findmnt -T FILE shows the mount's options: remount it with exec, or have the file put elsewhere, as TMPDIR "
      "may"}},
    {"EACCES",
     "mprotect pkey_mprotect",
     {"a mapping that may not be made executable or writable",
      "look for a noexec mount, SELinux's execmem, or systemd's MemoryDenyWriteExecute"}},
    {"EINVAL",
     "mmap mmap2",
     {"", "the file may be empty, or on a file system that cannot be mapped so, such as a shared folder"},
     "/"},
    {"ENODEV",
     "mmap mmap2",
     {"",
      "some file systems cannot be mapped, such as a virtual machine's shared folders: move the file to a local one"},
     "/"},
    {"EPERM",
     "clone3 faccessat2 statx close_range getrandom pidfd_open epoll_pwait2 futex_waitv fchmodat2 openat2 "
     "clock_gettime clock_gettime64 clock_nanosleep_time64 futex_time64 memfd_create",
     {"that a seccomp filter, such as an old container's, refuses a call that it does not know",
      "update the container's run-time and libseccomp; docker run --security-opt seccomp=unconfined tests this"}},
    {"EPERM",
     "personality keyctl add_key request_key io_uring_setup mbind set_mempolicy get_mempolicy move_pages userfaultfd",
     {"", "containers refuse this call with seccomp by default: allow it in the container's profile"}},
    {"EPERM",
     "clone unshare setns",
     {"",
      "new namespaces need CAP_SYS_ADMIN or a user namespace, which a container's seccomp filter, AppArmor or "
      "sysctl kernel.unprivileged_userns_clone may forbid"}},
    {"EPERM EACCES",
     "mount umount2 pivot_root fsopen open_tree move_mount",
     {"", "it needs CAP_SYS_ADMIN, and in a container also a seccomp and AppArmor profile that allow it"}},
    {"EPERM EACCES",
     "perf_event_open",
     {"", "lower sysctl kernel.perf_event_paranoid; containers also refuse it with seccomp"}},
    {"EPERM", "bpf", {"", "it needs CAP_BPF, and on old kernels a higher ulimit -l"}},
    {"EPERM",
     "chown fchown lchown fchownat",
     {"",
      "only root can give a file away, and some file systems, such as FAT or NFS with root_squash, refuse even root"}},
    {"EINVAL",
     "chown fchown lchown fchownat setuid setgid setresuid setresgid setgroups",
     {"an id that this user namespace does not map",
      "see /proc/self/uid_map, and /etc/subuid for a rootless container"}},
    {"EPERM",
     "chmod fchmod fchmodat utimensat",
     {"", "only the file's owner may do that, and only if lsattr shows no i"}},
    {"EPERM",
     "link linkat",
     {"",
      "it is a folder, or the file system has no hard links, or sysctl fs.protected_hardlinks forbids one to another's "
      "file"}},
    {"EPERM", "symlink symlinkat", {"", "the file system has no symbolic links, as with FAT and some shared folders"}},
    {"EPERM", "mknod mknodat", {"", "a device file needs CAP_MKNOD"}},
    {"EPERM",
     "unlink unlinkat rename renameat renameat2 rmdir",
     {"", "in a sticky folder such as /tmp only the owner may do that; lsattr shows whether the file is immutable"}},
    {"EPERM",
     "open openat openat2 creat truncate",
     {"", "lsattr shows whether the file is immutable; O_NOATIME needs its owner; a cgroup may forbid a device"}},
    {"EPERM",
     "setuid setgid setresuid setresgid setreuid setregid setgroups",
     {"", "it needs CAP_SETUID and CAP_SETGID, as root has"}},
    {"EPERM EACCES",
     "setpriority sched_setscheduler sched_setattr",
     {"", "it needs CAP_SYS_NICE, or a higher ulimit -e or ulimit -r"}},
    {"EPERM",
     "setrlimit prlimit64",
     {"", "a hard limit can be raised only with CAP_SYS_RESOURCE, and open files only up to sysctl fs.nr_open", limit}},
    {"EPERM EACCES",
     "socket",
     {"", "a raw socket needs CAP_NET_RAW, and ping's a group in sysctl net.ipv4.ping_group_range"}},
    {"EPERM", "execve execveat", {"", "the file may have capabilities that the container lacks: getcap shows them"}},
    {"EPERM",
     "connect sendto sendmsg sendmmsg",
     {"a firewall's rule", "see nft list ruleset, or the sandbox's policy"}},
    {"EACCES", "bind", {"", "it may not make a file in that folder"}, "/"},
    {"EACCES",
     "bind",
     {"", "a port below sysctl net.ipv4.ip_unprivileged_port_start (1024) needs CAP_NET_BIND_SERVICE"}},
    {"ENOSYS",
     "clone3 faccessat2 statx close_range getrandom pidfd_open openat2 io_uring_setup memfd_create renameat2",
     {"", "the kernel is too old for this call, or a sandbox or an emulator lacks it"}},

    {"EINVAL",
     "open openat openat2 creat",
     {"", "the file system may not support O_DIRECT, or a character of the name"}},
    {"ENOENT",
     "execve execveat",
     {"", "if the file is there, its #! interpreter or ELF loader is not, or its #! line ends in CRLF"}},
    {"EAGAIN",
     "read write readv writev",
     {"that the descriptor does not block",
      "another process that shares it, such as node or ssh, may have set O_NONBLOCK: put | cat between them"}},
    {"ECHILD",
     "wait4 waitid waitpid",
     {"", "SIGCHLD may be ignored, which a program inherits, or a handler has already reaped the child"}},
    {"EAFNOSUPPORT",
     "bind connect",
     {"an address of another family than the socket's", "IPv6 may be turned off, and the fallback to IPv4 at fault"}},
    {"EXDEV",
     "rename renameat renameat2 link linkat",
     {"",
      "the two paths are on different mounts, or in different layers of an overlay: copy the file, or make it beside "
      "its goal"}},
    {"EBUSY",
     "rename renameat renameat2 unlink unlinkat rmdir",
     {"",
      "it may be a mount point, as a file that is mounted into a container is: write into it, and do not replace it"}},
    {"ELOOP", "execve execveat", {"", "symbolic links lead round in a loop, or #! lines name each other too deeply"}},
    {"ENAMETOOLONG",
     "open openat openat2 creat mkdir mkdirat rename renameat renameat2 link linkat",
     {"", "a name may have 255 bytes (143 under eCryptfs), and a path 4,095"}},
    {"EOVERFLOW",
     "stat stat64 lstat fstat getdents open openat lseek",
     {"a size or an inode number that does not fit in 32 bits", "build it with -D_FILE_OFFSET_BITS=64"}},
    {"ENOLCK", "flock fcntl fcntl64", {"", "the file system cannot lock, as NFS cannot without its lock daemon"}},
    {"EDEADLK", "fcntl fcntl64", {"", "two processes each hold a lock that the other wants: lslocks shows them"}},
    {"ESTALE",
     "open openat read write stat newfstatat statx getdents64",
     {"", "the file was removed or replaced on the NFS server"}},
    {"ENOTCONN",
     "open openat stat newfstatat statx chdir",
     {"a FUSE mount whose server has gone", "unmount it with fusermount -u"}},
    {"EIO", "read write", {"that the terminal has gone, or is not this job's"}, "/dev/pts/"},
    {"EIO", reading, {"", "the device or the file system's server failed: dmesg may say why"}},
    {"EIO", storing, {"", "the device or the file system's server failed: dmesg may say why"}},
    {"EISDIR",
     reading,
     {"", "a folder stands where a file is expected; docker makes one if a mounted file is missing"}},
    {"EINVAL", "read write pread64 pwrite64", {"", "with O_DIRECT, the buffer, size and offset must be aligned"}, "/"},
    {"ECONNRESET",
     on_sockets,
     {"", "the other side crashed or closed the connection unread, or a proxy cut it: its log may say why"}},
    {"EPIPE", on_sockets, {"", "the other side had already closed its end"}},
    {"ETIMEDOUT",
     on_sockets,
     {"", "the host does not answer: a firewall may drop the packets, or a proxy may be needed"}},
    {"ENETUNREACH EHOSTUNREACH",
     on_sockets,
     {"", "there is no route there: ip route get ADDRESS shows it, and IPv6 may have none"}},
    {"EAFNOSUPPORT",
     "socket",
     {"", "IPv6 may be turned off, or systemd's RestrictAddressFamilies may forbid that family"}},
    {"EADDRNOTAVAIL", "bind", {"", "no interface has that address: ip address lists them"}},

    {"EROFS", "fsync fdatasync", {"", "a pipe or socket cannot be flushed; a file system may have turned read-only"}},
    {"EROFS", storing, {"", "write elsewhere, or mount that file system for writing"}},
    {"ETXTBSY",
     "execve execveat open openat openat2 creat truncate access faccessat faccessat2",
     {"", "the file is running, or is still open for writing"}},
    {"ECONNREFUSED",
     "connect read recvfrom recvmsg write sendto sendmsg",
     {"", "nothing listens there: start the server, or correct the address"}},
    {"EADDRINUSE", "bind", {"", "the socket's file is there already: remove it, unless ss -lxp shows a server"}, "/"},
    {"EADDRINUSE", "bind listen", {"", "another socket has that address, or a file that name: ss -lnp shows which"}},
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
