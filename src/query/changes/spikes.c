#include "drilltop/query/spikes.h"

#include <math.h>
#include <stdlib.h>

#include "drilltop/base/compare.h"
#include "drilltop/query/processes.h"
#include "drilltop/query/range.h"
#include "notable.h"

/* Intervals are judged STRETCH at a time, against a CONTEXT that has them in its middle. */
#define STRETCH 256
#define CONTEXT (5 * STRETCH)
#define MAX_SURVEYED 320
#define MIN_SURVEYED 4

/* In deviations of the noise: to take part in a spike, and for the spike as a whole. */
#define JOIN_DEVIATIONS 3
#define SPIKE_DEVIATIONS 12
/* A change that is barely notable has to last this long; a larger one, less. */
#define MIN_LENGTH_NS (200 * NS_PER_MS)
/* A dip no longer than this, or than one interval, does not end a spike. */
#define MAX_DIP_NS (300 * NS_PER_MS)
/* A spike that ends this soon after the start may be drilltop loading its symbols. */
#define START_UP_NS (800 * NS_PER_MS)
#define INCIDENT_START_NS (1100 * NS_PER_MS)
/* For a spike's size, a single event lasts EVENT_S, and a rise in memory at most LEVEL_S. */
#define EVENT_S 60
#define LEVEL_S 10

typedef struct {
    double baseline; /* NaN where there are too few values to tell */
    double noise;
    double notable;
} Baseline;

DEFINE_ASCENDING(compare_values, double, item)

static double join_level(Baseline usual)
{
    return usual.baseline + fmax(JOIN_DEVIATIONS * usual.noise, usual.notable / 2);
}

/*
 * Noise is taken from the steps between neighbours, which a long spike leaves alone. The baseline
 * starts from the lower quartile, so that spikes may fill over half of the time.
 */
static Baseline measure_baseline(const Store *store, const Metric *metric, const double *values,
                                 size_t count)
{
    double levels[MAX_SURVEYED];
    double steps[MAX_SURVEYED];
    size_t surveyed = 0;
    for (size_t i = 0; i + 1 < count; i += count / MAX_SURVEYED + 1) {
        if (isnan(values[i]) || isnan(values[i + 1]))
            continue;
        levels[surveyed] = values[i];
        steps[surveyed++] = fabs(values[i + 1] - values[i]);
    }
    if (surveyed < MIN_SURVEYED)
        return (Baseline){NAN, 0, 0};
    qsort(levels, surveyed, sizeof *levels, compare_values);
    qsort(steps, surveyed, sizeof *steps, compare_values);

    /* In normal noise, half of the steps are within 0.954 deviations. */
    Baseline usual = {levels[surveyed / 4], steps[(surveyed - 1) / 2] / 0.954, 0};
    usual.notable = notable_change(store, metric, usual.baseline);
    size_t calm = surveyed / 4 + 1;
    while (calm < surveyed && levels[calm] <= join_level(usual))
        calm++;
    usual.baseline = levels[calm / 2];
    usual.notable = notable_change(store, metric, usual.baseline);
    /* Noise that is lopsided, or mostly zero, shows in the top of the calm values instead. */
    usual.noise = fmax(usual.noise, (levels[calm * 9 / 10] - usual.baseline) / 1.28);
    return usual;
}

/* A run of high values that may turn out to be a spike. */
typedef struct {
    Spike spike;
    Baseline usual; /* as it was when the run began */
    size_t count;
    size_t last_index;
    double excess;         /* the sum over its values */
    double excess_ns;      /* the same, weighted by time */
    uint64_t run_start_ns; /* of the run that it lies in */
} Rise;

/* Height counts by its logarithm, or any rate without a ceiling would outweigh a saturated CPU. */
static double size_of(const Rise *rise)
{
    const Unit unit = rise->spike.metric->unit;
    const double length_s = (double)range_length_ns(rise->spike.range) / NS_PER_S;
    const double height = log2(1 + rise->excess / (double)rise->count / rise->usual.notable);
    if (unit == UNIT_COUNT && rise->usual.notable < 1)
        return height * fmax(length_s, EVENT_S);
    return height * (unit == UNIT_BYTES ? fmin(length_s, LEVEL_S) : length_s);
}

/* By how much the filter's processes used more during `range` than in as long a time after it. */
static double extra_use(Store *store, const Filter *filter, ProcessKey key, TimeRange range)
{
    const uint64_t edges_ns[] = {range.from_ns, range.to_ns, range.to_ns + range_length_ns(range)};
    double values[2];
    process_timeline(store, filter, key, edges_ns, 2, values);
    return values[0] - fmax(values[1], 0);
}

