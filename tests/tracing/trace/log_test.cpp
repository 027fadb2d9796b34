#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sys/resource.h>

#include <array>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "support/workspace.h"
#include "trace/log/reader.h"

namespace binsmith::trace {
namespace {

using namespace std::chrono_literals;
using Kind = Event::Kind;
using Lines = std::vector<std::string>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// A line for each event but the entries, which are only counted.
struct Story : EventSink {
  void take(const Event& event) override {
    if (event.kind == Kind::entry) {
      ++entries;
      return;
    }
    lines.push_back(fmt::format("{} {}", event.thread, spelled(event)));
    times.push_back(event.time.value_or(Time()));
    if (event.duration) durations.push_back(*event.duration);
  }

  static std::string spelled(const Event& event) {
    std::string text;
    switch (event.kind) {
      case Kind::entry: break;
      case Kind::return_:
        text = fmt::format("{}({}) = {}", event.name, event.arguments, event.result);
        if (!event.error.empty()) text += fmt::format(" {}", event.error);
        return event.is_injected ? text + " injected" : text;
      case Kind::signal: return fmt::format("gets {}{}", event.name, event.arguments);
      case Kind::stop: return fmt::format("stopped by {}", event.name);
      case Kind::stack:
        for (const Frame& frame : event.frames)
          text += fmt::format("[{} {} {:x} {:x}]", frame.module, frame.function, frame.offset, frame.address);
        break;
      case Kind::spawn:
        return fmt::format("spawns {}{}{}", event.other, event.is_thread ? " thread" : "",
                           event.shares_files ? " files" : "");
      case Kind::superseded: return fmt::format("superseded by {}", event.other);
      case Kind::identified: return "identified";
      case Kind::exited: return fmt::format("exits {}", event.status);
      case Kind::killed: return fmt::format("killed by {}{}", event.name, event.dumped_core ? " core" : "");
      case Kind::detached: return "detached";
    }
    return text;
  }

