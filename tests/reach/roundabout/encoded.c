#include "handlers.h"

#define NAMED(name) \
  __attribute__((used, visibility("hidden"))) void name(void) { puts(#name); }

NAMED(from_slot_a)
NAMED(from_slot_b)
NAMED(from_start_a)
NAMED(from_start_b)
HANDLER(unaligned)
HANDLER(chosen)
THREE(looked_up)

__asm__(
    ".pushsection .rodata\n.balign 16\n"
    "from_slot: .long from_slot_a - ., from_slot_b - .\n.balign 16\n"
    "from_start: .long from_start_a - from_start, from_start_b - from_start\n"
    ".popsection");
__attribute__((visibility("hidden"))) extern const int from_slot[], from_start[];

struct __attribute__((packed)) {
  char key;
  handler run;
} packed = {1, unaligned};

static handler choose(void) { return chosen; }
void indirect(void) __attribute__((ifunc("choose")));

// Clang makes this a table of distances.
static const handler one = looked_up_a, two = looked_up_b, three = looked_up_c;
KEEP const handler* look_up(long at) {
  static const handler* const table[] = {&one, &two, &three};
  return table[at];
}

int main(void) {
  const long at = opaque(1);
  ((handler)((const char*)&from_slot[at] + from_slot[at]))();
  ((handler)((const char*)from_start + from_start[at]))();
  packed.run();
  indirect();
  (*look_up(at))();
}
