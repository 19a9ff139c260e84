/*
 * Throttling and pressure of cgroups. A walk finds those that stall or have a CPU limit, and only
 * these are read at every poll. On a hybrid host, throttling comes from v1 and pressure from v2.
 */
#include <math.h>
#include <string.h>

#include "../cgroup_walk.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

#define MAX_CHARTED 32
/* A calm cgroup that has a limit is charted only while fewer than this many are. */
#define MAX_CHARTED_CALM 16
/* Less than this share of the time stalled counts as calm. */
#define NOTABLE_PERCENT 1
#define RETIRE_NS (30 * NS_PER_S)
#define PEAK_HALF_LIFE_NS (3 * NS_PER_S)

static const MetricForm forms[CGROUP_COUNTER_COUNT] = {
    {"cgroup.*.throttled", "Throttled: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.cpu", "CPU pressure: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.io", "I/O pressure: *", "blocked", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.memory", "Memory pressure: *", "blocked", UNIT_PERCENT, 1},
};

typedef struct {
    char *path; /* NULL for a free place */
    const CgroupHierarchy *hierarchy;
    Metric *metrics;
    Counter counters[CGROUP_COUNTER_COUNT];
    double peak_percent;  /* it fades with time, so that old trouble gives way to new */
    uint64_t troubled_ns; /* when it last was */
} Charted;

typedef struct {
    GPtrArray *walks;
    Sheet *sheet; /* of the poll that is under way */
    uint64_t polled_ns;
    Charted charted[MAX_CHARTED];
} Cgroups;

static void release(Charted *charted)
{
    g_free(charted->path);
    g_free(charted->metrics);
    *charted = (Charted){0};
}

/* A free place, or else that of the calmest cgroup if this one stalls far more. NULL for none. */
static Charted *find_place(Cgroups *cgroups, const CgroupVisit *visit)
{
    Charted *place = cgroups->charted;
    uint32_t taken = 0;
    for (Charted *each = cgroups->charted; each < cgroups->charted + MAX_CHARTED; each++) {
        if (each->hierarchy == visit->hierarchy && g_strcmp0(each->path, visit->path) == 0)
            return NULL;
        taken += each->path != NULL;
        if (place->path != NULL && (each->path == NULL || each->peak_percent < place->peak_percent))
            place = each;
    }
    const bool troubled = visit->percent >= NOTABLE_PERCENT;
    if (taken < (troubled ? MAX_CHARTED : MAX_CHARTED_CALM))
        return place;
    sheet_notice(cgroups->sheet, false,
                 "Only %d cgroups have throttling and pressure charts at a time; those that stall "
                 "most come first",
                 MAX_CHARTED);
    return troubled && visit->percent > 2 * place->peak_percent ? place : NULL;
}

static void admit(const CgroupVisit *visit, void *user)
{
    Cgroups *cgroups = user;
    const bool troubled = visit->percent >= NOTABLE_PERCENT;
    Charted *place = troubled || visit->limited ? find_place(cgroups, visit) : NULL;
    if (place == NULL)
        return;
    release(place);
    *place = (Charted){
        .path = g_strdup(visit->path),
        .hierarchy = visit->hierarchy,
        .metrics = sheet_make_metrics(cgroups->sheet, forms, CGROUP_COUNTER_COUNT, visit->path),
        .peak_percent = visit->percent,
        .troubled_ns = troubled ? cgroups->sheet->now_ns : 0,
    };
    /* Its first point is the mean since the last visit, so even a stall that is over shows. */
    memcpy(place->counters, visit->before, sizeof place->counters);
}

static void poll_charted(Charted *charted, Sheet *sheet, bool keeps_if_limited)
{
    double percents[CGROUP_COUNTER_COUNT];
    bool has[CGROUP_COUNTER_COUNT];
    for (CgroupCounter which = 0; which < CGROUP_COUNTER_COUNT; which++) {
        has[which] =
            cgroup_read_percent(charted->hierarchy, charted->path, which, &charted->counters[which],
                                sheet->now_ns, &percents[which]);
        if (has[which] && percents[which] >= NOTABLE_PERCENT) {
            charted->troubled_ns = sheet->now_ns;
            charted->peak_percent = fmax(charted->peak_percent, percents[which]);
        }
    }
    const bool calm = charted->troubled_ns == 0 || sheet->now_ns - charted->troubled_ns > RETIRE_NS;
    if (calm && !(has[CGROUP_THROTTLED] && keeps_if_limited)) {
        release(charted);
        return;
    }
    for (CgroupCounter which = 0; which < CGROUP_COUNTER_COUNT; which++)
        if (has[which])
            sheet_add(sheet, &charted->metrics[which], &percents[which], 1);
}

/* The first of the folders that holds `file`, or NULL. */
static const char *find_folder(const char *const *folders, const char *file)
{
    for (; *folders != NULL; folders++) {
        g_autofree char *path = g_build_filename(*folders, file, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            break;
    }
    return *folders;
}

static bool has_cpu_controller(const char *v2_folder)
{
    g_autofree char *text = procfile_text("%s/cgroup.controllers", v2_folder);
    g_auto(GStrv) names = g_strsplit(text != NULL ? text : "", " ", -1);
    return g_strv_contains((const char *const *)names, "cpu");
}

static void *cgroups_open(Sheet *sheet)
{
    static const char *const v1_folders[] = {"/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct",
                                             "/sys/fs/cgroup/cpuacct,cpu", NULL};
    static const char *const v2_folders[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified", NULL};
    const char *v2 = find_folder(v2_folders, "cgroup.controllers");
    /* Under v2 at the top, "cpu" could only be a cgroup's name. */
    const char *v1 = v2 != v2_folders[0] ? find_folder(v1_folders, "cpu.stat") : NULL;
    if (v1 == NULL && v2 == NULL) {
        sheet_notice(
            sheet, false,
            "No throttling or pressure charts of cgroups: none are mounted at /sys/fs/cgroup");
        return NULL;
    }
    if (v2 == NULL)
        sheet_notice(
            sheet, false,
            "No pressure charts of cgroups: they take cgroup v2, and this host has only v1");
    else if (v1 == NULL && !has_cpu_controller(v2))
        sheet_notice(
            sheet, false,
            "No throttling charts of cgroups: the cpu controller is not under /sys/fs/cgroup");

    Cgroups *cgroups = g_new0(Cgroups, 1);
    cgroups->walks = g_ptr_array_new_with_free_func((GDestroyNotify)cgroup_walk_free);
    if (v1 != NULL)
        g_ptr_array_add(cgroups->walks, cgroup_walk_new((CgroupHierarchy){v1, true, false}));
    if (v2 != NULL)
        g_ptr_array_add(cgroups->walks, cgroup_walk_new((CgroupHierarchy){v2, v1 == NULL, true}));
    return cgroups;
}

static void cgroups_poll(void *state, Sheet *sheet)
{
    Cgroups *cgroups = state;
    const double fading =
        exp2(-(double)(sheet->now_ns - cgroups->polled_ns) / (double)PEAK_HALF_LIFE_NS);
    cgroups->polled_ns = sheet->now_ns;
    for (size_t i = 0; i < MAX_CHARTED; i++)
        cgroups->charted[i].peak_percent *= fading;

    cgroups->sheet = sheet;
    for (guint i = 0; i < cgroups->walks->len; i++)
        if (!cgroup_walk_step(cgroups->walks->pdata[i], sheet->now_ns, admit, cgroups))
            sheet_notice(sheet, true, "Only %d cgroups are watched for throttling and pressure",
                         CGROUP_WALK_MAX);
    /* Free places are filled from the front, so calm cgroups start out there. */
    for (size_t i = 0; i < MAX_CHARTED; i++)
        if (cgroups->charted[i].path != NULL)
            poll_charted(&cgroups->charted[i], sheet, i < MAX_CHARTED_CALM);
}

static void cgroups_close(void *state)
{
    Cgroups *cgroups = state;
    for (size_t i = 0; i < MAX_CHARTED; i++)
        release(&cgroups->charted[i]);
    g_ptr_array_unref(cgroups->walks);
    g_free(cgroups);
}

const Source cgroups_source = {cgroups_open, cgroups_poll, cgroups_close, 0};
