// A traced program behaves as it would alone.
#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

// With a kernel filter threads stop at other places, and with a recorder they hardly stop.
class Tracer : public Tracing, public testing::WithParamInterface<const char*> {
 protected:
  static std::string trace() { return std::string("binsmith trace -f -o log ") + GetParam() + " "; }

  void expect_as_alone(const std::string& before, const std::string& command) const {
    EXPECT_EQ(sh(before + " " + trace() + command), sh(before + " " + command));
  }
};

INSTANTIATE_TEST_SUITE_P(, Tracer,
                         testing::Values("--capture=ptrace",
                                         "--capture=ptrace --seccomp-bpf -e %process,umask,restart_syscall",
                                         "--capture=recorder"),
                         [](const auto& mode) {
                           return mode.index == 0 ? "Plain" : mode.index == 1 ? "Filtered" : "Recorded";
                         });

TEST_P(Tracer, EndsAsTheCommandDid) {
  const std::string status_of = "ulimit -c 0; python -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))'";
  for (const std::string end : {"exit 77", "kill -SEGV $$", "kill -KILL $$", "kill -INT $$", "kill -34 $$"})
    expect_as_alone(status_of, "sh -c '" + end + "'");
}

TEST_P(Tracer, WaitsForChildrenInTheBackground) {
  EXPECT_EQ(sh(trace() + "sh -c '(sleep 0.1; echo late) & exit 5' || echo $?"), "late\n5\n");
}

TEST_P(Tracer, PassesOnWhatItInherited) {
  expect_as_alone("env --ignore-signal=PIPE,CHLD,INT,HUP --block-signal=ALRM,TERM,BUS",
                  "grep -E '^Sig(Blk|Ign)' /proc/self/status");
  expect_as_alone("env --default-signal", "grep -E '^Sig(Blk|Ign)' /proc/self/status");
  expect_as_alone("ulimit -Sn 100;", "sh -c 'ulimit -Sn; ls /proc/self/fd' <&- 7</dev/null");
}

TEST_P(Tracer, HoldsNoPipeThatTheCommandHasClosed) {
  sh("mkfifo gate; " + trace() +
     "sh -c 'exec >&- 7>&-; read line <gate' 7>&1 | { timeout 60 cat || touch held; echo >gate; }");
  EXPECT_NE(run("test -e held").status, 0);
}

TEST_P(Tracer, ASignalReachesTheCommandOnceWhetherSentToUsOrToTheGroup) {
  build(R"c(
    volatile int count;
    void handle(int number) { ++count, write(1, "got\n", 4); }
    int main(void) {
      signal(SIGTERM, handle);
      write(1, "ready\n", 6);
      while (count < 3) usleep(1000);
      usleep(200000);
    })c");
  EXPECT_EQ(sh(R"(python -c '
import os, subprocess, sys
tracer = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, process_group=0)
for send in os.kill, os.kill, os.killpg:
    tracer.stdout.readline()
    send(tracer.pid, 15)
print(tracer.communicate(timeout=60)[0], tracer.returncode)' )" +
               trace() + "./program"),
            "b'got\\n' 0\n");
}

TEST_P(Tracer, AStoppedChildStaysStopped) {
  build(R"c(
    int main(void) {
      int status, child = fork();
      if (child == 0) raise(SIGSTOP), puts("child"), exit(0);
      waitpid(child, &status, WUNTRACED);
      usleep(100000);
      printf("stopped by %d\n", WSTOPSIG(status)), fflush(stdout);
      kill(child, SIGCONT);
      wait(NULL);
    })c");
  expect_as_alone("", "./program");
  EXPECT_THAT(read("log"), HasSubstr("--- stopped by SIGSTOP ---"));
}

TEST_P(Tracer, AShellControlsItAsAJob) {
  build(R"c(
    void on_stop(int number) { write(1, "tidied\n", 7), signal(SIGTSTP, SIG_DFL), raise(SIGTSTP); }
    int main(void) {
      signal(SIGTSTP, on_stop);
      puts("ready");
      for (int number; scanf("%d", &number) == 1;) printf("twice is %d\n", 2 * number);
    })c");
  write("user.py", R"py(
import os, pty, signal, sys
shell, terminal = pty.fork()
if shell == 0:
    os.execvp("env", "env --default-signal HISTFILE= PS1=prompt: bash --norc --noediting -ib".split())
signal.alarm(60)
seen = b""
def press(keys, answer):
    global seen
    os.write(terminal, keys.encode())
    while answer.encode() not in seen:
        seen += os.read(terminal, 999)
        print(seen, file=sys.stderr)
    seen = seen.split(answer.encode(), 1)[1]
press(sys.argv[1] + "\n", "ready")
press("\x1a", "tidied")
press("", "Stopped")
press("", "prompt:")
press("fg\n", "./program")
press("21\n", "twice is 42")
press("\x03", "prompt:")
press("echo status $?\n", "status 130")
press(sys.argv[1] + " &\n", "Stopped")
press("fg\n", "fg")
press("4\n", "twice is 8")
press("\x04echo status $?\n", "status 0")
)py");
  sh("python user.py '" + trace() + "./program'");
}

