// The first cause and not the last symptom, and what stood in a call's way.
#include "base/text.h"
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class ExplainFirstCause : public Explaining {
 protected:
  std::string summary_of(const std::string& script) const { return live(script)["cause"]["summary"].text; }
};

TEST_F(ExplainFirstCause, AMissingFileLeadsToTheOneThatWasToMakeIt) {
  expect_cause("cp absent.in made.txt; cat made.txt", "cp", "absent.in");
  expect_cause("echo 'int main( {' >a.c; gcc a.c -o program; ./program", "cc1", "error");
  expect_cause("gcc -c other.c; sort other.c", "sort", "other.c");
}

TEST_F(ExplainFirstCause, AShortFileLeadsToItsWriter) {
  expect_cause("timeout 0.3 sh -c 'echo half; exec sleep 9' >part; grep -q whole part", "sleep", "SIGTERM");
  sh("mkfifo begun read");
  EXPECT_THAT(summary_of("(sh -c 'echo a; : >begun; : <read; echo b' >list; true) & : <begun\n"
                         "grep -q b list; status=$?; : >read; wait; exit $status"),
              ContainsRegex("grep exited.*list before sh .* had finished writing it"));
}

TEST_F(ExplainFirstCause, ARunnerOfJobsIsNeverTheCause) {
  write("build.ninja",
        "rule run\n  command = $what\nbuild a: run\n  what = cat absent\n"
        "build b: run\n  what = sleep 0.2; touch b\nbuild c: run\n  what = touch c\n");
  expect_cause("ninja -j2 -k0", "cat", "absent");
  expect_cause("echo absent job.sh job.sh | xargs -n1 cat >/dev/null", "cat", "absent");
  expect_cause("timeout 60 cat absent", "cat", "absent");
  write("Makefile", "X := $(shell ls nothing)\nall:\n\t-grep x local.cfg\n\tcat absent\n");
  expect_cause("make", "cat", "absent");
}

TEST_F(ExplainFirstCause, ACrashThatAPipelineSwallowedIsReported) {
  write("crash.c", "int main(void) { write(1, \"row\", 3); *(volatile int*)0 = 1; }");
  sh("gcc -w crash.c -o crash");
  expect_cause("./crash | cat >out", "crash", "exited with 0, but crash died of SIGSEGV");
  expect_cause("cat absent | sort | gzip >out", "cat", "exited with 0, but cat");
  for (const char* harmless : {"v=$(cat absent | sort); echo $v >out", "yes | head -n 1",
                               "grep absent job.txt 2>/dev/null | cat", "./crash || true"})
    EXPECT_EQ(live(harmless)["cause"].spelled(), "null") << harmless;
}

TEST_F(ExplainFirstCause, TheStepOfAPathThatIsAtFaultIsNamed) {
  sh("ln -s releases/v2 current; ln -s round round; touch file");
  EXPECT_THAT(summary_of("cat current/settings"),
              ContainsRegex("current is a symbolic link to releases/v2, which does not"));
  EXPECT_THAT(summary_of("cat round/settings"), HasSubstr("leads round in a loop"));
  EXPECT_THAT(summary_of("cat file/settings"), HasSubstr("/file is not a folder"));
  EXPECT_THAT(summary_of("touch a/b/c"), ContainsRegex("there is no folder [^ ]*/a\\."));
  if (geteuid() != 0) return;
  sh("chmod 755 .; mkdir -p -m 755 shut/open; chmod 700 shut");
  EXPECT_THAT(summary_of("setpriv --reuid=1234 --regid=1234 --clear-groups cat shut/open/file"),
              ContainsRegex("/shut has mode 700 and belongs to user 0 .* ran as user 1234"));
}

TEST_F(ExplainFirstCause, WhoeverHoldsWhatWasRefusedIsNamed) {
  expect_cause("flock lock flock -n lock true", "flock", "holds the lock");
  write("twice.py", R"(import os, socket
server = socket.create_server(("127.0.0.1", 0))
if os.fork() == 0: socket.socket().bind(server.getsockname())
else: exit(os.wait()[1] >> 8)
)");
  EXPECT_THAT(summary_of("python3 twice.py"), ContainsRegex("EADDRINUSE.*\\(pid [0-9]+\\) listens there"));
  sh("cp /bin/sh shell");
  expect_cause("./shell -c 'cp /bin/true shell; exit $?'", "cp", "is running it");
}

