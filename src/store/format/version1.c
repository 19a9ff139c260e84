#include "version1.h"

#include "drilltop/model/data.h"
#include "drilltop/model/heap.h"

enum {
    COLUMN_ADDRESS = 7, /* in the heap's profiles, a cohort or the bytes of a peak */
    COLUMN_TOUCH = 8,   /* four bits each: ObjectKind, AccessKind, CacheLevel */
    COLUMN_LATENCY = 9,
    COLUMN_OBJECT = 10, /* a stack of one frame; that of a file has the file as its module */
};

enum {
    FLAG_THINNED = 1 << 0,
    FLAG_MAJOR = 1 << 1,
    FLAG_DISK = 1 << 2,
    FLAG_IDLE_THREAD = 1 << 3,
    FLAG_IDLE_POOL = 1 << 4,
    FLAG_RELEASE = 1 << 14,
    FLAG_AT_EXIT = 1 << 15,
    FLAG_PEAK = 1 << 16,
    FLAG_OUTSIDE_CUT = 1 << 17,
    SIZE_CLASS_SHIFT = 8,
};

/* Ids of strings. REGIONS and the next three each start a range, in the order of its enum. */
enum {
    MINOR = STRING_MISSING + 1,
    MAJOR,
    OTHER,
    DISK,
    THREAD,
    POOL,
    REGIONS,
    ACCESSES = REGIONS + OBJECT_KIND_COUNT,
    LEVELS = ACCESSES + ACCESS_KIND_COUNT,
    ENTRIES = LEVELS + LEVEL_COUNT,
    STRING_END = ENTRIES + ENTRY_KIND_COUNT,
};

G_STATIC_ASSERT((int)STRING_END <= STRING_FIRST);

const char *version1_string(uint32_t id)
{
    static const char *const FIRST[REGIONS] = {"",      "[missing]", "minor",     "major",
                                               "other", "disk",      IDLE_THREAD, IDLE_POOL};
    return id >= STRING_END ? ""
           : id >= ENTRIES  ? ENTRY_NAMES[id - ENTRIES]
           : id >= LEVELS   ? LEVEL_NAMES[id - LEVELS]
           : id >= ACCESSES ? ACCESS_NAMES[id - ACCESSES]
           : id >= REGIONS  ? REGION_NAMES[id - REGIONS]
                            : FIRST[id];
}

#define HEAP(name_, title_, description_, ...)               \
    {                                                        \
        name_, .title = title_, .description = description_, \
               .traits = PROFILE_ALLOCATIONS | __VA_ARGS__   \
    }

static const Profile PROFILES[] = {
    {"cpu", .title = "CPU", .description = "time on a CPU", .traits = PROFILE_ON_CPU,
     .parts = {{"cpu.network", "stacks that pass through the kernel's network code",
                .kernel_prefixes = "net_ netif_ __netif_ napi_ __napi_ __dev_queue_xmit tcp_ udp_ "
                                   "udpv6_ ip_ ip6_ ipv6_ inet_ inet6_ packet_ nf_ sctp_ xdp_ "
                                   "tun_ vhost_net"}}},
    {"faults", .title = "Faults", .description = "page faults",
     .labels = {{"fault", LABEL_STRING, LABEL_FEW_VALUES, "major or minor"}},
     .parts = {{"faults.major", "faults that had to read from storage", "fault", "major"},
               {"faults.minor", "all other faults", "fault", "minor"}}},
    {"blocked", .title = "Blocked", .description = "time asleep",
     .labels = {{"reason", LABEL_STRING, LABEL_FEW_VALUES, "disk or other"},
                {IDLE_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "waiting for work: pool or thread"}},
     .parts = {{"blocked.disk", "asleep for storage", "reason", "disk"},
               {"blocked.sleep", "asleep for anything else: locks, pipes, timers", "reason", "disk",
                .negated = true},
               {"blocked.all", "with the threads that merely idle", .with_idle = true}}},
    {"queued", .title = "Queued", .description = "time runnable, but waiting for a CPU",
     .traits = PROFILE_WAITS_FOR_CPU},
    {"calls", .title = "Calls", .description = "times called", .traits = PROFILE_COUNTS_CALLS},
    {"calls.time", .title = "Time in calls", .description = "time in counted calls"},
    HEAP("heap.allocated", "Allocated", "bytes asked for", 0),
    HEAP("heap.allocations", "Allocations", "blocks asked for", 0),
    HEAP("heap.temporary", "Temporary allocations", "blocks freed before the next was asked for",
         0),
    HEAP("heap.peak", "Peak", "bytes live at the window's peak", 0, TOTAL_HELD_AT_PEAK),
    HEAP("heap.retained", "Live at window's end", "bytes from the window that outlive it", 0,
         TOTAL_HELD_AT_END),
    HEAP("heap.live", "Still live", "bytes from the window that are still live",
         PROFILE_REVISED_LATER, TOTAL_NEVER_RELEASED),
    HEAP("heap.leaked", "Leaked at exit", "bytes not freed at exit", PROFILE_REVISED_LATER),
};

