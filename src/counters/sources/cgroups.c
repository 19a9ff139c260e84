/*
 * Throttling and pressure of cgroup v2. A host can have thousands of cgroups, so a slow walk looks
 * for those that have a CPU limit or are stalling, and only a few are charted at a time.
 */
#include <dirent.h>
#include <string.h>

#include "../counter.h"
#include "../source.h"
#include "drilltop/counters/procfile.h"

#define MAX_CHARTED 16
#define MAX_WALKED 4096
#define FIRST_STEP_CGROUPS 64
#define STEP_CGROUPS 16
#define STEP_NS NS_PER_S
/* Less than this share of the time stalled counts as calm. */
#define NOTABLE_PERCENT 1
/* A calm cgroup gives up its place to a troubled one after the first, and anyway after the second.
 */
#define YIELD_NS (10 * NS_PER_S)
#define RETIRE_NS (300 * NS_PER_S)

static const MetricForm forms[] = {
    {"cgroup.*.throttled", "Throttled: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.cpu", "CPU pressure: *", "queued", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.io", "I/O pressure: *", "blocked", UNIT_PERCENT, 1},
    {"cgroup.*.pressure.memory", "Memory pressure: *", "blocked", UNIT_PERCENT, 1},
};

#define FORM_COUNT G_N_ELEMENTS(forms)
#define THROTTLED 0

static const char *const files[FORM_COUNT] = {"cpu.stat", "cpu.pressure", "io.pressure",
                                              "memory.pressure"};

/* What a cgroup's files say at one moment. */
typedef struct {
    bool has[FORM_COUNT];
    uint64_t totals_us[FORM_COUNT];
    bool stalling; /* over the kernel's last ten seconds */
} Look;

typedef struct {
    char *path; /* NULL for a free place */
    Metric *metrics;
    Counter counters[FORM_COUNT];
    uint64_t troubled_ns; /* when it last was */
} Charted;

typedef struct {
    const char *root;
    GQueue unvisited;      /* paths from the root */
    GHashTable *throttled; /* by path, the total that the last walk saw, where not 0 */
    GHashTable *seen_now;  /* the same for this walk */
    uint32_t walked;
    uint64_t stepped_ns;
    Charted charted[MAX_CHARTED];
} Cgroups;

/* False where the cgroup is gone. */
static bool look_at(const Cgroups *cgroups, const char *path, Look *look)
{
    *look = (Look){0};
    for (size_t i = 0; i < FORM_COUNT; i++) {
        g_autofree char *file = g_build_filename(cgroups->root, path, files[i], NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(file, &text, NULL, NULL)) {
            if (i == THROTTLED)
                return false;
            continue;
        }
        const char *label = i == THROTTLED ? "throttled_usec " : "total=";
        /* Periods are counted only under a limit. */
        look->has[i] = strstr(text, "nr_periods 0\n") == NULL &&
                       procfile_number_after(text, label, &look->totals_us[i]) != NULL;
        uint64_t recent_percent;
        look->stalling |= procfile_number_after(text, "some avg10=", &recent_percent) != NULL &&
                          recent_percent >= NOTABLE_PERCENT;
    }
    return true;
}

static void release(Charted *charted)
{
    g_free(charted->path);
    g_free(charted->metrics);
    *charted = (Charted){0};
}

static void admit(Cgroups *cgroups, Sheet *sheet, const char *path, bool troubled)
{
    Charted *place = &cgroups->charted[0];
    for (Charted *each = place; each < cgroups->charted + MAX_CHARTED; each++) {
        if (g_strcmp0(each->path, path) == 0)
            return;
        if (place->path != NULL && (each->path == NULL || each->troubled_ns < place->troubled_ns))
            place = each;
    }
    if (place->path != NULL) {
        sheet_notice(sheet, false,
                     "Only %d cgroups have throttling and pressure charts at a time; those that "
                     "stall come first",
                     MAX_CHARTED);
        if (!troubled || (place->troubled_ns != 0 && sheet->now_ns - place->troubled_ns < YIELD_NS))
            return;
        release(place);
    }
    place->path = g_strdup(path);
    place->metrics = sheet_make_metrics(sheet, forms, FORM_COUNT, path);
    place->troubled_ns = troubled ? sheet->now_ns : 0;
}

static void queue_children(Cgroups *cgroups, const char *path)
{
    g_autofree char *folder = g_build_filename(cgroups->root, path, NULL);
    DIR *listing = opendir(folder);
    if (listing == NULL)
        return;
    for (const struct dirent *entry; cgroups->walked < MAX_WALKED && (entry = readdir(listing));) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;
        g_queue_push_tail(&cgroups->unvisited, g_build_filename(path, entry->d_name, NULL));
        cgroups->walked++;
    }
    closedir(listing);
}

