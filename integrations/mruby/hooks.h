/* The hooks that `build` puts into mruby 3.1. */
#include <binsmith/jit.h>

/* mruby reaches every variable through mrb->c->ci. Only c_jmp is pointed at from one instruction to the next. */
#define JIT_STATE()                        \
  BINSMITH_JIT_LOCALS(&c_jmp, &c_jmp + 1); \
  BINSMITH_JIT_STRUCT(mrb);                \
  BINSMITH_JIT_STRUCT(mrb->c);             \
  BINSMITH_JIT_STRUCT(mrb->c->ci);         \
  BINSMITH_JIT_REGION(regs, mrb->c->stend)

#define JIT_MERGE() BINSMITH_JIT_IN_TRACES(BINSMITH_JIT_MERGE(pc); JIT_STATE())

/* What running a method reads and does not write. */
#define JIT_IREP(hint, irep)                                                  \
  do {                                                                        \
    hint(irep, offsetof(mrb_irep, flags));                                    \
    hint(&(irep)->iseq, offsetof(mrb_irep, reps) - offsetof(mrb_irep, iseq)); \
    hint((irep)->iseq, (irep)->ilen);                                         \
    hint((irep)->syms, (irep)->slen * sizeof(mrb_sym));                       \
    hint((irep)->pool, (irep)->plen * sizeof(mrb_pool_value));                \
  } while (0)
