// Start-up code installs the handlers, and is itself called through pointers.
#include <pthread.h>
#include <stdlib.h>

#include "handlers.h"

HANDLER(once)
HANDLER(listed)
HANDLER(argument)
HANDLER(in_context)

static volatile handler hook;
static struct link {
  struct link* next;
  handler run;
}* links;

KEEP void add_link(handler run) {
  struct link* link = malloc(sizeof *link);
  *link = (struct link){links, run};
  links = link;
}

static void set_hook(void) { hook = once; }
static void add_links(void) { add_link(listed); }
handler steps[] = {add_links, 0};

__attribute__((constructor)) static void start(void) {
  static pthread_once_t flag;
  pthread_once(&flag, set_hook);
}

KEEP struct link* make_context(void) {
  struct link* context = malloc(sizeof *context);
  context->run = in_context;
  return context;
}

KEEP void work(volatile handler given, struct link* context) {
  hook();
  links->run();
  given();
  context->run();
}

int main(void) {
  for (handler* step = steps; *step; ++step) (*step)();
  work(argument, make_context());
}
