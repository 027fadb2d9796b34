// Unused code refers to the middle of each table.
#include "handlers.h"

THREE(indexed)
THREE(passed)
THREE(copied)

struct command {
  const char* name;
  handler run;
};

struct command indexed[] = {{"a", indexed_a}, {"b", indexed_b}, {"c", indexed_c}};
handler passed[] = {passed_a, passed_b, passed_c};

struct command* dead_middle(void) { return &indexed[1]; }
handler* dead_second(void) { return &passed[1]; }
handler dead_third(void) { return passed[2]; }

KEEP void call(handler* table, long at) { table[at](); }

int main(void) {
  for (long at = 0; at < opaque(3); ++at) {
    handler copied[] = {copied_a, copied_b, copied_c, copied_a, copied_b, copied_c};
    indexed[opaque(at)].run();
    call(passed, at);
    call(copied, at);
  }
}
