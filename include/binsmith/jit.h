/* A tracing JIT for interpreters written in C or C++.
 *
 * Hooks say where the interpreted program loops. The library records the machine code that the interpreter runs from
 * there, optimises it, and runs that instead. A hook can only change speed. Of the hints, seven are promises, and
 * breaking one is the way to get a wrong result: immutable(), REGION, LOCALS, OBJECT, STRUCT, UNSHARED and FOLLOWS.
 * jit.md is the manual.
 *
 * Anywhere but on x86-64 Linux with a GNU-compatible compiler, or with BINSMITH_JIT_DISABLE defined, all of this does
 * nothing. Macro arguments must have no side effects. */
#ifndef BINSMITH_JIT_H
#define BINSMITH_JIT_H

#include <stddef.h>

#if defined(__x86_64__) && defined(__LP64__) && defined(__linux__) && defined(__GNUC__) && !defined(__APX_F__) && \
    !defined(BINSMITH_JIT_DISABLE)
#define BINSMITH_JIT_ENABLED 1
#else
#define BINSMITH_JIT_ENABLED 0
#endif

/* Hooks. An `id` is a pointer or integer that names a place in the interpreted program: usually the program counter. */

/* The program has jumped back to `id`. Counts, and runs the loop's trace once there is one. */
#define BINSMITH_JIT_LOOP(id) BINSMITH_JIT_COUNT_(1, id)

/* The program has entered the function that starts at `id`. Counts too, so that recursion is traced. */
#define BINSMITH_JIT_CALL(id) BINSMITH_JIT_COUNT_(2, id)

/* The program leaves the function that it last entered. Keeps the traces of different callers apart. */
#define BINSMITH_JIT_RETURN() BINSMITH_JIT_MARK_(3, "(%%rax)", "i"(0))

/* The program is at `id`, and paths that forked may rejoin here. Put it after tests, jumps and calls. With an id
 * of 0, the place is known by the merges that came before it. */
#define BINSMITH_JIT_MERGE(id) BINSMITH_JIT_MARK_(4, "(%0)", "r"((size_t)(id)) : BINSMITH_JIT_SCRATCH_)

/* What follows runs as it was compiled. In a function that a trace would inline, the trace calls the function instead.
 * In the interpreter's own loop, the trace ends, and the next LOOP, CALL or RESUME starts another. */
#define BINSMITH_JIT_UNTRACED() BINSMITH_JIT_MARK_(5, "(%%rax)", "i"(0))

/* An untraced stretch ends, with the program at `id`. */
#define BINSMITH_JIT_RESUME(id) BINSMITH_JIT_COUNT_(6, id)

/* Ends any trace that gets here, however deep in calls. */
#define BINSMITH_JIT_LEAVE() BINSMITH_JIT_MARK_(7, "(%%rax)", "i"(0))

/* Runs the statement in traces only. Elsewhere it is one no-op, however many hooks and hints the statement has. */
#define BINSMITH_JIT_IN_TRACES(statement) BINSMITH_JIT_DETOUR_(statement)

/* Hints. */

/* `value`, an integer or pointer, is nearly always the same at this place of the program. A trace checks it once and
 * then treats it as a constant. Promises nothing. */
#define BINSMITH_JIT_PROMOTE(value) BINSMITH_JIT_MARK_(8, "(%0)", "r"((size_t)(value)))

/* The same, but only in a trace in which `key` is a constant. It suits a look-up whose key is sometimes computed. */
#define BINSMITH_JIT_PROMOTE_WITH(value, key) \
  BINSMITH_JIT_MARK_(13, "(%0,%1)", "r"((size_t)(value))BINSMITH_JIT_AND_ "r"((size_t)(key)))

/* In a trace in which `key` is a constant, so is `value`, with no check. It suits the hash of a constant string.
 *
 * Promises that an equal key gives an equal value, for as long as the bytecode that is running stays immutable. */
#define BINSMITH_JIT_FOLLOWS(value, key) \
  BINSMITH_JIT_MARK_(14, "(%0,%1)", "r"((size_t)(value))BINSMITH_JIT_AND_ "r"((size_t)(key)))

/* The current function's variables start at `start`, and those of its callees will lie between there and `end`. Traces
 * keep them in registers. Put it after each LOOP, and wherever the current function changes.
 *
 * Promises that no signal handler or other thread uses this memory, except while this thread is in a call that
 * synchronises with it. Other pointers of this thread may point into it: traces check for that. */
#define BINSMITH_JIT_REGION(start, end) BINSMITH_JIT_MARK_(9, "(%0,%1)", "r"(start)BINSMITH_JIT_AND_ "r"(end))

/* Lets a trace keep in registers what the compiler has put in this C function's frame. Put it straight after a LOOP,
 * MERGE or RESUME.
 *
 * Promises that, at this point, no pointer to a local variable of this function will be used again, apart from pointers
 * to the memory from `start` to `end`. Both may be 0. */
#define BINSMITH_JIT_LOCALS(start, end) \
  BINSMITH_JIT_MARK_(11, "(%0,%1)", "r"((size_t)(start))BINSMITH_JIT_AND_ "r"((size_t)(end)))

/* `pointer` is where an object starts, so that writing one field cannot change another field of any marked object.
 *
 * Promises that what is reached at a fixed offset from one marked pointer is reached at no other offset from another,
 * that none of it lies in a REGION, and that none of it is on the C stack. */
#define BINSMITH_JIT_OBJECT(pointer) BINSMITH_JIT_MARK_(10, "(%0)", "r"(pointer))

