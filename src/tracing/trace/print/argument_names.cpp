#include "trace/print/argument_names.h"

#include <array>
#include <unordered_map>

#include "base/text.h"
#include "trace/log/notation.h"

namespace binsmith::trace {
namespace {

// Calls, and after the colon their arguments as the manual pages name them. Those past the end of a list have no name.
// clang-format off
constexpr auto calls_and_arguments = std::to_array<std::string_view>({
    "read write: fd buf count", "pread64 pwrite64: fd buf count offset",
    "readv writev preadv pwritev preadv2 pwritev2: fd iov iovcnt offset flags", "lseek: fd offset whence",
    "sendfile: out_fd in_fd offset count", "splice copy_file_range: fd_in off_in fd_out off_out size flags",
    "tee: fd_in fd_out size flags", "vmsplice: fd iov nr_segs flags", "readahead: fd offset count",
    "fadvise64: fd offset size advice", "fallocate: fd mode offset size", "truncate: path length",
    "ftruncate: fd length", "close syncfs fsync fdatasync fchdir: fd", "sync_file_range: fd offset nbytes flags",
    "open: pathname flags mode", "openat: dirfd pathname flags mode", "openat2: dirfd pathname how size",
    "creat mkdir chmod access: pathname mode", "name_to_handle_at: dirfd pathname handle mount_id flags",
    "open_by_handle_at: mount_fd handle flags", "close_range: first last flags", "dup dup2 dup3: oldfd newfd flags",
    "pipe pipe2: pipefd flags", "fcntl flock ioctl: fd op arg", "eventfd eventfd2: initval flags",
    "memfd_create: name flags",
    "memfd_secret userfaultfd inotify_init1 epoll_create1 mlockall unshare: flags",
    "stat lstat: pathname statbuf", "fstat: fd statbuf", "newfstatat: dirfd pathname statbuf flags",
    "statx: dirfd pathname flags mask statxbuf", "statfs: path buf", "fstatfs: fd buf",
    "faccessat faccessat2 mkdirat fchmodat fchmodat2: dirfd pathname mode flags", "getdents getdents64: fd dirp count",
    "getcwd: buf size", "chdir chroot swapoff: path", "rmdir unlink: pathname", "mknod: pathname mode dev",
    "mknodat: dirfd pathname mode dev", "unlinkat open_tree fspick: dirfd pathname flags",
    "rename link: oldpath newpath", "symlink: target linkpath",
    "renameat renameat2 linkat: olddirfd oldpath newdirfd newpath flags", "symlinkat: target newdirfd linkpath",
    "readlink: pathname buf bufsiz", "readlinkat: dirfd pathname buf bufsiz", "umask: mask", "fchmod: fd mode",
    "chown lchown: pathname owner group", "fchown: fd owner group", "fchownat: dirfd pathname owner group flags",
    "utime utimes: filename times", "futimesat utimensat: dirfd pathname times flags",
    "setxattr lsetxattr getxattr lgetxattr removexattr lremovexattr: path name value size flags",
    "fsetxattr fgetxattr fremovexattr: fd name value size flags", "listxattr llistxattr: path list size",
    "flistxattr: fd list size", "inotify_add_watch: fd pathname mask", "inotify_rm_watch: fd wd",
    "fanotify_init: flags event_f_flags", "fanotify_mark: fanotify_fd flags mask dirfd pathname",
    "mount: source target filesystemtype mountflags data", "umount2: target flags", "pivot_root: new_root put_old",
    "move_mount: from_dirfd from_pathname to_dirfd to_pathname flags", "mount_setattr: dirfd pathname flags attr size",
    "fsopen: fsname flags", "fsconfig: fd cmd key value aux", "fsmount: fsfd flags attr_flags",
    "poll: fds nfds timeout", "ppoll: fds nfds tmo_p sigmask sigsetsize",
    "select pselect6: nfds readfds writefds exceptfds timeout sigmask", "epoll_create: size",
    "epoll_ctl: epfd op fd event",
    "epoll_wait epoll_pwait epoll_pwait2: epfd events maxevents timeout sigmask sigsetsize",
    "io_uring_setup: entries params", "io_uring_enter: fd to_submit min_complete flags sig sigsetsize",
    "io_uring_register: fd opcode arg nr_args", "socket socketpair: domain type protocol sv",
    "bind connect accept accept4 getsockname getpeername: sockfd addr addrlen flags", "listen: sockfd backlog",
    "shutdown: sockfd how", "sendto: sockfd buf size flags dest_addr addrlen",
    "recvfrom: sockfd buf size flags src_addr addrlen", "sendmsg recvmsg: sockfd msg flags",
    "sendmmsg recvmmsg: sockfd msgvec vlen flags timeout", "setsockopt getsockopt: sockfd level optname optval optlen",
    "brk: addr", "mmap: addr length prot flags fd offset", "munmap msync mlock mlock2 munlock mseal: addr length flags",
    "mprotect pkey_mprotect: addr size prot pkey", "mremap: old_address old_size new_size flags new_address",
    "madvise: addr size advice", "mincore: addr length vec", "pkey_alloc: flags access_rights", "pkey_free: pkey",
    "mbind: addr size mode nodemask maxnode flags", "set_mempolicy get_mempolicy: mode nodemask maxnode addr flags",
    "membarrier: cmd flags cpu_id", "process_vm_readv process_vm_writev: pid local_iov liovcnt remote_iov riovcnt flags",
    "clone3: cl_args size", "execve: pathname argv envp", "execveat: dirfd pathname argv envp flags",
    "exit exit_group: status", "wait4: pid wstatus options rusage", "waitid: idtype id infop options rusage",
    "getpgid getsid sched_getscheduler: pid", "setpgid: pid pgid", "pidfd_open: pid flags",
    "pidfd_getfd: pidfd targetfd flags", "setns: fd nstype", "kcmp: pid1 pid2 type idx1 idx2", "personality: persona",
    "prctl: op arg2 arg3 arg4 arg5", "arch_prctl: op addr", "ptrace: op pid addr data", "seccomp: operation flags args",
    "set_tid_address: tidptr", "set_robust_list: head size", "get_robust_list: pid head_ptr sizep",
    "rseq: rseq rseq_len flags sig", "futex: uaddr futex_op val", "getrlimit setrlimit: resource rlim",
    "prlimit64: pid resource new_limit old_limit", "getrusage: who usage", "getpriority setpriority: which who prio",
    "ioprio_get ioprio_set: which who ioprio", "getcpu: cpu node tcache",
    "sched_getaffinity sched_setaffinity: pid cpusetsize mask", "sched_getparam sched_setparam: pid param",
    "sched_setscheduler: pid policy param", "sched_getattr: pid attr size flags", "sched_setattr: pid attr flags",
    "sched_get_priority_max sched_get_priority_min: policy", "setuid setfsuid: uid", "setgid setfsgid: gid",
    "setreuid setresuid getresuid: ruid euid suid", "setregid setresgid getresgid: rgid egid sgid",
    "getgroups setgroups: size list", "capget capset: hdrp datap", "kill: pid sig", "tkill: tid sig",
    "tgkill rt_tgsigqueueinfo: tgid tid sig info", "pidfd_send_signal: pidfd sig info flags",
    "rt_sigqueueinfo: tgid sig info", "rt_sigaction: signum act oldact sigsetsize",
    "rt_sigprocmask: how set oldset sigsetsize", "rt_sigpending: set sigsetsize", "rt_sigsuspend: mask sigsetsize",
    "rt_sigtimedwait: set info timeout sigsetsize", "sigaltstack: ss old_ss", "signalfd signalfd4: fd mask sizemask flags",
    "time: tloc", "gettimeofday settimeofday: tv tz", "clock_gettime clock_settime: clockid tp",
    "clock_getres: clockid res", "times uname adjtimex: buf", "nanosleep: duration rem",
    "clock_nanosleep: clockid flags t remain", "alarm: seconds", "getitimer: which curr_value",
    "setitimer: which new_value old_value", "timer_create: clockid sevp timerid",
    "timer_settime: timerid flags new_value old_value", "timer_gettime timer_getoverrun timer_delete: timerid curr_value",
    "timerfd_create: clockid flags", "timerfd_settime: fd flags new_value old_value", "timerfd_gettime: fd curr_value",
    "shmget: key size shmflg", "shmat: shmid shmaddr shmflg", "shmdt: shmaddr", "shmctl: shmid op buf",
    "semget: key nsems semflg", "semop semtimedop: semid sops nsops timeout", "semctl: semid semnum op arg",
    "msgget: key msgflg", "msgsnd: msqid msgp msgsz msgflg", "msgrcv: msqid msgp msgsz msgtyp msgflg",
    "msgctl: msqid op buf", "mq_open mq_unlink: name oflag mode attr",
    "mq_timedsend mq_timedreceive: mqdes msg_ptr msg_len msg_prio abs_timeout", "sysinfo: info",
    "getrandom: buf size flags", "sethostname setdomainname: name size", "bpf: cmd attr size",
    "perf_event_open: attr pid cpu group_fd flags",
});
// clang-format on

std::string_view names_for(std::string_view call) {
  static const auto by_call = [] {
    std::unordered_map<std::string_view, std::string_view> all;
    for (const std::string_view row : calls_and_arguments) {
      for (const std::string_view name : split(cut(row, ':').first, " ")) all[name] = trim(cut(row, ':').second);
    }
    return all;
  }();
  const auto found = by_call.find(call);
  return found != by_call.end() ? found->second : "";
}

}  // namespace

std::string with_argument_names(std::string_view call, std::string_view arguments) {
  std::string text;
  const char* copied = arguments.data();
  Items items(arguments);
  for (std::string_view names = names_for(call); !names.empty() && !items.at_end(); names = cut(names, ' ').second) {
    const std::string_view item = items.next();
    if (item.empty()) break;
    text.append(std::exchange(copied, item.data()), item.data()).append(cut(names, ' ').first).push_back('=');
  }
  return text.append(copied, arguments.data() + arguments.size());
}

}  // namespace binsmith::trace