/* An early rise is taken for drilltop's own, unless other processes did more to cause it. */
static bool is_own_start(Store *store, const Rise *rise)
{
    static const char *const never_ours[] = {"mem.oom_kills", "net.",     "tcp.",
                                             "cpu.steal",     "command.", "sched.forks"};
    const Spike *spike = &rise->spike;
    if (spike->range.to_ns > rise->run_start_ns + START_UP_NS)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(never_ours); i++)
        if (g_str_has_prefix(spike->metric->name, never_ours[i]))
            return false;
    Filter own = FILTER_NONE;
    own.process = "drilltop";
    const ProcessKey key = process_key_of_metric(spike->metric->name);
    return !(extra_use(store, &FILTER_NONE, key, spike->range) >
             2 * fmax(extra_use(store, &own, key, spike->range), 0));
}

static void end_rise(Store *store, Rise *rise, TimeRange range, GArray *spikes)
{
    const Baseline usual = rise->usual;
    /* What counts single events, such as OOM kills, needs no length. */
    const bool lasts = usual.notable < 1 || rise->excess_ns >= usual.notable * MIN_LENGTH_NS;
    if (rise->count > 0 && lasts && rise->spike.peak - usual.baseline >= usual.notable &&
        rise->excess / sqrt((double)rise->count) >= SPIKE_DEVIATIONS * usual.noise &&
        range_overlaps(rise->spike.range, range) && !is_own_start(store, rise)) {
        rise->spike.size = size_of(rise);
        g_array_append_val(spikes, rise->spike);
    }
    *rise = (Rise){.spike.metric = rise->spike.metric};
}

static void extend_rise(Rise *rise, Baseline usual, size_t index, TimeRange interval, double value)
{
    if (rise->count++ == 0) {
        rise->usual = usual;
        rise->spike.baseline = usual.baseline;
        rise->spike.peak = value;
    }
    rise->spike.range = range_union(rise->spike.range, interval);
    rise->spike.peak = fmax(rise->spike.peak, value);
    rise->last_index = index;
    rise->excess += value - usual.baseline;
    rise->excess_ns += (value - usual.baseline) * (double)range_length_ns(interval);
}

/* Most stretches of most metrics are too flat to hold a spike, and can be skipped. */
static bool too_flat(const Store *store, const Metric *metric, TimeRange context)
{
    const Summary summary = range_summarize(store, metric->name, context);
    return !(summary.max - summary.min >= notable_change(store, metric, 0));
}

static uint64_t run_start_ns(const Store *store, uint64_t time_ns)
{
    const RunSpan *run_span = store_run_span_at(store, time_ns);
    return (run_span != NULL ? &run_span->run : store_run(store))->start_ns;
}

/* The intervals that are judged, from `first` to before `end`. */
typedef struct {
    size_t first;
    size_t end;
} IntervalRange;

/* One stretch more on each side finds the whole of a spike that crosses the range's edge. */
static IntervalRange search_of(const Store *store, TimeRange range)
{
    return (IntervalRange){(MAX(store_interval_at(store, range.from_ns) / STRETCH, 1) - 1) *
                               STRETCH,
                           MIN((store_interval_at(store, range.to_ns) / STRETCH + 2) * STRETCH,
                               store_interval_count(store))};
}

/* The first of the intervals that the stretch at `start` is judged against. */
static size_t context_start(size_t start, size_t total)
{
    return MIN(start - MIN(start, 2 * STRETCH), total - MIN(CONTEXT, total));
}

/* `given` is NULL for a metric of the store's, and else starts with the first stretch's context. */
static void find(Store *store, const Metric *metric, const double *given, TimeRange range,
                 GArray *spikes)
{
    const size_t total = store_interval_count(store);
    const size_t count = MIN(CONTEXT, total);
    const IntervalRange search = search_of(store, range);
    Rise rise = {.spike.metric = metric};
    double stored[CONTEXT];

    for (size_t start = search.first; start < search.end && !store_interrupted(store);
         start += STRETCH) {
        const size_t from = context_start(start, total);
        const double *values = stored;
        if (given != NULL) {
            values = given + (from - context_start(search.first, total));
        } else if (too_flat(store, metric,
                            range_union(store_interval(store, from),
                                        store_interval(store, from + count - 1)))) {
            end_rise(store, &rise, range, spikes);
            continue;
        } else {
            store_values(store, metric->name, from, count, stored);
        }
        const Baseline usual = measure_baseline(store, metric, values, count);
        for (size_t index = start; index < MIN(start + STRETCH, search.end); index++) {
            const double value = values[index - from];
            if (!(value > join_level(usual)))
                continue;
            const TimeRange interval = store_interval(store, index);
            const uint64_t start_ns = run_start_ns(store, interval.from_ns);
            if (start_ns != rise.run_start_ns ||
                (index > rise.last_index + 2 &&
                 interval.from_ns > rise.spike.range.to_ns + MAX_DIP_NS))
                end_rise(store, &rise, range, spikes);
            rise.run_start_ns = start_ns;
            extend_rise(&rise, usual, index, interval, value);
        }
    }
    end_rise(store, &rise, range, spikes);
}

