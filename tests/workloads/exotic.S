/* Instructions that Capstone 4 lacks or misreads, inside a loop that has to be found all the same. */
    .text
    .globl exotic
    .type exotic, %function
exotic:
#ifdef __x86_64__
    .intel_syntax noprefix
    endbr64
1:  vpternlogd zmm1{k1}{z}, zmm2, [rax + rbx * 4 + 0x1234], 0xe8
    vpcmpeqb k1, ymm16, [rdi + 64]
    vptestnmb k0, ymm17, ymm17
    kmovq rax, k1
    vpdpbusd zmm0, zmm1, zmm2
    vaddph zmm0, zmm1, [rip + 0x100]
    vgf2p8affineqb ymm0, ymm1, ymm2, 0xc3
    vpshufd zmm3, zmm4, 0xeb
    tdpbssd tmm0, tmm1, tmm2
    tileloadd tmm0, [rax + rbx * 2]
    vprotb xmm0, xmm1, 3
    bextr eax, ebx, 0xe9e9
    extrq xmm0, 4, 8
    rdsspq rax
    serialize
    movdir64b rax, [rbx]
    vzeroupper
    movabs rax, 0xc3c3c3c3c3c3c3c3
    movabs eax, [0x1122334455667788]
    test word ptr [rax], 0xe8e8
    not byte ptr [r12]
    enter 16, 0
    dec ecx
    jnz 1b
    notrack jmp rax
#else
    .arch armv9-a+sve2+memtag+mops
    paciasp
1:  ldaddal x0, x1, [x2]
    ptrue p0.s
    ld1w {z0.s}, p0/z, [x0]
    sdot v0.4s, v1.16b, v2.16b
    irg x0, x1
    blraaz x3
    tbnz w0, #3, 1b
    retaa
#endif
    .size exotic, . - exotic
