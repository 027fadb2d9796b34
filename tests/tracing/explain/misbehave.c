// Fails or hangs in the way that its argument names.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static sigjmp_buf recovery;
static pthread_mutex_t mutexes[2];
static pthread_barrier_t both_hold_one;

static void recover(int signal) { siglongjmp(recovery, signal); }

static void* fault(void* nowhere) {
  *(volatile int*)nowhere = 1;
  return NULL;
}

static int fault_at_once(void* nowhere) { return fault(nowhere) != NULL; }

static int recurse(int depth) {
  volatile char room[200] = {(char)depth};
  return recurse(depth + 1) + room[0];
}

static void* take_both(void* first) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
  return NULL;
}

static int listen_twice(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int first = socket(AF_INET, SOCK_STREAM, 0);
  bind(first, (struct sockaddr*)&address, size);
  getsockname(first, (struct sockaddr*)&address, &size);
  return bind(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr*)&address, size) != 0;
}

static void break_own_filter(unsigned action) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 0, 1),
                                BPF_STMT(BPF_RET, action), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {4, rules};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  getppid();
}

static void* break_strict_mode(void* by_seccomp) {
  if (by_seccomp ? syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, 0) : prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
    _exit(0);
  write(1, "allowed\n", 8);
  getppid();
  write(1, "escaped\n", 8);
  return NULL;
}

int main(int count, char** arguments) {
  const char* way = count > 1 ? arguments[1] : "";
  pthread_t thread;
  open("optional.conf", O_RDONLY);
  close(open(arguments[0], O_RDONLY));
  if (!strcmp(way, "crash")) fault(NULL);
  if (!strcmp(way, "overflow")) recurse(0);
  if (!strcmp(way, "filter-kills")) break_own_filter(SECCOMP_RET_KILL_PROCESS);
  if (!strcmp(way, "filter-traps")) break_own_filter(SECCOMP_RET_TRAP);
  if (!strcmp(way, "strict-refused")) break_own_filter(SECCOMP_RET_ALLOW);
  if (!strcmp(way, "strict") || !strcmp(way, "strict-refused")) break_strict_mode(NULL);
  if (!strcmp(way, "strict-by-seccomp")) break_strict_mode(&thread);
  if (!strcmp(way, "strict-kept")) syscall(SYS_exit, prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0 ? 7 : 0);
  if (!strcmp(way, "strict-thread")) {
    pthread_create(&thread, NULL, break_strict_mode, NULL);
    return pthread_join(thread, NULL) + 5;
  }
  if (!strcmp(way, "port")) return listen_twice();
  if (!strcmp(way, "root")) return geteuid() != 0;
  while (!strcmp(way, "spin")) {
  }
  if (!strcmp(way, "thread")) {
    pthread_create(&thread, NULL, fault, NULL);
    pthread_join(thread, NULL);
  }
  if (!strcmp(way, "sudden")) {
    // CLONE_VFORK makes sure of what is otherwise a race: the crash comes before the clone returns.
    static _Alignas(16) char stack[1 << 16];
    clone(fault_at_once, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK, NULL);
  }
  if (!strcmp(way, "recover")) {
    signal(SIGSEGV, recover);
    if (sigsetjmp(recovery, 1) == 0) fault(NULL);
    abort();
  }
  if (!strcmp(way, "leak")) {
    while (open(arguments[0], O_RDONLY) >= 0) {
    }
    return 1;
  }
  if (!strcmp(way, "mutex")) {
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_create(&thread, NULL, take_both, mutexes);
    pthread_create(&thread, NULL, take_both, mutexes + 1);
    pthread_join(thread, NULL);
  }
  if (!strcmp(way, "lock")) {
    struct flock all = {.l_type = F_WRLCK};
    const int file = open("table.db", O_RDWR | O_CREAT, 0600);
    fcntl(file, F_SETLKW, &all);
    if (fork() == 0) fcntl(file, F_SETLKW, &all);
    wait(NULL);
  }
  return 0;
}
