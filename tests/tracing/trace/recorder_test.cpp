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
      if (has_keys || flags.empty()) {
        EXPECT_EQ(errors, "") << flags << options;
      }
    }
  }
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
