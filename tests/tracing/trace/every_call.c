// Makes every system call with senseless arguments. A seccomp filter has the kernel answer each without doing anything:
// with the error that the program's argument gives, where 0 is success.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { size = 1 << 16 };

int main(int count, char** arguments) {
  // Words that are small, words that point to more such words, and then nothing.
  long* memory = mmap((void*)(1 << 28), 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap((char*)memory + size, size);
  const int words = size / sizeof *memory;
  for (int i = 0; i < words; ++i) memory[i] = i < words / 2 ? i % 5 + 1 : i % 2 ? 20 : (long)(memory + words / 2);
  const long small = (long)memory, pointers = (long)(memory + words / 2), edge = small + size - 4;

  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(arguments[1]))};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}))
    return 1;

  getppid();
  const long values[] = {0, 1, -1, small, pointers, edge, 0x1234567800000002};
  for (int number = 0; number < 480; ++number) {
    // No filter stops x86-64's two calls for uprobes, which kill any other caller.
    if (number == SYS_exit_group || number == 335 || number == 336) continue;
    for (int i = 0; i < sizeof values / sizeof *values; ++i) {
      const long a = values[i];
      syscall(number, a, a, a, a, a, a), syscall(number, 2L, a, 2L, a, 2L, a), syscall(number, a, 8L, a, 8L, a, 8L);
    }
  }
  for (long choice = 0; choice < 80; ++choice) {
    syscall(SYS_prctl, choice, 1L, 2L, small, 0L), syscall(SYS_prctl, choice, small, 0L, 0L, 0L);
    syscall(SYS_fcntl, -1, choice, small), syscall(SYS_fcntl, -1, 1024 + choice, small);
    syscall(SYS_futex, small, choice, 1L, small, small, 1L), syscall(SYS_bpf, choice, small, 48L);
    syscall(SYS_ioctl, -1, 0x5400 + choice, small), syscall(SYS_ioctl, -1, 0x8900 + choice, small);
    syscall(SYS_keyctl, choice, 1L, small, 3L, 4L), syscall(SYS_ptrace, choice, 1L, 8L, small);
    for (long level = 0; level < 2; ++level) syscall(SYS_setsockopt, -1, level, choice, small, 16L);
  }
  _exit(0);
}
