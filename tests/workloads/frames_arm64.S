/* Frames of known shapes, with a label at each return address. It is read and never run. */
    .text
    .globl _start
_start:
    .cfi_startproc
    .cfi_undefined x30
    bl signed
in_root:
    b _start
    .cfi_endproc

signed:
    .cfi_startproc
    hint 25 /* paciasp */
    .cfi_negate_ra_state
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    bl leaf
in_signed:
    bl bare
in_signed_again:
    b signed
    .cfi_endproc

leaf:
    .cfi_startproc
    ret
    .cfi_endproc

bare:
    stp x29, x30, [sp, -48]!
    mov x29, sp
    bl leaf
in_bare:
    ldp x29, x30, [sp], 48
    ret

signal_return:
    mov x8, 139
    svc 0

greedy:
    .cfi_startproc
    .cfi_undefined 100000000
    ret
    .cfi_endproc
