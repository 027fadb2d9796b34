// A process that records its own calls behaves as it would alone, and loses none of them.
#include <fmt/core.h>

#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

// A thread that stops for its tracer gives up the processor, so this tells recorded calls from stopped ones.
constexpr std::string_view counting = R"c(
  #include <sys/mman.h>
  #include <sys/prctl.h>
  #include <sys/resource.h>
  #include <sys/time.h>
  #include <linux/filter.h>
  #include <linux/seccomp.h>
  long switches(void) { struct rusage use; getrusage(RUSAGE_THREAD, &use); return use.ru_nvcsw; }
  void* many_calls(void* unused) {
    long before = switches();
    for (int i = 0; i < 1000; ++i) umask(022);
    if (switches() - before > 300) write(2, "stopped\n", 8);
    return unused;
  }
  int read_code(void) { return *(volatile char*)umask; }
  void start(void* (*work)(void*)) { pthread_t thread; pthread_create(&thread, NULL, work, NULL); }
  int refuse(int call, int action, int flags) {
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1),
                                  BPF_STMT(BPF_RET, action), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){4, rules});
  }
)c";

class Recording : public Tracing {
 protected:
  static constexpr const char* trace = "binsmith trace -f --capture=recorder -o log ";

  void make(std::string_view source, const std::string& flags = "") const {
    build(std::string(counting).append(source), flags);
  }

  // Returns what many_calls() had to say.
  std::string expect_as_alone(const std::string& options = "") const {
    const Outcome alone = run("./program"), traced = run(trace + options + " ./program");
    EXPECT_EQ(alone.status, 0) << alone.err;
    EXPECT_EQ(traced.status, 0) << traced.err;
    EXPECT_EQ(traced.out, alone.out);
    return traced.err;
  }

  std::string count(const std::string& pattern) const { return run("grep -cE '" + pattern + "' log").out; }
};

