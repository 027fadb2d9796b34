// Makes a call of each verb in the table of calls, many in several forms, and some that fail.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static char buffer[256];

static void files(void) {
  int file = open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0644), other = creat("odd \"name\", <1>\n", 0644);
  int folder = open(".", O_DIRECTORY);
  struct open_how how = {.flags = O_WRONLY | O_TRUNC};
  struct flock unlock = {.l_type = F_UNLCK};
  struct stat status;
  syscall(SYS_openat2, folder, "file", &how, sizeof how);
  open((char*)8, O_RDONLY);
  stat("/no/such", &status);
  readlink("file", buffer, 8);
  mkdirat(folder, "sub", 0755);
  symlink("file", "soft");
  link("file", "hard");
  renameat2(AT_FDCWD, "hard", AT_FDCWD, "moved", RENAME_NOREPLACE);
  rename("moved", "sub/moved");
  fchmod(file, 0600);
  futimens(file, 0);
  fchownat(folder, "soft", -1, -1, AT_SYMLINK_NOFOLLOW);
  lchown("soft", -1, -1);
  lremovexattr("soft", "user.none");  // AArch64 has no lchown.
  umount2("/no/such", 0);
  unlink("soft");
  fchdir(folder);
  syscall(SYS_getdents64, folder, buffer, sizeof buffer);

  write(file, "more than sixteen bytes", 23);
  writev(file, (struct iovec[]){{"one", 3}, {"two", 3}}, 2);
  pread(file, buffer, 4, 0);
  preadv(file, (struct iovec[]){{buffer, 3}, {buffer + 3, 9}}, 2, 20);
  copy_file_range(file, &(off_t){0}, other, 0, 4, 0);
  sendfile(other, file, &(off_t){0}, 4);
  ioctl(other, _IOW(0x94, 9, int), file);
  mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ftruncate(other, 0);
  fsync(other);
  flock(file, LOCK_EX | LOCK_NB);
  fcntl(file, F_SETLKW, &unlock);
  fcntl(file, F_SETFD, FD_CLOEXEC);
  close(fcntl(file, F_DUPFD_CLOEXEC, 20));
  dup3(file, 30, O_CLOEXEC);
  close_range(30, ~0U, CLOSE_RANGE_CLOEXEC);
  inotify_init1(IN_CLOEXEC);
}

static void sockets(void) {
  struct sockaddr_un name = {AF_UNIX, "socket"};
  struct sockaddr_in6 any6 = {AF_INET6, htons(0), 0, IN6ADDR_LOOPBACK_INIT};
  struct sockaddr_in any4 = {AF_INET, htons(0), htonl(INADDR_LOOPBACK)};
  int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), client = socket(AF_UNIX, SOCK_STREAM, 0), ends[2], error;
  fd_set set;
  bind(server, (void*)&name, sizeof name);
  listen(server, 1);
  connect(client, (void*)&name, sizeof name);
  accept4(server, 0, 0, SOCK_CLOEXEC);
  getsockopt(client, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
  bind(socket(AF_INET, SOCK_STREAM, 0), (void*)&any4, sizeof any4);
  bind(socket(AF_INET6, SOCK_STREAM, 0), (void*)&any6, sizeof any6);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  pipe2(ends, O_CLOEXEC);
  write(ends[1], "x", 1);
  poll((struct pollfd[]){{ends[0], POLLIN}, {ends[1], POLLOUT}}, 2, 0);
  FD_ZERO(&set);
  FD_SET(ends[0], &set);
  select(ends[0] + 1, &set, 0, 0, 0);
  epoll_wait(epoll_create1(0), (void*)buffer, 1, 0);
}

static void ignore(int signal) {}

int main(int count, char** arguments) {
  struct rlimit limit = {0, 4096};
  siginfo_t info;
  int status, word = 0;
  if (count > 1) return 7;
  close_range(3, ~0U, 0);
  files();
  sockets();
  setrlimit(RLIMIT_CORE, &limit);
  syscall(SYS_getrlimit, RLIMIT_STACK, &limit);
  getrandom(buffer, 16, 0);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 2, 0);
  usleep(1);
  signal(SIGUSR1, ignore);
  raise(SIGUSR1);
  execl("/no/such", "such", (char*)0);
  if (fork() == 0) execl(arguments[0], "program", "an argument of more than sixteen bytes", (char*)0);
  wait(&status);
  if (fork() == 0) *(volatile int*)16 = 0;
  waitid(P_ALL, 0, &info, WEXITED);
  return 0;
}