  Lines lines;
  std::vector<Time> times;
  std::vector<Time> durations;
  size_t entries = 0;
  LogSummary summary;
};

Story story_of(std::string_view log, const LogOptions& options = {}) {
  Story story;
  story.summary = read_log_text(log, story, options);
  return story;
}

Lines told(std::string_view log) {
  const Story story = story_of(log);
  EXPECT_EQ(story.summary.first_unreadable, "");
  return story.lines;
}

std::string refusal_of(std::string_view text) {
  try {
    story_of(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string flattened(std::string_view log) {
  const std::string unmarked = replace_all(log, "<unfinished ...>", "");
  std::string line;
  for (const std::string_view word : split(unmarked, " \n")) (line += word) += ' ';
  return line;
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Log, Results) {
  EXPECT_THAT(told(R"log(open("a) = 1", O_RDONLY) = 3</a) = 1>(deleted)
fsync(3) = -1 EIO (Input/output error) (INJECTED) (DELAYED)
read(0, 0x10, 1) = ? ERESTARTSYS (To be restarted if SA_RESTART is set)
ioctl(3, 0x1) = -1 (errno 524)
read(0,  <unfinished ...>) = ?
+++ killed by SIGABRT (core dumped) +++)log"),
              ElementsAre("0 open(\"a) = 1\", O_RDONLY) = 3</a) = 1>(deleted)", "0 fsync(3) = -1 EIO injected",
                          "0 read(0, 0x10, 1) = ? ERESTARTSYS", "0 ioctl(3, 0x1) = -1 errno 524", "0 read(0,) = ?",
                          "0 killed by SIGABRT core"));
}

TEST(Log, SignalsOldAndNew) {
  EXPECT_THAT(told("--- SIGCHLD (Child exited) @ 0 (0) ---\n--- {si_signo=SIGHUP, si_pid=1} (Hangup) ---\n"
                   "--- SIGTSTP {si_signo=SIGTSTP} ---\n--- stopped by SIGTSTP ---\n"),
              ElementsAre("0 gets SIGCHLD", "0 gets SIGHUP{si_signo=SIGHUP, si_pid=1}",
                          "0 gets SIGTSTP{si_signo=SIGTSTP}", "0 stopped by SIGTSTP"));
}

TEST(Log, Times) {
  const Story days = story_of("23:59:59.5 sync() = 0 <1.250000>\n00:00:01 (+     1.500000) sync() = 0\n");
  EXPECT_THAT(days.times, ElementsAre(24h - 500ms, 24h + 1s));
  EXPECT_THAT(days.durations, ElementsAre(1250ms));
  EXPECT_THAT(story_of("7      0.500000 sync() = 0\n7      0.250000 sync() = 0\n").times, ElementsAre(500ms, 750ms));
  EXPECT_THAT(story_of("1700000000 sync() = 0\n").times, ElementsAre(1'700'000'000s));
}

TEST(Log, FramesAreOneEventAndDumpsAreNone) {
  EXPECT_THAT(told(R"log(5<a b> [   0] [00007f0000002c2d] read(3, "close(3) = 0", 12) = 12
 | 00000  63 6c 6f 73 65 28 33 29  20 3d 20 30              close(3) = 0     |
 > /opt/a (old)/x(f(int)+0x1c) [0x11ac]
 > /bin/y() [0x20]
)log"),
              ElementsAre("5 read(3, \"close(3) = 0\", 12) = 12", "5 [/opt/a (old)/x f(int) 1c 11ac][/bin/y  0 20]"));
}

TEST(Log, OutputInsideAWriteIsRemoved) {
  EXPECT_THAT(told(R"log(write(1, "42", 242) = 2
write(1, ") = 5\n", 6) = 5
) = 6
write(1, "a\nb"..., 26a
b
+++ exited with 9 +++
) = 26
write(2, "it's \"(", 7it's "() = 7
write(1, "12\n3"..., 612
34
) = 6
write(3, ")", 1) = 1
)log"),
              ElementsAre(R"(0 write(1, "42", 2) = 2)", R"x(0 write(1, ") = 5\n", 6) = 6)x",
                          R"(0 write(1, "a\nb"..., 26) = 26)", R"(0 write(2, "it's \"(", 7) = 7)",
                          R"(0 write(1, "12\n3"..., 6) = 6)", R"x(0 write(3, ")", 1) = 1)x"));
}

TEST(Log, OutputOfOthersIsRemoved) {
  EXPECT_THAT(told(R"log(sync() = 0
wait4(-1, a.c: In function f(x):
   open(path);
done[{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL) = 8
read(0, yes
"yes\n", 64) = 4
Name: close(3) = 0
read(0, ^C0x10, 64) = ? ERESTARTSYS (To be restarted)
step(1) = -1 ENOENT
)log"),
              ElementsAre("0 sync() = 0", "0 wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 0}], 0, NULL) = 8",
                          R"(0 read(0, "yes\n", 64) = 4)", "0 close(3) = 0", "0 read(0, 0x10, 64) = ? ERESTARTSYS"));
}

TEST(Log, ALineWithoutAPidIsOfTheTaskThatIsLeft) {
  EXPECT_THAT(told(R"(clone(child_stack=0, flags=SIGCHLDProcess 8 attached
, child_tidptr=0x10) = 8
[pid     7] exit_group(0) = ?
close(0) = 0
)"),
              ElementsAre("0 spawns 8", "0 clone(child_stack=0, flags=SIGCHLD, child_tidptr=0x10) = 8", "7 identified",
                          "7 exit_group(0) = ?", "8 close(0) = 0"));
}

TEST(Log, AnOldCloneHasItsFlagsAfterTheNotice) {
  EXPECT_THAT(told("clone(Process 8 attached\nchild_stack=0x10, flags=CLONE_THREAD) = 8\n"),
              ElementsAre("0 spawns 8 thread", "0 clone(child_stack=0x10, flags=CLONE_THREAD) = 8"));
}

TEST(Log, TheFirstTaskIsFoundWhereNoBirthsAreShown) {
  EXPECT_THAT(
      told("close(1) = 0\n[pid 8] close(2) = 0\n[pid 7] close(3) = 0\n[pid 8] +++ exited with 0 +++\n"
           "close(4) = 0\n"),
      ElementsAre("0 close(1) = 0", "8 close(2) = 0", "7 identified", "7 close(3) = 0", "8 exits 0", "7 close(4) = 0"));
}

TEST(Log, ChildrenThatRunEarlyFindTheirOwnParents) {
  EXPECT_THAT(told(R"(1 clone( <unfinished ...>
2 vfork( <unfinished ...>
4 +++ exited with 4 +++
3 sync() = 0
2 <... vfork resumed> ) = 4
1 <... clone resumed> child_stack=0x10, flags=CLONE_FILES|CLONE_THREAD) = 3
)"),
              ElementsAre("2 spawns 4", "4 exits 4", "1 spawns 3 thread files", "3 sync() = 0", "2 vfork() = 4",
                          "1 clone(child_stack=0x10, flags=CLONE_FILES|CLONE_THREAD) = 3"));
}

TEST(Log, AChildIsSpawnedThoughItsCloneNeverReturns) {
  const Story story = story_of("1 vfork( <unfinished ...>\n" + repeated("2 sync() = 0\n", 100'000));
  EXPECT_EQ(story.lines.front(), "1 spawns 2");
  EXPECT_EQ(story.entries, 100'001);
}

TEST(Log, AThreadMayEndItsMakerBeforeTheCloneReturns) {
  for (const std::string ending : {"1 <... clone3 resumed> <unfinished ...>) = ?\n", "1 <... clone3 resumed>) = ?\n",
                                   "1 <... clone3 resumed>) = ? <unavailable>\n", ""}) {
    const Story story = story_of("1 clone3({flags=CLONE_THREAD} <unfinished ...>\n2 --- SIGSEGV {si_addr=NULL} ---\n" +
                                 ending + "2 +++ killed by SIGSEGV +++\n1 +++ killed by SIGSEGV +++\n");
    EXPECT_EQ(story.lines.front(), "1 spawns 2 thread") << ending;
  }
}

TEST(Log, AThreadIsOfTheCutOffCloneWhoseMakerEndsAsItDoes) {
  // The vfork's late return must not count as the end of either clone.
  const Lines lines = told(R"(1 fork() = 2
1 vfork( <unfinished ...>
2 clone(flags=CLONE_THREAD <unfinished ...>
3 clone(flags=CLONE_THREAD <unfinished ...>
4 +++ killed by SIGSEGV +++
3 <... clone resumed>) = ?
3 +++ killed by SIGSEGV +++
2 <... clone resumed>) = ?
2 +++ killed by SIGKILL +++
1 <... vfork resumed>) = 3
)");
  EXPECT_THAT(lines, Contains("3 spawns 4 thread"));
  EXPECT_THAT(told("1 vfork( <unfinished ...>\n2 clone(flags=CLONE_THREAD <unfinished ...>\n3 sync() = 0\n"
                   "2 <... clone resumed>) = ?\n1 <... vfork resumed>) = 2\n"),
              Contains("2 spawns 3 thread"));
}

TEST(Log, ACloneThatIsToBeRestartedHasNoChild) {
  EXPECT_THAT(
      told("1 fork( <unfinished ...>\n2 sync() = 0\n1 <... fork resumed>) = ? ERESTARTNOINTR (To be restarted)\n"),
      ElementsAre("2 sync() = 0", "1 fork() = ? ERESTARTNOINTR"));
}

TEST(Log, AThreadThatCallsExecveBecomesItsLeader) {
  EXPECT_THAT(told(R"(clone(flags=0x10400) = 2
[pid 1] pause( <unfinished ...>
[pid 2] execve("/x", [], NULL <pid changed to 1 ...>
+++ superseded by execve in pid 2 +++
<... execve resumed>) = 0
)"),
              ElementsAre("0 spawns 2 thread files", "0 clone(flags=0x10400) = 2", "1 identified", "1 superseded by 2",
                          R"(1 execve("/x", [], NULL) = 0)"));
}

TEST(Log, Attaching) {
  const Story story = story_of(R"(strace: Process 5 attached with 2 threads
[pid 6] pause( <unfinished ...>
[pid 5] read(0, ^Cstrace: Process 5 detached
 <detached ...>
strace: Process 6 detached
)");
  EXPECT_THAT(story.lines, ElementsAre("5 identified", "5 spawns 6 thread files", "5 detached", "6 detached"));
  EXPECT_EQ(story.entries, 2);
  EXPECT_EQ(story.summary.unreadable, 0);
}

TEST(Log, WhatSurroundsAPasteIsPassedOver) {
  const Lines calls{"0 close(3) = 0", "0 exits 1"};
  EXPECT_EQ(told("Why (oh why)?\n```\n$ strace sleep 5\nclose(3) = 0\n+++ exited with 1 +++\n```\nThanks"), calls);
  EXPECT_EQ(told("$ strace sleep 5 close(3) = 0 +++ exited with 1 +++ Any ideas?"), calls);
  EXPECT_EQ(told("DONLY) = 3\nclose(3) = 0\n+++ exited with 1 +++"), calls);
}

TEST(Log, DamagedRecordsAreCounted) {
  const Story story = story_of("1 sync() = 0\n1 open(\"/et\n1 close(3)\n1 dup2(3, \n1 sync() = 0\n1 +++ exited wi");
  EXPECT_THAT(story.lines, ElementsAre("1 sync() = 0", "1 sync() = 0"));
  EXPECT_EQ(story.summary.unreadable, 4);
  EXPECT_EQ(story.summary.first_unreadable, "the text, line 2: the record is cut short");
}

TEST(Log, TheLimitIsForOneRecord) {
  const std::string log = "1 write(1, \"" + std::string(MiB, 'x') + "\", 1) = 1\n" + repeated("1 sync() = 0 ", 50'000);
  EXPECT_EQ(story_of(log).entries, 50'001);
  const Story story = story_of(log, {.most_record_bytes = 4 * KiB});
  EXPECT_EQ(story.entries, 50'000);
  EXPECT_EQ(story.summary.unreadable, 1);
  EXPECT_THAT(story.summary.first_unreadable, HasSubstr("--max-record-size"));
}

TEST(Log, OtherFilesAreRefused) {
  EXPECT_THAT(refusal_of(" \n"), HasSubstr("the text is not an strace log: it is empty"));
  EXPECT_THAT(refusal_of("\x1f\x8b\x08"), HasSubstr("gzip"));
  EXPECT_THAT(refusal_of({"ab\0cd", 5}), HasSubstr("binary"));
  EXPECT_THAT(refusal_of("% time     seconds  usecs/call\n100.00 0.1 40 1 total\n"), HasSubstr("-c"));
  EXPECT_THAT(refusal_of("strace: Can't stat 'x'\n"), HasSubstr("Can't stat"));
  EXPECT_THAT(refusal_of("int f() {\n  read(fd,\n    b);\n  time(x) = 3;\n  at(i) = 0;\n}\n2. fib(0) = 0\n"),
              HasSubstr("no system call"));
}

// A run of tasks that fork, block and end in a random order, as a log and as the story that it should tell.
struct RandomRun {
  enum class Prefix : uint8_t { file, terminal, stamped };

  RandomRun(unsigned seed, Prefix prefix_form, bool is_old) : random(seed), form(prefix_form), gap(is_old ? " " : "") {
    print(0, "sync() = 0");
    story.emplace_back("100 sync() = 0");
    for (int step = 0; step < 60; ++step) {
      const size_t index = random() % tasks.size();
      if (tasks[index].rest.empty()) {
        start(index);
      } else {
        resume(index);
      }
    }
    for (size_t index = 0; index < tasks.size(); ++index)
      if (!tasks[index].rest.empty()) resume(index);
  }

  struct Task {
    Tid id = 0;
    std::string name, head, rest;
  };

  void start(size_t index) {
    Task& task = tasks[index];
    const Tid id = task.id;
    const auto choice = random() % 5;
    if (choice == 0 && index > 0) {
      print(index, "+++ exited with 3 +++");
      story.push_back(fmt::format("{} exits 3", id));
      tasks.erase(tasks.begin() + static_cast<ptrdiff_t>(index));
      return;
    }
    const bool forks = choice == 1;
    const Tid child = forks ? ++last_id : 0;
    constexpr std::array strings{R"("a")", R"("x\" 9 exit(0) = ? ")", R"("+++ exited with 1 +++\n")", R"("(\\")"};
    task = forks ? Task{id, "clone", "", fmt::format("flags=CLONE_FILES) = {}", child)}
                 : Task{id, "read", "3, ", fmt::format("{}, 101) = 101", strings[random() % strings.size()])};
    if (forks) story.push_back(fmt::format("{} spawns {} files", id, child));
    const bool is_whole = tasks.size() == 1 || random() % 2 == 0;
    print(index, task.name + "(" + task.head + (is_whole ? task.rest : " <unfinished ...>"));
    if (is_whole) tell_return(task);
    if (forks) tasks.push_back({.id = child});
  }

  void resume(size_t index) {
    print(index, fmt::format("<... {} resumed>{}{}", tasks[index].name, gap, tasks[index].rest));
    tell_return(tasks[index]);
  }

  void tell_return(Task& task) {
    story.push_back(fmt::format("{} {}({}{}", task.id, task.name, task.head, std::exchange(task.rest, "")));
  }

  void print(size_t index, const std::string& record) {
    const Tid id = tasks[index].id;
    if (form == Prefix::file) log += fmt::format("{:<5} ", id);
    if (form == Prefix::stamped) log += fmt::format("{}<sh> 10:00:00.000001 [  12] ", id);
    if (form == Prefix::terminal && tasks.size() > 1) log += fmt::format("[pid {:5}] ", id);
    log += record + "\n";
  }

  std::mt19937 random;
  Prefix form;
  std::string gap;
  std::vector<Task> tasks{{.id = 100}};
  Tid last_id = 100;
  std::string log;
  Lines story;
};

// With thread zero under its id, and the spawns last: they may come at any time before the child's first event.
Lines settled(Lines lines) {
  std::erase(lines, "100 identified");
  std::set<std::string, std::less<>> known{"100"};
  for (std::string& line : lines) {
    if (line.starts_with("0 ")) line = "10" + line;
    const std::vector<std::string_view> words = split(line, " ");
    RC_ASSERT(known.contains(words[0]));
    if (words[1] == "spawns") known.emplace(words[2]);
  }
  std::ranges::sort(std::ranges::stable_partition(lines, [](const auto& line) { return !contains(line, "spawns"); }));
  return lines;
}

TEST(Log, EveryFormOfARunTellsTheSameStory) {
  using Prefix = RandomRun::Prefix;
  EXPECT_TRUE(rc::check([](unsigned seed, bool is_old) {
    for (const Prefix form : {Prefix::file, Prefix::terminal, Prefix::stamped}) {
      const RandomRun run(seed, form, is_old);
      std::string utf16 = "\xff\xfe";
      for (const char c : run.log) (utf16 += c) += '\0';
      for (const std::string& log :
           {run.log, flattened(run.log), utf16, "\xef\xbb\xbf" + replace_all(run.log, "\n", "\x1b[0m\r\n"),
            "> " + replace_all(run.log, "\n", "\n> "), replace_all(run.log, "  ", "\xc2\xa0 ")}) {
        const Story story = story_of(log);
        RC_ASSERT(settled(story.lines) == settled(run.story));
        RC_ASSERT(story.summary.unreadable == 0U);
      }
    }
  }));
}

class LogFiles : public test::Workspace {
 protected:
  Story story_of_files(const std::string& pattern) const {
    const std::string listing = sh("realpath " + pattern);
    const std::vector<std::string_view> paths = split(listing, "\n");
    Story story;
    story.summary = read_logs(Lines(paths.begin(), paths.end()), story);
    return story;
  }
};

TEST_F(LogFiles, WithoutStampsAChildRunsBeforeItsParentGoesOn) {
  write("t.9", "fork() = 3\nfork() = 4\nwait4(3, NULL, 0, NULL) = 3\n");
  write("t.3", "+++ exited with 1 +++\n");
  write("t.4", "");
  EXPECT_THAT(story_of_files("t.*").lines, ElementsAre("9 identified", "9 spawns 3", "9 fork() = 3", "3 exits 1",
                                                       "9 spawns 4", "9 fork() = 4", "9 wait4(3, NULL, 0, NULL) = 3"));
  EXPECT_THAT(story_of_files("t.3").lines, ElementsAre("3 identified", "3 exits 1"));
}

TEST_F(LogFiles, ACloneThatWasCutOffMadeTheNextTaskWithoutAParent) {
  write("t.3", "fork() = 5\nclone3({flags=CLONE_THREAD} <unfinished ...>) = ?\n+++ killed by SIGSEGV +++\n");
  write("t.4", "sync() = 0\n");
  write("t.5", "fork() = 6\n");
  write("t.6", "");
  write("t.7", "+++ killed by SIGSEGV +++\n");
  EXPECT_THAT(story_of_files("t.*").lines, ElementsAre("3 identified", "3 spawns 5", "3 fork() = 5", "5 spawns 6",
                                                       "5 fork() = 6", "3 spawns 7 thread", HasSubstr("3 clone3("),
                                                       "7 killed by SIGSEGV", "3 killed by SIGSEGV", "4 sync() = 0"));
}

TEST_F(LogFiles, ACloneThatWasCutOffMadeNoTaskThatStartedEarlierOrEndedOtherwise) {
  write("t.3", "10:00:05 clone(flags=CLONE_THREAD <unfinished ...>) = ?\n10:00:07 +++ killed by SIGSEGV +++\n");
  write("t.4", "10:00:01 +++ killed by SIGSEGV +++\n");
  write("t.5", "10:00:06 +++ exited with 3 +++\n");
  EXPECT_THAT(story_of_files("t.*").lines, testing::Not(Contains(HasSubstr("spawns"))));
  write("t.6", "10:00:06 +++ killed by SIGSEGV +++\n");
  EXPECT_THAT(story_of_files("t.*").lines, Contains("3 spawns 6 thread"));
}

TEST_F(LogFiles, WithStampsAWaitReturnsAfterItsChildHasEnded) {
  write("t.9", "23:59:57 fork() = 3\n23:59:58 sync() = 0\n23:59:59 wait4(3, NULL, 0, NULL) = 3\n00:00:02 dup(0) = 3\n");
  write("t.3", "00:00:01 +++ exited with 1 +++\n");
  EXPECT_THAT(story_of_files("t.*").lines, ElementsAre("9 identified", "9 spawns 3", "9 fork() = 3", "9 sync() = 0",
                                                       "3 exits 1", "9 wait4(3, NULL, 0, NULL) = 3", "9 dup(0) = 3"));
}

TEST_F(LogFiles, MoreTasksMayLiveThanThereAreDescriptors) {
  std::string parent;
  for (int child = 2; child < 300; ++child) {
    parent += fmt::format("1700000000.0 fork() = {}\n", child);
    write(fmt::format("t.{}", child), "1700000001.0 sync() = 0\n1700000002.0 sync() = 0\n");
  }
  write("t.1", parent);
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit few{64, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  EXPECT_NO_THROW(EXPECT_EQ(story_of_files("t.*").entries, 3 * 298));
  setrlimit(RLIMIT_NOFILE, &before);
}

TEST_F(LogFiles, WhatStraceWritesIsRead) {
  write("script", "/bin/echo '1 close(3) = 0'; (exit 3); exit 0");
  for (const std::string options : {"-f", "-fqq -r -xx", "-f -tt -T -yy -i -n -Y -v -C", "-ff -ttt -o log"}) {
    sh("rm -f log*; strace " + options + " sh script >log 2>&1; [ \"$(echo log.*)\" = 'log.*' ] || rm log");
    const Story story = story_of_files("log*");
    EXPECT_EQ(story.summary.first_unreadable, "") << options;
    EXPECT_THAT(story.lines, Contains(HasSubstr("spawns")).Times(2)) << options;
    EXPECT_THAT(story.lines, Contains(HasSubstr(", 15) = 15"))) << options;
    EXPECT_THAT(story.lines, Contains(HasSubstr("exit_group(3) = ?"))) << options;
  }
}

}  // namespace
}  // namespace binsmith::trace
