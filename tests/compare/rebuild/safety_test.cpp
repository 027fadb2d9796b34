// What a build in the copy could reach of the user's, and what its reports could give away.
#include "compare/rebuild/rebuilding.h"

namespace binsmith::test {
namespace {

const std::string plain_git =
    R"sh(export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=nobody
)sh";

class RebuildSafety : public Rebuilding {
 protected:
  // Makes user/clone, whose file holds 1 at the tag "old" and 2 now. Then `script` makes project/.
  void stage(const std::string& script) const {
    sh(plain_git + R"(rm -rf user project; mkdir -p scratch; git init -q -b main user/clone; cd user/clone
      echo 1 >file; git add file; git commit -qm one; git tag old; echo 2 >file; git commit -qam two; cd ../..
      )" +
       script);
  }

  Outcome rebuild_apart(const std::string& arguments, const std::string& before = "") const {
    const std::string state = "find user ! -name top ! -name report.json -printf '%p %s %T@\\n' | sort";
    const std::string untouched = sh(state);
    Outcome outcome = rebuild(arguments, plain_git + before);
    EXPECT_EQ(sh(state), untouched);
    return outcome;
  }

  void expect_own_repository(const std::string& script, const std::string& before = "",
                             const std::string& folder = ".") const {
    stage(script);
    const Outcome outcome = rebuild_apart("--output out -- sh -ec 'git -C " + folder + " checkout -qf old; git -C " +
                                              folder + " tag new; grep 1 " + folder + "/file >out'",
                                          before);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
  }
};

TEST_F(RebuildSafety, LinkedWorktreeGetsItsOwnRepository) {
  expect_own_repository(
      "git -C user/clone worktree add -q ../../project; echo 3 >project/file; git -C project add file");
  expect_own_repository("mv user/clone project; git -C project worktree add -q inner", "", "inner");
}

TEST_F(RebuildSafety, SubmoduleGetsItsOwnRepository) {
  expect_own_repository(
      "git init -q user/top; git -C user/top -c protocol.file.allow=always submodule add -q ../clone part; ln -s "
      "user/top/part project");
}

TEST_F(RebuildSafety, RepositoryBehindALinkOrAVariableIsCopiedToo) {
  expect_own_repository("mkdir project; ln -s ../user/clone/.git project/.git");
  expect_own_repository(
      "mkdir project",
      "export GIT_DIR=$PWD/../user/clone/.git GIT_WORK_TREE=$PWD; export GIT_INDEX_FILE=$GIT_DIR/index");
}

TEST_F(RebuildSafety, OtherWorkTreesAreGuarded) {
  stage("git -C user/clone worktree add -q ../../project; git -C user/clone worktree add -q ../other");
  for (const std::string command : {"git worktree repair", "git -C $0/../user/clone checkout old"}) {
    const Outcome outcome = rebuild_apart("--output out -- sh -c '" + command + "; touch out' $PWD");
    EXPECT_THAT(outcome.err, HasSubstr("the build was stopped")) << command;
  }
}

TEST_F(RebuildSafety, RepositoryAboveTheTemporaryFolderIsNotFound) {
  stage("mkdir project user/clone/tmp");
  run(plain_git +
      "cd project; TMPDIR=$PWD/../user/clone/tmp binsmith rebuild --output out -- sh -c 'git checkout old; touch out'");
  EXPECT_EQ(read("user/clone/file"), "2\n");
}

TEST_F(RebuildSafety, WhatALinkLeadsToIsCopiedBeforeItIsWritten) {
  stage(
      "mkdir project user/made user/far; echo stale >user/made/out; ln -s ../far user/made/on; ln -s ../user/made "
      "project/build; ln -s ../user/clone/file project/file");
  const Outcome outcome =
      rebuild_apart("--output out -- sh -c 'echo 3 >>file; echo 4 >build/on/x; cat file build/on/x >out'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("each build had a copy of that too"));

  EXPECT_EQ(rebuild_apart("--output build/out -- sh -c 'test -e build/out || date +%N >build/out'").status, 1);
  EXPECT_THAT(origins(), testing::ElementsAre(testing::StartsWith("date clock")));

  sh("ln -s .. project/up");
  EXPECT_THAT(rebuild_apart("--output out -- touch up/user/new out").err, HasSubstr("the build was stopped"));
}

TEST_F(RebuildSafety, SecretsInOutputsAndChainsAreHidden) {
  sh("mkdir project scratch; echo \"API_TOKEN='madeUp42/x+0123456789abcdefTail9'\" >project/settings");
  write("project/build.sh", R"sh(. ./settings; mkdir out
    date "+$API_TOKEN %N postgres://app:madeUpWord@db/shop" >out/text
    printf '\0\0\0%s\0%s\0' "$API_TOKEN" "$(date +%N)" >out/bytes
    echo "const char* all = \"$API_TOKEN $(date +%N)\";" | gcc -xc -c - -o out/code.o
    echo "void use(char*, long); void f() { char s[] = \"$API_TOKEN\"; use(s, 1$(date +%N)); }" | gcc -xc -c - -o out/stack.o
    echo "int puts(const char*); static long f() { return puts(\"$API_TOKEN\") + 1$(date +%N); } void* p = f;" | gcc -xc -s -shared -fPIC - -o out/nameless.so
    export FRESH_TOKEN=madeUp/$(date +%N)+Tail9; printenv FRESH_TOKEN >out/fresh)sh");
  const Outcome outcome = rebuild("--html ../page.html --output out -- sh build.sh");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("$API_TOKEN %N postgres://app:REDACTED@db/shop"));
  EXPECT_THAT(read("report.json"), HasSubstr("**** **** ****"));
  for (const std::string& text : {outcome.out, read("report.json"), read("page.html")})
    EXPECT_THAT(text, Not(testing::ContainsRegex("madeUp|Tail9|456789abcd|6162 ?6364|6263 ?6465|646362|6564616d")));

  const Outcome failed = rebuild("--output out -- sh -c '. ./settings; echo \"$API_TOKEN\"; cat \"$API_TOKEN\"'");
  EXPECT_THAT(failed.err + read("report.json"),
              testing::AllOf(HasSubstr("ENOENT"), Not(testing::ContainsRegex("madeUp|Tail9"))));
}

}  // namespace
}  // namespace binsmith::test
