/*
 * Throttling and pressure of cgroups. A walk finds those that stall or have a CPU limit, and only
 * these are read at every poll. On a hybrid host, throttling comes from v1 and pressure from v2.
 */
#include <math.h>
#include <string.h>

#include "../common/source.h"
#include "../devices/cgroup_walk.h"

#define MAX_CHARTED 32
/* A cgroup that has a limit but does not stall is charted only while fewer than this many are. */
#define MAX_CHARTED_QUIET 16
/* A cgroup counts as stalling from this share of the time on. */
#define NOTABLE_PERCENT 1
#define RETIRE_NS (30 * NS_PER_S)
#define PEAK_HALF_LIFE_NS (3 * NS_PER_S)

static const MetricTemplate templates[CGROUP_COUNTER_COUNT] = {
    {"cgroup.*.throttled", "Throttled: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.cpu", "CPU pressure: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.io", "I/O pressure: *", "blocked", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.memory", "Memory pressure: *", "blocked", UNIT_PERCENT, 1},
};

typedef struct {
    char *path; /* NULL for a free slot */
    const CgroupHierarchy *hierarchy;
    Metric *metrics;
    KernelCounter counters[CGROUP_COUNTER_COUNT];
    double peak_percent; /* decays, so that old stalls give way to new ones */
    uint64_t stalled_ns; /* when it last stalled */
} ChartedCgroup;

typedef struct {
    GPtrArray *walks;
    uint64_t polled_ns;
    ChartedCgroup charted[MAX_CHARTED];
} Cgroups;

static void release(ChartedCgroup *charted)
{
    g_free(charted->path);
    g_free(charted->metrics);
    *charted = (ChartedCgroup){0};
}

/* A free slot, or else that of the least stalled cgroup if this one stalls far more; or NULL. */
static ChartedCgroup *find_slot(SourceContext *context, const CgroupVisit *visit)
{
    Cgroups *cgroups = context->state;
    ChartedCgroup *slot = cgroups->charted;
    uint32_t taken = 0;
    for (ChartedCgroup *each = cgroups->charted; each < cgroups->charted + MAX_CHARTED; each++) {
        if (each->hierarchy == visit->hierarchy && g_strcmp0(each->path, visit->path) == 0)
            return NULL;
        taken += each->path != NULL;
        if (slot->path != NULL && (each->path == NULL || each->peak_percent < slot->peak_percent))
            slot = each;
    }
    const bool stalling = visit->percent >= NOTABLE_PERCENT;
    if (taken < (stalling ? MAX_CHARTED : MAX_CHARTED_QUIET))
        return slot;
    source_notice(context, false,
                  "Only %d cgroups have throttling and pressure charts at a time; those that stall "
                  "most come first",
                  MAX_CHARTED);
    return stalling && visit->percent > 2 * slot->peak_percent ? slot : NULL;
}

static void start_charting(const CgroupVisit *visit, void *user)
{
    SourceContext *context = user;
    const bool stalling = visit->percent >= NOTABLE_PERCENT;
    ChartedCgroup *slot = stalling || visit->limited ? find_slot(context, visit) : NULL;
    if (slot == NULL)
        return;
    release(slot);
    *slot = (ChartedCgroup){
        .path = g_strdup(visit->path),
        .hierarchy = visit->hierarchy,
        .metrics = source_make_metrics(context, templates, CGROUP_COUNTER_COUNT, visit->path),
        .peak_percent = visit->percent,
        .stalled_ns = stalling ? context->now_ns : 0,
    };
    /* Its first point is the mean since the last visit, so even a stall that is over shows. */
    memcpy(slot->counters, visit->before, sizeof slot->counters);
}

static void poll_charted(ChartedCgroup *charted, SourceContext *context, bool keeps_if_limited)
{
    double percents[CGROUP_COUNTER_COUNT];
    bool has[CGROUP_COUNTER_COUNT];
    for (CgroupCounter which = 0; which < CGROUP_COUNTER_COUNT; which++) {
        has[which] =
            cgroup_read_percent(charted->hierarchy, charted->path, which, &charted->counters[which],
                                context->now_ns, &percents[which]);
        if (has[which] && percents[which] >= NOTABLE_PERCENT) {
            charted->stalled_ns = context->now_ns;
            charted->peak_percent = fmax(charted->peak_percent, percents[which]);
        }
    }
    const bool quiet =
        charted->stalled_ns == 0 || context->now_ns - charted->stalled_ns > RETIRE_NS;
    if (quiet && !(has[CGROUP_THROTTLED] && keeps_if_limited)) {
        release(charted);
        return;
    }
    for (CgroupCounter which = 0; which < CGROUP_COUNTER_COUNT; which++)
        if (has[which])
            source_add(context, &charted->metrics[which], &percents[which], 1);
}

/* The first of the folders that holds `file`, or NULL. */
static const char *find_folder(const char *const *folders, const char *file)
{
    while (*folders != NULL && !procfile_exists("%s/%s", *folders, file))
        folders++;
    return *folders;
}

static bool has_cpu_controller(const char *v2_folder)
{
    g_autofree char *text = sysfs_text("%s/cgroup.controllers", v2_folder);
    g_auto(GStrv) names = g_strsplit(text != NULL ? text : "", " ", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

static bool cgroups_open(SourceContext *context)
{
    static const char *const v1_folders[] = {"/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct",
                                             "/sys/fs/cgroup/cpuacct,cpu", NULL};
    static const char *const v2_folders[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified", NULL};
    const char *v2 = find_folder(v2_folders, "cgroup.controllers");
    /* Under v2 at the top, "cpu" could only be a cgroup's name. */
    const char *v1 = v2 != v2_folders[0] ? find_folder(v1_folders, "cpu.stat") : NULL;
    if (v1 == NULL && v2 == NULL) {
        source_notice(
            context, false,
            "No throttling or pressure charts of cgroups: none are mounted at /sys/fs/cgroup");
        return false;
    }
    if (v2 == NULL)
        source_notice(
            context, false,
            "No pressure charts of cgroups: they take cgroup v2, and this host has only v1");
    else if (v1 == NULL && !has_cpu_controller(v2))
        source_notice(
            context, false,
            "No throttling charts of cgroups: the cpu controller is not under /sys/fs/cgroup");

    Cgroups *cgroups = context->state;
    cgroups->walks = g_ptr_array_new_with_free_func((GDestroyNotify)cgroup_walk_free);
    if (v1 != NULL)
        g_ptr_array_add(cgroups->walks, cgroup_walk_new((CgroupHierarchy){v1, true, false}));
    if (v2 != NULL)
        g_ptr_array_add(cgroups->walks, cgroup_walk_new((CgroupHierarchy){v2, v1 == NULL, true}));
    return true;
}

static void cgroups_poll(SourceContext *context)
{
    Cgroups *cgroups = context->state;
    const double fading =
        exp2(-(double)(context->now_ns - cgroups->polled_ns) / (double)PEAK_HALF_LIFE_NS);
    cgroups->polled_ns = context->now_ns;
    for (size_t i = 0; i < MAX_CHARTED; i++)
        cgroups->charted[i].peak_percent *= fading;

    for (guint i = 0; i < cgroups->walks->len; i++)
        if (!cgroup_walk_step(cgroups->walks->pdata[i], context->now_ns, start_charting, context))
            source_notice(context, true, "Only %d cgroups are watched for throttling and pressure",
                          CGROUP_WALK_MAX);
    /* Slots are filled from the front, so cgroups that only have a limit start out there. */
    for (size_t i = 0; i < MAX_CHARTED; i++)
        if (cgroups->charted[i].path != NULL)
            poll_charted(&cgroups->charted[i], context, i < MAX_CHARTED_QUIET);
}

static void cgroups_close(SourceContext *context)
{
    Cgroups *cgroups = context->state;
    for (size_t i = 0; i < MAX_CHARTED; i++)
        release(&cgroups->charted[i]);
    g_ptr_array_unref(cgroups->walks);
}

const MetricSource cgroups_source = {cgroups_poll, .state_bytes = sizeof(Cgroups),
                                     .open = cgroups_open, .close = cgroups_close};