void version1_describe(Profile *profile)
{
    const Profile stored = *profile;
    for (size_t i = 0; i < G_N_ELEMENTS(PROFILES); i++) {
        if (strcmp(PROFILES[i].name, stored.name) == 0)
            *profile = PROFILES[i];
    }
    profile->source = stored.source;
    profile->unit = stored.unit;
    profile->frequency_hz = stored.frequency_hz;
    profile->exact = stored.exact;

    if ((profile->traits & PROFILE_ALLOCATIONS) != 0) {
        profile_add_heap_labels(profile);
    } else if (profile->unit != UNIT_NANOSECONDS && (profile->traits & PROFILE_COUNTS_CALLS) == 0) {
        /* Any counted event may have had addresses. Rollups never kept them. */
        const bool faults = profile_find_label(profile, "fault") >= 0;
        profile_add_data_labels(profile, true);
        for (size_t i = faults; i < PROFILE_MAX_LABELS; i++)
            profile->labels[i].flags &= ~(uint32_t)LABEL_FEW_VALUES;
        /* The format lets a fault have these two, but no real one does. */
        if (faults) {
            profile->labels[profile_find_label(profile, LEVEL_LABEL)].flags |= LABEL_HIDDEN;
            profile->labels[profile_find_label(profile, LATENCY_LABEL)].flags |= LABEL_HIDDEN;
        }
    }
}

/* A row as version 1 has it. */
typedef struct {
    uint64_t flags;
    uint64_t address;
    uint64_t touch;
    uint64_t latency;
    uint64_t object;
    const Dictionary *dictionary;
} OldRow;

static uint64_t touch_field(const OldRow *row, uint32_t index, uint32_t count)
{
    const uint64_t value = row->touch >> (4 * index) & 0xf;
    return value < count ? value : 0;
}

static uint64_t file_of(const OldRow *row)
{
    if (touch_field(row, 0, OBJECT_KIND_COUNT) != OBJECT_FILE || row->object == STACK_ROOT ||
        row->object >= dictionary_stack_count(row->dictionary))
        return STRING_NONE;
    const uint32_t frame = dictionary_stacks(row->dictionary)[row->object].frame;
    /* The dictionary lists modules' paths as strings, and a serial ends in the module's id. */
    return STRING_FIRST +
           (uint64_t)(uint32_t)dictionary_frame(row->dictionary, frame)->module->serial;
}

static uint64_t entry_of(uint64_t flags)
{
    const bool outside = (flags & FLAG_OUTSIDE_CUT) != 0;
    if ((flags & FLAG_PEAK) != 0)
        return ENTRIES + (outside ? ENTRY_SHARED_PEAK : ENTRY_PEAK);
    if ((flags & FLAG_RELEASE) == 0)
        return STRING_NONE;
    return ENTRIES + ((flags & FLAG_AT_EXIT) != 0 ? ENTRY_EXIT
                      : outside                   ? ENTRY_LATER_RELEASE
                                                  : ENTRY_RELEASE);
}

static const char *const LABELS[] = {
    "fault",       "reason",     IDLE_LABEL, ADDRESS_LABEL, REGION_LABEL, ACCESS_LABEL, LEVEL_LABEL,
    LATENCY_LABEL, OBJECT_LABEL, FILE_LABEL, SIZE_LABEL,    ENTRY_LABEL,  COHORT_LABEL, PEAK_LABEL,
};

/* The row's value for each of LABELS. */
static void convert_row(const OldRow *row, uint64_t values[G_N_ELEMENTS(LABELS)])
{
    const uint64_t flags = row->flags;
    const bool has_data = row->address != 0;
    const bool is_peak = (flags & FLAG_PEAK) != 0;
    const uint64_t file = file_of(row);
    const uint64_t converted[G_N_ELEMENTS(LABELS)] = {
        (flags & FLAG_MAJOR) != 0 ? MAJOR : MINOR,
        (flags & FLAG_DISK) != 0 ? DISK : OTHER,
        (flags & FLAG_IDLE_POOL) != 0 ? POOL : ((flags & FLAG_IDLE_THREAD) != 0 ? THREAD : 0),
        row->address,
        has_data ? REGIONS + touch_field(row, 0, OBJECT_KIND_COUNT) : 0,
        has_data ? ACCESSES + touch_field(row, 1, ACCESS_KIND_COUNT) : 0,
        has_data ? LEVELS + touch_field(row, 2, LEVEL_COUNT) : 0,
        row->latency,
        file == STRING_NONE ? row->object : STACK_ROOT,
        file,
        UINT64_C(1) << (flags >> SIZE_CLASS_SHIFT) % HEAP_SIZE_CLASSES,
        entry_of(flags),
        is_peak ? 0 : row->address,
        is_peak ? row->address : 0,
    };
    memcpy(values, converted, sizeof converted);
}

void version1_upgrade_rows(Rows *rows, const Profile *profile, const Dictionary *dictionary)
{
    uint64_t *targets[G_N_ELEMENTS(LABELS)];
    for (size_t i = 0; i < G_N_ELEMENTS(LABELS); i++) {
        const int32_t label = profile_find_label(profile, LABELS[i]);
        targets[i] = label >= 0 ? rows_edit(rows, COLUMN_FIRST_LABEL + (uint32_t)label) : NULL;
    }
    const uint64_t *const *old = rows->columns;
    for (uint32_t at = 0; profile_label(profile, 0) != NULL && at < rows->count; at++) {
        uint64_t values[G_N_ELEMENTS(LABELS)];
        convert_row(&(OldRow){old[COLUMN_FLAGS][at], old[COLUMN_ADDRESS][at], old[COLUMN_TOUCH][at],
                              old[COLUMN_LATENCY][at], old[COLUMN_OBJECT][at], dictionary},
                    values);
        for (size_t i = 0; i < G_N_ELEMENTS(LABELS); i++)
            if (targets[i] != NULL)
                targets[i][at] = values[i];
    }
    uint64_t *flags = rows_have(rows, COLUMN_FLAGS) ? rows_edit(rows, COLUMN_FLAGS) : NULL;
    for (uint32_t at = 0; flags != NULL && at < rows->count; at++)
        flags[at] &= FLAG_THINNED;
}
