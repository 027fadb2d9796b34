#include "handlers.h"

THREE(table)
HANDLER(own)
HANDLER(shared)
HANDLER(field)
HANDLER(installed)

static __thread volatile handler own_hook = own;
__thread handler shared_hook = shared;
static __thread volatile handler table[] = {table_a, table_b, table_c};
static __thread volatile handler late_hook;
static __thread struct state {
  long count;
  handler run;
} state = {0, field};

__attribute__((constructor)) static void install(void) { late_hook = installed; }

KEEP void use_state(struct state* volatile given) { given->run(); }
KEEP void use_table(long letter) { table[letter - 'a'](); }

int main(void) {
  if (KIND == 0) own_hook();
  if (KIND == 1) shared_hook();
  if (KIND == 2) use_table(opaque('b'));
  if (KIND == 3) use_state(&state);
  if (KIND == 4) late_hook();
}
