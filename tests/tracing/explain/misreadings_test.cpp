// Failures that look like others, or like none.
#include <fmt/core.h>

#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

class ExplainMisreading : public Explaining {
 protected:
  std::string text_for(const std::string& log) const {
    write("pasted", log);
    return sh("binsmith explain --json report.json --log pasted");
  }
};

TEST_F(ExplainMisreading, MarginsDoNotChangeTheAnswer) {
  write("job.sh", "/bin/true; cat absent; exit $?");
  for (const char* trace :
       {"-f -o log sh job.sh", "-f -tt -o log sh job.sh", "-o log cat absent", "-f sh job.sh 2>log"}) {
    run(fmt::format("strace -s 200 {}", trace));
    const std::string plain = sh("binsmith explain --log log");
    EXPECT_THAT(plain, HasSubstr("absent: ENOENT"));
    for (const char* margin :
         {"grep -n .", "grep -Hn .", "grep -n -C 999 execve", "cat -n", "nl -s ,", "nl -i 3 -s ' '", "sed s/^/+/", "nl",
          "nl -s ': '", R"(awk '{ printf "%7d %s\n", NR, $0 }')", R"(awk '{ print NR + 90, "|", $0 }')",
          "sed 's/^/2031-05-06T07:08:09.1234567Z /'", "sed 's/^/2031-05-06T07:08:19 /'", "sed 's/^/[07:08:09] /'",
          "sed 's/^/#12 3.456 /'", "sed 's/^/web-1  | /'", "sed 's/^/May 06 07:08:09 host job[77]: /'"})
      EXPECT_EQ(sh(fmt::format("{} log | binsmith explain --log -", margin)), plain) << trace << " through " << margin;
  }
}

TEST_F(ExplainMisreading, LogThatIsNotWholeIsNoSuccess) {
  const std::string start = "7 execve(\"/bin/job\", [\"job\"], 0x7ffc /* 9 vars */) = 0\n";
  EXPECT_THAT(text_for(start + "7 exit_group(0) = ?\n"), HasSubstr("succeeded"));
  EXPECT_THAT(text_for(start + "7 write(2, \"cut he\n7 exit_group(0) = ?\n"), Not(HasSubstr("succeeded")));
  EXPECT_EQ(report()["complete"].text, "false");
  EXPECT_THAT(text_for(start + "7 getpid() = 7\nx8 exit_group(1) = ?\n7 exit_group(0) = ?\n"),
              Not(HasSubstr("succeeded")));
  run("strace -f -qq -o log sh -c '/bin/true; sh -c \"exit 3\"; exit $?'");
  for (const char* mangling : {"awk '{ print NR $0 }'", "sed s/^/job=/"})
    EXPECT_THAT(sh(fmt::format("{} log | binsmith explain --log -", mangling)),
                Not(HasSubstr("The command succeeded")));
  // Filtered, so that a child comes first; and two runs in one file.
  EXPECT_THAT(text_for("8 +++ exited with 0 +++\n7 +++ exited with 2 +++\n"), HasSubstr("process 7 exited with 2"));
  EXPECT_THAT(text_for(start + "7 +++ exited with 0 +++\n" + start + "7 +++ exited with 3 +++\n"),
              HasSubstr("job exited with 3"));
  EXPECT_THAT(text_for("getpid() = 7\nexit_group(0) = ?\ngetpid() = 8\nexit_group(4) = ?\n"),
              HasSubstr("exited with 4"));
  EXPECT_EQ(run("strace cat absent 2>&1 | sed 's/\"/\\&quot;/g' | binsmith explain --log -").status, 2);
  EXPECT_EQ(run("strace -ff -o part sh -c '/bin/true; exit 3' || grep . part.* | binsmith explain --log -").status, 2);
}

