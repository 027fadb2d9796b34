// How counts reach the profile, and what happens when they cannot.
#include <unistd.h>

#include "tune/rewrite/rewriting.h"

namespace binsmith::test {
namespace {

class Runtime : public Rewriting {
 protected:
  // `new` runs `body`, in which work() calls `counted` 1,000 times.
  void build(const std::string& body, const std::string& options = "") const {
    write("program.c", R"c(
      #include <dlfcn.h>
      #include <pthread.h>
      #include <setjmp.h>
      #include <signal.h>
      #include <stdio.h>
      #include <sys/auxv.h>
      #include <sys/wait.h>
      #include <unistd.h>
      __attribute__((noipa)) void counted(void) {}
      void* work(void* unused) { for (int i = 0; i < 1000; ++i) counted(); return 0; }
      int main(int argc, char** argv) {)c" +
                           body + "}");
    sh("gcc -O2 -w program.c -o old && binsmith instrument old -o new " + options);
  }

  void build_plugin_user() const {
    build(R"c(
      for (int i = 0; i < 3; ++i) {
        void* plugin = dlopen("./plugin", RTLD_NOW);
        ((int (*)(int))dlsym(plugin, "counted"))(0);
        dlclose(plugin);
      })c");
    sh("gcc -O2 -shared -fPIC sample.c -o library && binsmith instrument library -o plugin");
  }

  std::string count(const std::string& profile = "new.profile") const { return calls("old " + profile, "counted"); }

  void expect_uncounted_run(const std::string& command, const std::string& mention) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 7) << command;
    EXPECT_THAT(outcome.err, HasSubstr(mention)) << command;
  }
};

TEST_F(Runtime, CountsSurviveEveryEndAndAddUp) {
  build(R"c(
    work(0);
    if (*argv[1] == 'q') _exit(0);
    if (*argv[1] == 'c') *(volatile int*)0 = 0;
    if (*argv[1] == 'k') raise(SIGKILL);
    if (*argv[1] == 'e') execl("/bin/true", "true", NULL);
    if (*argv[1] == 'f' && fork() == 0) work(0);
    wait(0);)c");
  EXPECT_EQ(sh("ulimit -c 0; for end in quick crash kill exec fork; do ./new $end || echo $?; done"), "139\n137\n");
  EXPECT_EQ(count(), "6000");
  EXPECT_EQ(json_of("binsmith profile show old new.profile --json -")["runs"].text, "5");
}

TEST_F(Runtime, ExactCountsLoseNothingToThreadsOrOtherProcesses) {
  build(R"c(
    pthread_t threads[50];
    for (int i = 0; i < 50; ++i) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < 50; ++i) pthread_join(threads[i], 0);)c",
        "--exact");
  sh("for _ in {1..8}; do ./new & done; wait");
  EXPECT_EQ(count(), "400000");
}

TEST_F(Runtime, EachDlopenAdds) {
  build_plugin_user();
  sh("./old");
  EXPECT_EQ(calls("library plugin.profile", "counted"), "3");
}

TEST_F(Runtime, TheEnvironmentMovesTheProfilesOfProgramsAndLibraries) {
  build_plugin_user();
  EXPECT_EQ(sh("mkdir moved; BINSMITH_PROFILE_DIR=moved ./new; find . -name '*.profile' | sort"),
            "./moved/new.profile\n./moved/plugin.profile\n");
  EXPECT_EQ(calls("library moved/plugin.profile", "counted"), "3");
}

TEST_F(Runtime, ASetUidProgramIgnoresTheEnvironment) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file to another user";
  build(R"c(work(0); printf("%lu", getauxval(AT_SECURE));)c");
  if (sh("mkdir -m 777 moved; chmod 711 .; install -m 666 /dev/null new.profile; chown nobody new; chmod u+s new\n"
         "BINSMITH_PROFILE_DIR=moved ./new") != "1")
    GTEST_SKIP() << "set-uid has no effect here";
  EXPECT_EQ(sh("ls moved"), "");
  EXPECT_EQ(count(), "1000");
}

TEST_F(Runtime, TheProgramRunsWithoutItsProfile) {
  build("work(0); return 7;");
  expect_uncounted_run("BINSMITH_PROFILE_DIR=absent ./new", "absent/new.profile cannot be opened");
  expect_uncounted_run("(ulimit -f 0; exec ./new) 2>&1 | cat >&2", "cannot be written");
  expect_uncounted_run("rm new.profile; mkfifo new.profile; ./new", "not counted");
  expect_uncounted_run("rm new.profile; ln -s elsewhere new.profile; ./new", "cannot be opened");
}

TEST_F(Runtime, AnotherBuildsProfileIsLeftAsItIs) {
  build("work(0); return 6;");
  sh("./new || cp new.profile before");
  build("work(0); return 7;", ">report");
  EXPECT_THAT(read("report"), HasSubstr("new.profile belongs to another build"));
  expect_uncounted_run("./new", "new.profile is not this build's profile");
  EXPECT_EQ(read("new.profile"), read("before"));
  expect_refusal("binsmith profile show old new.profile", "new.profile is the profile of another build");
}

}  // namespace
}  // namespace binsmith::test
