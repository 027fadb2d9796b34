// Start-up code gives the handlers to the C library: from a constructor, or with KIND 1 from main.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "handlers.h"

HANDLER(on_signal)
HANDLER(on_action)
HANDLER(through_helper)
HANDLER(for_key)
HANDLER(in_object)
HANDLER(before_fork)
KEEP static int dead_function_that_sorts(const void* a, const void* b) { return a < b; }

static pthread_key_t key, object_key;

__attribute__((noipa)) static void catch_with(int number, void* run) {
  struct sigaction action = {.sa_handler = run};
  sigaction(number, &action, 0);
}

#if KIND == 0
#define INSTALLER __attribute__((constructor)) static void
#else
#define INSTALLER KEEP static void
#endif

INSTALLER plainly(void) {
  struct sigaction action = {.sa_handler = (void*)on_action};
  sigaction(SIGUSR2, &action, 0);
  signal(SIGUSR1, (void*)on_signal);
  pthread_key_create(&key, 0);
  pthread_setspecific(key, for_key);
  qsort(&action, 1, 1, dead_function_that_sorts);
}

INSTALLER by_helper(void) { catch_with(SIGHUP, through_helper); }
INSTALLER for_fork(void) { pthread_atfork(before_fork, 0, 0); }

INSTALLER within_object(void) {
  handler* object = malloc(2 * sizeof *object);
  object[1] = in_object;
  pthread_key_create(&object_key, 0);
  pthread_setspecific(object_key, object);
}

KEEP void work(void) {
  raise(SIGUSR1);
  raise(SIGUSR2);
  raise(SIGHUP);
  ((handler)pthread_getspecific(key))();
  ((handler*)pthread_getspecific(object_key))[1]();
  if (fork() == 0) _exit(0);
  wait(0);
}

int main(void) {
  if (KIND == 1) plainly(), by_helper(), for_fork(), within_object();
  work();
}
