#include <string.h>

#include "spelling.h"
#include "sysfs.h"

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} GENERIC_EVENTS[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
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

static bool found(struct perf_event_attr *attr, uint32_t type, uint64_t config)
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
           found(attr, PERF_TYPE_RAW, code);
}

static bool encode_tracepoint(const char *name, struct perf_event_attr *attr)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 3);
    if (g_strv_length(parts) != 2)
        return false;
    const int64_t id = sysfs_number(-1, "/sys/kernel/tracing/events/%s/%s/id", parts[0], parts[1]);
    return id >= 0 && found(attr, PERF_TYPE_TRACEPOINT, (uint64_t)id);
}

bool generic_encode(const char *name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERIC_EVENTS); i++)
        if (g_ascii_strcasecmp(name, GENERIC_EVENTS[i].name) == 0)
            return found(attr, GENERIC_EVENTS[i].type, GENERIC_EVENTS[i].config);
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config;
        g_autofree char *known = cache_event(i, &config);
        if (g_ascii_strcasecmp(name, known) == 0)
            return found(attr, PERF_TYPE_HW_CACHE, config);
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
