// The way into the recorder and out again. The tracer can take a thread out at any instruction, so the program's
// registers are at all times in a place that it knows: Directory in interface.h, and fast/cpu.cpp.
//
// No signal handler ever runs on top of this code, so what lies below the stack stays as we leave it.
#include "layout.h"

        .section .directory, "ax"
        .globl directory, ring
        .hidden directory, ring
directory:
        .short rung - directory, errand - directory, enter - directory, parked - directory
        .short parked - directory, saved - directory, make_call - directory, noted - directory

ring:
        and w1, w0, #0xff
1:      mov x0, #-1
        mov x8, #167  // prctl
        svc #0
rung:
        ret

        .org RECORDER_ALLOWED
errand:
        adr x16, directory + RECORDER_SHARED
        mov sp, x16
        cbz x0, settle
        bl run_errand
2:      mov x2, x0
        mov x1, #2  // Bell::errand
        b 1b
settle:
        adr x0, directory + RECORDER_PRIVATE
        mov x1, #RECORDER_SHARED - RECORDER_PRIVATE
        mov x2, #3  // PROT_READ | PROT_WRITE
        mov x3, #0x22
        movk x3, #0x10, lsl #16  // MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE
        mov x4, #-1
        mov x5, #0
        mov x8, #222  // mmap
        svc #0
        b 2b

// The stub has parked x16 and x17. It goes on at x17 to make the call itself, and 8 bytes on if we have made it. The
// site's address is 28 bytes on. Until the flags are saved, nothing here sets them.
off:
        br x17
enter:
        adr x16, directory + RECORDER_PRIVATE
        ldr w16, [x16]
        cbz w16, off
        adr x16, directory + RECORDER_SHARED
        ldr w16, [x16, #CONTROL_IS_ON]
        cbz w16, off
        stp x0, x8, [sp, #-48]
parked:
        adr x16, directory + RECORDER_SHARED
        ldr w8, [x16, #CONTROL_ONLY_LANE]
        cbnz w8, seated
        mov x8, #178  // gettid
        svc #0
        and x8, x0, #0xff
        add x16, x16, x8, lsl #5
.irp seat, 0, 8, 16, 24
        ldr x8, [x16, #CONTROL_SEATS + \seat]
        eor x8, x8, x0
        cbz w8, found
.endr
        ldp x0, x8, [sp, #-48]
        br x17
found:
        lsr x8, x8, #32
seated:
        adr x16, directory
        add x16, x16, x8
        ldp x0, x8, [sp, #-48]
        stp x0, x1, [x16, #LANE_ARGUMENTS]
        stp x2, x3, [x16, #LANE_ARGUMENTS + 16]
        stp x4, x5, [x16, #LANE_ARGUMENTS + 32]
        ldr x0, [x17, #28]
        stp x8, x0, [x16, #LANE_NUMBER]
        mov x0, sp
        mrs x8, nzcv
        stp x0, x8, [x16, #LANE_STACK_POINTER]
        str xzr, [x16, #LANE_IS_MADE]

.macro each_kept step, lane
        \step x6, x7, [\lane, #LANE_KEPT]
        \step x9, x10, [\lane, #LANE_KEPT + 16]
        \step x11, x12, [\lane, #LANE_KEPT + 32]
        \step x13, x14, [\lane, #LANE_KEPT + 48]
        \step x15, x17, [\lane, #LANE_KEPT + 64]
        \step x18, x19, [\lane, #LANE_KEPT + 80]
        \step x20, x21, [\lane, #LANE_KEPT + 96]
        \step x22, x23, [\lane, #LANE_KEPT + 112]
        \step x24, x25, [\lane, #LANE_KEPT + 128]
        \step x26, x27, [\lane, #LANE_KEPT + 144]
        \step x28, x29, [\lane, #LANE_KEPT + 160]
.endm

// All of the program's registers but x16 and x17, which stay parked.
.macro load_all
        ldp x0, x8, [x16, #LANE_STACK_POINTER]
        mov sp, x0
        msr nzcv, x8
        ldp x0, x1, [x16, #LANE_ARGUMENTS]
        ldp x2, x3, [x16, #LANE_ARGUMENTS + 16]
        ldp x4, x5, [x16, #LANE_ARGUMENTS + 32]
        ldr x8, [x16, #LANE_NUMBER]
        each_kept ldp, x16
        ldr x30, [x16, #LANE_KEPT + 176]
.endm

.macro run function
        mov x19, x16
        add sp, x16, #LANE_STACK_TOP
        mov x0, x16
        bl \function
        mov x16, x19
.endm

        each_kept stp, x16
        str x30, [x16, #LANE_KEPT + 176]
saved:
        run before_call
        tbnz w0, #0, 1f
        load_all
        br x17

1:      load_all
make_call:
        svc #0
        str x0, [x16, #LANE_RESULT]
        mov x8, #1
        str x8, [x16, #LANE_IS_MADE]
noted:
        run after_call
        load_all
        ldr x0, [x16, #LANE_RESULT]
        add x17, x17, #8
        br x17
