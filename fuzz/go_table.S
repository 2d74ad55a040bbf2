/* A seed with Go's table of functions, as `symbols/src/go` reads it. Go's own smallest program has
 * a megabyte, in which few changes would fall on the table. */
        .text
text:   .fill 96, 1, 0x90

        .section .gopclntab, "a"
header: .long 0xfffffff1
        .byte 0, 0, 1, 8
        .quad 2, 1, 0, names - header, units - header, files - header, values - header, index - header
names:  .asciz "main.main"
leaf:   .asciz "main.leaf"
units:  .long 0
files:  .asciz "/main.go"
/* Each list has pairs of a change, doubled and odd if it is negative, and a length. */
values: .byte 0
sizes:  .byte 2, 4, 32, 40, 31, 4, 0
file:   .byte 2, 48, 0
lines:  .byte 8, 16, 6, 16, 3, 16, 0
inside: .byte 0, 16, 2, 16, 1, 16, 0
index:  .long 0, plain - index, 48, outer - index
plain:  .long 0, leaf - names, 0, 0, sizes - values, file - values, lines - values, 0, 0, 3
        .byte 0, 0, 0, 0
outer:  .long 48, 0, 0, 0, sizes - values, file - values, lines - values, 3, 0, 3
        .byte 0, 1, 0, 4
        .long 0, 0, inside - values, -1, -1, -1, 0
end:
calls:  .long 0, leaf - names, 8, 3

        .section .go.module, "aw"
        .quad header, names
        .fill 11, 8
        .quad index, end - index
        .fill 5, 8
        .quad text, 0, text
        .fill 15, 8
        .quad calls
        .fill 9, 8
