// Who waits for whom.
#include "base/text.h"
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

class ExplainHang : public Explaining {
 protected:
  // A loaded machine may not have reached the hang in time, and is then given longer.
  void expect_hang(const std::string& script, const std::string& mention) const {
    std::string summary;
    for (const std::string seconds : {"0.3", "2", "20"}) {
      summary = live(script, "--timeout " + seconds)["cause"]["summary"].text;
      if (contains(summary, mention)) return;
    }
    ADD_FAILURE() << script << ": " << summary;
  }
};

TEST_F(ExplainHang, HolderOfAPipeIsBlamed) {
  build_tool();
  expect_hang("./tool spin | cat", "whose write end tool keeps open while it is still running");
  expect_hang("out=$(sleep 600 & echo started)", "whose write end sleep keeps open");
  expect_hang("yes | sleep 600", "that is full, which sleep does not read");
}

TEST_F(ExplainHang, ALoopWaitsForWhatItLooksAt) {
  expect_hang("until test -e ready; do sleep 0.02; done", "/ready, which does not exist");
  expect_hang("until grep -q up /dev/null; do sleep 0.02; done", "runs `grep -q up /dev/null` again and again");
}

TEST_F(ExplainHang, AParentThatLostAChildIsNotSaidToWaitForAnother) {
  write("pool.py", R"(import os, signal, threading, time
if os.fork() == 0: os.kill(os.getpid(), signal.SIGSEGV)
if os.fork() == 0: time.sleep(600)
os.wait(), threading.Event().wait()
)");
  expect_hang("exec python3 pool.py", "had died of SIGSEGV");
}

TEST_F(ExplainHang, AStepThatTimedOutSaysWhatItWaitedFor) {
  sh("mkfifo jobs");
  expect_cause("timeout 1 cat jobs", "cat", "at this point: cat waits to open jobs");
}

TEST_F(ExplainHang, ADeadlockShowsEverySideWhateverItsLocks) {
  write("bank.c", R"c(
    #include <pthread.h>
    #include <semaphore.h>
    sem_t a, b;
    void* credit(void* unused) { sem_wait(&a), sem_post(&b); }
    void* debit(void* unused) { sem_wait(&b), sem_post(&a); }
    int main(void) {
      pthread_t one, other;
      sem_init(&a, 0, 0), sem_init(&b, 0, 0), pthread_create(&one, 0, credit, 0), pthread_create(&other, 0, debit, 0);
      pthread_join(one, 0);
    })c");
  sh("gcc -w -g -pthread bank.c -o bank");
  expect_hang("./bank", "Deadlock: bank waits");
  EXPECT_THAT(evidence_in(report()), testing::AllOf(HasSubstr(" credit "), HasSubstr(" debit ")));
}

TEST_F(ExplainHang, ASlowSuccessNamesTheLockAndItsHolderInOneLine) {
  const Outcome outcome = run(R"(mkfifo taken; flock lock sh -c ': >taken; : <taken; sleep 2.2' & : <taken
                                 binsmith explain -- sh -c ': >taken; flock lock true')");
  EXPECT_THAT(outcome.err, testing::MatchesRegex(
                               "[^\n]*succeeded[^\n]* s for a lock on lock, which flock \\(pid [0-9]+\\) held\\.\n"));
}

TEST_F(ExplainHang, ACopyWaitsForTheEndThatCanBlock) {
  sh(R"(cat >copy.c <<'END'
#define _GNU_SOURCE
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>
int main(int argc, char **argv) {
  char bytes[4096];
  struct iovec some = {bytes, sizeof bytes};
  int spare[2], self = open(argv[0], O_RDONLY);
  if (argc != 2 || pipe(spare) != 0) return 1;
  if (!strcmp(argv[1], "tee")) tee(0, spare[1], 1, 0);
  if (!strcmp(argv[1], "splice")) splice(0, NULL, spare[1], NULL, 1, 0);
  if (!strcmp(argv[1], "vmsplice")) vmsplice(0, &some, 1, 0);
  while (!strcmp(argv[1], "vmsplice-out")) vmsplice(1, &some, 1, 0);
  while (!strcmp(argv[1], "splice-out")) splice(self, &(loff_t){0}, 1, NULL, 4096, 0);
  while (!strcmp(argv[1], "sendfile-out")) sendfile(1, self, &(off_t){0}, 4096);
}
END
gcc copy.c -o copy)");
  for (const std::string call : {"tee", "splice", "vmsplice"})
    expect_hang("sleep 600 | ./copy " + call, "whose write end sleep keeps open");
  for (const std::string call : {"vmsplice", "splice", "sendfile"})
    expect_hang("./copy " + call + "-out | sleep 600", "that is full, which sleep does not read");
}

TEST_F(ExplainHang, LocksThatWaitForEachOtherAreADeadlock) {
  build_tool();
  expect_hang("flock lock flock lock true", "Deadlock: flock waits in flock");
  expect_hang("./tool lock", "Deadlock: tool waits in fcntl");
  expect_hang("./tool mutex", "Deadlock: tool waits in futex for a mutex that its thread");
  EXPECT_THAT(evidence_in(report()), testing::ContainsRegex("Backtrace: .*take_both.*Command: "));
}

TEST_F(ExplainHang, WaitWithoutAHolderIsNamed) {
  expect_hang("rm -f queue; mkfifo queue; cat queue", "cat waits to open queue");
  expect_hang("sh -c 'kill -STOP $$'; true", "is stopped");
}

TEST_F(ExplainHang, TimeOutGives124) { EXPECT_EQ(run("binsmith explain --timeout 0.1 sleep 600").status, 124); }

TEST_F(ExplainHang, InterruptIsPassedOnAfterALook) {
  write("interrupt.py", R"(
import os, pty, signal, sys, time
pid, terminal = pty.fork()
if pid == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvp('binsmith', ['binsmith', 'explain', '--json', 'report.json', 'sh', '-c',
                           "flock lock flock lock true; exit 9"])
while not os.path.exists('lock') or not any('->' in line and f':{os.stat("lock").st_ino} ' in line for line in open('/proc/locks')):
    time.sleep(0.02)
os.write(terminal, b'\3') if sys.argv[1] == 'key' else os.kill(pid, signal.Signals[sys.argv[1]])
try:
    while os.read(terminal, 4096): pass
except OSError: pass
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
os.remove('lock')
)");
  for (const auto& [way, status] : {std::pair("key", "-2\n"), {"SIGINT", "-2\n"}, {"SIGTERM", "-15\n"}}) {
    EXPECT_EQ(sh(std::string("timeout 120 $python interrupt.py ") + way), status) << way;
    EXPECT_THAT(report()["cause"]["summary"].text, HasSubstr("Deadlock")) << way;
  }
}

TEST_F(ExplainHang, LogShowsItToo) {
  write("log", R"(7 execve("/bin/feeder", ["feeder"], 0x7ffc /* 9 vars */) = 0
7 pipe2([3, 4], 0) = 0
7 fork() = 8
8 close(4) = 0
8 execve("/bin/cat", ["cat"], 0x7ffc /* 9 vars */) = 0
8 read(3,  <unfinished ...>
7 wait4(8,  <detached ...>
)");
  sh("binsmith explain --json report.json --log log");
  EXPECT_EQ(report()["cause"]["program"].text, "/bin/feeder");
  EXPECT_THAT(report()["cause"]["summary"].text, HasSubstr("whose write end feeder keeps open"));
}

}  // namespace
}  // namespace binsmith::test
