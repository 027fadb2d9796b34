#include "handlers.h"

THREE(letter)
THREE(code)
THREE(below)
THREE(found)
THREE(walked)
THREE(shown)
THREE(from_one)
THREE(from_end)

struct command {
  long key;
  handler run;
  long flags;
};

const handler by_letter[] = {letter_a, letter_b, letter_c};
handler by_code[] = {code_a, code_b, code_c};
const handler below_zero[] = {below_a, below_b, below_c};
static const struct command findable[] = {{1, found_a}, {2, found_b}, {3, found_c}};
static const struct command walkable[] = {{1, walked_a}, {2, walked_b}, {3, walked_c}};
const handler also_shown[] = {shown_a, shown_b, shown_c};
static const handler from_one[] = {from_one_a, from_one_b, from_one_c};
static const handler from_end[] = {from_end_a, from_end_b, from_end_c};

const handler* dead_shower(void) { return also_shown; }

#if KIND == 0
KEEP void call(long at) { by_letter[opaque(at + 'a') - 'a'](); }
#elif KIND == 1
KEEP void call(long at) { by_code[opaque(at + 1000) - 1000](); }
#elif KIND == 2
KEEP void call(long at) { below_zero[opaque(at - 50) + 50](); }
#elif KIND == 3
KEEP const struct command* find(long letter) { return &findable[letter - 'a']; }
KEEP void call(long at) { find(opaque(at + 'a'))->run(); }
#elif KIND == 4
KEEP void call(long at) {
  for (long letter = opaque('a'), end = opaque(at + 'a'); letter <= end; ++letter) walkable[letter - 'a'].run();
}
#elif KIND == 5
KEEP void call(long at) { also_shown[opaque(at + 3) - 3](); }
#elif KIND == 6
const handler* one_based = from_one - 1;
KEEP void call(long at) { one_based[at + 1](); }
#elif KIND == 7
const handler* past_last = from_end + 3;
KEEP void call(long at) { past_last[-1 - at](); }
#elif KIND == 8
KEEP void call(long at) {
  const long letter = opaque(at + 'a');
  if (letter >= 'a' && letter <= 'c') by_letter[letter - 'a']();
}
#endif

int main(void) {
  for (long at = 0; at < opaque(3); ++at) call(at);
}
