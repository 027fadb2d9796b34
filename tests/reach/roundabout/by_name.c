#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "handlers.h"

void command_list(void) { puts("command_list"); }

// Only the C library calls it.
void* __libc_malloc(size_t);
void* malloc(size_t size) { return write(1, "malloc\n", 7) == 7 ? __libc_malloc(size) : 0; }

int main(void) {
  char name[32];
  snprintf(name, sizeof name, "command_%s", opaque(1) ? "list" : "drop");
  ((handler)dlsym(RTLD_DEFAULT, KIND == 0 ? "command_list" : name))();
}
