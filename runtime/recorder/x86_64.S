// The way into the recorder and out again. The tracer can take a thread out at any instruction, so the program's
// registers are at all times in a place that it knows: Directory in interface.h, and fast/cpu.cpp.
//
// No signal handler ever runs on top of this code, so what lies below the red zone stays as we leave it.
#include "layout.h"

#define PARKED_NUMBER -136(%rsp)
#define PARKED_SITE -144(%rsp)
#define PARKED_FLAGS -152(%rsp)
#define SHARED(field) directory + RECORDER_SHARED + field(%rip)

        .section .directory, "ax"
        .globl directory, ring
        .hidden directory, ring
directory:
        .short rung - directory, errand - directory, enter - directory, parked - directory
        .short flags_parked - directory, saved - directory, make_call - directory, noted - directory

ring:
        movzbl %dil, %esi
1:      mov $-1, %edi
        mov $157, %eax  // prctl
        syscall
rung:
        ret

        .org RECORDER_ALLOWED, 0xcc
errand:
        lea directory + RECORDER_SHARED(%rip), %rsp
        test %edi, %edi
        jz settle
        mov %r10, %rcx
        call run_errand
2:      mov %rax, %rdx
        mov $2, %esi  // Bell::errand
        jmp 1b
settle:
        lea directory + RECORDER_PRIVATE(%rip), %rdi
        mov $RECORDER_SHARED - RECORDER_PRIVATE, %esi
        mov $3, %edx          // PROT_READ | PROT_WRITE
        mov $0x100022, %r10d  // MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
        mov $-1, %r8
        xor %r9d, %r9d
        mov $9, %eax  // mmap
        syscall
        jmp 2b

// Takes what lahf and seto left in %rax.
.macro restore_flags
        add $0x7f, %al
        sahf
.endm

// %r11 is the site. It and %rcx are free, as `syscall` would have overwritten them.
off:
        jmp *%r11
enter:
        mov directory + RECORDER_PRIVATE(%rip), %ecx
        jrcxz off
        mov SHARED(CONTROL_IS_ON), %ecx
        jrcxz off
        mov %rax, PARKED_NUMBER
        mov %r11, PARKED_SITE
parked:
        lahf
        seto %al
        mov %rax, PARKED_FLAGS
flags_parked:
        mov SHARED(CONTROL_ONLY_LANE), %ecx
        test %ecx, %ecx
        jnz seated
        mov $186, %eax  // gettid
        syscall
        movzbl %al, %ecx
        shl $5, %ecx
        lea SHARED(CONTROL_SEATS), %r11
        add %rcx, %r11
.irp seat, 0, 8, 16, 24
        mov \seat + 4(%r11), %ecx
        cmp \seat(%r11), %eax
        je seated
.endr
        mov PARKED_FLAGS, %rax
        restore_flags
        mov PARKED_NUMBER, %rax
        jmp *PARKED_SITE

.macro each_argument step
        \step %rdi, LANE_ARGUMENTS
        \step %rsi, LANE_ARGUMENTS+8
        \step %rdx, LANE_ARGUMENTS+16
        \step %r10, LANE_ARGUMENTS+24
        \step %r8, LANE_ARGUMENTS+32
        \step %r9, LANE_ARGUMENTS+40
        \step %rsp, LANE_STACK_POINTER
.endm
.macro store register, offset
        mov \register, \offset(%r11)
.endm
.macro load register, offset
        mov \offset(%rbx), \register
.endm

seated:
        lea directory(%rip), %r11
        add %rcx, %r11
        each_argument store
        store %rbx, LANE_KEPT
        store %rbp, LANE_KEPT+8
        store %r12, LANE_KEPT+16
        store %r13, LANE_KEPT+24
        store %r14, LANE_KEPT+32
        store %r15, LANE_KEPT+40
        mov PARKED_NUMBER, %rax
        store %rax, LANE_NUMBER
        mov PARKED_SITE, %rax
        store %rax, LANE_SITE
        mov PARKED_FLAGS, %rax
        store %rax, LANE_FLAGS
        movq $0, LANE_IS_MADE(%r11)
saved:
        mov %r11, %rbx
        lea LANE_STACK_TOP(%rbx), %rsp
        mov %rbx, %rdi
        call before_call
        test %al, %al
        jnz 1f
        load %rcx, LANE_SITE
        load %r11, LANE_NUMBER
        jmp leave_lane

        // On the program's stack, as sigaltstack goes by that.
1:      each_argument load
        load %rax, LANE_NUMBER
make_call:
        syscall
        mov %rax, LANE_RESULT(%rbx)
        movq $1, LANE_IS_MADE(%rbx)
noted:
        lea LANE_STACK_TOP(%rbx), %rsp
        mov %rbx, %rdi
        call after_call
        load %rcx, LANE_SITE
        add $2, %rcx
        load %r11, LANE_RESULT

// Goes to %rcx, with %r11 in %rax.
leave_lane:
        each_argument load
        load %rax, LANE_FLAGS
        restore_flags
        mov %r11, %rax
        load %rbx, LANE_KEPT
        jmp *%rcx
