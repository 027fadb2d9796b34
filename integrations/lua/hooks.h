/* The hooks that `build` puts into Lua 5.4. */
#ifndef JIT_HOOKS_H
#define JIT_HOOKS_H

#include <binsmith/jit.h>

/* From 5.4.5, a pointer into the stack is a union. */
#if LUA_VERSION_RELEASE_NUM >= 50405
#define JIT_POINTER(field) (field).p
#else
#define JIT_POINTER(field) (field)
#endif

/* A signal handler may set the trap and the hook, but never touches the stack. */
#define JIT_REGION(function) BINSMITH_JIT_REGION(function, JIT_POINTER(L->stack_last))

/* An expression that gives the pointer, marked. The compiler must not use it before the mark. */
#define JIT_OBJECT(pointer)                     \
  __extension__({                               \
    __typeof__(pointer) jit_object = (pointer); \
    BINSMITH_JIT_OBJECT(jit_object);            \
    __asm__ volatile("" : "+r"(jit_object));    \
    jit_object;                                 \
  })

/* The same for a slot of an array, whose neighbours may be reached from it. */
#define JIT_SLOT(pointer)                                  \
  __extension__({                                          \
    TValue* jit_slot = (pointer);                          \
    BINSMITH_JIT_IN_TRACES(BINSMITH_JIT_STRUCT(jit_slot)); \
    __asm__ volatile("" : "+r"(jit_slot));                 \
    jit_slot;                                              \
  })

/* A trace may start at any instruction, and must learn these anew. No instruction leaves a pointer to a local. */
#define JIT_STATE()          \
  BINSMITH_JIT_LOCALS(0, 0); \
  BINSMITH_JIT_STRUCT(L);    \
  BINSMITH_JIT_STRUCT(ci);   \
  BINSMITH_JIT_STRUCT(G(L)); \
  BINSMITH_JIT_UNSHARED()
#define JIT_MERGE() BINSMITH_JIT_IN_TRACES(BINSMITH_JIT_MERGE(pc); JIT_STATE(); JIT_REGION(base - 1))

/* How traces find a field. If its name is a constant, then so is the place of each node that they look at. */
#define JIT_DEFINE_GET_FIELD                                                             \
  static __attribute__((noinline)) const TValue* jit_get_field(Table* t, TString* key) { \
    const size_t hash = JIT_OBJECT(key)->hash, bits = JIT_OBJECT(t)->lsizenode;          \
    BINSMITH_JIT_FOLLOWS(hash, key);                                                     \
    BINSMITH_JIT_PROMOTE_WITH(bits, key);                                                \
    for (Node* n = gnode(t, hash & (((size_t)1 << bits) - 1));;) {                       \
      if (gckey(JIT_OBJECT(n)) == obj2gco(key) && keyisshrstr(n)) return gval(n);        \
      const ptrdiff_t next = gnext(n);                                                   \
      BINSMITH_JIT_PROMOTE_WITH(next, key);                                              \
      if (next == 0) return &absentkey;                                                  \
      n += next;                                                                         \
    }                                                                                    \
  }

/* Of a finished prototype, the collector changes only the header and gclist. */
#define JIT_PROTOTYPE(hint, f)                                                   \
  do {                                                                           \
    hint(&(f)->numparams, offsetof(Proto, gclist) - offsetof(Proto, numparams)); \
    hint((f)->code, (f)->sizecode * sizeof(Instruction));                        \
    hint((f)->k, (f)->sizek * sizeof(TValue));                                   \
  } while (0)

#endif
