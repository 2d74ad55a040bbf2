	.text
	.globl with_entry, bare, last, sized
with_entry:
	.cfi_startproc
	nop
a_loop:
	nop
	ret
	.cfi_endproc
	/* A function that has an unwind entry and no symbol. */
	.cfi_startproc
	nop
	ret
	.cfi_endproc
bare:
	nop
	ret
	.type sized, %function
sized:
	nop
	ret
	.size sized, . - sized
	/* Code that nothing describes. */
	nop
last:
	nop
	ret
	.section .note.GNU-stack, "", %progbits
