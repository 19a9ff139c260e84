#include "bpf_filter.h"

#include <errno.h>
#include <glib.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int bpf_filter_load(void)
{
    const struct bpf_insn program[] = {
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_pid_tgid},
        {.code = BPF_ALU64 | BPF_RSH | BPF_K, .dst_reg = BPF_REG_0, .imm = 32},
        {.code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = BPF_REG_0, .off = 1, .imm = getpid()},
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 0},
        /* It returns the pid, and zero drops the sample. The idle task's pid is zero already. */
        {.code = BPF_JMP | BPF_EXIT},
    };
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    request.insns = (uintptr_t)program;
    request.insn_cnt = G_N_ELEMENTS(program);
    request.license = (uintptr_t) "";
    g_strlcpy(request.prog_name, "drilltop_filter", sizeof request.prog_name);
    const int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    const int errnum = errno;
    g_debug("eBPF filter: %s", fd >= 0 ? "loaded" : g_strerror(errnum));
    errno = errnum;
    return fd;
}