TEST_F(Recording, ThreadsAndChildrenRecordTheirOwnCalls) {
  make(R"c(
    int main(int argc, char** argv) {
      many_calls(NULL);
      if (argc > 1) return 0;
      if (vfork() == 0) many_calls(NULL), _exit(0);
      if (fork() == 0) many_calls(NULL), execl(argv[0], argv[0], "again", NULL);
      pthread_t threads[40];
      for (int i = 0; i < 40; ++i) pthread_create(&threads[i], NULL, many_calls, NULL);
      for (int i = 0; i < 40; ++i) pthread_join(threads[i], NULL);
      if (vfork() == 0) many_calls(NULL), _exit(0);
      while (wait(NULL) > 0) continue;
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_EQ(sh("grep ' umask(' log | cut -d' ' -f1 | sort | uniq -c | awk '{print $1}' | sort | uniq -c | xargs"),
            "43 1000 1 2000\n");
  EXPECT_THAT(run("binsmith trace -f --capture=ptrace -o log ./program again").err, HasSubstr("stopped"));
}

TEST_F(Recording, IsTheDefaultUnlessAFilterMayHideCalls) {
  make(R"c(
    int main(int argc, char** argv) {
      if (argc > 1) return refuse(SYS_acct, SECCOMP_RET_ERRNO | EXDEV, 0) || execvp(argv[1], argv + 1);
      many_calls(NULL), acct("absent");
    })c");
  if (sh("grep -c 'Seccomp:.0' /proc/self/status || true") == "1\n") {
    EXPECT_EQ(run("binsmith trace -f -o log ./program").err, "");
    EXPECT_EQ(run("binsmith explain -- ./program 2>&1 | grep -c stopped").out, "0\n");
  }
  sh("./program binsmith trace -f -o log ./program");
  EXPECT_THAT(read("log"), ContainsRegex("acct.*EXDEV"));
}

TEST_F(Recording, SigkillLosesNoCall) {
  make("int main(void) { many_calls(NULL); kill(getpid(), SIGKILL); }");
  EXPECT_THAT(run(std::string(trace) + "./program").err, Not(HasSubstr("stopped")));
  EXPECT_EQ(count("umask"), "1000\n");
  EXPECT_THAT(read("log"), ContainsRegex("kill\\([0-9]+, SIGKILL\\) += \\?\n.*killed by SIGKILL"));
}

TEST_F(Recording, AHangShowsWhileItHangs) {
  make("int main(void) { char c; for (int i = 0; i < 99; ++i) read(-1, &c, 1); many_calls(NULL); read(0, &c, 1); }");
  EXPECT_EQ(
      run("touch log; until grep -q 'read(0, $' log; do sleep 0.02; done | " + std::string(trace) + "./program").err,
      "");
}

TEST_F(Recording, ACancelledThreadRunsItsCleanups) {
  make(R"c(
    int ends[2];
    void tidy(int* unused) { puts("tidied"); }
    void* drain(void* unused) { __attribute__((cleanup(tidy))) int guard; for (char c;;) read(ends[0], &c, 1); }
    int main(void) {
      pipe(ends);
      for (int round = 0; round < 40; ++round) {
        pthread_t thread;
        pthread_create(&thread, NULL, drain, NULL);
        for (int i = 0; i < round * 9; ++i) write(ends[1], "x", 1);
        if (round % 2) usleep(3000);
        pthread_cancel(thread), pthread_join(thread, NULL);
      }
      many_calls(NULL);
    })c",
       "-fexceptions");
  EXPECT_EQ(expect_as_alone(), "");
}

// The signals land on every instruction of the stubs and the recorder.
TEST_F(Recording, UnderAStormOfSignalsEachCallIsMadeAndLoggedOnce) {
  make(R"c(
    #include <dlfcn.h>
    #include <execinfo.h>
    volatile int strays, signals, is_done;
    pthread_t worker;
    void handle(int number) {
      void* frames[32];
      Dl_info info;
      int count = backtrace(frames, 32), is_whole = 0;
      for (int i = 0; i < count; ++i) is_whole |= dladdr(frames[i], &info) && info.dli_sname && !strcmp(info.dli_sname, "work");
      strays += !is_whole && !is_done, ++signals, getppid();
    }
    void* pester(void* unused) { while (!is_done) usleep(20), pthread_kill(worker, SIGALRM); }
    long work(int file, int has_threads) {
      pthread_t thread;
      long count = 0, sum = 0;
      worker = pthread_self(), signals = is_done = 0;
      has_threads ? pthread_create(&thread, NULL, pester, NULL) : setitimer(ITIMER_REAL, &(struct itimerval){{0, 3000}, {0, 3000}}, NULL);
      for (; signals < (has_threads ? 2000 : 300); ++count) sum += lseek(file, 3, SEEK_CUR) % 3 + write(file, "marked", 6) - 6;
      is_done = 1;
      has_threads ? pthread_join(thread, NULL) : setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
      return sum == 0 ? count : -1;
    }
    int main(void) {
      void* first;
      backtrace(&first, 1), signal(SIGALRM, handle);
      int file = open("file", O_WRONLY | O_CREAT, 0600);
      long count = work(file, 0) + work(file, 1);
      printf("%ld\n", lseek(file, 0, SEEK_END) == count * 9 && strays == 0 ? count : -1L - strays);
    })c",
       "-rdynamic -O2 -fno-inline");
  const std::string made = sh("binsmith trace -f --capture=recorder -z -e write -o log ./program");
  EXPECT_EQ(count("marked"), made);
}