TEST_P(Tracer, AThreadMayCallExecve) {
  build(R"c(
    void* idle(void* unused) { for (;;) umask(0); }
    void* replace(void* unused) { execl("/bin/sh", "sh", "-c", "exit 9", NULL); }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, NULL, idle, NULL);
      pthread_create(&thread, NULL, replace, NULL);
      pause();
    })c");
  EXPECT_EQ(run(trace() + "./program").status, 9);
  EXPECT_THAT(read("log"), ContainsRegex(R"(superseded by execve in pid.*execve resumed>\) += 0.*exited with 9)"));
  EXPECT_EQ(run("binsmith trace -o log ./program").status, 9);
}

TEST_P(Tracer, AnIgnoredSignalCutsNoWaitShort) {
  build(R"c(
    #include <sys/epoll.h>
    double now(void) {
      struct timespec time;
      clock_gettime(CLOCK_MONOTONIC, &time);
      return time.tv_sec + time.tv_nsec / 1e9;
    }
    #define WAIT(call) { \
      double start = now(); \
      int result = call; \
      printf("%s: %d %d %d\n", #call, result, result < 0 ? errno : 0, now() - start >= 0.1); \
    }
    int main(void) {
      int parent = getpid(), child = fork();
      if (child == 0) while (kill(parent, SIGCHLD) == 0) usleep(30000);
      struct timespec time = {0, 100000000};
      struct epoll_event event;
      sigset_t none = {0};
      WAIT(epoll_wait(epoll_create(1), &event, 1, 100));
      WAIT(syscall(SYS_epoll_pwait2, epoll_create(1), &event, 1, &time, NULL, 8));
      WAIT(sigtimedwait(&none, NULL, &time));
      WAIT(nanosleep(&time, NULL));
      kill(child, SIGKILL);
    })c");
  expect_as_alone("", "./program");
}

TEST_P(Tracer, AHandledSignalInterruptsOrRestartsAsAsked) {
  build(R"c(
    #include <sys/epoll.h>
    int ends[2], count;
    void handle(int number) { if (++count % 5 == 0) write(ends[1], "x", 1); }
    int main(void) {
      struct epoll_event event;
      pipe(ends);
      signal(SIGALRM, handle);
      ualarm(20000, 20000);
      printf("%d\n", (int)read(ends[0], &event, 1));
      printf("%d %m\n", epoll_wait(epoll_create(1), &event, 1, -1));
    })c");
  EXPECT_EQ(sh(trace() + "./program"), "1\n-1 Interrupted system call\n");
}

TEST_P(Tracer, CountsAStormAsStraceDoes) {
  build(R"c(
    void handle(int number) { umask(0); }
    void* work(void* unused) {
      for (int i = 0; i < 10; ++i) {
        int child = i % 2 ? fork() : vfork();
        if (child == 0) umask(0), _exit(7);
        waitpid(child, NULL, 0);
        raise(SIGUSR1);
      }
    }
    int main(void) {
      signal(SIGUSR1, handle);
      pthread_t threads[20];
      for (int i = 0; i < 20; ++i) pthread_create(&threads[i], NULL, work, NULL);
      for (int i = 0; i < 20; ++i) pthread_join(threads[i], NULL);
    })c");
  const std::string count =
      "./program; for text in 'umask(' '--- SIGUSR1' 'with 7' 'with 0'; do grep -ce \"$text\" log; done";
  EXPECT_EQ(sh(trace() + count), "400\n200\n200\n21\n");
  EXPECT_EQ(sh("strace -f -o log " + count), "400\n200\n200\n21\n");
}

