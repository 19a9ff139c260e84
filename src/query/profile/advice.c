#include "advice.h"

#include <glib.h>

static char *advice_for_stripped(const Module *module)
{
    if (module->kind == MODULE_KERNEL)
        return g_strdup("the code is not in /proc/kallsyms; for BPF programs, run "
                        "sysctl net.core.bpf_jit_kallsyms=1");
    if (module->kind == MODULE_JIT)
        return g_strdup("the runtime replaced the code at these addresses; samples there get "
                        "names again within a minute");
    if (module->kind == MODULE_VDSO)
        return g_strdup("the kernel exports no name for this part; its debug package has them");
    if (*module->build_id == '\0')
        return g_strdup("it is stripped and has no build id; rebuild it with -g, without strip");
    return g_strdup("it is stripped; install its -dbgsym package, or use --debug-dir or "
                    "--debuginfod");
}

static char *advice_for_unmatched(const Module *module)
{
    if (module->kind == MODULE_JIT)
        return g_strdup("import reads no perf maps; run perf inject --jit before it");
    if (module->kind == MODULE_KERNEL)
        return g_strdup("the import had no symbols for this kernel; import as root where perf "
                        "ran, or bring ~/.debug along with perf archive");
    if (*module->build_id == '\0')
        return g_strdup("perf kept no build id for it; import where perf ran while the file is "
                        "unchanged, or use perf record --buildid-mmap");
    return g_strdup("the import had no file with its build id; use --debug-dir or --debuginfod, "
                    "or bring ~/.debug along with perf archive and import again");
}

char *advice_for_missing_name(const Frame *frame)
{
    switch (frame->naming.state) {
    case NAME_STRIPPED:
        return advice_for_stripped(frame->module);
    case NAME_UNREADABLE:
        return g_strdup_printf("%s was gone, malformed or not readable; keep it in place while it "
                               "runs, or run as root",
                               frame->module->path);
    case NAME_KERNEL_HIDDEN:
        return g_strdup("/proc/kallsyms hides its addresses; run as root, with "
                        "sysctl kernel.kptr_restrict=1");
    case NAME_NO_JIT_MAP:
        return g_strdup("generated code needs a perf map: node --perf-basic-prof, or "
                        "jcmd PID Compiler.perfmap for Java (whose stacks need "
                        "-XX:+PreserveFramePointer)");
    case NAME_UNMATCHED:
        return advice_for_unmatched(frame->module);
    case NAME_UNMAPPED:
        return g_strdup("no known mapping holds these addresses; if samples were lost, lower -F");
    default:
        return g_strdup("the names have not been looked up yet");
    }
}
