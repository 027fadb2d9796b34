#include "handlers.h"

#define IN(place, name) HANDLER(name) static handler entry_##name __attribute__((used, section(place))) = name;

IN(".steps.1", early_a)
IN(".steps.1", early_b)
IN(".steps.2", late_a)
IN(".steps.2", late_b)
IN(".ended", ended_a)
IN(".ended", ended_b)
IN(".ended", ended_c)

extern handler steps_begin[], late_steps[], steps_end[], ended[];

long dead_counter(void) { return steps_end - late_steps; }

KEEP void run_all(handler* first, handler* end) {
  for (; first != end && *first; ++first) (*first)();
}

int main(void) {
  run_all(steps_begin, steps_end);
  run_all(ended, 0);
}
