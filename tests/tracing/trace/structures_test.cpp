// Structures, newer calls and the styles of writing them.
#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

class Structures : public Tracing {
 protected:
  void build_file(const std::string& name) const { sh("gcc -w $project/tests/tracing/trace/" + name + " -o program"); }

  // Leaves out the loader's work, and what differs from run to run: addresses, inodes, times and the ids of processes.
  std::string steady_log() const {
    return sh(
        R"sh(sed -E '1,/^getppid/d; s/0x[0-9a-f]{9,}/ADDRESS/g; s/ +/ /g; s/:\[[0-9]+/:[N/g; s/(pid|time|id)=[0-9]+/\1=N/g
                           /^(shm|msg|sem)(get|ctl)/s/\([^,]+|= [0-9a-fx]+$//g' log)sh");
  }

  std::string strace_log(const std::string& options) const {
    sh("LC_ALL=C strace " + options + " -o log ./program");
    return steady_log();
  }
};

TEST_F(Structures, ReadAsInStrace) {
  build_file("many_structures.c");
  for (const std::string options : {"", "-v", "-v -y", "-s 2", "-x", "-xx"}) {
    SCOPED_TRACE(options);
    sh("binsmith trace " + options + " -o log ./program");
    const std::string ours = steady_log();
    EXPECT_THAT(ours, HasSubstr("ifi_type=ARPHRD_LOOPBACK"));
    EXPECT_EQ(ours, strace_log(options));
  }
}

TEST_F(Structures, ReadAsInStraceInEveryStyle) {
  build_file("many_structures.c");
  for (const std::string options : {"-v -X raw", "-v -X verbose", "-e raw=prctl,sendmsg", "-e 'abbrev=!prctl,sendmsg'",
                                    "-e 'verbose=!prctl,sendmsg'", "--strings-in-hex=non-ascii-chars"}) {
    SCOPED_TRACE(options);
    sh("binsmith trace " + options + " -o log ./program");
    const std::string ours = steady_log();
    EXPECT_THAT(ours, HasSubstr("keyctl("));
    EXPECT_EQ(ours, strace_log(options));
  }
}

TEST_F(Structures, DescriptorsShowOnlyTheDetailsAskedFor) {
  build(R"c(
    #include <sys/eventfd.h>
    #include <sys/signalfd.h>
    int main(void) {
      sigset_t set = {{2}};
      dup2(open("/dev/null", O_RDONLY), 20), dup2(eventfd(17, 0), 21), dup2(signalfd(-1, &set, 0), 22);
      close(20), close(21), close(22);
    })c");
  sh("binsmith trace -yy -o log ./program");
  EXPECT_THAT(read("log"), HasSubstr("close(20</dev/null<char 1:3>>)"));
  EXPECT_THAT(read("log"), HasSubstr("close(21<{eventfd-count=0x11"));
  EXPECT_THAT(read("log"), HasSubstr("close(22<signalfd:[INT]>)"));
  sh("binsmith trace --decode-fds=signalfd,socket -o log ./program");
  EXPECT_THAT(read("log"), HasSubstr("close(20)"));
  EXPECT_THAT(read("log"), HasSubstr("close(21)"));
  EXPECT_THAT(read("log"), HasSubstr("close(22<signalfd:[INT]>)"));
}

TEST_F(Structures, ProcessesAreNamedAndFoundInOurNamespace) {
  if (run("unshare -Upf true").status != 0) GTEST_SKIP() << "namespaces are forbidden";
  build("int main(void) { if (!fork()) return kill(getppid(), 0); wait(0); }");
  sh("binsmith trace -f --decode-pids=comm,pidns -o log unshare -Upf ./program");
  EXPECT_THAT(read("log"), testing::ContainsRegex(R"(kill\(1<program> /\* [0-9]+ in strace's PID NS \*/, 0)"));
}

TEST_F(Structures, NetlinkIsKnownByItsSocketAndNestsOnlySoDeep) {
  build(R"c(
    #include <linux/netlink.h>
    #include <sys/socket.h>
    int main(void) {
      static int errors[20000][5];
      for (int i = 0; i < 20000; ++i) errors[i][0] = (20000 - i) * 20, errors[i][1] = NLMSG_ERROR, errors[i][4] = -EPERM;
      sendmsg(socket(AF_NETLINK, SOCK_RAW, 0), &(struct msghdr){0, 0, &(struct iovec){errors, sizeof errors}, 1}, MSG_OOB);
    })c");
  sh("binsmith trace -v -e sendmsg -o log ./program");
  EXPECT_EQ(sh("grep -o 'error=-EPERM' log | wc -l"), "16\n");
}

TEST_F(Structures, SenselessArgumentsGiveOneLineEach) {
  build_file("every_call.c");
  for (const std::string error : {"0", "9"}) {
    sh("binsmith trace -v -yy -o log ./program " + error);
    EXPECT_GT(std::stoi(sh("wc -l <log")), 10000);
    EXPECT_EQ(sh(R"(LC_ALL=C grep -vE '^[a-z_0-9]+\([ -~]*\) += [ -~]+$' log)"), "+++ exited with 0 +++\n");
  }
}

TEST_F(Structures, CallsAndConstantsNewerThanTheHeadersHaveNames) {
  build(R"c(
    int main(void) {
      struct { char* value; int size, flags; } attribute = {"text", 4, 1};
      syscall(463, -1, "file", AT_EMPTY_PATH, "user.a", &attribute, 16L);
      syscall(457, (long[]){24, 1, 8}, 0L, 0L, 0), syscall(462, 1L, 0L, 0L), syscall(SYS_madvise, 1L, 0L, 102);
      syscall(SYS_prctl, 65, 1L, 1L, 0L, 0L);
    })c");
  const std::string log = sh("binsmith trace -e %file,%memory,statmount,prctl ./program 2>&1");
  EXPECT_THAT(
      log,
      HasSubstr(R"(setxattrat(-1, "file", AT_EMPTY_PATH, "user.a", {value="text", size=4, flags=XATTR_CREATE}, 16))"));
  EXPECT_THAT(log, HasSubstr("mnt_id=0x1, param=STATMOUNT_MNT_ROOT}"));
  EXPECT_THAT(log, HasSubstr("mseal(0x1, 0, 0)"));
  EXPECT_THAT(log, HasSubstr("madvise(0x1, 0, MADV_GUARD_INSTALL)"));
  EXPECT_THAT(log, HasSubstr("prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0x1, 0, 0)"));
}

// Whatever the headers here know of our tables must agree with them.
TEST_F(Structures, NumbersAreThoseOfTheKernelsHeaders) {
  sh(R"sh(
    cd $project/src/tracing/trace/calls
    # KVM's requests are x86-64's. Elsewhere its header defines them by structures that do not exist.
    kvm=$(if [ $(uname -m) = x86_64 ]; then echo kvm; fi)
    { for name in fcntl fs stat mman mount magic prctl sched ptrace futex seccomp keyctl fanotify inotify eventpoll \
                  io_uring landlock capability rtnetlink audit sockios $kvm serial fiemap blktrace_api unistd; do
        echo "#include <linux/$name.h>"
      done
      printf '#include <%s.h>\n' stddef asm/ioctls asm/termbits asm/socket
      grep -hv '^#include' numbers.cpp constants/*.cpp | gcc -E -P -xc - | sed -E 's/\{"(\w+)", ([0-9]+)\}/ __NR_\1=\2/g' |
        grep -oE '[ "]\w+=-?[0-9]\w*' | tr '="' '  ' |
        awk '{ printf "#ifdef %s\n_Static_assert((unsigned)(%s) == (unsigned)(%s), \"%s\");\n#endif\n", $1, $1, $2, $1 }'
    } >$OLDPWD/check.c
    cd $OLDPWD; gcc -w -fsyntax-only check.c)sh");
  EXPECT_GT(std::stoi(sh("gcc -w -E check.c | grep -c _Static_assert")), 1500);
}

}  // namespace
}  // namespace binsmith::test