TEST_F(Recording, QueuedSignalsKeepTheirOrderAndInterruptAsAsked) {
  make(R"c(
    int ends[2], back[2], next;
    void handle(int number, siginfo_t* info, void* context) { if (info->si_int != next++) puts("out of order"); }
    int main(void) {
      struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART};
      struct timespec left;
      char c;
      sigaction(SIGRTMIN, &action, NULL), pipe(ends), pipe(back), many_calls(NULL), usleep(1), read(-1, &c, 1);
      if (fork() == 0) {
        for (int i = 0; i < 200; ++i) usleep(i % 8 ? 0 : 2000), sigqueue(getppid(), SIGRTMIN, (union sigval){i});
        write(ends[1], "x", 1), read(back[0], &c, 1), usleep(1500000), sigqueue(getppid(), SIGRTMIN, (union sigval){200}), _exit(0);
      }
      printf("%ld\n", read(ends[0], &c, 1));
      write(back[1], "x", 1);
      int result = nanosleep(&(struct timespec){100}, &left);
      printf("%d %d %d %d\n", result, errno, left.tv_sec < 99, next);
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_THAT(read("log"), HasSubstr("ERESTART_RESTARTBLOCK"));
}

TEST_F(Recording, AnIgnoredSignalCutsNoRecordedWaitShort) {
  make(R"c(
    #include <sys/epoll.h>
    void handle(int number) {}
    int main(void) {
      struct epoll_event event;
      int watch = epoll_create1(0);
      many_calls(NULL), epoll_wait(watch, &event, 1, 1), signal(SIGUSR1, handle);
      if (fork() == 0) usleep(50000), _exit(0);
      printf("%d\n", epoll_wait(watch, &event, 1, 400));
      if (fork() == 0) usleep(300000), kill(getppid(), SIGUSR1), _exit(0);
      printf("%d\n", epoll_wait(watch, &event, 1, 60000));
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  expect_as_alone("-e umask");
}

TEST_F(Recording, AProgramFindsItsCodeAndTheLibrarysAsInTheirFiles) {
  const std::string source = R"c(
    #include <link.h>
    int add_up(struct dl_phdr_info* object, size_t size, void* way) {
      for (const ElfW(Phdr)* it = object->dlpi_phdr; it < object->dlpi_phdr + object->dlpi_phnum; ++it) {
        if (it->p_type != PT_LOAD || !(it->p_flags & PF_X) || strstr(object->dlpi_name, "vdso")) continue;
        if (*object->dlpi_name && !getenv("ALL")) continue;
        const unsigned char* code = (void*)(object->dlpi_addr + it->p_vaddr);
        unsigned sum = 0;
        for (size_t at = 0; !way && at < it->p_filesz; ++at) sum = sum * 31 + code[at];
        way ? write(1, code, it->p_filesz) : dprintf(1, "%u\n", sum);
      }
      return 0;
    }
    void handle(int number) {}
    int main(void) {
      sigset_t all;
      struct sigaction action;
      signal(SIGSEGV, handle), sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL);
      for (long way = 0; way < 2; ++way) {
        if (fork() == 0) {
          many_calls(NULL), dl_iterate_phdr(add_up, (void*)way);
          sigaction(SIGSEGV, NULL, &action), sigprocmask(SIG_BLOCK, NULL, &all);
          return dprintf(1, "%d %d\n", action.sa_handler == handle, sigismember(&all, SIGSEGV)), 0;
        }
        wait(NULL);
      }
    })c";
  // Without protection keys, the C library's own code shows its patches.
  const bool has_keys = run("grep -qw ospke /proc/cpuinfo").status == 0;
  for (const std::string flags : {"", "-static"}) {
    make(source, flags);
    for (const std::string options : {"", "-e umask"}) {
      const std::string errors =
          sh(fmt::format("{}./program | cksum >alone; {{ {}{} ./program | cksum | cmp - alone; }} 2>&1",
                         has_keys ? "export ALL=1; " : "", trace, options));
      const bool is_recorded = flags.empty() || (has_keys && options.empty());
      EXPECT_EQ(errors, is_recorded ? "" : "stopped\nstopped\n") << flags << options;
    }
  }
}

TEST_F(Recording, TheKernelCanReadItsCodeToo) {
  make(R"c(
    #include <sys/socket.h>
    #include <sys/uio.h>
    asm(".text; path: .asciz \"/dev/null\"; .p2align 2");
    extern char path[];
    int main(void) {
      for (int way = 0; way < 3; ++way, wait(NULL)) {
        if (fork() != 0) continue;
        int ends[2], failures = 0;
        char copy[16] = "";
        struct iovec code = {umask, 16}, into = {copy, 16};
        socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), many_calls(NULL);
        if (way == 0 && sendmsg(ends[0], &(struct msghdr){.msg_iov = &code, .msg_iovlen = 1}, 0) > 0) read(ends[1], copy, 16);
        if (way == 1) process_vm_readv(getpid(), &into, 1, &code, 1, 0);
        for (int i = 0; way == 2 && i < 200; ++i) failures += access(path, F_OK) != 0;
        return printf("%d %d\n", memcmp(copy, umask, 16) == 0, failures), 0;
      }
    })c",
       "-static");
  expect_as_alone();
  expect_as_alone("-e umask");
}