TEST_F(ExplainFirstCause, AServerAtAnotherAddressIsNamed) {
  write("job.py", R"(import os, socket
server = socket.create_server(("127.0.0.1", 0))
if os.fork() == 0: socket.socket().connect(("127.0.0.2", server.getsockname()[1]))
else: exit(os.wait()[1] >> 8)
)");
  EXPECT_THAT(summary_of("python3 job.py"), ContainsRegex("ECONNREFUSED.* listens on 127.0.0.1:"));
}

TEST_F(ExplainFirstCause, AnErrorThatIsMostlyHarmlessCountsIfItIsGivenAsTheReason) {
  write("job.py",
        "import os, sys\nr, w = os.pipe(); os.set_blocking(w, False); os.dup2(w, 1); os.set_inheritable(r, True)\n"
        "os.execvp('seq', ['seq', '1000000'])");
  expect_cause("python3 job.py", "seq", "the descriptor does not block");
}

TEST_F(ExplainFirstCause, AFailedReadIsSeen) {
  write("folder.c",
        R"c(int main(void) { char c; if (read(open(".", 0), &c, 1) < 0) return write(2, "failed\n", 7); })c");
  sh("gcc -w folder.c -o folder");
  expect_cause("./folder", "folder", "EISDIR");
}

TEST_F(ExplainFirstCause, ACallThatASandboxRefusesIsSeenFromInsideAndOutside) {
  write("sandbox.c", R"c(
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    int main(int argc, char** argv) {
      if (argc == 1) return syscall(SYS_memfd_create, "x", 0) < 0 ? write(2, "failed\n", 7) : 0;
      struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_memfd_create, 0, 1),
                                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
      execvp(argv[1], argv + 1);
    })c");
  sh("gcc -w sandbox.c -o sandbox");
  expect_cause("./sandbox ./sandbox", "sandbox", "from memfd_create means that a seccomp filter");
  EXPECT_THAT(run("./sandbox binsmith explain -- ./sandbox").err, HasSubstr("from memfd_create means that a seccomp"));
}

TEST_F(ExplainFirstCause, TheLoadersReasonsAreGiven) {
  sh(R"(mkdir old new; library() { echo "$1" | gcc -w -xc - -shared -fPIC -o "${@:2}"; }
        library 'int pop(void) { return 0; }' new/libqueue.so; library 'int get(void) { return 0; }' old/libqueue.so
        library 'int run(void) { return pop(); }' plugin.so -Lnew -lqueue
        echo 'int main(void) { return pop(); }' | gcc -w -xc - -Lnew -lqueue -Wl,--enable-new-dtags,-rpath,'$ORIGIN/new' -o worker
        echo '#include <dlfcn.h>
              int main(void) { return dlopen("./plugin.so", RTLD_NOW) ? 0 : write(2, "no sound today\n", 15); }' | gcc -w -xc - -o player)");
  EXPECT_THAT(summary_of("LD_LIBRARY_PATH=$PWD/old ./worker"),
              ContainsRegex("old/libqueue.so, which lacks the symbol pop and hides [^ ]*new/libqueue.so"));
  EXPECT_THAT(evidence_in(logged("LD_LIBRARY_PATH=$PWD/old ./worker")), ContainsRegex("Loaded: .*old/libqueue.so"));
  EXPECT_THAT(summary_of("./player"), HasSubstr("plugin.so: that needs libqueue.so, which is missing"));
  EXPECT_THAT(logged("./player")["cause"]["summary"].text, ContainsRegex("probably .*libqueue.so, which it sought on"));
}

TEST_F(ExplainFirstCause, EveryProgramOfAProcessIsKept) {
  for (const Json& each : {live("exec env nice false"), logged("exec env nice false")}) {
    std::string names;
    for (const Json& program : each["processes"].items.at(0)["programs"].items)
      names.append(base_name(program.text)).append(" ");
    EXPECT_EQ(names, "sh env nice false ");
  }
}

}  // namespace
}  // namespace binsmith::test
