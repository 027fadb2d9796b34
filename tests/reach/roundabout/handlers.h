// Each program here calls functions by a way that is easy to miss. Those print their names, and dead_* never run.
#include <stdio.h>

#define KEEP __attribute__((noinline))
#define HANDLER(name) \
  KEEP static void name(void) { puts(#name); }
#define THREE(name) HANDLER(name##_a) HANDLER(name##_b) HANDLER(name##_c)

typedef void (*handler)(void);

// Hides a number from the compiler.
KEEP static long opaque(long number) {
  volatile long copy = number;
  return copy;
}

__attribute__((weak)) void dead_function(void) { puts("dead_function"); }
