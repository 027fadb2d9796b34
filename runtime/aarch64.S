// The run-time's directory (see interface.h) and entry points.
        .section .directory, "ax"
        .globl directory, system_call
        .hidden directory, system_call
directory:
        .long start_program - directory, start_program_jump - directory
        .long start_library - directory, start_library_jump - directory
        .long record_target - directory, record_target - directory
own_address:
        .quad 0
lowest_address:
        .quad 0
        .quad 0, 0

// The loader passes its clean-up function in x0.
start_program:
        hint #38                        // bti jc
        mov x1, sp
        stp x0, x30, [sp, #-16]!
        mov x0, x1
        bl start
        ldp x0, x30, [sp], #16
start_program_jump:
        ret

start_library:
        hint #34                        // bti c
        stp x0, x1, [sp, #-32]!
        stp x2, x30, [sp, #16]
        mov x0, #0
        bl start
        ldp x2, x30, [sp, #16]
        ldp x0, x1, [sp], #32
start_library_jump:
        ret

system_call:
        mov x8, x6
        svc #0
        ret

// x0 is the target and x1 the call site. It changes only x0 to x2.
record_target:
        stp x3, x4, [sp, #-32]!
        mrs x3, nzcv
        stp x3, x5, [sp, #16]
        adr x2, directory
        sub x0, x0, x2
        ldr x2, own_address
        add x0, x0, x2
        ldr x3, lowest_address
        cmp x0, x2
        ccmp x0, x3, #0, lo
        csinc w0, w0, wzr, hi           // CallSite::in_another_module
        mov x2, #0
1:      add x3, x1, x2, lsl #2
        ldxr w4, [x3]
        cbnz w4, 2f
        stxr w4, w0, [x3]
        b 1b
2:      cmp w4, w0
        b.eq 3f
        add x2, x2, #1
        cmp x2, #4
        b.lo 1b
3:      add x3, x1, x2, lsl #3          // After the last slot comes the overflow.
        add x3, x3, #16
4:      ldxr x4, [x3]
        add x4, x4, #1
        stxr w5, x4, [x3]
        cbnz w5, 4b
        ldp x3, x5, [sp, #16]
        msr nzcv, x3
        ldp x3, x4, [sp], #32
        ret