void spikes_find(Store *store, const Metric *metric, TimeRange range, GArray *spikes)
{
    find(store, metric, NULL, range, spikes);
}

/* Contexts overlap fivefold and such values are costly, so they are all read at once. */
void spikes_find_in(Store *store, const Metric *metric, SpikeReader read, void *user,
                    TimeRange range, GArray *spikes)
{
    const size_t total = store_interval_count(store);
    const IntervalRange search = search_of(store, range);
    if (search.first >= search.end)
        return;
    const size_t from = context_start(search.first, total);
    const size_t count = context_start(search.end - 1, total) + MIN(CONTEXT, total) - from;
    g_autofree uint64_t *edges_ns = g_new(uint64_t, count + 1);
    g_autofree double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        edges_ns[i] = store_interval(store, from + i).from_ns;
    edges_ns[count] = store_interval(store, from + count - 1).to_ns;
    read(edges_ns, count, values, user);
    find(store, metric, values, range, spikes);
}

bool spikes_watched(const Metric *metric)
{
    return notable_rank(metric) != NOTABLE_UNWATCHED;
}

DEFINE_ASCENDING(compare_starts, Spike, item.range.from_ns)

static gint compare_ranks(gconstpointer left, gconstpointer right)
{
    const Spike *a = left;
    const Spike *b = right;
    if (a->incident != b->incident)
        return a->incident < b->incident ? -1 : 1;
    const uint32_t rank_a = notable_rank(a->metric);
    const uint32_t rank_b = notable_rank(b->metric);
    return (rank_a > rank_b) - (rank_a < rank_b);
}

/* Overlap alone is not enough: memory that rose and stayed up would absorb every later spike. */
static bool belong_together(TimeRange earlier, TimeRange later)
{
    const uint64_t shared_ns = range_length_ns(range_intersect(earlier, later));
    const uint64_t delay_ns = later.from_ns - earlier.from_ns;
    return (shared_ns > 0 && delay_ns <= INCIDENT_START_NS) ||
           shared_ns >= range_length_ns(range_union(earlier, later)) / 3;
}

void spikes_group(GArray *spikes)
{
    g_array_sort(spikes, compare_starts);
    g_autoptr(GPtrArray) ongoing = g_ptr_array_new();
    uint32_t incidents = 0;
    for (guint i = 0; i < spikes->len; i++) {
        Spike *spike = &g_array_index(spikes, Spike, i);
        spike->incident = 0;
        for (guint j = ongoing->len; j-- > 0;) {
            const Spike *earlier = g_ptr_array_index(ongoing, j);
            if (earlier->range.to_ns <= spike->range.from_ns)
                g_ptr_array_remove_index(ongoing, j);
            else if (spike->incident == 0 && belong_together(earlier->range, spike->range))
                spike->incident = earlier->incident;
        }
        if (spike->incident == 0)
            spike->incident = ++incidents;
        g_ptr_array_add(ongoing, spike);
    }
    g_array_sort(spikes, compare_ranks);
}

static gint compare_sizes(gconstpointer left, gconstpointer right, gpointer by_incident)
{
    const double *sizes = by_incident;
    return compare_values(&sizes[((const Spike *)right)->incident],
                          &sizes[((const Spike *)left)->incident]);
}

/* The sort is stable, so incidents of one size stay apart and in time order. */
void spikes_put_largest_first(GArray *spikes)
{
    g_autofree double *sizes = g_new0(double, spikes->len + 1);
    for (guint i = 0; i < spikes->len; i++) {
        const Spike *spike = &g_array_index(spikes, Spike, i);
        sizes[spike->incident] = fmax(sizes[spike->incident], spike->size);
    }
    g_array_sort_with_data(spikes, compare_sizes, sizes);
    uint32_t previous = 0;
    uint32_t place = 0;
    for (guint i = 0; i < spikes->len; i++) {
        Spike *spike = &g_array_index(spikes, Spike, i);
        place += spike->incident != previous;
        previous = spike->incident;
        spike->incident = place;
    }
}