TEST_F(Recording, ReadingCodeWithSignalsBlockedKeepsTheHandlerOfFaults) {
  make(R"c(
    #include <setjmp.h>
    sigjmp_buf back;
    volatile int faults;
    void handle(int number) { ++faults, siglongjmp(back, 1); }
    void* fault(void* unused) { sigsetjmp(back, 1), *(volatile int*)8 = 1; }
    int main(void) {
      for (int way = 0; way < 12; ++way) {
        int status;
        if (fork() != 0) { wait(&status), dprintf(1, "%d\n", status); continue; }
        struct sigaction action = {.sa_handler = handle, .sa_flags = way == 0 ? SA_RESETHAND : 0};
        sigset_t all;
        sigaction(SIGSEGV, &action, NULL), many_calls(NULL);
        if (way == 1) system("true");
        if (way > 1) for (start(fault); faults < 50;) usleep(100);
        sigfillset(&all), sigprocmask(SIG_BLOCK, &all, NULL), read_code();
        sigaction(SIGSEGV, NULL, &action), sigprocmask(SIG_BLOCK, NULL, &all);
        _exit(action.sa_handler != handle || !sigismember(&all, SIGSEGV));
      }
    })c");
  expect_as_alone();
}

// Much memory makes fork slow, so that the other thread acts in the middle of it.
TEST_F(Recording, AChildCanReadCodeWhateverItsParentsOtherThreadsDoMeanwhile) {
  make(R"c(
    volatile int delay;
    void complain(int number) { write(1, "child is hurt\n", 14), _exit(1); }
    void* meddle(void* unused) { while (!delay) usleep(10); usleep(delay); delay % 2 ? _exit(0) : read_code(); }
    int main(void) {
      signal(SIGSEGV, complain), signal(SIGALRM, complain);
      for (int round = 0; round < 24; ++round, wait(NULL)) {
        if (fork() != 0) continue;
        many_calls(NULL), start(meddle);
        char* memory = mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, 32 << 20, MADV_NOHUGEPAGE), memset(memory, 1, 32 << 20);
        delay = 50 + 31 * round;
        for (int i = 0; i < 3; ++i) if (fork() == 0) alarm(10), read_code(), _exit(0);
        _exit(0);
      }
    })c");
  expect_as_alone();
}

TEST_F(Recording, ChangingTheLibraryCutsNoOtherThreadsCallShort) {
  make(R"c(
    int ends[2];
    char data[200000];
    void* fill(void* unused) { many_calls(NULL), printf("%ld\n", write(ends[1], data, sizeof data)), close(ends[1]); }
    int main(void) {
      pipe(ends), start(fill), read(ends[0], data, 1), usleep(100000);
      mprotect((void*)((long)umask & -65536), 65536, PROT_READ | PROT_EXEC), usleep(100000);
      while (read(ends[0], data, sizeof data) > 0) continue;
    })c");
  EXPECT_EQ(expect_as_alone(), "");
}

