// What people paste: the end of a log, a loop from its middle, or a run that was only slow.
#include <fmt/core.h>

#include "base/text.h"
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

using testing::ContainsRegex;

class ExplainExcerpt : public Explaining {
 protected:
  Json report_on(const std::string& log) const {
    write("log", log);
    sh("binsmith explain --json report.json --log log");
    return report();
  }

  void expect_guess(const std::string& log, const std::string& mention) const {
    const Json answer = report_on(log);
    EXPECT_THAT(answer["cause"]["summary"].text + evidence_in(answer), ContainsRegex(mention)) << log;
    EXPECT_EQ(answer["cause"]["guess"].spelled(), "true") << log;
  }

  static std::string repeated(std::string_view round) {
    std::string log;
    for (int count = 0; count < 10; ++count) log += fmt::format(fmt::runtime(round), 70'000 + count);
    return log;
  }
};

TEST_F(ExplainExcerpt, TheLastTroubleIsAGuess) {
  expect_guess("brk(NULL) = 0x1000\nopenat(AT_FDCWD, \"/srv/key\", O_RDONLY) = -1 EACCES (Permission denied)\n",
               "could not open /srv/key: EACCES");
  expect_guess("brk(NULL) = 0x1000\n--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=0x8} ---\n",
               "got SIGSEGV .* at address 0x8");
  expect_guess("openat(AT_FDCWD, \"/run/a.lock\", O_RDWR) = 3\nflock(3, LOCK_EX", "lock on /run/a.lock");
}

TEST_F(ExplainExcerpt, ALoopIsNamed) {
  expect_guess(repeated("close({}) = -1 EBADF (Bad file descriptor)\n"), "every descriptor.*ulimit -n");
  expect_guess(
      repeated("poll([{{fd=4, events=POLLIN}}], 1, -1) = 1 ([{{fd=4, revents=POLLHUP}}])\nread(4, \"\", 64) = 0\n"),
      "keeps reading descriptor 4, which is at its end");
  expect_guess(repeated("stat(\"/run/ready\", 0x7ffc) = -1 ENOENT (No such file or directory)\n"
                        "nanosleep({{tv_sec=1, tv_nsec=0}}, NULL) = 0\n"),
               "polls for /run/ready");
}

TEST_F(ExplainExcerpt, OrdinaryWorkHasNoCause) {
  for (const char* round : {"read(3, \"data\"..., 4096) = 4096\nwrite(4, \"data\"..., 4096) = 4096\n",
                            "openat(AT_FDCWD, \"/a/{0}.h\", O_RDONLY) = -1 ENOENT (No such file or directory)\n"
                            "openat(AT_FDCWD, \"/b/{0}.h\", O_RDONLY) = 3\nclose(3) = 0\n"})
    EXPECT_EQ(report_on(repeated(round))["cause"].spelled(), "null") << round;
  EXPECT_EQ(report_on("4\nbrk(NULL) = 0x1000\nsigaltstack(NULL,  <unfinished ...>\n")["cause"].spelled(), "null");
}

TEST_F(ExplainExcerpt, WrappedLinesGiveTheSameAnswer) {
  const std::string job = " -s 200 sh -c 'ls /usr | sort >/dev/null; cp /no/such/folder/$(seq -s- 30).txt x'";
  for (const std::string& tracing : {"strace -f -tt -T -o whole" + job, "strace -f" + job + " 2>whole"}) {
    run(tracing);
    const Json clean = report_on(read("whole"));
    ASSERT_THAT(clean["cause"]["summary"].text, HasSubstr("-29-30.txt: ENOENT"));
    for (const char* wrap :
         {"fold -w 72", "fold -w 80", "fold -w 120 | sed 's/ *$//'", "fold -s -w 72", "fmt -s -w 72 | sed 's/^/> /'"}) {
      const Json wrapped = report_on(sh(fmt::format("cat whole | {}", wrap)));
      EXPECT_EQ(wrapped["cause"]["summary"].text, clean["cause"]["summary"].text) << wrap;
      EXPECT_EQ(wrapped["processes"].items.size(), clean["processes"].items.size()) << wrap;
    }
  }
}

TEST_F(ExplainExcerpt, WrappingUncoversNoSecret) {
  for (size_t offset = 0; offset < 72; offset += 3) {
    write(
        "whole",
        fmt::format(
            R"(execve("/bin/load", ["load", "{}", "--password", "Zq8Xv7Lm2", "https://me:Hh4Jj6Kk8@db.invalid/x"], 0x7ffc /* 1 var */) = 0
exit_group(1) = ?
)",
            std::string(offset, 'x')));
    EXPECT_THAT(sh("fold -w 72 whole | binsmith explain --log -"),
                testing::AllOf(HasSubstr("load exited"), testing::Not(ContainsRegex("Zq8|Hh4|Lm2|Kk8"))));
  }
}

TEST_F(ExplainExcerpt, ASilentServerIsNamedWithItsTime) {
  const Json answer = report_on(R"(10:00:00.0000 execve("/bin/get", ["get"], 0x7ffc /* 1 var */) = 0
10:00:00.0010 socket(AF_INET, SOCK_STREAM, IPPROTO_IP) = 3
10:00:00.0020 connect(3, {sa_family=AF_INET, sin_port=htons(389), sin_addr=inet_addr("192.0.2.7")}, 16) = -1 EINPROGRESS (Operation now in progress)
10:00:00.0030 poll([{fd=3, events=POLLOUT}], 1, 30000) = 0 (Timeout)
10:00:30.0030 exit_group(0) = ?
10:00:30.0040 +++ exited with 0 +++
)");
  EXPECT_EQ(answer["cause"].spelled(), "null");
  EXPECT_EQ(answer["time"]["summary"].text,
            "It took 30.0 s, and get waited 30.0 s for 192.0.2.7:389, which did not answer.");
}

// Only `slow` and `link` held the build up, though `idle` slept for most of it.
TEST_F(ExplainExcerpt, ABuildHasACriticalPath) {
  std::multimap<int, std::string> lines = {{0, R"(1 execve("/bin/make", ["make"], 0x7ffc /* 1 var */) = 0)"},
                                           {21, "1 +++ exited with 0 +++"}};
  int pid = 1;
  for (const auto& [name, start, end] : {std::tuple("idle", 1, 12), {"slow", 2, 14}, {"link", 15, 20}}) {
    lines.emplace(start, fmt::format("1 fork() = {}", ++pid));
    lines.emplace(start, fmt::format(R"({0} execve("/bin/{1}", ["{1}"], 0x7ffc /* 1 var */) = 0)", pid, name));
    if (pid == 2) lines.emplace(start, "2 nanosleep({tv_sec=11, tv_nsec=0}, NULL) = 0 <11.0>");
    lines.emplace(end, fmt::format("{} +++ exited with 0 +++", pid));
  }
  std::string log;
  for (const auto& [second, line] : lines)
    log += fmt::format("{} 10:00:{:02}.0000{}\n", line[0], second, line.substr(1));
  EXPECT_EQ(report_on(log)["time"]["summary"].text,
            "It took 21.0 s. The critical path is `slow` (12.0 s), then `link` (5.0 s).");
}

}  // namespace
}  // namespace binsmith::test
