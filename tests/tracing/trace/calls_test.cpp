#include "support/workspace.h"
#include "trace/calls/signature.h"
#include "trace/calls/syscall.h"

namespace binsmith::test {
namespace {

// What comes before getppid is the loader's work, which is not compared.
constexpr std::string_view calling_program = R"c(
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
char buffer[4096];
struct iovec pieces[] = {{buffer, 2}, {buffer + 2, 40}};
void handle(int number) {}

void files(void) {
  mkdirat(AT_FDCWD, "d", 0750);
  int file = open("d/a <\"b\">\n", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 04640);
  write(file, "a\0" "1\t\377\\ and more than thirty-two bytes of it", 44);
  pread(file, buffer, 5, 1);
  preadv(file, pieces, 2, 40);
  lseek(file, -1, SEEK_END);
  fchmod(file, 0);
  fchown(file, -1, -1);
  futimens(file, (struct timespec[]){{1700000000, 5}, {0, UTIME_OMIT}});
  fsetxattr(file, "user.a", "b", 2, XATTR_CREATE);
  fgetxattr(file, "user.a", buffer, 9);
  flistxattr(file, buffer, 99);
  fcntl(file, F_GETFL), fcntl(file, F_GETFD), fcntl(file, F_SETFL, O_NONBLOCK), fcntl(file, F_DUPFD_CLOEXEC, 20);
  struct flock lock = {F_WRLCK, SEEK_SET, 1, 2};
  fcntl(file, F_SETLK, &lock), fcntl(file, F_GETLK, &lock), flock(file, LOCK_EX | LOCK_NB);
  ioctl(file, FIONREAD, buffer), ioctl(file, FIOCLEX), ioctl(file, TIOCGWINSZ, buffer), ioctl(file, FICLONE, -1);
  symlink("somewhere", "d/link"), readlink("d/link", buffer, 99), unlink("d/link");
  mkfifo("d/fifo", 0600), renameat2(AT_FDCWD, "d/fifo", AT_FDCWD, "d/f", RENAME_NOREPLACE), unlink("d/f");
  unlink("d/a <\"b\">\n"), close(file), rmdir("d"), umask(027), getcwd(buffer, 999);
  faccessat(AT_FDCWD, "none", R_OK | X_OK, AT_EACCESS);
  close(open("/dev/null", O_WRONLY));
}

void sockets(void) {
  int pair[2], one = 1;
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair);
  struct { struct cmsghdr header; int passed[2]; } rights = {{CMSG_LEN(8), SOL_SOCKET, SCM_RIGHTS}, {pair[0], pair[0]}};
  struct msghdr message = {0, 0, pieces, 2, &rights, sizeof rights};
  sendmsg(pair[0], &message, MSG_NOSIGNAL);
  struct pollfd polled[] = {{pair[1], POLLIN | POLLPRI}, {-1}};
  ppoll(polled, 2, 0, 0), poll(polled + 1, 1, 0);
  fd_set set = {0};
  FD_SET(pair[1], &set), select(pair[1] + 1, &set, 0, 0, 0);
  int epoll = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 7}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, pair[1], &event), epoll_wait(epoll, &event, 1, -1);
  recvmsg(pair[1], &message, 0), recvmsg(pair[1], &message, MSG_DONTWAIT);

  struct sockaddr_in here = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof here;
  int server = socket(AF_INET, SOCK_STREAM, IPPROTO_TCP), client = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &one, 4), setsockopt(client, SOL_TCP, TCP_NODELAY, &one, 4);
  setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 2}, 8);
  if (bind(server, &here, size) || getsockname(server, &here, &size)) _exit(1);
  int refused = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  connect(refused, &here, size), poll(&(struct pollfd){refused, POLLOUT}, 1, -1);
  getsockopt(refused, SOL_SOCKET, SO_ERROR, &one, &(socklen_t){4});
  listen(server, 1), connect(client, &here, size);
  int served = accept4(server, (void*)buffer, &(socklen_t){128}, SOCK_CLOEXEC);
  send(client, "hello", 5, 0), recvfrom(served, buffer, 9, 0, (void*)buffer + 9, &size), shutdown(served, SHUT_RDWR);

  int local = socket(AF_UNIX, SOCK_DGRAM, 0);
  bind(local, &(struct sockaddr_un){AF_UNIX, "socket"}, 110), getsockname(local, (void*)buffer, &(socklen_t){110});
  unlink("socket");
  connect(-1, &(struct sockaddr_in6){AF_INET6, htons(80), 0, IN6ADDR_LOOPBACK_INIT}, 28);
  connect(-1, &(struct sockaddr_un){AF_UNIX, "\0name"}, 7);
}