/* The same for the sizeof(*pointer) bytes there, and for no others, so it suits an element of an array. Writing a field
 * changes no field of an OBJECT, or of a STRUCT of another size.
 *
 * Promises that these bytes overlap no OBJECT, no other STRUCT and no REGION, and are not on the C stack. */
#define BINSMITH_JIT_STRUCT(pointer) \
  BINSMITH_JIT_MARK_(12, "(%0,%1)", "r"(pointer)BINSMITH_JIT_AND_ "r"(sizeof *(pointer)) : "memory")

/* Lets a loop load the fields of objects once, before it starts. Put it where the other hints are repeated.
 *
 * Promises that no signal handler or other thread writes to an OBJECT, except while this thread is in a call that
 * synchronises with it. */
#define BINSMITH_JIT_UNSHARED() BINSMITH_JIT_MARK_(15, "(%%rax)", "i"(0))

#if BINSMITH_JIT_ENABLED

#ifdef __cplusplus
extern "C" {
#endif

/* Promises that these bytes stay readable and unchanged until binsmith_jit_invalidate() or binsmith_jit_changed() is
 * called for them. Traces treat them as constants: this is what removes the fetch, decode and dispatch of bytecode. */
__attribute__((visibility("default"))) void binsmith_jit_immutable(const void* start, size_t size);

/* Withdraws that promise for these bytes, and drops the traces of all threads that relied on them. Call it before the
 * bytes are freed. */
__attribute__((visibility("default"))) void binsmith_jit_invalidate(const void* start, size_t size);

/* The bytes have just been rewritten, and any promise holds for their new value. Drops the traces that relied on the
 * old one. Call it before the interpreter reads them again. */
__attribute__((visibility("default"))) void binsmith_jit_changed(const void* start, size_t size);

/* Traces recorded from now on call this function, and do not inline it. */
__attribute__((visibility("default"))) void binsmith_jit_never_inline(const void* function);

/* No trace is started at this id from now on. */
__attribute__((visibility("default"))) void binsmith_jit_never_trace(const void* id);

#ifdef __cplusplus
}
#endif

/* The rest is how hooks are encoded. Each starts with a no-op whose displacement holds a signature, the kind of hook,
 * and how many more bytes belong to it; its registers are the arguments. The interpreter's code is never patched. */
#define BINSMITH_JIT_AND_ ,
#define BINSMITH_JIT_MARK_(kind, registers, operands) \
  __asm__ __volatile__("nopl 0x6a170000+" #kind "*256" registers : : operands)

/* This no-op is known by its registers. Its displacement leads to the statement. */
#define BINSMITH_JIT_DETOUR_(statement)                                                          \
  __extension__({                                                                                \
    __label__ binsmith_jit_detour;                                                               \
    __asm__ goto(".byte 0x0f, 0x1f, 0x84, 0xec\n.long %l0 - . - 4" : : : : binsmith_jit_detour); \
    if (0) {                                                                                     \
    binsmith_jit_detour:                                                                         \
      BINSMITH_JIT_COLD_;                                                                        \
      statement;                                                                                 \
    }                                                                                            \
  })

#ifdef __clang__
#define BINSMITH_JIT_COLD_
#else
#define BINSMITH_JIT_COLD_ __attribute__((cold))
#endif

/* Where traces start and join, only the registers that a call would preserve hold anything. */
#define BINSMITH_JIT_SCRATCH_                                                                                          \
  "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
      "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)",   \
      "st(4)", "st(5)", "st(6)", "st(7)", "cc" BINSMITH_JIT_AVX512_

#ifdef __AVX512F__
#define BINSMITH_JIT_AVX512_                                                                                    \
  , "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", \
      "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#else
#define BINSMITH_JIT_AVX512_
#endif

/* Counts down one of 65,536 counters, and goes to the library when that runs out. */
#define BINSMITH_JIT_COUNT_(kind, id)                                               \
  __asm__ __volatile__("7771: nopl 0x6a170000+" #kind                               \
                       "*256+(7773f-7772f)(%0)\n"                                   \
                       "7772: movq binsmith_jit_counters@GOTPCREL(%%rip), %%rdx\n"  \
                       "movzwl %w0, %%eax\n"                                        \
                       "subw $1, (%%rdx,%%rax,2)\n"                                 \
                       ".byte 0x0f, 0x82\n" /* jc, at a length that is known now */ \
                       ".long 7774f-7773f\n"                                        \
                       "7773: .subsection 1\n"                                      \
                       "7774: movq %0, %%rdi\n"                                     \
                       "leaq 7771b(%%rip), %%rsi\n"                                 \
                       "jmp *binsmith_jit_enter@GOTPCREL(%%rip)\n"                  \
                       ".previous"                                                  \
                       :                                                            \
                       : "r"((size_t)(id))                                          \
                       : BINSMITH_JIT_SCRATCH_)

/* Whether this very code is running as part of a trace. */
static __inline__ __attribute__((always_inline)) int binsmith_jit_is_traced(void) {
  BINSMITH_JIT_IN_TRACES(return 1);
  return 0;
}

#else

#define BINSMITH_JIT_MARK_(kind, registers, operands) ((void)0)
#define BINSMITH_JIT_COUNT_(kind, id) ((void)(id))
#define BINSMITH_JIT_DETOUR_(statement) ((void)0)
#define binsmith_jit_immutable(start, size) ((void)(start), (void)(size))
#define binsmith_jit_invalidate(start, size) ((void)(start), (void)(size))
#define binsmith_jit_changed(start, size) ((void)(start), (void)(size))
#define binsmith_jit_never_inline(function) ((void)(function))
#define binsmith_jit_never_trace(id) ((void)(id))
#define binsmith_jit_is_traced() 0

#endif
#endif
