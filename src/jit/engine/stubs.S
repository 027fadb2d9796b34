// The ways between the interpreter, traces and the engine. None returns: each saves every register, lets the engine
// change them, and jumps to where it says.
#include "jit/ir/layout.h"

#define FRAME BINSMITH_JIT_FRAME_SIZE
#define MACHINE BINSMITH_JIT_MACHINE_SIZE

// `lower` is how far the stack pointer is above the bottom of a trace's frame.
.macro to_engine handler, lower
  lea -\lower-MACHINE(%rsp), %rsp
  mov %rax, (%rsp)
  lea \lower+MACHINE(%rsp), %rax
  mov %rax, 32(%rsp)
  lea \handler(%rip), %rax
  jmp call_engine
.endm

.macro each_register general, low, high
  .set at, 8
  .irp name, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    .ifnc \name, rsp
      \general %\name, at
    .endif
    .set at, at + 8
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \low %xmm\n, 128+8*\n
    \high %xmm\n, 256+8*\n
  .endr
.endm
.macro save name, at
  movq \name, \at(%rsp)
.endm
.macro save_high name, at
  movhps \name, \at(%rsp)
.endm
.macro restore name, at
  movq \at(%rsp), \name
.endm
.macro restore_high name, at
  movhps \at(%rsp), \name
.endm

  .text
  .hidden binsmith_jit_cold, binsmith_jit_tick, binsmith_jit_exit, binsmith_jit_pads
  .globl binsmith_jit_enter, binsmith_jit_cold, binsmith_jit_tick, binsmith_jit_exit, binsmith_jit_pads

// From a hook whose counter has run out: rdi is the id, rsi the hook, and rdx + 2 rax the counter.
  .p2align 4
  .type binsmith_jit_enter, @function
binsmith_jit_enter:
  mov binsmith_jit_local@gottpoff(%rip), %rcx
  mov %fs:(%rcx), %rcx
  test %rcx, %rcx
  jz 1f
  lea (%rdi,%rsi,2), %r8d
  shr $1, %r8d
  and $BINSMITH_JIT_RECENT_COUNT-1, %r8d
  mov 8(%rcx,%r8,8), %r8
  test %r8, %r8
  jz 1f
  cmp 24(%r8), %rsi
  jne 1f
  cmp 32(%r8), %rdi
  jne 1f
  // It is to run out next time too.
  movw $0, (%rdx,%rax,2)
  subq $1, (%rcx)
  mov %r8, %rax
  jmp *(%rax)
1:
  to_engine binsmith_jit_on_hook, FRAME
  .size binsmith_jit_enter, . - binsmith_jit_enter

// Stands in for the code of the Tree in rax, which has none.
binsmith_jit_cold:
  subq $1, 8(%rax)
  jle 1f
  jmp *16(%rax)
1:
  to_engine binsmith_jit_on_link, FRAME

// From the start of the Tree in rax, when it is time to look at the clock.
binsmith_jit_tick:
  to_engine binsmith_jit_on_tick, FRAME

// From a trace, with the Exit in rax.
binsmith_jit_exit:
  to_engine binsmith_jit_on_exit, 0

// From a pad, whose address is on the stack.
returned:
  to_engine binsmith_jit_on_return, (FRAME+8)

call_engine:
  .cfi_startproc
  .cfi_undefined rip
  each_register save, save, save_high
  mov %rsp, %rbx
  mov %rsp, %rdi
  and $-16, %rsp
  call *%rax
  mov %rbx, %rsp
  mov 384(%rsp), %eax
  and $0x8c5, %eax
  push %rax
  popfq
  each_register restore, restore, restore_high
  // No register is left to hold the destination, so it goes just below the red zone, for a return that skips that.
  // When a trace is to go on, that is in this Machine, whose SSE registers have been read.
  mov 32(%rsp), %rax
  lea -136(%rax), %rax
  push 392(%rsp)
  pop (%rax)
  mov %rax, 32(%rsp)
  mov (%rsp), %rax
  mov 32(%rsp), %rsp
  ret $128
  .cfi_endproc

// See pads.h. To an unwinder, a pad is a frame of no size that was called from the interpreter's own call. Marking it
// as a signal frame keeps libgcc from taking the two for one.
  .type binsmith_jit_pads, @function
binsmith_jit_pads:
  .cfi_startproc simple
  .cfi_signal_frame
  .cfi_def_cfa rsp, 0
  // rip = ((PadWords*)((rip + 6 + *(uint32_t*)(rip + 2)) & -32))->return_address - 1
  .cfi_escape 0x16, 16, 15, 0x80, 6, 0x80, 2, 0x94, 4, 0x22, 0x09, 0xe0, 0x1a, 0x23, 16, 0x06, 0x31, 0x1c
  .set at, 0
  .rept BINSMITH_JIT_PAD_COUNT
    call *binsmith_jit_pad_words+at(%rip)
    jmp *binsmith_jit_pad_words+at+8(%rip)
    call returned
    .set at, at + 32
  .endr
  .cfi_endproc
  .size binsmith_jit_pads, . - binsmith_jit_pads

  .section .note.GNU-stack, "", @progbits