void processes(void) {
  sigset_t set;
  sigemptyset(&set), sigaddset(&set, SIGCHLD), sigaddset(&set, SIGRTMAX), sigprocmask(SIG_BLOCK, &set, 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_mask = set, .sa_flags = SA_RESTART}, 0);
  raise(SIGUSR1), sigqueue(getpid(), SIGUSR1, (union sigval){.sival_ptr = (void*)5});
  sigaltstack(0, (stack_t*)buffer);
  if (!fork()) _exit(3);
  wait((int*)buffer);
  if (!fork()) raise(SIGKILL);
  waitpid(-1, (int*)buffer, __WALL), waitid(P_ALL, 0, (siginfo_t*)buffer, WEXITED | WNOHANG);
  sigfillset(&set), sigprocmask(SIG_SETMASK, &set, &set);
  execve("none", (char*[]){"a", "b c", 0}, (char*[]){"A=1", 0});
  prctl(PR_SET_NAME, "name"), prctl(PR_GET_NAME, buffer), prctl(PR_CAPBSET_READ, CAP_KILL), prctl(PR_GET_DUMPABLE);
  CALL(capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3}, buffer);
  getrlimit(RLIMIT_STACK, (struct rlimit*)buffer), uname((struct utsname*)buffer), getgroups(99, (gid_t*)buffer);
  sched_getaffinity(0, 1024, (cpu_set_t*)buffer), sched_getscheduler(0);
  int word = 0;
  CALL(futex, &word, FUTEX_WAKE_PRIVATE, 1), CALL(futex, &word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 1, 0L, 0L, -1);
  nanosleep(&(struct timespec){0, 1}, (struct timespec*)buffer), setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
  timerfd_settime(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), 0, &(struct itimerspec){{1, 2}, {3, 4}}, 0);
}

void mistakes(void) {
  char* page = mmap(0, 3 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(page, 1 << 16, MADV_DONTNEED), munmap(page + (1 << 16), 2 << 16);
  char* end = memset(page, 'a', 1 << 16) + (1 << 16);
  CALL(chdir, end - 9), CALL(chdir, page), CALL(chdir, 0L), CALL(write, -1, end - 9, 10L), CALL(write, -1, page, -1L);
  CALL(writev, -1, end - 32, 9L), CALL(ppoll, end - 16, -1, 1L, 0L, 8L), CALL(execve, "", end - 16, end - 16);
  CALL(bind, -1, page, -1), CALL(bind, -1, page, 9), CALL(sendmsg, -1, page, 0), CALL(lseek, -1, 0L, 77);
  CALL(openat, -1, "a", 0x80ffffff, -1), CALL(ioctl, -1, 0xc0047f7f, 1L), CALL(rt_sigaction, 99, 1L, 0L, 8L);
  syscall(999, 1L, 2L, 3L, 4L, 5L, 6L);
}

int main(void) {
  getppid();
  files(), sockets(), processes(), mistakes();
}
)c";

class Calls : public Workspace {
 protected:
  void build(std::string_view source) const {
    write("program.c", source);
    sh("gcc -w -o program program.c");
  }

  // Without what differs from run to run: addresses, process ids, ports and inodes. Modes have a zero in front.
  std::string log_of(const std::string& tracer) const {
    return sh("LC_ALL=C " + tracer + R"sh( -o log ./program
      sed -E '1,/^getppid/d; s/0x[0-9a-f]{6,}/ADDRESS/g; s/\b[1-9][0-9]{3,}/N/g; s/ +/ /g
              s/^(tgkill|rt_sigqueueinfo)\([0-9N, ]+/\1(/; s/pid=[0-9]+/pid=N/; s/:\[[0-9]+(->[0-9]+)?/:[N/g
              /^(clone|getpid|gettid|wait4)/s/= [0-9]+$/= N/' log)sh");
  }
};

TEST_F(Calls, ReadAsInStrace) {
  build(calling_program);
  for (const std::string options : {"", "-v", "-y", "-yy", "-x", "-xx", "-s 0", "-s 3", "-s 5000"}) {
    SCOPED_TRACE(options);
    const std::string ours = log_of("binsmith trace " + options);
    EXPECT_THAT(ours, HasSubstr("[ECONNREFUSED]"));
    EXPECT_EQ(ours, log_of("strace " + options));
  }
}

TEST_F(Calls, TextIsBoundedWhateverIsAskedFor) {
  build(R"c(
    #include <sys/mman.h>
    #include <sys/uio.h>
    int main(void) {
      static struct iovec pieces[1000];
      void* zeros = mmap(0, 1 << 28, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      for (int i = 0; i < 1000; ++i) pieces[i] = (struct iovec){zeros, 1 << 28};
      writev(-1, pieces, 1000);
    })c");
  sh("binsmith trace -xx -s 1000000000 -e writev -o log ./program");
  EXPECT_LT(std::stoul(sh("stat -c %s log")), 65 << 20);
  EXPECT_THAT(sh("tail -c 200 log"), HasSubstr("...], 1000) = -1 EBADF"));
}

TEST(CallTable, HasARowForEveryCall) {
  std::set<std::string_view> rows;
  for (const trace::Signature& row : trace::signatures()) EXPECT_TRUE(rows.insert(row.name).second) << row.name;
  EXPECT_GT(trace::numbered_syscalls().size(), 300);
  for (const trace::Numbered& call : trace::numbered_syscalls()) EXPECT_TRUE(rows.contains(call.name)) << call.name;
}

TEST(CallTable, KnowsClassesSignalsAndErrorsByName) {
  EXPECT_THAT(trace::syscall_class("network"), testing::Contains("connect"));
  EXPECT_THAT(trace::syscall_class("none"), testing::IsEmpty());
  EXPECT_TRUE(trace::is_syscall_name("stat64"));
  EXPECT_FALSE(trace::is_syscall_name("read64"));
  EXPECT_EQ(trace::signal_name(*trace::signal_number("rt_2")), "SIGRT_2");
  EXPECT_EQ(trace::error_name(*trace::error_number("ERESTARTSYS")), "ERESTARTSYS");
}

}  // namespace
}  // namespace binsmith::test
