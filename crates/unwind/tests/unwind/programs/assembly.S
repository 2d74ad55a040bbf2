// Functions as people write them by hand. Each calls the function in rdi.

#define BEGIN(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name

        .text

// No CFI, a loop, and a branch to a call that never returns.
BEGIN(pushes)
        push %rbp
        push %rbx
        sub $24, %rsp
        mov %r12, 8(%rsp)
        mov $2, %ebp
        mov %rdi, %r12
1:      call *%r12
        test %r12, %r12
        jz 2f
        dec %ebp
        jnz 1b
        mov 8(%rsp), %r12
        add $24, %rsp
        pop %rbx
        pop %rbp
        ret
2:      call abort@PLT
END(pushes)

// No CFI, and an aligned stack that a register remembers.
BEGIN(aligns)
        push %rbx
        mov %rsp, %rbx
        sub $200, %rsp
        and $-64, %rsp
        push %rbp
        push %rbp
        xor %ebp, %ebp
        call *%rdi
        pop %rbp
        xchg %rbx, %rsp
        pop %rbx
        ret
END(aligns)

// No CFI, and the old stack pointer kept on the new stack.
BEGIN(hides_sp)
        mov %rsp, %rax
        push %rbp
        sub $100, %rsp
        and $-32, %rsp
        mov %rax, 16(%rsp)
        xor %ebp, %ebp
        call *%rdi
        mov 16(%rsp), %rsi
        mov -8(%rsi), %rbp
        lea (%rsi), %rsp
        ret
END(hides_sp)

// No CFI, a computed jump and a tail call.
BEGIN(switches)
        push %rbx
        mov %rdi, %rbx
        lea 1f(%rip), %rax
        add %rsi, %rax
        jmp *%rax
1:      nop
        call *%rbx
        mov %rbx, %rax
        pop %rbx
        jmp *%rax
END(switches)

// CFI that ignores the pushes, which leave a zero and a code address where it looks.
BEGIN(wrong_cfi)
        .cfi_startproc
        push %rbp
        push $0
        push %rdi
        xor %ebp, %ebp
        call *%rdi
        pop %rdi
        pop %rax
        pop %rbp
        ret
        .cfi_endproc
END(wrong_cfi)

// As hides_sp, with CFI that reads the stack: the CFA is [rsp + 16] + 8.
BEGIN(by_expression)
        .cfi_startproc
        mov %rsp, %rax
        .cfi_def_cfa_register %rax
        push %rbp
        .cfi_offset %rbp, -16
        sub $100, %rsp
        and $-32, %rsp
        mov %rax, 16(%rsp)
        .cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8
        xor %ebp, %ebp
        call *%rdi
        mov 16(%rsp), %rsi
        .cfi_def_cfa %rsi, 8
        mov -8(%rsi), %rbp
        .cfi_restore %rbp
        mov %rsi, %rsp
        .cfi_def_cfa_register %rsp
        ret
        .cfi_endproc
END(by_expression)

// A signal trampoline without CFI, as musl has.
        nop
BEGIN(bare_restorer)
        mov $15, %rax
        syscall
END(bare_restorer)

        .section .note.GNU-stack, "", @progbits