static void visit(Cgroups *cgroups, Sheet *sheet, const char *path)
{
    Look look;
    if (!look_at(cgroups, path, &look))
        return;
    const uint64_t total_us = look.totals_us[THROTTLED];
    const uint64_t *before_us = g_hash_table_lookup(cgroups->throttled, path);
    const bool troubled = look.stalling || total_us > (before_us != NULL ? *before_us : 0);
    if (total_us > 0)
        g_hash_table_insert(cgroups->seen_now, g_strdup(path),
                            g_memdup2(&total_us, sizeof total_us));
    if (troubled || look.has[THROTTLED])
        admit(cgroups, sheet, path, troubled);
    queue_children(cgroups, path);
}

static void step(Cgroups *cgroups, Sheet *sheet)
{
    if (g_queue_is_empty(&cgroups->unvisited)) {
        GHashTable *spare = cgroups->throttled;
        cgroups->throttled = cgroups->seen_now;
        cgroups->seen_now = spare;
        g_hash_table_remove_all(spare);
        cgroups->walked = 0;
        /* The root has a limit only where it is a container's own cgroup. */
        Look look;
        if (look_at(cgroups, ".", &look) && look.has[THROTTLED])
            admit(cgroups, sheet, "/", false);
        queue_children(cgroups, "");
    }
    const size_t count = cgroups->stepped_ns == 0 ? FIRST_STEP_CGROUPS : STEP_CGROUPS;
    for (size_t i = 0; i < count && !g_queue_is_empty(&cgroups->unvisited); i++) {
        g_autofree char *path = g_queue_pop_head(&cgroups->unvisited);
        visit(cgroups, sheet, path);
    }
    cgroups->stepped_ns = sheet->now_ns;
}

static void poll_charted(const Cgroups *cgroups, Sheet *sheet, Charted *charted)
{
    Look look;
    if (!look_at(cgroups, charted->path, &look) ||
        (!look.has[THROTTLED] && sheet->now_ns - charted->troubled_ns > RETIRE_NS)) {
        release(charted);
        return;
    }
    for (size_t i = 0; i < FORM_COUNT; i++) {
        if (!look.has[i])
            continue;
        double percent = counter_rate(&charted->counters[i], look.totals_us[i], sheet->now_ns,
                                      COUNTER_MAX_EVENTS) /
                         1e4;
        /* Throttled time is summed over CPUs, so it alone can pass 100%. */
        if (i != THROTTLED && percent > 100)
            percent = 100;
        if (percent >= NOTABLE_PERCENT)
            charted->troubled_ns = sheet->now_ns;
        sheet_add(sheet, &charted->metrics[i], &percent, 1);
    }
}

static void *cgroups_open(Sheet *sheet G_GNUC_UNUSED)
{
    static const char *const roots[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    for (size_t i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *mark = g_build_filename(roots[i], "cgroup.controllers", NULL);
        if (!g_file_test(mark, G_FILE_TEST_EXISTS))
            continue;
        Cgroups *cgroups = g_new0(Cgroups, 1);
        cgroups->root = roots[i];
        cgroups->throttled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        cgroups->seen_now = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        return cgroups;
    }
    return NULL;
}

static void cgroups_poll(void *state, Sheet *sheet)
{
    Cgroups *cgroups = state;
    if (source_is_due(cgroups->stepped_ns, STEP_NS, sheet->now_ns))
        step(cgroups, sheet);
    for (size_t i = 0; i < MAX_CHARTED; i++)
        if (cgroups->charted[i].path != NULL)
            poll_charted(cgroups, sheet, &cgroups->charted[i]);
}

static void cgroups_close(void *state)
{
    Cgroups *cgroups = state;
    for (size_t i = 0; i < MAX_CHARTED; i++)
        release(&cgroups->charted[i]);
    g_queue_clear_full(&cgroups->unvisited, g_free);
    g_hash_table_unref(cgroups->throttled);
    g_hash_table_unref(cgroups->seen_now);
    g_free(cgroups);
}

const Source cgroups_source = {cgroups_open, cgroups_poll, cgroups_close, 0};