TEST_P(Tracer, SurvivesProcessesKilledInTheMiddleOfAnything) {
  build(R"c(
    void* breed(void* unused) { for (pthread_t thread;; pthread_join(thread, NULL)) pthread_create(&thread, NULL, umask, 0); }
    int main(void) {
      for (int i = 0; i < 40; ++i) {
        int child = fork();
        pthread_t thread;
        if (child == 0) pthread_create(&thread, NULL, breed, NULL), breed(NULL);
        usleep(100 * i);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
      }
      return 6;
    })c");
  EXPECT_EQ(run(trace() + "./program").status, 6);
}

TEST_P(Tracer, AllButSomeCallsIncludesThoseWithoutAName) {
  build("int main(void) { syscall(511); }");
  EXPECT_THAT(sh(trace() + "-e '!read' ./program; cat log"), HasSubstr("syscall_0x1ff("));
}

TEST_P(Tracer, NamesTheCallsOfA32BitProgram) {
  write("small.s", "_start: mov $60, %eax; mov $18, %ebx; int $0x80; mov $1, %eax; mov $5, %ebx; int $0x80\n");
  if (run("gcc -m32 -nostdlib -static small.s -o small; ./small").status != 5) GTEST_SKIP() << "i386 does not run here";
  EXPECT_EQ(run(trace() + "./small").status, 5);
  EXPECT_THAT(read("log"), ContainsRegex(R"(umask\(022\) += 022.[0-9]+ +exit\(5\))"));
}

class Attaching : public Tracing {
 protected:
  // Runs `script` while the process $target has three busy threads, then checks that it still works.
  std::string with_target(const std::string& script) const {
    build(R"c(
      void* work(void* unused) { while (access("finish", F_OK) != 0) usleep(5000); }
      int main(void) {
        pthread_t first, second;
        pthread_create(&first, NULL, work, NULL), pthread_create(&second, NULL, work, NULL);
        creat("ready", 0644);
        work(NULL), pthread_join(first, NULL), pthread_join(second, NULL);
      })c");
    const std::string start = R"sh(
      ./program & target=$!
      trap 'kill -KILL $target' EXIT
      eventually test -e ready
      all_threads() { [ "$(cat /proc/$target/task/*/status | grep -cP "$1")" = 3 ]; })sh";
    return sh(start + "\n" + script + "\ntouch finish; wait $target; trap - EXIT");
  }

  // The leak checker needs ptrace for itself.
  static constexpr const char* trace = "env ASAN_OPTIONS=detect_leaks=0 binsmith trace ";
};

TEST_F(Attaching, FollowsEveryThreadAndLeavesThemRunning) {
  EXPECT_EQ(with_target(R"sh(
    all_are_logged() { [ "$(grep finish $1 | cut -d' ' -f1 | sort -u | wc -l)" = 3 ]; }
    for signal in INT TERM; do
      binsmith trace -fp $target -o $signal 2>notices &
      eventually all_are_logged $signal
      kill -$signal $!
      wait $! || echo $?
      grep -c 'attached with 3 threads\|detached' notices
      all_threads '^TracerPid:\t0'
    done)sh"),
            "130\n4\n143\n4\n");
}

TEST_F(Attaching, LeavesAStoppedProcessStopped) {
  with_target(R"sh(
    kill -STOP $target
    eventually all_threads '^State:\tT'
    binsmith trace -fp $target -o log &
    eventually grep -q 'stopped by SIGSTOP' log
    kill -INT $!
    wait $! || true
    eventually all_threads '^State:\tT'
    kill -CONT $target)sh");
}

TEST_F(Attaching, NamesTheTracerThatCameFirst) {
  EXPECT_THAT(run(std::string("strace -f -o log ") + trace + "true").err,
              ContainsRegex(R"(strace \(pid [0-9]+\) already traces it)"));
}

TEST_F(Attaching, SaysThatAProcessIsAnotherUsers) {
  if (run("setpriv --reuid=65534 true").status != 0) GTEST_SKIP() << "only root can be another user";
  EXPECT_THAT(with_target("ASAN_OPTIONS=detect_leaks=0 setpriv --reuid=65534 $(command -v binsmith) trace -p $target "
                          "2>&1 || echo $?"),
              HasSubstr("it runs as another user. Run as that user, or with sudo\n2"));
}

TEST_F(Attaching, SaysWhatToChangeInASandbox) {
  build(R"c(
    #include <seccomp.h>
    int main(int count, char** arguments) {
      scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0);
      seccomp_load(filter);
      execvp(arguments[1], arguments + 1);
    })c",
        "-lseccomp");
  const Outcome outcome = run(std::string("./program ") + trace + "echo ran");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("--cap-add=SYS_PTRACE"));
}

}  // namespace
}  // namespace binsmith::test
