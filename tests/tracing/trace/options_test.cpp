// What `binsmith trace` writes for each option, and where.
#include "base/text.h"
#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;

class TraceOptions : public Tracing {
 protected:
  void build_sampler() const {
    build(R"c(
      void handle(int number) {}
      int main(void) {
        char buffer[40];
        int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0644);
        write(file, "hello, world\n\1 and so on", 24);
        pread(file, buffer, sizeof buffer, 0);
        close(file);
        open("missing", O_RDONLY);
        signal(SIGUSR1, handle);
        raise(SIGUSR1);
        for (int i = 0; i < 5; ++i) umask(022);
        return 3;
      })c",
          "-static");
  }

  // With the status, and without what differs from run to run. The shapes of times stay.
  std::string log_of(const std::string& tracer) const {
    return sh(tracer + R"sh( -o log ./program || echo $?
      sed -E '/getrandom/d; s/0x[0-9a-f]{6,}/ADDRESS/g; s/[0-9]{2}:[0-9]{2}:[0-9]{2}/CLOCK/
              s/ *[0-9]*\.[0-9]{6}\b/ TIME/g; s/^[0-9]+( +|<)/PID /; s/pid=[0-9]+/pid=N/; s/ += / = /
              s/^(PID )?tgkill\([0-9, ]+/tgkill(/; /getpid|gettid|set_tid/s/[0-9]+$/N/' log)sh");
  }
};

TEST_F(TraceOptions, EachWritesWhatStraceDoes) {
  build_sampler();
  for (const std::string options : {"-f",
                                    "-t -e close",
                                    "-ttT -e close",
                                    "-ttt -r -e close",
                                    "-r -e close",
                                    "-i -e close",
                                    "-z",
                                    "-Z",
                                    "-qq",
                                    "-qqfe%file",
                                    "-P data",
                                    "-P missing",
                                    "-e %process,signal",
                                    "-e desc",
                                    "-e '/^(um|cl)'",
                                    "--trace='!umask,?no_such_call'",
                                    "-y -e read=3 -e write=3 -e write,pread64",
                                    "-e signal=none -e none",
                                    "-e 'signal=!USR1' -e close",
                                    "-e status=unfinished",
                                    "-e 'status=!successful'",
                                    "-e inject=umask:retval=7:when=2 -e umask",
                                    "-e inject=umask:error=4000:when=2+ -e umask",
                                    "-e inject=umask:error=EIO:when=1..4+2 -e umask",
                                    "-e inject=close:signal=KILL -e close",
                                    "-e fault=openat -e openat",
                                    "-e inject=umask:delay_exit=1:retval=1:syscall=getpid -e umask",
                                    "--inject=write:poke_enter=@arg2=4a45 -e write,pread64",
                                    "--inject=pread64:poke_exit=@arg2=21:retval=2 --fault=close -e pread64,close",
                                    "-n -e close",
                                    "-Y -f -e close",
                                    "-X verbose -e openat",
                                    "-e raw=write,close -e write,close,umask",
                                    "--verbose=none --abbrev=none -e rt_sigaction,pread64",
                                    "--quiet=exit -e close",
                                    "--silent=all -e close",
                                    "--decode-fds=path -e close",
                                    "-e decode-fds=dev -e close",
                                    "--strings-in-hex=non-ascii-chars -e write",
                                    "--strings-in-hex -e write",
                                    "--timestamps=unix,us --syscall-times=s -e close",
                                    "-e close@64,umask@32",
                                    "-I never -e close",
                                    "-f --seccomp-bpf -e '!close'",
                                    "-f --seccomp-bpf -e openat -e inject=openat:error=EIO"}) {
    EXPECT_EQ(log_of("binsmith trace " + options), log_of("strace " + options)) << options;
  }
}

TEST_F(TraceOptions, ResultsStandInStracesColumn) {
  build_sampler();
  for (const std::string options : {"", "-a 0", "-a 60", "-t"}) {
    const std::string rest = options + " -e close -e signal=none ./program 2>&1 | tr 0-9 N || true";
    EXPECT_EQ(sh("binsmith trace " + rest), sh("strace " + rest));
  }
}

TEST_F(TraceOptions, CountsAreStracesEvenForAnErrorWithoutAName) {
  build_sampler();
  const std::string rest = " -c -S name -e inject=umask:error=4000 ./program 2>&1 | cut -c31- || true";
  EXPECT_THAT(sh("binsmith trace" + rest), ContainsRegex("5 +5 umask"));
  EXPECT_EQ(sh("binsmith trace" + rest), sh("strace" + rest));
  EXPECT_THAT(run("binsmith trace -Cw -e umask ./program").err, ContainsRegex(R"(with 3 \+\+\+.% time.* 5 +total)"));
}

TEST_F(TraceOptions, TheTablesColumnsCanBeChosen) {
  build_sampler();
  for (const std::string options : {"-U name,errors,count -S nothing", "-U calls -S calls",
                                    "-O 1s -S name -U min-time,max-time,avg-time,total-time,time-percent"}) {
    const std::string rest = " -c -e umask,close " + options + " ./program 2>&1 || true";
    EXPECT_EQ(sh("binsmith trace" + rest), sh("strace" + rest));
  }
}

TEST_F(TraceOptions, WhatNewerStracesTake) {
  build_sampler();
  const auto log_with = [&](const std::string& options) {
    return run("binsmith trace -qq -a0 -e signal=none " + options + " ./program 3>&-").err;
  };
  EXPECT_THAT(log_with("-e fds=3"), testing::MatchesRegex("write\\(3[^\n]*\npread64\\(3[^\n]*\nclose\\(3\\) = 0\n"));
  EXPECT_THAT(log_with("-N -e pread64"),
              testing::MatchesRegex(R"(pread64\(fd=3, buf="hello, world.*", count=40, offset=0\) = 24.)"));
  EXPECT_THAT(log_with("--always-show-pid -e close"), testing::MatchesRegex(R"([0-9]+ +close\(3\) = 0.)"));
  EXPECT_EQ(log_with("--syscall-limit=2 -e umask"), "umask(022) = 022\numask(022) = 022\n");
  EXPECT_EQ(sh("binsmith trace -o log --argv0=other sh -c 'echo $0'"), "other\n");
  if (geteuid() == 0) {
    EXPECT_EQ(
        sh(R"sh(unshare -u true || exit 0; own=$(binsmith trace -o log --namespace=new unshare -u readlink /proc/self/ns/uts)
                      grep -qF "= 0 ($own)" log || grep unshare log)sh"),
        "");
  }
  EXPECT_THAT(sh("binsmith trace -V"), testing::StartsWith("strace -- version 7."));
}

TEST_F(TraceOptions, ItCanDetachAndStillEndAsTheCommandDoes) {
  const std::string tracer_of =
      " sh -c 'sleep 0.3; exec sh -c \"grep TracerPid /proc/self/status; exit 7\"' || echo $?";
  EXPECT_EQ(sh("binsmith trace -f -o log --syscall-limit=5" + tracer_of), "TracerPid:\t0\n7\n");
  EXPECT_EQ(sh("binsmith trace -f -o log -b execve" + tracer_of), "TracerPid:\t0\n7\n");
  EXPECT_THAT(read("log"), EndsWith(" <detached ...>\n"));
}

TEST_F(TraceOptions, TheCommandCanKeepThePidAndHaveAnotherUser) {
  for (const std::string options : {"-D", "-fDD", "-f --daemonize=session"}) {
    EXPECT_EQ(
        sh("rm -f log; binsmith trace -o log " + options + R"( sh -c 'echo $$ >pid; wait; exit 6' & wait $! || echo $?
      test $! = $(<pid); until grep -q 'exited with 6' log; do sleep 0.02; done)"),
        "6\n");
  }
  if (geteuid() != 0) return;
  EXPECT_EQ(sh("binsmith trace -f -o log -u nobody id; binsmith trace -o log -u 12:34 sh -c 'id -u; id -G'"),
            sh("id nobody; echo 12; echo 34"));
}

TEST_F(TraceOptions, SignalsToTheTracerCanBeIgnoredOrKillAll) {
  const std::string waiting = " -o log sh -c 'echo $$ >ready; read line <gate; echo on' & pid=$(cat ready); ";
  sh("mkfifo ready gate");
  EXPECT_EQ(sh("binsmith trace -I never" + waiting + "kill $!; sleep 0.3; echo >gate; wait $!"), "on\n");
  EXPECT_EQ(sh("(binsmith trace -f --kill-on-exit" + waiting + "kill -KILL $!) | cat"), "");
}

TEST_F(TraceOptions, StacksCanHaveLinesAndALimit) {
  build("void inner(void) { umask(0); }\nint main(void) { inner(); }", "-g");
  EXPECT_THAT(run("binsmith trace -qq -kk --stack-trace-frame-limit=2 -e umask ./program").err,
              ContainsRegex(R"(program\(inner\+0x.*program.c:14.$)"));
}

TEST_F(TraceOptions, StacksNameTheCallers) {
  build("void inner(void) { umask(0); } void outer(void) { inner(); } int main(void) { outer(); }");
  EXPECT_THAT(run("binsmith trace -k -e umask ./program").err,
              ContainsRegex(R"(libc.*program\(inner\+0x.*program\(outer\+0x.*program\(main\+0x)"));
}

TEST_F(TraceOptions, ADelayHoldsTheCall) {
  EXPECT_THAT(sh(R"(binsmith trace -e inject=umask:delay_enter=200ms -e umask --jsonl - sh -c 'umask 0' |
                    python -c 'import json; print(json.loads(input())["duration"] >= 0.2)')"),
              "True\n");
}

TEST_F(TraceOptions, TheEnvironmentCanBeChanged) {
  EXPECT_EQ(sh("A=1 B=2 binsmith trace -o log -E A -E C=3=4 sh -c 'echo $A/$B/$C'"), "/2/3=4\n");
}

TEST_F(TraceOptions, ALinkNamedStraceNeedsNoSubcommand) {
  const Outcome outcome = run("ln -s $(command -v binsmith) strace; ./strace -fe exit_group sh -c '/bin/true; exit 4'");
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, ContainsRegex(R"(^strace: Process [0-9]+ attached.\[pid +[0-9]+\] exit_group\(0)"));
}

TEST_F(TraceOptions, WhatIsWrongIsRefusedByNameBeforeAnythingRuns) {
  for (const auto& [options, mention] :
       std::vector<std::pair<std::string, std::string>>{{"-fdq", "no option -d"},
                                                        {"--secontext", "no option --secontext"},
                                                        {"--summary=yes", "--summary takes no value"},
                                                        {"-e kvm=vcpu", "kvm= is not supported"},
                                                        {"--decode-fds=pth", "'pth' is none of"},
                                                        {"-U calls,colour", "'colour' is none of"},
                                                        {"--capture=recorder", "needs -f"},
                                                        {"-e opne", "'opne' is neither"},
                                                        {"-e signal=NOPE", "'NOPE' is no signal"},
                                                        {"-e inject=read:poke_enter=1", "is not like @arg1="},
                                                        {"-s many", "-s: expected a whole number"},
                                                        {"-cC", "one of -c and -C"},
                                                        {"-o log --jsonl ./log", "two logs"},
                                                        {"-o nowhere/log", "nowhere/log"},
                                                        {"-ff -o nowhere/log", "nowhere/log"}}) {
    const Outcome outcome = run("binsmith trace " + options + " echo ran");
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_EQ(outcome.out, "") << options;
    EXPECT_THAT(outcome.err, HasSubstr(mention));
  }
}

TEST_F(TraceOptions, ACommandThatCannotRunIsSaidSo) {
  EXPECT_THAT(run("binsmith trace no-such-command").err, HasSubstr("cannot run no-such-command"));
  const Outcome outcome = run("touch plain; binsmith trace -o log ./plain");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot run ./plain: Permission denied"));
}

TEST_F(TraceOptions, EachProcessCanHaveItsOwnFile) {
  EXPECT_EQ(sh("binsmith trace -ff -o log -e none -e signal=none sh -c '(exit 1); (exit 2); true'; sort log.*"),
            "+++ exited with 0 +++\n+++ exited with 1 +++\n+++ exited with 2 +++\n");
}

TEST_F(TraceOptions, TheLogCanGoToACommand) {
  EXPECT_EQ(sh("binsmith trace -o '|sleep 0.1; tail -n 1' true"), "+++ exited with 0 +++\n");
  EXPECT_EQ(sh("binsmith trace -o '|tail -n 1' true <&-"), "+++ exited with 0 +++\n");
  EXPECT_EQ(sh("binsmith trace -o '|exit' sh -c 'sleep 0.1; echo done'"), "done\n");
}

TEST_F(TraceOptions, TheLogCanBeAppendedTo) {
  EXPECT_EQ(sh("echo old >log; binsmith trace -A -e none -o log true; cat log"), "old\n+++ exited with 0 +++\n");
}

TEST_F(TraceOptions, AFullDiskIsReportedAndDoesNotDisturbTheCommand) {
  const Outcome outcome = run("binsmith trace -o /dev/full sh -c 'sleep 0.1; echo done'");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(outcome.err, HasSubstr("/dev/full: No space left on device"));
}

TEST_F(TraceOptions, NothingIsLostWhenTheProgramMakesStandardErrorNonBlocking) {
  build("int main(void) { fcntl(2, F_SETFL, O_NONBLOCK); for (int i = 0; i < 3000; ++i) umask(0); }");
  EXPECT_EQ(sh("binsmith trace ./program 2>&1 | { sleep 0.5; grep -c ^umask; }"), "3000\n");
}

TEST_F(TraceOptions, ABlockedCallShowsWhileItWaits) {
  sh(R"(mkfifo pipe
        binsmith trace -o log cat pipe &
        eventually grep -q '"pipe", O_RDONLY$' log
        : >pipe; wait $!)");
}

TEST_F(TraceOptions, JsonLinesHoldWholeCalls) {
  const std::string lines = sh("binsmith trace -f --jsonl - sh -c 'sleep 0.05 | cat'");
  size_t ends_of_file = 0;
  for (const std::string_view line : split_lines(lines)) {
    const Json event = parse_json(line).value();
    ends_of_file += event["name"].text == "read" && event["args"].spelled().starts_with(R"(["0","\"\"",)") ? 1U : 0U;
  }
  EXPECT_EQ(ends_of_file, 1);
  EXPECT_THAT(lines, Not(HasSubstr("unfinished")));
}

// "call.name", "exit.status" and so on, each with its type.
std::set<std::string> fields_in(const std::string& lines) {
  std::set<std::string> fields;
  for (const std::string_view line : split_lines(lines)) {
    const Json event = parse_json(line).value();
    const auto add = [&](const Json& field) {
      fields.insert(event["kind"].text + "." + field.key + ":" + std::to_string(static_cast<int>(field.kind)));
    };
    EXPECT_EQ(event["format"].text, "binsmith-trace/1");
    std::ranges::for_each(event.items, add);
    for (const Json& frame : event["frames"].items) std::ranges::for_each(frame.items, add);
  }
  return fields;
}

TEST_F(TraceOptions, JsonLinesKeepTheFieldsOfTheStoredSample) {
  build(R"c(
    void* replace(void* unused) { execl("/bin/true", "true", NULL); }
    int main(void) {
      int status, child = fork();
      if (child == 0) raise(SIGSTOP);
      waitpid(child, &status, WUNTRACED);
      // The kernel drops a stop that the tracer has not collected by the kill.
      for (int turn = 0; turn < 32; ++turn) getppid();
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      int copy = dup(open("/dev/null", O_WRONLY));
      write(copy, "hi", 2);
      fcntl(copy, F_GETFL);
      umask(0);
      pthread_t thread;
      pthread_create(&thread, NULL, replace, NULL);
      pause();
    })c");
  const std::string current =
      sh("binsmith trace -fyk -e dup,write,fcntl,umask -e write=all -e fault=umask --jsonl - ./program");
  EXPECT_THAT(fields_in(current), testing::IsSupersetOf(fields_in(sh("cat $project/tests/samples/trace-1.jsonl"))));
  EXPECT_THAT(current, EndsWith("\"kind\": \"exit\", \"status\": 0}\n"));
}

TEST_F(TraceOptions, TheManualListsEveryOptionAndField) {
  const std::string manual = sh("cat $project/docs/trace.md");
  const std::string names = sh(R"(binsmith trace --help | grep -oE '^  -[^ ]+' | tr , ' '
                                  grep -oP '"\K\w+(?=":)' $project/tests/samples/trace-1.jsonl | sort -u)");
  EXPECT_GT(split(names, " \n").size(), 70U);
  for (const std::string_view name : split(names, " \n")) EXPECT_THAT(manual, HasSubstr("`" + std::string(name)));
}

}  // namespace
}  // namespace binsmith::test
