// What the recorder asks of the kernel for itself. It has no C library, and so no headers either.
#pragma once

#include "interface.h"

namespace binsmith::recorder {

extern "C" {
[[gnu::visibility("hidden")]] extern char directory[];
[[gnu::visibility("hidden")]] void ring(Bell why);
}

#ifdef __x86_64__

enum Call : long {
  sys_close = 3,
  sys_mmap = 9,
  sys_rt_sigprocmask = 14,
  sys_madvise = 28,
  sys_getsockopt = 55,
  sys_fcntl = 72,
  sys_clock_gettime = 228,
  sys_readlinkat = 267,
  sys_memfd_create = 319,
  sys_pkey_mprotect = 329,
  sys_pkey_alloc = 330,
  sys_pkey_free = 331,
};

inline constexpr uint64_t o_directory = 0200000;

inline long call(long number, uint64_t a, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0, uint64_t e = 0,
                 uint64_t f = 0) {
  register uint64_t r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;
  asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
}

#else

enum Call : long {
  sys_fcntl = 25,
  sys_close = 57,
  sys_readlinkat = 78,
  sys_clock_gettime = 113,
  sys_rt_sigprocmask = 135,
  sys_getsockopt = 209,
  sys_mmap = 222,
  sys_madvise = 233,
  sys_memfd_create = 279,
  sys_pkey_mprotect = 288,
  sys_pkey_alloc = 289,
  sys_pkey_free = 290,
};

inline constexpr uint64_t o_directory = 040000;

inline long call(long number, uint64_t a, uint64_t b = 0, uint64_t c = 0, uint64_t d = 0, uint64_t e = 0,
                 uint64_t f = 0) {
  register uint64_t x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c, x3 asm("x3") = d, x4 asm("x4") = e,
                       x5 asm("x5") = f;
  register long x8 asm("x8") = number;
  asm volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
  return static_cast<long>(x0);
}

#endif

inline constexpr long eintr = 4, efault = 14, eexist = 17;

inline bool is_error(long result) { return result < 0 && result > -4096; }
inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

inline Control& control() { return *reinterpret_cast<Control*>(address_of(directory) + RECORDER_SHARED); }
inline const Plan& plan() { return *reinterpret_cast<const Plan*>(address_of(directory) + plan_offset); }

}  // namespace binsmith::recorder