TEST_F(Recording, GivesBackItsMemoryBeforeThatIsCounted) {
  make(R"c(
    int ends[2];
    pthread_barrier_t all;
    void* idle(void* unused) { char c; many_calls(NULL), pthread_barrier_wait(&all), read(ends[0], &c, 1); }
    int main(void) {
      pthread_t threads[20];
      pthread_attr_t small;
      pipe(ends), pthread_barrier_init(&all, NULL, 21), pthread_attr_init(&small), pthread_attr_setstacksize(&small, 1 << 17);
      for (int i = 0; i < 20; ++i) pthread_create(&threads[i], &small, idle, NULL);
      pthread_barrier_wait(&all), usleep(50000), setrlimit(RLIMIT_AS, &(struct rlimit){10 << 20, 10 << 20});
      printf("%d\n", mmap(NULL, 2 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
      close(ends[1]);
      for (int i = 0; i < 20; ++i) pthread_join(threads[i], NULL);
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_EQ(read("log").find("SIGSEGV"), std::string::npos);
}

TEST_F(Recording, AProgramMayStepItselfAndStartAnUntracedChild) {
  make(R"c(
    #include <sched.h>
    volatile int steps;
    void count(int number) { if (++steps > 9999) _exit(1); }
    int main(void) {
      int status;
      long arguments[8] = {CLONE_UNTRACED, 0, 0, 0, SIGCHLD};
      many_calls(NULL), signal(SIGTRAP, count);
      if (syscall(SYS_clone3, arguments, sizeof arguments) == 0) write(1, "child\n", 6), _exit(0);
      wait(&status);
    #ifdef __x86_64__
      asm volatile("pushf; orl $256, (%rsp); popf");
      umask(022);
      asm volatile("pushf; andl $~256, (%rsp); popf");
    #endif
      printf("%d %d\n", status, steps > 3);
    })c");
  EXPECT_EQ(expect_as_alone(), "");
}

TEST_F(Recording, ACoreFileHasEveryThreadsStack) {
  if (run("ulimit -c unlimited && grep -qx core /proc/sys/kernel/core_pattern").status != 0)
    GTEST_SKIP() << "core files go elsewhere";
  make(R"c(
    volatile int is_ready;
    void* sleeper(void* unused) { many_calls(NULL), usleep(1), is_ready = 1, sleep(100); }
    int main(void) { for (start(sleeper); !is_ready;) usleep(1000); usleep(100000), abort(); })c");
  run("ulimit -c unlimited; export ASAN_OPTIONS+=:disable_coredump=0; " + std::string(trace) + "./program");
  EXPECT_THAT(sh("gdb -batch -ex 'thread apply all bt' program core*"), HasSubstr(" sleeper ("));
}

// The server has one file, "program", and answers just enough to have it run.
TEST_F(Recording, AProgramMayRunFromATracedFuseServer) {
  if (run("unshare -m test -w /dev/fuse").status != 0) GTEST_SKIP() << "FUSE cannot be mounted here";
  make(R"c(
    #include <linux/fuse.h>
    #include <sys/mount.h>
    #include <sys/uio.h>
    char request[1 << 18], data[1 << 18];
    int main(int argc, char** argv) {
      if (argc > 1) return many_calls(NULL), puts("ran"), 0;
      int device = open("/dev/fuse", O_RDWR), file = open("program", O_RDONLY);
      sprintf(data, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
      if (mkdir("mounted", 0700) || mount("test", "mounted", "fuse", 0, data)) return 1;
      if (fork() == 0) return system("mounted/program again"), umount2("mounted", MNT_DETACH);
      for (struct fuse_in_header* in = (void*)request; read(device, request, sizeof request) > 0;) {
        struct fuse_attr it = {2, lseek(file, 0, SEEK_END), .mode = 0100755, .nlink = 1};
        struct fuse_read_in* wanted = (void*)(in + 1);
        long size = -ENOSYS;
        #define ANSWER(type, ...) *(struct type*)data = (struct type){__VA_ARGS__}, size = sizeof(struct type)
        if (in->opcode == FUSE_INIT) ANSWER(fuse_init_out, 7, 31, .max_write = 4096);
        if (in->opcode == FUSE_LOOKUP) ANSWER(fuse_entry_out, 2, .attr = it);
        if (in->opcode == FUSE_GETATTR && in->nodeid == 2) ANSWER(fuse_attr_out, .attr = it);
        if (in->opcode == FUSE_OPEN) ANSWER(fuse_open_out);
        if (in->opcode == FUSE_READ) size = pread(file, data, wanted->size, wanted->offset);
        struct fuse_out_header out = {sizeof out + (size > 0 ? size : 0), size < 0 ? size : 0, in->unique};
        writev(device, (struct iovec[]){{&out, sizeof out}, {data, out.len - sizeof out}}, 2);
      }
    })c",
       "-static");
  for (const char* options : {"--capture=recorder", "-k -e umask"})
    EXPECT_EQ(sh(fmt::format("rm -rf mounted; unshare -m binsmith trace -f {} -o log ./program", options)), "ran\n");
}

TEST_F(Recording, GeneratedCodeIsLeftAloneAndLogged) {
  make(R"c(
    #ifdef __x86_64__
    const char made[] = "\xb8\x6e\0\0\0\x0f\x05\xc3";
    #else
    const unsigned made[] = {0xd28015a8, 0xd4000001, 0xd65f03c0};
    #endif
    int main(void) {
      char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      memcpy(code, made, sizeof made), __builtin___clear_cache(code, code + 64);
      for (int i = 0; i < 500; ++i) ((int (*)(void))code)();
      many_calls(NULL), printf("%d\n", memcmp(code, made, sizeof made));
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_EQ(count("getppid"), "500\n");
}

TEST_F(Recording, AProgramsOwnFilterSeesOnlyItsCallsAndHidesNone) {
  make(R"c(
    pthread_barrier_t both;
    void* other(void* unused) {
      many_calls(NULL), pthread_barrier_wait(&both), pthread_barrier_wait(&both);
      for (int i = 0; i < 9; ++i) access("absent", F_OK), getppid();
    }
    int main(void) {
      pthread_t thread;
      printf("%d %d\n", prctl(PR_GET_SECCOMP), prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
      pthread_barrier_init(&both, NULL, 2), pthread_create(&thread, NULL, other, NULL), pthread_barrier_wait(&both);
      usleep(50000);
      refuse(SYS_gettid, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC);
      refuse(SYS_getppid, SECCOMP_RET_ERRNO | EXDEV, SECCOMP_FILTER_FLAG_TSYNC);
      refuse(SYS_getsid, SECCOMP_RET_TRACE, 0);
      pthread_barrier_wait(&both), pthread_join(thread, NULL);
      printf("%d %d\n", getsid(0), prctl(PR_GET_SECCOMP)), fflush(stdout);
      execl("/bin/sh", "sh", "-c", "echo $PPID", NULL);
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_EQ(count("getppid.*EXDEV"), "10\n");
}

TEST_F(Recording, AFilterFromAnotherThreadHoldsAfterExecve) {
  make(R"c(
    void* confine(void* unused) { refuse(SYS_memfd_create, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC); }
    int main(int argc, char** argv) {
      pthread_t thread;
      pthread_create(&thread, NULL, argc > 1 ? many_calls : confine, NULL), pthread_join(thread, NULL);
      return argc > 1 ? 0 : execl(argv[0], argv[0], "again", NULL);
    })c");
  expect_as_alone();
}

TEST_F(Recording, AProgramMayMapOverUsOrChangeTheLibrary) {
  make(R"c(
    int main(void) {
      for (int way = 0; way < 2; ++way) {
        if (fork() != 0) { int status; wait(&status), printf("%d\n", status), fflush(stdout); continue; }
        many_calls(NULL);
        if (way == 0) mprotect((void*)((long)umask & -65536), 65536, PROT_READ | PROT_WRITE | PROT_EXEC);
        FILE* maps = fopen("/proc/self/maps", "r");
        char line[999], mode[9];
        for (unsigned long start, end, inode; way == 1 && fgets(line, sizeof line, maps);) {
          sscanf(line, "%lx-%lx %s %*s %*s %lu", &start, &end, mode, &inode);
          if (strstr(line, "binsmith ") || (inode == 0 && mode[2] == 'x' && !strchr(line, '['))) munmap((void*)start, end - start);
        }
        for (int i = 0; i < 9; ++i) umask(077);
        _exit(0);
      }
    })c");
  EXPECT_EQ(expect_as_alone(), "");
  EXPECT_EQ(count("umask\\(077"), "18\n");
}

TEST_F(Recording, ScribblingOnItsRecordsHarmsOnlyTheLog) {
  make(R"c(
    int main(void) {
      many_calls(NULL);
      FILE* maps = fopen("/proc/self/maps", "r");
      char line[999];
      unsigned long start = 0, end = 0;
      while (fgets(line, sizeof line, maps)) if (strstr(line, "memfd:binsmith")) sscanf(line, "%lx-%lx", &start, &end);
      for (int round = 0; round < 300 && start; ++round) {
        for (int i = 0; i < 200; ++i) access("absent", F_OK);
        for (int i = 0; i < 3000; ++i) ((char*)end)[-1 - rand() % (end - start - 16384)] = rand();
        prctl(PR_GET_DUMPABLE);
      }
      puts("done");
    })c");
  EXPECT_EQ(expect_as_alone(), "");
}

TEST_F(Recording, ASetUidProgramHasThePrivilegesThatPlainPtraceLeavesIt) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can make one";
  make("int main(void) { many_calls(NULL), printf(\"%d %d\\n\", getuid(), geteuid()); }");
  sh("chown 1234 program; chmod u+s program");
  EXPECT_EQ(expect_as_alone(), "");
}

TEST_F(Recording, WorksWithoutPrivilegesAndInOtherNamespaces) {
  make("int main(void) { pthread_t it; pthread_create(&it, NULL, many_calls, NULL), pthread_join(it, NULL); }");
  if (geteuid() != 0) GTEST_SKIP() << "only root can give up its privileges";
  EXPECT_EQ(sh(std::string(trace) + "unshare --pid --fork ./program 2>&1"), "");
  EXPECT_EQ(count("umask\\("), "1000\n");
  EXPECT_EQ(sh("cp $(command -v binsmith) .; chmod 777 .; rm log; setpriv --reuid=1234 --regid=1234 --clear-groups ./" +
               std::string(trace) + "./program 2>&1"),
            "");
  EXPECT_EQ(count("umask\\("), "1000\n");
}

TEST_F(Recording, ChildrenGoOnWhenTraceIsToldToEndOrKilled) {
  for (const std::string signal : {"TERM", "KILL"}) {
    EXPECT_EQ(sh("rm -f gate done; mkfifo gate done; " + std::string(trace) +
                 "sh -c '(sleep 0.3; : >gate; read line <gate; ls -d / >done) &' & cat gate; kill -" + signal +
                 " $!; wait $! || true; echo >gate; cat done"),
              "/\n");
  }
}

TEST_F(Recording, OutputKeepsItsPlaceInALogOnStandardError) {
  make(R"c(int main(void) { for (int i = 0; i < 50; ++i) umask(i), write(2, "out\n", 4); })c");
  EXPECT_THAT(run("binsmith trace -f --capture=recorder ./program").err,
              ContainsRegex("umask\\(061\\) += 060\nwrite\\(2, \"out.n\", 4out\n\\) += 4\n"));
}

}  // namespace
}  // namespace binsmith::test