TEST_F(ExplainMisreading, ErrorMeansWhatItsCallSays) {
  for (const auto& [call, advice] :
       {std::pair("inotify_add_watch(3, \"src\", IN_MODIFY) = -1 ENOSPC", "max_user_watches"),
        {"epoll_ctl(3, EPOLL_CTL_ADD, 4, {events=EPOLLIN}) = -1 ENOSPC", "fs.epoll"},
        {"semget(IPC_PRIVATE, 1, 0600) = -1 ENOSPC", "kernel.sem"},
        {"clone(child_stack=NULL, flags=CLONE_NEWUSER|SIGCHLD) = -1 ENOSPC", "namespaces"},
        {"inotify_init1(IN_CLOEXEC) = -1 EMFILE", "max_user_instances"},
        {"add_key(\"user\", \"a\", \"b\", 1, -2) = -1 EDQUOT", "maxkeys"},
        {"io_setup(65536, 0x7ffc) = -1 EAGAIN", "aio-max-nr"},
        {"bpf(BPF_PROG_LOAD, 0x7ffc, 128) = -1 E2BIG", "too large"}}) {
    const std::string text = text_for(fmt::format("7 getpid() = 7\n7 {}\n7 +++ exited with 1 +++\n", call));
    EXPECT_THAT(text, testing::AllOf(HasSubstr(advice),
                                     Not(testing::ContainsRegex("disk is|quota is|ulimit -[un]|in a file"))));
    EXPECT_EQ(report()["cause"]["kind"].text, "limit") << call;
  }
  EXPECT_THAT(text_for("7 dup(0) = 1023\n7 inotify_init() = -1 EMFILE\n7 +++ exited with 1 +++\n"),
              HasSubstr("ulimit -n"));
  EXPECT_THAT(text_for("7 mkdir(\"a\", 0777) = -1 ENOSPC\n7 +++ exited with 1 +++\n"), HasSubstr("the disk is full"));
  EXPECT_THAT(text_for("7 ioctl(3, 0x1, 0) = -1 ENOSPC\n7 +++ exited with 1 +++\n"), Not(HasSubstr("disk")));
}

TEST_F(ExplainMisreading, LibraryForAnotherMachineIsNotMissing) {
  sh(R"(mkdir lib; echo 'int mix() { return 0; }' | gcc -xc - -shared -o good.so; cp good.so lib/libmix.so
    echo 'int mix(); int main() { return mix(); }' | gcc -xc - -Llib -lmix -Wl,-rpath,'$ORIGIN/lib' -o linked
    echo 'int main() { if (!dlopen("lib/libmix.so", RTLD_NOW)) errx(1, "%s", dlerror()); }' |
      gcc -include dlfcn.h -include err.h -xc - -o loads)");
  const auto patch = [&](const char* bytes, int offset) {
    sh(fmt::format("cp good.so lib/libmix.so; printf '{}' | dd of=lib/libmix.so bs=1 seek={} conv=notrunc", bytes,
                   offset));
  };
  patch("\\xf3", 18);
  expect_cause("./linked", "linked", "lib/libmix.so: it is there, but is for 64-bit RISC-V");
  expect_cause("./loads", "loads", "lib/libmix.so: it is there, but is for 64-bit RISC-V");
  expect_cause("echo 'int main() {}' | gcc -xc - -Llib -lmix", "ld", "lib/libmix.so: it is there");
  patch("\\x01", 4);
  expect_cause("./linked", "linked", "it is there, but is for 32-bit");
  sh("rm lib/libmix.so");
  expect_cause("./linked", "linked", "libmix.so is missing");
}

TEST_F(ExplainMisreading, CallThatAFilterForbidsIsNamed) {
  build_tool();
  for (const char* way : {"./tool filter-kills", "./tool filter-traps"}) {
    expect_cause(way, "tool", "a seccomp filter forbids getppid");
    EXPECT_THAT(live(way)["cause"]["summary"].text, Not(HasSubstr("probably")));
  }
  EXPECT_THAT(text_for("7 fcntl(1, F_GETFL <unfinished ...>) = ?\n7 +++ killed by SIGSYS +++\n"),
              HasSubstr("forbids fcntl."));
  EXPECT_THAT(text_for("7 +++ killed by SIGSYS +++\n"), HasSubstr("a call that was not seen"));
  EXPECT_THAT(live("kill -SYS $$")["cause"]["summary"].text, Not(HasSubstr("seccomp")));
}

TEST_F(ExplainMisreading, StrictModeWorksAsItDoesAlone) {
  build_tool();
  for (const char* way : {"strict", "strict-by-seccomp", "strict-kept", "strict-thread", "strict-refused"}) {
    const auto outcome = [&](const char* tracer) {
      return sh(std::string(tracer) + " ./tool " + way + " >out 2>err || echo $?; grep -xE 'allowed|escaped' out || :");
    };
    EXPECT_EQ(outcome("binsmith explain"), outcome("")) << way;
    EXPECT_EQ(outcome("binsmith trace -f --seccomp-bpf -e openat"), outcome("")) << way;
  }
  if (sh("./tool strict || :").empty()) GTEST_SKIP() << "a filter around the tests rules out strict mode";
  EXPECT_THAT(live("./tool strict")["cause"]["summary"].text, HasSubstr("strict mode, which forbids getppid"));
  // Also in a process that outlives the command.
  EXPECT_EQ(sh(R"(mkfifo go said
    binsmith explain sh -c '(read x <go; ./tool strict >said) &' >out 2>&1
    echo >go; cat said)"),
            "allowed\n");
}

}  // namespace
}  // namespace binsmith::test
