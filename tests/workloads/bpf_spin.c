/* Loads a BPF program named "spin", attached to nothing, and test-runs it for a while. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 2000
#define UNSUPPORTED 77

int main(void)
{
    static struct bpf_insn code[LENGTH];
    code[0] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1};
    for (int i = 1; i < LENGTH - 1; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 12345};
    code[LENGTH - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    /* The profiler reads kallsyms meanwhile, and so has to learn of the program from perf. */
    while (clock() < CLOCKS_PER_SEC / 5)
        continue;
    static union bpf_attr load = {
        .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = LENGTH, .prog_name = "spin"};
    load.insns = (uintptr_t)code;
    load.license = (uintptr_t) "";
    const long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);

    static char packet[64];
    static union bpf_attr run = {.test = {.data_size_in = sizeof packet, .repeat = 10000}};
    run.test.prog_fd = (uint32_t)fd;
    run.test.data_in = (uintptr_t)packet;
    while (clock() < CLOCKS_PER_SEC / 2) {
        if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof run) != 0)
            return UNSUPPORTED;
    }
    return 0;
}
