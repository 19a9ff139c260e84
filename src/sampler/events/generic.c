/* perf's own event names, which are the same on every CPU. */
#include <stdio.h>
#include <string.h>

#include "drilltop/sampler/event.h"
#include "drilltop/sampler/sysfs.h"
#include "event_names.h"

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
    const char *description; /* NULL for another name of the event before it */
} GENERIC_EVENTS[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "core clock cycles while not halted"},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "instructions retired"},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "cache accesses"},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "cache misses"},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     "branch instructions retired"},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "mispredicted branches"},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, "cycles of the bus clock"},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "cycles stalled on fetching and decoding"},
    {"idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "cycles stalled on data or execution units"},
    {"idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES,
     "cycles at a fixed rate, whatever the frequency"},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "time, by a timer on each CPU"},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "time that tasks spend on a CPU"},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "page faults of both kinds"},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN,
     "page faults served from memory"},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ,
     "page faults that need I/O"},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES,
     "times that a task leaves its CPU"},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS,
     "moves of a task to another CPU"},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS,
     "unaligned accesses that the kernel fixes"},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS,
     "instructions that the kernel emulates"},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES,
     "switches to a task of another cgroup"},
};

/* In the order of perf_hw_cache_id; then by operation, an access before a miss. */
static const char *const CACHES[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const CACHE_ACCESSES[] = {"loads",        "load-misses", "stores",
                                             "store-misses", "prefetches",  "prefetch-misses"};
#define CACHE_EVENT_COUNT (G_N_ELEMENTS(CACHES) * G_N_ELEMENTS(CACHE_ACCESSES))

static char *cache_event(size_t index, uint64_t *config)
{
    const size_t cache = index / G_N_ELEMENTS(CACHE_ACCESSES);
    const size_t access = index % G_N_ELEMENTS(CACHE_ACCESSES);
    *config = cache | (access / 2) << 8 | (access % 2) << 16;
    return g_strjoin("-", CACHES[cache], CACHE_ACCESSES[access], NULL);
}

static bool set_event(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    attr->type = type;
    attr->config = config;
    return true;
}

static bool encode_raw(const char *name, struct perf_event_attr *attr)
{
    if (g_ascii_tolower(name[0]) != 'r')
        return false;
    const char *digits = name + (g_ascii_strncasecmp(name, "r0x", 3) == 0 ? 3 : 1);
    guint64 code;
    return g_ascii_string_to_unsigned(digits, 16, 0, UINT64_MAX, &code, NULL) &&
           set_event(attr, PERF_TYPE_RAW, code);
}

static bool encode_tracepoint(const char *name, struct perf_event_attr *attr)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 3);
    if (g_strv_length(parts) != 2)
        return false;
    const int64_t id = sysfs_number(-1, "/sys/kernel/tracing/events/%s/%s/id", parts[0], parts[1]);
    return id >= 0 && set_event(attr, PERF_TYPE_TRACEPOINT, (uint64_t)id);
}

bool generic_encode(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERIC_EVENTS); i++)
        if (g_ascii_strcasecmp(name, GENERIC_EVENTS[i].name) == 0)
            return set_event(attr, GENERIC_EVENTS[i].type, GENERIC_EVENTS[i].config);
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;
        g_autofree char *known = cache_event(i, &config);
        if (g_ascii_strcasecmp(name, known) == 0)
            return set_event(attr, PERF_TYPE_HW_CACHE, config);
    }
    return encode_raw(name, attr) || encode_tracepoint(name, attr);
}

void generic_list(GPtrArray *names)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERIC_EVENTS); i++)
        g_ptr_array_add(names, g_strdup(GENERIC_EVENTS[i].name));
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;
        g_ptr_array_add(names, cache_event(i, &config));
    }
}

const char *event_cache_level(const char *cpuinfo)
{
    /* The rest of the file is not read: on x86 it may interrupt each CPU for its clock rate. */
    char start[512] = "";
    FILE *file = cpuinfo == NULL ? fopen("/proc/cpuinfo", "re") : NULL;
    if (file != NULL) {
        setvbuf(file, NULL, _IONBF, 0);
        start[fread(start, 1, sizeof start - 1, file)] = '\0';
        fclose(file);
    }
    const char *text = cpuinfo != NULL ? cpuinfo : start;
    if (strstr(text, "CPU implementer") != NULL)
        return "L1D";
    return strstr(text, "AuthenticAMD") != NULL || strstr(text, "HygonGenuine") != NULL ? "L2"
                                                                                        : "LLC";
}

char *generic_describe(const char *name)
{
    /* In the order of CACHES. */
    static const char *const places[] = {
        "level 1 data cache", "level 1 instruction cache", "last-level cache", "data TLB",
        "instruction TLB",    "branch predictor",          "local NUMA node",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(GENERIC_EVENTS); i++) {
        const char *description = GENERIC_EVENTS[i].description;
        if (strcmp(name, GENERIC_EVENTS[i].name) != 0)
            continue;
        if (description == NULL)
            return g_strconcat("the same as ", GENERIC_EVENTS[i - 1].name, NULL);
        return g_str_has_prefix(name, "cache-")
                   ? g_strdup_printf("%s (%s on this CPU)", description, event_cache_level(NULL))
                   : g_strdup(description);
    }
    struct perf_event_attr attr = {0};
    generic_encode(name, &attr);
    const size_t cache = attr.config & 0xff;
    g_autofree char *access = g_strdelimit(g_strdup(name + strlen(CACHES[cache]) + 1), "-", ' ');
    return g_strdup_printf("%s in the %s", access, places[cache]);
}
