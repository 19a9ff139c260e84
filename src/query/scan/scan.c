/*
 * Scans a profile that is a balance (model/heap.h). One pass sums the releases of each cohort. A
 * second passes on the allocations, less those releases.
 */
#include "scan.h"

#include "drilltop/base/idmap.h"
#include "heap_entries.h"

/* No window holds this time, so a row that is given it counts nowhere. */
#define NEVER_NS UINT64_MAX

typedef struct {
    Store *store;
    const Profile *profile;
    TimeRange window;
    const SampleVisitor *visitor;
    void *user;

    /* The current pass reads the entries that overlap `times`. `kinds` has a bit for each
     * HeapEntry. */
    EntryReader reader;
    uint32_t kinds;
    TimeRange times;

    IdMap cohorts;
    GArray *released; /* bytes, by a cohort's id in `cohorts` less one */

    /* The highest interval of the window, for TOTAL_HELD_AT_PEAK. */
    uint64_t peak_ns;
    uint64_t peak_bytes;
    bool peak_is_shared; /* it includes processes that a cut left out */
    uint64_t explained_bytes;
} Balance;

/*
 * The store cuts a row's span to the scanned range, but releases apply to a cohort's whole weight.
 * So this scans a wider range, in which the wanted rows stay whole.
 */
static void read_entries(Balance *balance, const Profile *profile, TimeRange times, uint32_t kinds,
                         const SampleVisitor *visitor)
{
    balance->reader.profile = profile;
    balance->kinds = kinds;
    balance->times = times;
    const TimeRange wider = {times.from_ns - MIN(times.from_ns, HEAP_MAX_SPAN_NS),
                             times.to_ns + HEAP_MAX_SPAN_NS};
    store_scan(balance->store, profile, wider, visitor, balance);
}

static void begin_reading(const Dictionary *dictionary, void *user)
{
    EntryReader *reader = &((Balance *)user)->reader;
    entry_reader_begin(reader, reader->profile, dictionary);
}

static TimeRange row_times(const SampleBlock *block, size_t index)
{
    return (TimeRange){block->time_ns[index],
                       block->time_ns[index] + MAX(block->span_ns[index], 1)};
}

static bool is_wanted(const Balance *balance, const SampleBlock *block, size_t index)
{
    return (balance->kinds >> entry_kind(&balance->reader, block, index) & 1) != 0 &&
           range_overlaps(row_times(block, index), balance->times);
}

static void sum_releases(const SampleBlock *block, void *user)
{
    Balance *balance = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_wanted(balance, block, i))
            continue;
        const CohortKey key = entry_cohort(&balance->reader, block, i);
        const uint32_t id = idmap_number(&balance->cohorts, key.id, key.run);
        g_array_set_size(balance->released, balance->cohorts.count);
        g_array_index(balance->released, uint64_t, id - 1) += block->weight[i];
    }
}

static void find_peak(const SampleBlock *block, void *user)
{
    Balance *balance = user;
    for (size_t i = 0; i < block->count; i++) {
        const uint64_t bytes = sample_label(block, balance->reader.peak, i);
        if (is_wanted(balance, block, i) && bytes > balance->peak_bytes) {
            balance->peak_bytes = bytes;
            balance->peak_ns = block->time_ns[i];
            balance->peak_is_shared = entry_kind(&balance->reader, block, i) == ENTRY_SHARED_PEAK;
        }
    }
}

static uint64_t held_bytes(const Balance *balance, const SampleBlock *block, size_t index)
{
    const CohortKey key = entry_cohort(&balance->reader, block, index);
    const uint32_t id = idmap_find(&balance->cohorts, key.id, key.run);
    const uint64_t released = id != 0 ? g_array_index(balance->released, uint64_t, id - 1) : 0;
    return block->weight[index] - MIN(released, block->weight[index]);
}

/* Passes the block on with each allocation's weight reduced to what is still held. */
static void pass_held(const SampleBlock *block, void *user)
{
    Balance *balance = user;
    const bool at_peak = balance->profile->total == TOTAL_HELD_AT_PEAK;
    g_autofree uint64_t *times_ns = g_new(uint64_t, block->count);
    g_autofree uint64_t *weights = g_new0(uint64_t, block->count);
    g_autofree uint64_t *spans_ns = g_new0(uint64_t, block->count);
    g_autofree uint64_t *zeros = g_new0(uint64_t, block->count);
    for (size_t i = 0; i < block->count; i++) {
        const uint64_t bytes = is_wanted(balance, block, i) ? held_bytes(balance, block, i) : 0;
        const TimeRange part = range_intersect(row_times(block, i), balance->times);
        times_ns[i] = NEVER_NS;
        if (bytes == 0)
            continue;
        times_ns[i] = at_peak ? MAX(balance->peak_ns, balance->window.from_ns) : part.from_ns;
        spans_ns[i] = at_peak ? 0 : range_length_ns(part);
        weights[i] = range_share(row_times(block, i), part, bytes);
        balance->explained_bytes += weights[i];
    }

    SampleBlock held = *block;
    held.time_ns = times_ns;
    held.weight = weights;
    held.span_ns = spans_ns;
    const ProfileLabel *label = NULL;
    for (uint32_t i = 0; (label = profile_label(balance->profile, i)) != NULL; i++) {
        const int32_t read =
            profile_find_typed_label(balance->reader.profile, label->name, label->type);
        held.labels[i] = read >= 0 ? block->labels[read] : zeros;
    }
    balance->visitor->block(&held, balance->user);
}

