#include "handlers.h"

struct command {
  long key;
  handler run;
};
#define IN(set, name) \
  HANDLER(name)       \
  static const struct command entry_##name __attribute__((used, section(#set), aligned(8))) = {__LINE__, name};
#define SET(set, name) \
  IN(set, name##_a) IN(set, name##_b) IN(set, name##_c) extern const struct command __start_##set[], __stop_##set[];

#if KIND < 3
SET(unused, dead_member)
#endif
SET(commands, command)

KEEP void run_all(const struct command* first, const struct command* end) {
  for (; first < end; ++first) first->run();
}

#if KIND < 3
void dead_walker(void) { run_all(__start_unused, __stop_unused); }
#endif

#if KIND == 0
int main(void) { run_all(__start_commands, __stop_commands); }
#elif KIND == 1
const struct command* bounds[] = {__start_commands, __stop_commands};
int main(void) { run_all(bounds[0], bounds[1]); }
#elif KIND == 2
int main(void) {
  for (const struct command* command = __stop_commands; command-- > __start_commands;) command->run();
}
#elif KIND == 3
int main(void) {
  for (long at = 1; at <= 3; ++at) __stop_commands[-opaque(at)].run();
}
#elif KIND == 4
int main(void) {
  for (long at = 0; at < 3; ++at) __start_commands[opaque(at + 'a') - 'a'].run();
}
#endif
