#include "spike_marks.h"

#include "drilltop/query/processes.h"
#include "drilltop/query/spikes.h"

#define REFRESH_NS (2 * NS_PER_S)
/* Keeping the marks fresh takes at most one part in this many of the time. */
#define REFRESH_COST_RATIO 1000
/* Zoomed out further, nearly every column would have a mark, at a cost that grows with the run. */
#define MAX_MARKED_INTERVALS 256
/* How far the search for the next spike reaches at first, in polling intervals. */
#define FIRST_REACH 1024

/* Of one chart, or with NULL of all. */
static GArray *find_spikes(const Charts *charts, const Chart *only, TimeRange range)
{
    GArray *spikes = g_array_new(FALSE, FALSE, sizeof(Spike));
    Store *store = charts->store;
    const Chart *chart = NULL;
    for (guint i = 0; (chart = charts_at(charts, i)) != NULL; i++) {
        const Metric *metric = chart_metric(chart, store);
        if (metric == NULL || (only != NULL && chart != only))
            continue;
        SeriesSource source = chart_source(chart, store);
        if (chart->kind == CHART_METRIC)
            spikes_find(store, metric, range, spikes);
        else
            spikes_find_in(store, metric, series_read, &source, range, spikes);
    }
    return spikes;
}

static guint key_of(const Charts *charts)
{
    guint key = 1;
    for (guint i = 0; i < charts->shown->len; i++)
        key = key * 31 + g_str_hash(charts_at(charts, i)->name);
    return key;
}

static TimeRange widen(TimeRange range, uint64_t margin_ns)
{
    return (TimeRange){range.from_ns - MIN(margin_ns, range.from_ns),
                       range.to_ns + MIN(margin_ns, UINT64_MAX - range.to_ns)};
}

static uint64_t interval_ns(const Store *store)
{
    return MAX(store_run(store)->interval_ns, NS_PER_MS);
}

static void refresh(SpikeMarks *marks, const Charts *charts, TimeRange visible, uint64_t now_ns)
{
    const TimeRange span = store_span(charts->store);
    visible = range_intersect(visible, span);
    const bool covered = marks->ranges != NULL && marks->charts_key == key_of(charts) &&
                         visible.from_ns >= marks->searched.from_ns &&
                         visible.to_ns <= marks->searched.to_ns;
    if (covered && (marks->revision == store_revision(charts->store) || now_ns < marks->refresh_ns))
        return;

    /* A screen more on each side lets the view scroll without a search for every step. */
    const uint64_t began_ns = clock_now_ns();
    const TimeRange searched = widen(visible, range_length_ns(visible));
    g_autoptr(GArray) spikes = find_spikes(charts, NULL, searched);
    if (store_interrupted(charts->store))
        return;
    marks_clear(marks);
    *marks = (SpikeMarks){
        .ranges = g_array_new(FALSE, FALSE, sizeof(TimeRange)),
        .searched = searched,
        .charts_key = key_of(charts),
        .revision = store_revision(charts->store),
    };
    for (guint i = 0; i < spikes->len; i++)
        g_array_append_val(marks->ranges, g_array_index(spikes, Spike, i).range);
    marks->refresh_ns = now_ns + refresh_delay_ns(began_ns, REFRESH_NS, REFRESH_COST_RATIO);
}

void marks_draw(SpikeMarks *marks, Canvas *canvas, Rect axis, const Timeline *timeline,
                const Charts *charts, uint64_t now_ns)
{
    if (axis.height == 0 || range_length_ns(store_span(charts->store)) == 0 ||
        timeline->cell_ns / MAX_MARKED_INTERVALS > interval_ns(charts->store))
        return;
    const int64_t first_dot = MAX(timeline->first_cell, 0) * DOTS_PER_CELL;
    const int64_t end_dot = (timeline->first_cell + timeline->width) * DOTS_PER_CELL;
    refresh(marks, charts,
            (TimeRange){timeline_edge_ns(timeline, first_dot), timeline_edge_ns(timeline, end_dot)},
            now_ns);
    for (guint i = 0; marks->ranges != NULL && i < marks->ranges->len; i++) {
        const TimeRange range = g_array_index(marks->ranges, TimeRange, i);
        const int64_t column =
            timeline_column(timeline, range.from_ns + range_length_ns(range) / 2);
        if (column < 0 || column >= axis.width)
            continue;
        if (!timeline->following && column == timeline_column(timeline, timeline->cursor_ns))
            continue;
        /* A time on the axis stays legible, and its digit takes the mark's colour instead. */
        const int x = axis.x + (int)column;
        const gunichar glyph = canvas_row(canvas, axis.y)[x].glyph;
        const bool in_time = g_unichar_isalnum(glyph) || glyph == ':' || glyph == '.';
        canvas_put(canvas, x, axis.y, ROLE_WARNING, in_time ? glyph : U'◆');
    }
}

