// A call that its process recorded is logged as one that stopped.
#include <fmt/core.h>

#include "base/text.h"
#include "trace/fast/program.h"
#include "tracing/trace/tracing.h"

namespace binsmith::test {
namespace {

class SameLog : public Tracing {
 protected:
  // `digest` is given the names of a run's logs, one for each thread.
  void expect_same(const std::string& options, const std::string& command, const std::string& digest) const {
    const Outcome outcome = run(fmt::format(
        "for how in ptrace recorder; do rm -f log.*; setarch -R binsmith trace -ff -o log --capture=$how {} {} >out; "
        "{} log.* >$how; done; test $(wc -l <ptrace) -gt 5; diff ptrace recorder | cut -c -300 | head -n 40",
        options, command, "digest() { " + digest + "; }; digest"));
    EXPECT_EQ(outcome.out, "") << options << " " << command;
    EXPECT_EQ(outcome.status, 0) << options << outcome.err;
  }

  // Where threads race, the calls come in any order and number. But the same files are used, with the same results.
  void expect_same_use_of_files(const std::string& command) const {
    expect_same("-e %file,write,pwrite64", command,
                R"(cat "$@" | grep -e marked -e /lib | sed -E 's/ +/ /g; s/0x[0-9a-f]+/X/g; s/^(\w+\()[0-9]+/\1/
                   /^open/s/= [0-9]+$//' | sort -u)");
    EXPECT_THAT(read("recorder"), HasSubstr(R"(, "marked text", 11)"));
  }
};

TEST_F(SameLog, OfEveryKindOfCallAndOption) {
  sh("gcc -w -pthread " + std::filesystem::absolute("tests/tracing/trace/common_calls.c").string() + " -o calls");
  const std::string digest = R"(sed -s -n '/from here/,/to here/p' "$@" |
    sed -E '/^getrandom/d; s/ +/ /g; s/left \{[^}]*//; s/(socket|pipe):\[[0-9]+/\1/g; s/pts\/[0-9]+//g; /kill|getpid|gettid|si_pid|\/dev\/pts|TIOCGPTN/s/[0-9]+//g')";
  for (const std::string options : {"", "-y", "-i -xx -s 0", "-s 100000", "-Z", "-e write=3 -e read=3,4", "-P file"})
    expect_same(options, "./calls",
                options.starts_with("-P") || options.starts_with("-i")
                    ? R"(grep -hE 'read|write|fcntl|xattr|link' "$@")"
                    : digest);
  expect_same("-v -e '!%%stat,getdents64'", "./calls", digest);
  // The kernel places a thread's arena below whatever is mapped, and on AArch64 the recorder is among that.
  expect_same("", "./calls thread", digest + " | sed '/MAP_NORESERVE/,/^mprotect/d'");
}

// A call that is no longer recorded gives the same log, only slowly.
TEST(Recorded, AreTheCallsThatProgramsMakeMost) {
  const trace::RecorderProgram program(trace::Watch{.follows_children = true});
  for (const std::string_view name : split("read write pread64 pwrite64 readv writev openat close lseek fstat "
                                           "newfstatat statx getdents64 readlinkat faccessat "
                                           "unlinkat mkdirat renameat fcntl ioctl dup3 pipe2 mmap munmap mprotect "
                                           "madvise brk futex getpid gettid getuid "
                                           "tgkill wait4 waitid rt_sigaction rt_sigprocmask sigaltstack prlimit64 "
                                           "getrandom rseq set_tid_address set_robust_list "
                                           "sched_yield sched_getaffinity clock_gettime clock_nanosleep nanosleep "
                                           "ppoll pselect6 epoll_pwait epoll_ctl socket "
                                           "connect accept4 sendto recvfrom sendmsg recvmsg setsockopt getsockopt "
                                           "getsockname sendfile splice copy_file_range",
                                           " ")) {
    const auto call = std::ranges::find(trace::native_syscalls(), name, &trace::Syscall::name);
    ASSERT_NE(call, trace::native_syscalls().end()) << name;
    EXPECT_TRUE(program.may_take((*call)->number)) << name;
  }
}

TEST_F(SameLog, OfAShellsPipeline) {
  expect_same(
      "-e '!getrandom,wait4,rt_sigreturn' -e signal=none", "sh -c 'ls /usr/lib >list; sort -r list | tail -n 1 >last'",
      R"(cat "$@" | sed -E 's/ +/ /g; /pid|tid|clone|fork|sysinfo/s/[0-9]+//g' | grep -v -e '^read(0' -e /proc/ | sort)");
}

TEST_F(SameLog, OfPython) {
  write("job.py", R"(
import threading
def job(name):
    with open(name, "w") as file: file.write("marked text")
for n in range(4): threading.Thread(target=job, args=[f"marked{n}"]).start()
)");
  sh("python3 job.py");
  expect_same_use_of_files("python3 job.py");
}

TEST_F(SameLog, OfGo) {
  write("job.go", R"(package main
import ("fmt"; "os"; "os/exec"; "sync")
func main() {
  var all sync.WaitGroup
  for n := 0; n < 8; n++ {
    all.Add(1)
    go func(n int) { defer all.Done(); os.WriteFile(fmt.Sprint("marked", n), []byte("marked text"), 0600); os.Stat("marked?") }(n)
  }
  all.Wait()
  exec.Command("/bin/cat", "marked1").Run()
})");
  sh("GOCACHE=$PWD/cache go build job.go");
  expect_same_use_of_files("./job");
}

TEST_F(SameLog, OfRust) {
  write("job.rs", R"(fn main() {
    let all: Vec<_> = (0..4).map(|n| std::thread::spawn(move || std::fs::write(format!("marked{}", n), "marked text"))).collect();
    for each in all { each.join().unwrap().unwrap(); }
    std::process::Command::new("/bin/cat").arg("marked1").status().unwrap();
  })");
  sh("rustc job.rs");
  expect_same_use_of_files("./job");
}

TEST_F(SameLog, OfJava) {
  write("Job.java", R"(class Job {
    public static void main(String[] arguments) throws Exception {
      for (int n = 0; n < 4; ++n) java.nio.file.Files.writeString(java.nio.file.Path.of("marked" + n), "marked text");
      System.gc();
    }
  })");
  sh("javac Job.java");
  expect_same_use_of_files("java -Xshare:off Job");
}

TEST_F(SameLog, OfNode) {
  write("job.js", R"(for (let n = 0; n < 4; ++n) require('fs').writeFile('marked' + n, 'marked text', () => {});)");
  expect_same_use_of_files("env UV_USE_IO_URING=0 node job.js");
}

}  // namespace
}  // namespace binsmith::test
