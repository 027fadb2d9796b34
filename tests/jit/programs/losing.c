/* A program whose traces are much slower than its own code, which no count of their instructions can show. */
#include <binsmith/jit.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void dawdle(int turns) {
  BINSMITH_JIT_UNTRACED();
  for (volatile int turn = 0; turn < turns; ++turn) continue;
}

int main(void) {
  long traced = 0, trips = 0;
  for (; trips % 1024 != 0 || clock() < CLOCKS_PER_SEC / 2; ++trips) {
    BINSMITH_JIT_LOOP(1);
    /* Work that folds away, so that the trace seems worth having. */
    __asm__ volatile(".rept 200; mov $1, %%eax; .endr" : : : "rax");
    const int is_traced = binsmith_jit_is_traced();
    traced += is_traced;
    dawdle(is_traced ? 400 : 20);
  }
  printf("%ld\n", 100 * traced / trips);
}
