#include "drilltop/capture/checkup.h"

#include <unistd.h>

#include "drilltop/counters/counters.h"
#include "drilltop/sampler/checkup.h"
#include "drilltop/sampler/sysfs.h"
#include "drilltop/symbol/symbolizer.h"
#include "drilltop/unwind/unwind.h"
#include "processes/exits.h"

static int64_t kernel_setting(const char *name)
{
    g_autofree char *text = sysfs_text("/proc/sys/kernel/%s", name);
    return text != NULL ? g_ascii_strtoll(text, NULL, 10) : 0;
}

/*
 * kallsyms shows its addresses to CAP_SYSLOG up to kptr_restrict 1, and to everyone at 0 while
 * perf_event_paranoid is at most 1.
 */
static char *fix_kernel_symbols(void)
{
    const int64_t restriction = kernel_setting("kptr_restrict");
    if (geteuid() == 0)
        return g_strdup(restriction > 1 ? "sudo sysctl kernel.kptr_restrict=1"
                                        : "docker run --cap-add SYSLOG");
    const bool paranoid = kernel_setting("perf_event_paranoid") > 1;
    if (restriction == 0 && !paranoid)
        return NULL;
    /* 0, not 1, so as not to undo the fix of `permissions`. */
    return g_strconcat("sudo sysctl", restriction > 0 ? " kernel.kptr_restrict=0" : "",
                       paranoid ? " kernel.perf_event_paranoid=0" : "", NULL);
}

static void check_kernel_symbols(GArray *checks)
{
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(&(SymbolOptions){0});
    if (symbolizer_kernel_address(symbolizer, "schedule", 0) != 0) {
        checks_add(checks, "kernel_symbols", CHECK_OK, NULL, "The kernel's functions have names");
    } else if (access("/proc/kallsyms", F_OK) != 0) {
        checks_add(checks, "kernel_symbols", CHECK_MISSING, NULL,
                   "There is no /proc/kallsyms; it takes a kernel with CONFIG_KALLSYMS");
    } else {
        g_autofree char *fix = fix_kernel_symbols();
        checks_add(checks, "kernel_symbols", CHECK_MISSING, fix,
                   "/proc/kallsyms hides its addresses, so kernel frames have no names");
    }
}

static void check_exits(GArray *checks)
{
    Exits *exits = exits_open();
    if (exits != NULL) {
        exits_close(exits);
        checks_add(checks, "process_exits", CHECK_OK, NULL, "Brief processes are accounted for");
        return;
    }
    checks_add(checks, "process_exits", CHECK_MISSING, geteuid() != 0 ? "sudo drilltop" : NULL,
               "The process table misses brief processes; it takes Linux 5.19, and CAP_NET_ADMIN "
               "outside a container");
}

GArray *capture_check(uint32_t frequency_hz, uint32_t stack_bytes)
{
    GArray *checks = checks_new();
    const SamplerOptions sampling = {.frequency_hz = frequency_hz,
                                     .stack_bytes = stack_bytes,
                                     .register_mask = unwind_register_mask(UNWIND_HOST)};
    sampler_check(&sampling, checks);
    check_kernel_symbols(checks);
    check_exits(checks);
    counters_check(checks);
    return checks;
}
