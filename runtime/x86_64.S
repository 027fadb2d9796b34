// The run-time's directory (see interface.h) and entry points.
        .section .directory, "ax"
        .globl directory, system_call
        .hidden directory, system_call
directory:
        .long start_program - directory, start_program_jump - directory
        .long start_library - directory, start_library_jump - directory
        .long record_target - directory, record_target_atomically - directory
own_address:
        .quad 0
lowest_address:
        .quad 0
        .quad 0, 0

// The loader passes its clean-up function in %rdx.
start_program:
        endbr64
        mov %rsp, %rdi
        push %rdx
        push %rdx
        call start
        pop %rdx
        pop %rdx
start_program_jump:
        ret
        .skip 4, 0xcc

start_library:
        endbr64
        push %rdi
        push %rsi
        push %rdx
        xor %edi, %edi
        call start
        pop %rdx
        pop %rsi
        pop %rdi
start_library_jump:
        ret
        .skip 4, 0xcc

system_call:
        mov %rcx, %r10
        mov 8(%rsp), %rax
        syscall
        ret

// Above the return address lie the call site's offset and the target. It changes only the flags.
.macro recorder name, lock
        .p2align 4
\name:
        push %rax
        push %rcx
        push %rdx
        push %rsi
        lea directory(%rip), %rax
        mov 48(%rsp), %rdx
        mov 40(%rsp), %rsi
        add %rax, %rsi
        sub %rax, %rdx
        jae 1f
        add own_address(%rip), %rdx
        jnc 1f
        cmp lowest_address(%rip), %rdx
        ja 2f
1:      mov $1, %edx                    // CallSite::in_another_module
2:      xor %ecx, %ecx
3:      mov (%rsi,%rcx,4), %eax
        cmp %edx, %eax
        jne 5f
4:      \lock incq 16(%rsi,%rcx,8)      // After the last slot comes the overflow.
        pop %rsi
        pop %rdx
        pop %rcx
        pop %rax
        ret
5:      test %eax, %eax
        jnz 6f
        lock cmpxchg %edx, (%rsi,%rcx,4)
        jmp 3b
6:      inc %ecx
        cmp $4, %ecx
        jb 3b
        jmp 4b
.endm

        recorder record_target
        recorder record_target_atomically, lock
