#include "heap_ledger.h"

#include "../format/rows.h"
#include "drilltop/base/idmap.h"
#include "drilltop/model/heap.h"

typedef struct {
    Store *store;
    TimeRange window;
    const SampleVisitor *visitor;
    void *user;

    /* Which stored rows the current pass is about. */
    TimeRange times;
    uint64_t ignored_flags;

    IdMap cohorts;
    GArray *released; /* bytes, by a cohort's id in `cohorts` less one */
    Rows rows;

    /* For the peak. */
    bool is_peak;
    uint64_t summit_ns;
    uint64_t summit_bytes;
    bool summit_is_shared; /* with processes that the recording was cut free of */
    uint64_t explained_bytes;
} Scan;

/* Rows come uncut, because what was released comes off a cohort's whole weight. */
static void scan_rows(Scan *scan, const char *profile, TimeRange times,
                      const SampleVisitor *visitor)
{
    scan->times = times;
    const TimeRange wider = {times.from_ns - MIN(times.from_ns, HEAP_MAX_SPAN_NS),
                             times.to_ns + HEAP_MAX_SPAN_NS};
    store_scan_stored(scan->store, store_find_profile(scan->store, profile), wider, visitor, scan);
}

static TimeRange row_times(const SampleBlock *block, size_t index)
{
    return (TimeRange){block->time_ns[index],
                       block->time_ns[index] + MAX(block->span_ns[index], 1)};
}

static bool is_wanted(const Scan *scan, const SampleBlock *block, size_t index, uint64_t kind)
{
    return (block->flags[index] & (HEAP_ROW_RELEASE | HEAP_ROW_SUMMIT | scan->ignored_flags)) ==
               kind &&
           range_overlaps(row_times(block, index), scan->times);
}

static void sum_releases(const SampleBlock *block, void *user)
{
    Scan *scan = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_wanted(scan, block, i, HEAP_ROW_RELEASE))
            continue;
        const uint32_t id =
            idmap_intern(&scan->cohorts, block->address[i], 0, scan->released->len + 1);
        if (id > scan->released->len)
            g_array_set_size(scan->released, id);
        g_array_index(scan->released, uint64_t, id - 1) += block->weight[i];
    }
}

static void find_summit(const SampleBlock *block, void *user)
{
    Scan *scan = user;
    for (size_t i = 0; i < block->count; i++) {
        if (is_wanted(scan, block, i, HEAP_ROW_SUMMIT) && block->address[i] > scan->summit_bytes) {
            scan->summit_bytes = block->address[i];
            scan->summit_ns = block->time_ns[i];
            scan->summit_is_shared = (block->flags[i] & HEAP_ROW_OUTSIDE) != 0;
        }
    }
}

static void add_row(Scan *scan, TimeRange times, uint64_t weight, const SampleBlock *block,
                    size_t index)
{
    const uint64_t peak_ns = MAX(scan->summit_ns, scan->window.from_ns);
    const uint64_t row[COLUMN_COUNT] = {
        [COLUMN_TIME] = scan->is_peak ? peak_ns : times.from_ns,
        [COLUMN_WEIGHT] = weight,
        [COLUMN_STACK] = block != NULL ? block->stack[index] : STACK_MISSING,
        [COLUMN_TASK] = block != NULL ? block->task[index] : 0,
        [COLUMN_CPU] = SAMPLE_NO_CPU,
        [COLUMN_FLAGS] = block != NULL ? block->flags[index] : 0,
        [COLUMN_SPAN] = scan->is_peak ? 0 : range_length_ns(times),
    };
    rows_append(&scan->rows, row);
    scan->explained_bytes += weight;
}

static void pass_rows(Scan *scan)
{
    const SampleBlock block = rows_as_block(&scan->rows);
    if (block.count > 0)
        scan->visitor->block(&block, scan->user);
    scan->rows.count = 0;
}

