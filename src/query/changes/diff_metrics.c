/* Compares the metrics of two windows. */
#include "drilltop/query/diff.h"

#include <math.h>

#include "drilltop/query/range.h"
#include "notable.h"

/* Neighbouring intervals are alike, so the spread is taken between the means of a few slices. */
#define SLICES 8
#define MIN_DEVIATIONS 4

typedef struct {
    double mean;     /* NaN where there is no value */
    double variance; /* of the mean */
} MetricLevel;

static MetricLevel level_of(const DiffSide *side, const char *metric)
{
    const TimeRange window = range_intersect(side->window, store_span(side->store));
    uint64_t edges_ns[SLICES + 1];
    for (size_t i = 0; i <= SLICES; i++)
        edges_ns[i] = window.from_ns + range_length_ns(window) / SLICES * i;
    Summary slices[SLICES];
    store_summarize(side->store, metric, edges_ns, SLICES, slices);
    const Summary whole = range_summarize(side->store, metric, window);

    double squares = 0;
    double count = 0;
    for (size_t i = 0; i < SLICES; i++) {
        if (!isnan(slices[i].mean)) {
            squares += pow(slices[i].mean - whole.mean, 2);
            count++;
        }
    }
    return (MetricLevel){whole.mean, count > 1 ? squares / (count - 1) / count : 0};
}

static gint compare_changes(gconstpointer left, gconstpointer right)
{
    const MetricChange *a = left;
    const MetricChange *b = right;
    if (a->significant != b->significant)
        return a->significant ? -1 : 1;
    return (a->size < b->size) - (a->size > b->size);
}

GArray *diff_metrics(const Diff *diff)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(MetricChange));
    const Metric *metric = NULL;
    for (uint32_t i = 0; (metric = store_metric(diff->after.store, i)) != NULL; i++) {
        if (store_interrupted(diff->after.store))
            break;
        const MetricLevel before = level_of(&diff->before, metric->name);
        const MetricLevel after = level_of(&diff->after, metric->name);
        if (isnan(before.mean) || isnan(after.mean))
            continue;
        const double difference = fabs(after.mean - before.mean);
        const double notable =
            notable_change(diff->after.store, metric, fmin(before.mean, after.mean));
        const MetricChange change = {
            .metric = metric,
            .before = before.mean,
            .after = after.mean,
            .size = difference / (difference + notable),
            .significant = difference >= notable &&
                           difference >= MIN_DEVIATIONS * sqrt(before.variance + after.variance),
        };
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}
