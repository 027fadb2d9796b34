#include "trace/print/argument_names.h"

#include <array>
#include <unordered_map>

#include "base/text.h"
#include "trace/log/notation.h"

namespace binsmith::trace {
namespace {

// Calls, and after the colon their arguments as strace names them. Those past the end of a list have no name.
// clang-format off
constexpr auto calls_and_arguments = std::to_array<std::string_view>({
    "_sysctl: args", "accept bind connect getpeername getsockname: sockfd addr addrlen",
    "accept4: sockfd addr addrlen flags", "access chmod creat mkdir mknod: pathname mode",
    "acct chdir chroot mq_unlink rmdir swapoff unlink uselib: path", "add_key: type description payload plen keyring",
    "adjtimex times uname: buf", "afs_syscall getpmsg putpmsg query_module vserver: arg1 arg2 arg3 arg4 arg5",
    "alarm: seconds", "arch_prctl: op addr", "bpf: cmd attr size", "brk: addr", "cachestat: fd cstat_range cstat flags",
    "capget capset: hdrp datap", "chown lchown: pathname owner group", "clock_adjtime: clockid buf",
    "clock_getres clock_gettime clock_settime: clockid tp", "clock_nanosleep: clockid flags request remain",
    "clone3: cl_args size", "close fchdir fdatasync fsync syncfs: fd", "close_range: first last flags",
    "copy_file_range splice: fd_in off_in fd_out off_out len flags", "create_module: arg1 arg2",
    "delete_module memfd_create: name flags", "dup2: oldfd newfd", "dup3: oldfd newfd flags", "dup: oldfd",
    "epoll_create1 inotify_init1 memfd_secret mlockall unshare userfaultfd: flags", "epoll_create: size",
    "epoll_ctl: epfd op fd event", "epoll_ctl_old epoll_wait_old: arg1 arg2 arg3 arg4",
    "epoll_pwait epoll_pwait2: epfd events maxevents timeout sigmask sigsetsize",
    "epoll_wait: epfd events maxevents timeout", "eventfd2: initval flags", "eventfd: initval",
    "execve: pathname argv envp", "execveat: dirfd pathname argv envp", "exit exit_group: status",
    "faccessat fchmodat mkdirat mknodat: dirfd pathname mode", "faccessat2 fchmodat2: dirfd pathname mode flags",
    "fadvise64: fd offset len advice", "fallocate: fd mode offset len", "fanotify_init: flags event_f_flags",
    "fanotify_mark: fanotify_fd flags mask dirfd pathname", "fchmod: fd mode", "fchown: fd owner group",
    "fchownat: dirfd pathname owner group flags", "fcntl: fd op arg", "fgetxattr: fd name value size",
    "file_getattr file_setattr: dirfd pathname attr size flags", "finit_module: fd param_values flags",
    "flistxattr: fd list size", "flock ioctl: fd op", "fremovexattr: fd name", "fsconfig: fd cmd key value aux",
    "fsetxattr: fd name value size flags", "fsmount: fd flags attr_flags", "fsopen: fsname flags",
    "fspick open_tree unlinkat: dirfd pathname flags", "fstat: fd statbuf", "fstatfs: fd buf", "ftruncate: fd length",
    "futex: uaddr futex_op", "futex_requeue: waiters flags nr_wake nr_requeue",
    "futex_wait: uaddr val mask flags timeout clockid", "futex_waitv: waiters nr_futexes flags timeout clockid",
    "futex_wake: uaddr mask nr flags", "futimesat: dirfd pathname times", "get_kernel_syms: arg1",
    "get_mempolicy: mode nodemask maxnode addr flags", "get_robust_list: pid head_ptr len_ptr",
    "get_thread_area set_thread_area: u_info", "getcpu: cpu node tcache", "getcwd: buf size",
    "getdents getdents64: fd dirp count", "getgroups setgroups: size list", "getitimer: which curr_value",
    "getpgid getsid sched_getscheduler: pid", "getpriority ioprio_get: which who", "getrandom: buf buflen flags",
    "getresgid getresuid setresgid setresuid: ruid euid suid", "getrlimit setrlimit: resource rlim",
    "getrusage: who usage", "getsockopt setsockopt: sockfd level optname optval optlen",
    "gettimeofday settimeofday: tv tz", "getxattr lgetxattr: pathname name value size",
    "getxattrat setxattrat: dirfd pathname flags name args size", "init_module: module_image len param_values",
    "inotify_add_watch: fd pathname mask", "inotify_rm_watch: fd wd", "io_cancel: ctx_id iocb result",
    "io_destroy: ctx_id", "io_getevents: ctx_id min_nr nr events timeout",
    "io_pgetevents: ctx_id min_nr nr events timeout sig", "io_setup: nr_events ctx_idp", "io_submit: ctx_id nr iocbpp",
    "io_uring_enter: fd to_submit min_complete flags", "io_uring_register: fd opcode arg nr_args",
    "io_uring_setup: entries params", "ioperm: from num turn_on", "iopl: level", "ioprio_set: which who ioprio",
    "kcmp: pid1 pid2 type idx1 idx2", "kexec_file_load: kernel_fd initrd_fd cmdline_len cmdline flags",
    "kexec_load: entry nr_segments segments flags", "keyctl: operation", "kill: pid signum",
    "landlock_add_rule: ruleset_fd rule_type rule_attr flags", "landlock_create_ruleset: attr size flags",
    "landlock_restrict_self: ruleset_fd flags", "link pivot_root rename symlink: oldpath newpath",
    "linkat renameat2: olddirfd oldpath newdirfd newpath flags", "listen: sockfd backlog",
    "listmount: req mnt_ids nr_mnt_ids flags", "listns: req ns_ids nr_ns_ids flags",
    "listxattr llistxattr: pathname list size", "listxattrat: dirfd pathname flags list size",
    "lookup_dcookie: cookie buffer len", "lremovexattr removexattr: pathname name", "lseek: fd offset whence",
    "lsetxattr setxattr: pathname name value size flags", "lsm_get_self_attr lsm_set_self_attr: attr ctx size flags",
    "lsm_list_modules: ids size flags", "lstat stat: pathname statbuf", "madvise: addr length advice",
    "map_shadow_stack: addr len flags", "mbind: addr len mode nodemask maxnode flags", "membarrier: cmd flags cpu_id",
    "migrate_pages: pid maxnode old_nodes new_nodes", "mincore: addr length vec",
    "mlock munlock munmap set_robust_list: addr length", "mlock2 mseal msync: addr length flags",
    "mmap: addr length prot flags fd offset", "modify_ldt: func ptr bytecount",
    "mount: source target filesystemtype mountflags data",
    "mount_setattr open_tree_attr: dirfd pathname flags attr size",
    "move_mount: from_dfd from_pathname to_dfd to_pathname flags", "move_pages: pid count pages nodes status flags",
    "mprotect: addr length prot", "mq_getsetattr: mqdes newattr oldattr", "mq_notify: mqdes sevp",
    "mq_open: name flags mode attr", "mq_timedreceive mq_timedsend: mqdes msg_ptr msg_len msg_prio abs_timeout",
    "mremap: old_address old_size new_size flags new_address", "msgctl: msqid op buf", "msgget: key msgflg",
    "msgrcv: msqid msgp msgsz msgtyp msgflg", "msgsnd: msqid msgp msgsz msgflg",
    "name_to_handle_at: dirfd pathname handle mount_id flags", "nanosleep: req rem",
    "newfstatat: dirfd pathname statbuf flags", "nfsservctl security sysfs tuxcall: arg1 arg2 arg3",
    "open: pathname flags mode", "open_by_handle_at: mount_fd handle flags", "openat2: dirfd pathname how size",
    "openat: dirfd pathname flags mode", "perf_event_open: attr pid cpu group_fd flags", "personality: persona",
    "pidfd_getfd: pidfd targetfd flags", "pidfd_open: pid flags", "pidfd_send_signal: pidfd signum info flags",
    "pipe2: pipefd flags", "pipe: pipefd", "pkey_alloc: flags access_rights", "pkey_free: pkey",
    "pkey_mprotect: addr length prot pkey", "poll: fds nfds timeout", "ppoll: fds nfds tmo_p sigmask sigsetsize",
    "prctl: op", "pread64 pwrite64: fd buf count offset", "preadv pwritev: fd iov iovcnt offset",
    "preadv2 pwritev2: fd iov iovcnt offset flags", "prlimit64: pid resource new_limit old_limit",
    "process_madvise: pidfd iovec n advice flags", "process_mrelease: pidfd flags",
    "process_vm_readv process_vm_writev: pid local_iov liovcnt remote_iov riovcnt flags",
    "pselect6: nfds readfds writefds exceptfds timeout sig", "ptrace: op pid addr data", "quotactl: op special id addr",
    "quotactl_fd: fd op id addr", "read write: fd buf count", "readahead: fd offset count",
    "readlink: pathname buf bufsiz", "readlinkat: dirfd pathname buf bufsiz", "readv writev: fd iov iovcnt",
    "reboot: magic magic2 op", "recvfrom: sockfd buf len flags src_addr addrlen",
    "recvmmsg: sockfd msgvec vlen flags timeout", "recvmsg sendmsg: sockfd msg flags",
    "remap_file_pages: addr size prot pgoff flags", "removexattrat: dirfd pathname flags name",
    "renameat: olddirfd oldpath newdirfd newpath", "request_key: type description callout_info dest_keyring",
    "rseq: rseq rseq_len flags sig", "rt_sigaction: signum act oldact sigsetsize",
    "rt_sigpending rt_sigsuspend: set sigsetsize", "rt_sigprocmask: how set oldset sigsetsize",
    "rt_sigqueueinfo: tgid signum info", "rt_sigreturn: sigmask", "rt_sigtimedwait: set info timeout sigsetsize",
    "rt_tgsigqueueinfo: tgid tid signum info", "sched_get_priority_max sched_get_priority_min: policy",
    "sched_getaffinity sched_setaffinity: pid cpusetsize mask", "sched_getattr: pid attr size flags",
    "sched_getparam sched_setparam: pid param", "sched_rr_get_interval: pid tp", "sched_setattr: pid attr flags",
    "sched_setscheduler: pid policy param", "seccomp: operation flags args",
    "select: nfds readfds writefds exceptfds timeout", "semctl: semid semnum op arg", "semget: key nsems semflg",
    "semop: semid sops nsops", "semtimedop: semid sops nsops timeout", "sendfile: out_fd in_fd offset count",
    "sendmmsg: sockfd msgvec vlen flags", "sendto: sockfd buf len flags dest_addr addrlen",
    "set_mempolicy: mode nodemask maxnode", "set_mempolicy_home_node: start len home_node flags",
    "set_tid_address: tidptr", "setdomainname sethostname: name len", "setfsgid setfsuid: fsuid", "setgid setuid: uid",
    "setitimer: which new_value old_value", "setns: fd nstype", "setpgid: pid pgid", "setpriority: which who prio",
    "setregid setreuid: ruid euid", "shmat: shmid shmaddr shmflg", "shmctl: shmid op buf", "shmdt: shmaddr",
    "shmget: key size shmflg", "shutdown: sockfd how", "sigaltstack: ss old_ss", "signalfd4: fd mask sizemask flags",
    "signalfd: fd mask sizemask", "socket: domain type protocol", "socketpair: domain type protocol sv",
    "statfs: pathname buf", "statmount: req buf bufsize flags", "statx: dirfd pathname flags mask statxbuf",
    "swapon: path swapflags", "symlinkat: target newdirfd linkpath", "sync_file_range: fd offset nbytes flags",
    "sysinfo: info", "syslog: type bufp len", "tee: fd_in fd_out len flags", "tgkill: tgid tid signum", "time: tloc",
    "timer_create: clockid sevp timerid", "timer_delete timer_getoverrun: timerid", "timer_gettime: timerid curr_value",
    "timer_settime: timerid flags new_value old_value", "timerfd_create: clockid flags",
    "timerfd_gettime: fd curr_value", "timerfd_settime: fd flags new_value old_value", "tkill: tid signum",
    "truncate: path length", "umask: mask", "umount2: target flags", "ustat: dev ubuf", "utime: filename times",
    "utimensat: dirfd pathname times flags", "utimes: pathname times", "vmsplice: fd iov nr_segs flags",
    "wait4: pid status options usage", "waitid: idtype id siginfo options usage",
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