void marks_clear(SpikeMarks *marks)
{
    g_clear_pointer(&marks->ranges, g_array_unref);
}

/* The incident's spike in the chart that has the focus, or else its first. */
static const Spike *choose(const GArray *spikes, guint first, const Charts *charts)
{
    const Spike *lead = &g_array_index(spikes, Spike, first);
    const Chart *focus = charts_at(charts, charts->focus);
    for (const Spike *spike = lead; spike < lead + (spikes->len - first); spike++) {
        if (spike->incident != lead->incident)
            break;
        if (spike->metric == chart_metric(focus, charts->store))
            return spike;
    }
    return lead;
}

/* The incident that is selected, or 0. */
static uint32_t selected_incident(const GArray *spikes, TimeRange selection)
{
    for (guint i = 0; i < spikes->len && range_length_ns(selection) > 0; i++) {
        if (g_array_index(spikes, Spike, i).range.from_ns == selection.from_ns)
            return g_array_index(spikes, Spike, i).incident;
    }
    return 0;
}

static const Spike *find_beyond(GArray *spikes, const Timeline *timeline, const Charts *charts,
                                uint64_t from_ns, bool forward)
{
    spikes_group(spikes);
    const uint32_t current = selected_incident(spikes, timeline->selection);
    const Spike *found = NULL;
    for (guint i = 0; i < spikes->len && !(forward && found != NULL); i++) {
        const uint32_t incident = g_array_index(spikes, Spike, i).incident;
        if (i > 0 && g_array_index(spikes, Spike, i - 1).incident == incident)
            continue;
        const Spike *spike = choose(spikes, i, charts);
        const bool beyond = current != 0 ? (forward ? incident > current : incident < current)
                            : forward    ? spike->range.to_ns > from_ns
                                         : spike->range.from_ns < from_ns;
        found = beyond ? spike : found;
    }
    return found;
}

static void select_spike(Timeline *timeline, Charts *charts, const Spike *spike)
{
    for (guint i = 0; i < charts->shown->len; i++)
        if (chart_metric(charts_at(charts, i), charts->store) == spike->metric)
            charts->focus = i;
    timeline_select(timeline, spike->range);
}

static bool step(Timeline *timeline, Charts *charts, const Chart *only, bool forward)
{
    const TimeRange span = store_span(charts->store);
    /* With no cursor, a replay is read from its start and a live run from its newest data. */
    if (timeline->following && timeline->growing)
        forward = false;
    const uint64_t from_ns = !timeline->following ? timeline->cursor_ns
                             : forward            ? span.from_ns
                                                  : span.to_ns;
    /*
     * The search widens step by step, so its cost depends on the distance, not on the run's length.
     */
    const TimeRange start = range_union((TimeRange){from_ns, from_ns + 1}, timeline->selection);
    const uint64_t first_ns = MIN(interval_ns(charts->store), NS_PER_S) * FIRST_REACH;
    for (uint64_t reach_ns = first_ns;; reach_ns = MIN(reach_ns, UINT64_MAX / 4) * 4) {
        const TimeRange around = widen(start, reach_ns);
        const TimeRange near = widen(start, first_ns);
        g_autoptr(GArray) spikes = find_spikes(charts, only,
                                               forward ? (TimeRange){near.from_ns, around.to_ns}
                                                       : (TimeRange){around.from_ns, near.to_ns});
        if (store_interrupted(charts->store))
            return false;
        const Spike *found = find_beyond(spikes, timeline, charts, from_ns, forward);
        const bool last = forward ? around.to_ns >= span.to_ns : around.from_ns <= span.from_ns;
        /* At the search's edge, a part of the incident may be missing. */
        if (found != NULL && (last || range_overlaps(found->range, widen(start, reach_ns / 2)))) {
            select_spike(timeline, charts, found);
            return true;
        }
        if (last)
            return false;
    }
}

SpikeStep marks_step(Timeline *timeline, Charts *charts, bool forward)
{
    const Chart *focus = charts_at(charts, charts->focus);
    if (charts->chosen && focus != NULL && focus->kind != CHART_CORES) {
        if (step(timeline, charts, focus, forward))
            return STEP_FOUND;
        if (store_interrupted(charts->store))
            return STEP_NONE;
        charts->chosen = false;
        /* One press too many must not lose the selection. */
        if (range_length_ns(timeline->selection) > 0)
            return STEP_NONE_IN_CHART;
    }
    charts->chosen = false;
    return step(timeline, charts, NULL, forward) ? STEP_FOUND : STEP_NONE;
}
