// Makes each kind of call that a process can record, with good and bad arguments, and the same in every run. The first
// rounds get the call sites patched.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static char text[70000], long_name[5000], *edge;
static void* const bad = (void*)0x1000;

static void files(void) {
  struct stat status;
  struct statx more;
  struct iovec two[] = {{text, 3}, {text + 100, 50}};
  struct flock lock = {F_WRLCK, SEEK_SET, 1, 2};
  struct timespec times[] = {{1000000000, 5}, {0, UTIME_OMIT}};
  char got[400];
  off_t offset = 2;
  int file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0640), copy = fcntl(file, F_DUPFD_CLOEXEC, 20);
  write(file, text, 33), write(file, text, 32), write(file, text, 0), pwrite(file, text, sizeof text, 9);
  writev(file, two, 2), lseek(file, 0, SEEK_SET), read(file, got, 40), pread(file, got, 31, 5), readv(file, two, 2);
  pread(file, text, sizeof text, 9), sendfile(copy, file, &offset, 4), ftruncate(file, 99);
  fcntl(file, F_SETLK, &lock), fcntl(file, F_GETLK, &lock), fcntl(file, F_GETFL), fcntl(file, F_SETFD, FD_CLOEXEC);
  flock(file, LOCK_SH), futimens(file, times), fchmod(file, 0600), ioctl(file, FIONREAD, got), ioctl(file, FIOCLEX);
  fsetxattr(file, "user.a", "value", 6, 0), fgetxattr(file, "user.a", got, 99), getxattr("file", "user.a", NULL, 0);
  listxattr("file", got, 99), symlink("file", "link"), readlink("link", got, 99), rename("link", "moved");
  stat("/", &status), stat("/dev/null", &status), statx(AT_FDCWD, "/", 0, STATX_SIZE, &more), access("absent", R_OK);
  getcwd(got, sizeof got), unlink("moved"), unlink("file"), close(copy), close(file), close(file);
  DIR* folder = opendir("/usr/lib");
  while (readdir(folder)) continue;
  faccessat(dirfd(folder), "absent", F_OK, 0), closedir(folder);
  int ours, theirs;
  if (openpty(&ours, &theirs, NULL, NULL, NULL) == 0) isatty(theirs), ioctl(ours, TIOCGWINSZ, got), close(ours), close(theirs);
}

static void bad_pointers(void) {
  struct iovec half[] = {{text, 3}, {bad, 5}};
  int nothing = open("/dev/null", O_RDWR), zeros = open("/dev/zero", O_RDONLY);
  write(nothing, bad, 5), write(nothing, edge - 4, 8), write(nothing, edge - 32, 99), writev(nothing, half, 2);
  writev(nothing, bad, 1), read(zeros, bad, 1), read(zeros, edge - 4, 8), fstat(zeros, bad);
  memset(edge - 32, 'e', 32), open(edge - 5, O_RDONLY), edge[-1] = 0, open(edge - 5, O_RDONLY);
  open(bad, O_RDONLY), open(long_name, O_RDONLY), syscall(SYS_openat, 99, NULL, 0), poll(bad, 1, 0);
  close(nothing), close(zeros);
}

static void sockets(void) {
  struct sockaddr_un name = {AF_UNIX, "socket"}, peer;
  union { struct cmsghdr header; char room[64]; } control = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}};
  char got[99];
  struct iovec out = {text, 40}, in = {got, 99};
  struct msghdr sent = {NULL, 0, &out, 1, &control, CMSG_SPACE(4)}, received = {&peer, sizeof peer, &in, 1, &control, 64};
  socklen_t size = 5;
  int one = 1, server = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
  bind(server, (void*)&name, sizeof name), listen(server, 1), connect(client, (void*)&name, sizeof name);
  getpeername(client, (void*)&peer, &size), size = sizeof peer;
  int served = accept4(server, (void*)&peer, &size, SOCK_NONBLOCK), watch = epoll_create1(0);
  setsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &one, 4), size = 4, getsockopt(client, SOL_SOCKET, SO_ERROR, &one, &size);
  struct pollfd both[] = {{served, POLLIN}, {client, POLLOUT}};
  struct epoll_event event = {EPOLLIN, {.u64 = 7}};
  fd_set set = {0};
  send(client, text, 50, 0), poll(both, 2, 9), FD_SET(served, &set), select(served + 1, &set, NULL, NULL, NULL);
  epoll_ctl(watch, EPOLL_CTL_ADD, served, &event), epoll_wait(watch, &event, 1, 9), epoll_wait(watch, &event, 1, 0);
  size = sizeof peer, recvfrom(served, got, 99, 0, (void*)&peer, &size), recv(served, got, 99, 0);
  sendmsg(client, &sent, 0), recvmsg(served, &received, 0), close(watch + 1), recvmsg(served, &received, 0);
  close(watch), close(served), close(client), close(server), unlink("socket");

  struct { struct nlmsghdr header; int body; } nothing = {{20, NLMSG_NOOP, NLM_F_REQUEST}};
  struct sockaddr_nl kernel = {AF_NETLINK};
  int route = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
  bind(route, (void*)&kernel, sizeof kernel), sendto(route, &nothing, 20, 0, (void*)&kernel, sizeof kernel), close(route);
}

static void the_process(void) {
  struct sigaction ignore = {SIG_IGN}, before;
  struct timespec moment = {0, 1000};
  struct itimerspec never = {0};
  struct rlimit limit;
  struct utsname names;
  sigset_t set;
  stack_t stack;
  cpu_set_t cpus;
  gid_t groups[64];
  int word = 0, timer = timerfd_create(CLOCK_MONOTONIC, 0), ends[2];
  sigemptyset(&set), sigaddset(&set, SIGUSR2), sigprocmask(SIG_BLOCK, &set, &set), sigprocmask(SIG_SETMASK, &set, NULL);
  sigaction(SIGUSR1, &ignore, &before), raise(SIGUSR1), sigaltstack(NULL, &stack), nanosleep(&moment, &moment);
  getrlimit(RLIMIT_CORE, &limit), setrlimit(RLIMIT_CORE, &limit), uname(&names), sched_getaffinity(0, sizeof cpus, &cpus);
  getgroups(64, groups), umask(022), waitpid(-1, &word, WNOHANG), timerfd_settime(timer, 0, &never, &never), close(timer);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &moment), syscall(SYS_futex, &word, FUTEX_WAKE, 1);
  pipe(ends), dup2(ends[0], 30), close(30), close(ends[0]), close(ends[1]), syscall(9999, 1, 2, 3, 4, 5, 6);
  char* page = mmap((void*)0x20000000, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  mprotect(page, 4096, PROT_NONE), madvise(page, 4096, MADV_DONTNEED), munmap(page, 4096);
}

static void* rounds(void* unused) {
  access("from here", F_OK);
  for (int round = 0; round < 3; ++round) files(), bad_pointers(), sockets(), the_process();
  access("to here", F_OK);
  return unused;
}

int main(int argc, char** argv) {
  for (size_t at = 0; at < sizeof text; ++at) text[at] = (char)(at * 7);
  memset(long_name, 'n', sizeof long_name - 1);
  edge = (char*)mmap((void*)0x30000000, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 16);
  pthread_t thread;
  if (argc == 1) return rounds(argv), 0;
  return pthread_create(&thread, NULL, rounds, NULL) || pthread_join(thread, NULL);
}
