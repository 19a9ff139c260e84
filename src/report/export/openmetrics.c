/* Metrics for Prometheus: all points as OpenMetrics, or one value each as a textfile. */
#include <inttypes.h>
#include <math.h>

#include "drilltop/query/range.h"
#include "exporters.h"
#include "families.h"

/* Values are fetched this many intervals at a time. */
#define BATCH 1024
/* Prometheus rounds a timestamp down through a double, which can take a millisecond off it. */
#define LEAST_STEP_MS 2

/* The intervals that end in the window, so that adjacent windows share no point. */
typedef struct {
    const Store *store;
    size_t next;
    size_t end;
    int64_t stamp_ms; /* of the last one taken */
} Points;

static Points points_of(const Window *window)
{
    const TimeRange range = window->query.window;
    return (Points){window->store, store_interval_at(window->store, range.from_ns),
                    store_interval_at(window->store, range.to_ns), -LEAST_STEP_MS};
}

/* Stamps the next point. False if its own clock time would not have been after the last stamp. */
static bool take_point(Points *points)
{
    const uint64_t end_ns = store_interval(points->store, points->next++).to_ns;
    const int64_t wall_ms = store_wall_ns(points->store, end_ns) / (int64_t)NS_PER_MS;
    const bool rises = wall_ms >= points->stamp_ms;
    points->stamp_ms = MAX(wall_ms, points->stamp_ms + LEAST_STEP_MS);
    return rises;
}

size_t export_count_delayed(const Window *window)
{
    size_t count = 0;
    for (Points points = points_of(window); points.next < points.end;)
        count += !take_point(&points);
    return count;
}

typedef struct {
    FILE *file;
    bool with_units;
    const char *family; /* of the last value */
} Exposition;

/* All but the end of the line. A family is introduced by its first value, so none is empty. */
static void put_value(Exposition *exposition, const FamilyMember *member, double value)
{
    FILE *file = exposition->file;
    if (g_strcmp0(exposition->family, member->name) != 0) {
        exposition->family = member->name;
        fprintf(file, "# HELP %s %s\n# TYPE %s gauge\n", member->name, member->help, member->name);
        if (exposition->with_units && member->unit != NULL)
            fprintf(file, "# UNIT %s %s\n", member->name, member->unit);
    }
    fprintf(file, "%s%s %.15g", member->name, member->labels, value * member->factor);
}

static void put_series(Exposition *exposition, const FamilyMember *member, Points points)
{
    while (points.next < points.end && !ferror(exposition->file)) {
        double values[BATCH];
        const size_t count = MIN(BATCH, points.end - points.next);
        store_values(points.store, member->metric->name, points.next, count, values);
        for (size_t i = 0; i < count; i++) {
            take_point(&points);
            if (!isfinite(values[i]))
                continue;
            put_value(exposition, member, values[i]);
            fprintf(exposition->file, " %" PRId64 ".%03" PRId64 "\n", points.stamp_ms / 1000,
                    points.stamp_ms % 1000);
        }
    }
}

void openmetrics_write(FILE *file, const Export *export)
{
    g_autoptr(GArray) members = families_list(export);
    Exposition exposition = {.file = file, .with_units = true};
    for (guint i = 0; i < members->len; i++)
        put_series(&exposition, &g_array_index(members, FamilyMember, i),
                   points_of(export->window));
    fputs("# EOF\n", file);
}

/* The collector refuses timestamps, so the time of the values is a metric of its own. */
void textfile_write(FILE *file, const Export *export)
{
    const Store *store = export->window->store;
    const TimeRange range = range_intersect(export->window->query.window, store_span(store));
    if (range_length_ns(range) == 0)
        return;
    g_autoptr(GArray) members = families_list(export);
    Exposition exposition = {.file = file};
    for (guint i = 0; i < members->len; i++) {
        const FamilyMember *member = &g_array_index(members, FamilyMember, i);
        const Summary summary = range_summarize(store, member->metric->name, range);
        if (!isfinite(summary.mean))
            continue;
        put_value(&exposition, member, summary.mean);
        fputc('\n', file);
    }
    g_autofree char *labels = families_common_labels(export);
    const FamilyMember time = {.name = (char *)"drilltop_reading_timestamp_seconds",
                               .help = (char *)"When the newest of these values was read",
                               .labels = labels,
                               .factor = 1e-9};
    put_value(&exposition, &time, (double)store_wall_ns(store, range.to_ns));
    fputc('\n', file);
}