static void pass_survivors(const SampleBlock *block, void *user)
{
    Scan *scan = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_wanted(scan, block, i, 0))
            continue;
        const uint32_t id = idmap_find(&scan->cohorts, block->address[i], 0);
        const uint64_t released = id != 0 ? g_array_index(scan->released, uint64_t, id - 1) : 0;
        const TimeRange whole = row_times(block, i);
        const TimeRange part = range_intersect(whole, scan->times);
        if (released < block->weight[i])
            add_row(scan, part, range_share(whole, part, block->weight[i] - released), block, i);
    }
    pass_rows(scan);
}

/* Blocks from before the start of a trimmed history have no stack. */
static void pass_unexplained(G_GNUC_UNUSED const SampleBlock *block, void *user)
{
    Scan *scan = user;
    if (scan->explained_bytes < scan->summit_bytes)
        add_row(scan, scan->window, scan->summit_bytes - scan->explained_bytes, NULL, 0);
    pass_rows(scan);
}

static void pass_begin(const Dictionary *dictionary, void *user)
{
    const Scan *scan = user;
    if (scan->visitor->begin != NULL)
        scan->visitor->begin(dictionary, scan->user);
}

static void pass_end(void *user)
{
    const Scan *scan = user;
    if (scan->visitor->end != NULL)
        scan->visitor->end(scan->user);
}

static const SampleVisitor RELEASES = {NULL, sum_releases, NULL};
static const SampleVisitor SURVIVORS = {pass_begin, pass_survivors, pass_end};

/* What a process never freed stays live, although its exit gave the memory back. */
static void scan_live(Scan *scan, bool looks_ahead)
{
    const uint64_t at_ns = looks_ahead ? TIME_RANGE_ALL.to_ns : scan->window.to_ns;
    scan->ignored_flags = HEAP_ROW_AT_EXIT | (looks_ahead ? 0 : HEAP_ROW_OUTSIDE);
    scan_rows(scan, PROFILE_HEAP_LIVE, (TimeRange){scan->window.from_ns, at_ns}, &RELEASES);
    scan_rows(scan, PROFILE_HEAP_LIVE, scan->window, &SURVIVORS);
}

/* What was live when the highest slice began, and then what changed up to its summit. */
static void scan_peak(Scan *scan)
{
    scan->is_peak = true;
    scan_rows(scan, PROFILE_HEAP_PEAK, scan->window, &(SampleVisitor){NULL, find_summit, NULL});
    if (scan->summit_bytes == 0)
        return;
    scan->ignored_flags = HEAP_ROW_OUTSIDE;
    const Stint *stint = store_stint_at(scan->store, scan->summit_ns);
    const TimeRange before = {stint != NULL ? stint->after_ns : 0, scan->summit_ns};
    const TimeRange summit = {scan->summit_ns, scan->summit_ns + 1};
    scan_rows(scan, PROFILE_HEAP_LIVE, before, &RELEASES);
    scan_rows(scan, PROFILE_HEAP_PEAK, summit, &RELEASES);
    scan_rows(scan, PROFILE_HEAP_LIVE, before, &SURVIVORS);
    scan_rows(scan, PROFILE_HEAP_PEAK, summit, &SURVIVORS);
    if (scan->explained_bytes < scan->summit_bytes && !scan->summit_is_shared)
        scan_rows(scan, PROFILE_HEAP_PEAK, summit,
                  &(SampleVisitor){pass_begin, pass_unexplained, pass_end});
}

bool heap_ledger_scan(Store *store, const Profile *profile, TimeRange range,
                      const SampleVisitor *visitor, void *user)
{
    const bool peak = strcmp(profile->name, PROFILE_HEAP_PEAK) == 0;
    const bool live = strcmp(profile->name, PROFILE_HEAP_LIVE) == 0;
    if (!peak && !live && strcmp(profile->name, PROFILE_HEAP_RETAINED) != 0)
        return false;
    g_autoptr(GArray) released = g_array_new(false, true, sizeof(uint64_t));
    /* An excerpt holds rows from before its start, which only the peak may count. */
    const TimeRange since_start = {store_span(store).from_ns, TIME_RANGE_ALL.to_ns};
    Scan scan = {store, range_intersect(range, since_start), visitor, user, .released = released};
    if (peak)
        scan_peak(&scan);
    else
        scan_live(&scan, live);
    idmap_clear(&scan.cohorts);
    rows_clear(&scan.rows);
    return true;
}
