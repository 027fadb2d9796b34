// No output takes the place of something that the user needs, or lands in another's file.
#include "support/workspace.h"

namespace binsmith::test {
namespace {

class Overwriting : public Workspace {
 protected:
  void SetUp() override {
    sh(R"(mkdir work; cd work; mkdir bin; echo 'int main() {}' | gcc -g -xc - -o app
      objcopy --only-keep-debug app app.debug; objcopy -g --add-gnu-debuglink=app.debug app
      printf '#!/bin/sh\nexit 1\n' >bin/tool; echo 'exit 1' >script; chmod +x bin/tool script; ln -s script soft; ln script hard
      echo 'all:; true' >Makefile; echo one >a; echo two >batch.json; echo '7 +++ exited with 1 +++' >log)");
  }
};

TEST_F(Overwriting, IsRefused) {
  const std::string state = "cd work; find . -type f | sort | xargs cksum";
  const std::string before = sh(state);
  for (const std::string arguments : {
           "explain --json script ./script",
           "explain --html bin/tool tool",
           "explain --json soft sh script",
           "explain --json script sh -c 'cd bin; . ../script'",
           "explain --json Makefile make",
           "explain --json a cat <a",
           "explain --json log --log log",
           "explain --json log --log - <log",
           "explain --json new --html ./new true",
           "explain --json - --html /dev/stdout true",
           "trace -o app ./app",
           "trace -o hard sh script",
           "trace -Ao bin/tool tool",
           "trace --jsonl a sort --files0-from=a",
           "trace -o a --jsonl bin/../a true",
           "rebuild --json Makefile --output out make",
           "inspect app --json app.debug",
           "diff a batch.json --text /dev/fd/3 3<a",
           "diff a batch.json --json new --html new",
           "diff --pairs - --out-dir . <<<a,batch.json",
           "instrument app -o new --json app.debug",
           "optimize app -o script --train 'sh script {}'",
       }) {
    const Outcome outcome = run("cd work; PATH=$PWD/bin:$PATH; binsmith " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, testing::ContainsRegex("would overwrite|would be written|to be an input")) << arguments;
    ASSERT_EQ(sh(state), before) << arguments;
  }
}

TEST_F(Overwriting, AnEarlierOutputIsReplaced) {
  sh(R"(cd work; for round in 1 2; do
      binsmith trace -o all make all
      binsmith explain --json report --html page grep -r one . >/dev/null
      binsmith instrument app -o counting --json /dev/null
      rm all; binsmith trace -o status echo status
    done
    binsmith explain --json batch.json true)");
}

TEST_F(Overwriting, ClosedStreamIsNoFile) {
  for (const std::string arguments : {"diff a batch.json --json new", "inspect app --json new", "instrument app -o new",
                                      "explain --log log --json new", "rebuild --json new --output out touch out"}) {
    const Outcome outcome = run("cd work; binsmith " + arguments + " >&-");
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr("standard output")) << arguments;
    sh("test ! -e work/new");
  }
  EXPECT_EQ(run("cd work; binsmith diff /dev/stdin a <&-").status, 2);
  sh("cd work; binsmith explain --json new ./script 2>&- || jq -e .cause new");
}

TEST_F(Overwriting, CommandFindsItsStreamsClosed) {
  write("work/look", "for n in 0 1 2; do [ -e /proc/$$/fd/$n ] && open=$open$n; done; echo \"<$open>\" >&3");
  for (const std::string closing : {"<&-", ">&-", "2>&-", "<&- >&- 2>&-"}) {
    const std::string command = " sh work/look 3>&1 " + closing;
    for (const std::string wrapper : {"binsmith trace", "binsmith trace -fo calls", "binsmith explain --json report"})
      EXPECT_EQ(sh(wrapper + command), sh(command)) << wrapper << closing;
    sh("jq -e .complete report; head -n 1 calls | grep execve");
  }
}

}  // namespace
}  // namespace binsmith::test