/* Passes on the rest of the peak without a stack: it was allocated before the oldest data kept. */
static void pass_unexplained(G_GNUC_UNUSED const SampleBlock *block, void *user)
{
    Balance *balance = user;
    const uint64_t bytes = balance->peak_bytes - MIN(balance->explained_bytes, balance->peak_bytes);
    const uint64_t time_ns = MAX(balance->peak_ns, balance->window.from_ns);
    const uint64_t zero = 0;
    SampleBlock rest = {
        1,     &time_ns, &bytes, &(uint64_t){STACK_MISSING}, &zero, &(uint64_t){SAMPLE_NO_CPU},
        &zero, &zero};
    for (size_t i = 0; i < PROFILE_MAX_LABELS; i++)
        rest.labels[i] = &zero;
    if (bytes > 0)
        balance->visitor->block(&rest, balance->user);
    balance->explained_bytes += bytes;
}

static void pass_begin(const Dictionary *dictionary, void *user)
{
    const Balance *balance = user;
    begin_reading(dictionary, user);
    if (balance->visitor->begin != NULL)
        balance->visitor->begin(dictionary, balance->user);
}

static void pass_end(void *user)
{
    const Balance *balance = user;
    if (balance->visitor->end != NULL)
        balance->visitor->end(balance->user);
}

static const SampleVisitor RELEASES = {begin_reading, sum_releases};
static const SampleVisitor HELD = {pass_begin, pass_held, pass_end};

/* What a process never freed counts as held, although its exit gave the memory back. */
static void scan_held(Balance *balance, const Profile *cohorts)
{
    const bool for_ever = balance->profile->total == TOTAL_NEVER_RELEASED;
    const TimeRange times = {balance->window.from_ns,
                             for_ever ? TIME_RANGE_ALL.to_ns : balance->window.to_ns};
    const uint32_t kinds = 1U << ENTRY_RELEASE | (for_ever ? 1U << ENTRY_LATER_RELEASE : 0);
    read_entries(balance, cohorts, times, kinds, &RELEASES);
    read_entries(balance, cohorts, balance->window, 1U << ENTRY_ALLOCATION, &HELD);
}

/* What was held when the highest interval began, and then what changed in it up to its peak. */
static void scan_peak(Balance *balance, const Profile *cohorts)
{
    const Profile *changes = balance->profile;
    const uint32_t peaks = 1U << ENTRY_PEAK | 1U << ENTRY_SHARED_PEAK;
    read_entries(balance, changes, balance->window, peaks,
                 &(SampleVisitor){begin_reading, find_peak});
    if (balance->peak_bytes == 0)
        return;
    const RunSpan *run_span = store_run_span_at(balance->store, balance->peak_ns);
    const TimeRange before = {run_span != NULL ? run_span->after_ns : 0, balance->peak_ns};
    const TimeRange during = {balance->peak_ns, balance->peak_ns + 1};
    const uint32_t releases = 1U << ENTRY_RELEASE | 1U << ENTRY_EXIT;
    read_entries(balance, cohorts, before, releases, &RELEASES);
    read_entries(balance, changes, during, releases, &RELEASES);
    read_entries(balance, cohorts, before, 1U << ENTRY_ALLOCATION, &HELD);
    read_entries(balance, changes, during, 1U << ENTRY_ALLOCATION, &HELD);
    if (balance->explained_bytes < balance->peak_bytes && !balance->peak_is_shared)
        read_entries(balance, changes, during, 0,
                     &(SampleVisitor){pass_begin, pass_unexplained, pass_end});
}

void query_scan(Store *store, const Query *query, const SampleVisitor *visitor, void *user)
{
    const Profile *profile = query->profile;
    if (profile == NULL || profile->total == TOTAL_SUM) {
        store_scan(store, profile, query->window, visitor, user);
        return;
    }
    g_autoptr(GArray) released = g_array_new(false, true, sizeof(uint64_t));
    /* A cut holds rows from before its start, which only the peak may count. */
    const TimeRange since_start = {store_span(store).from_ns, TIME_RANGE_ALL.to_ns};
    const TimeRange window = range_intersect(query->window, since_start);
    Balance balance = {store, profile, window, visitor, user, {store}, .released = released};
    if (profile->total == TOTAL_HELD_AT_PEAK)
        scan_peak(&balance, entries_of_cohorts(store));
    else
        scan_held(&balance, entries_of_cohorts(store));
    idmap_clear(&balance.cohorts);
    entry_reader_clear(&balance.reader);
}
