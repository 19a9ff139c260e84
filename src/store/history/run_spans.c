#include "run_spans.h"

/* A file starts where the metrics of the one before it end, so a longer pause is a hole. */
#define HOLE_NS NS_PER_S

void run_spans_clear(RunSpans *spans)
{
    g_array_unref(spans->list);
    g_free(spans->unclosed.text);
    g_free(spans->holes.text);
}

static RunSpan *newest(const RunSpans *spans)
{
    const GArray *list = spans->list;
    return list->len > 0 ? &g_array_index(list, RunSpan, list->len - 1) : NULL;
}

static void note(RepeatedProblem *problem, const char *what, int64_t wall_ns, const char *why)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *when = g_date_time_format(time, "%F %T");
    g_autofree char *more =
        problem->count > 0 ? g_strdup_printf(" (the last of %u)", problem->count + 1) : NULL;
    g_free(problem->text);
    problem->text = g_strdup_printf("%s %s%s: %s.", what, when, more != NULL ? more : "", why);
    problem->count++;
}

void run_spans_continue(RunSpans *spans, const Run *run, uint32_t number)
{
    const RunSpan *last = newest(spans);
    const ClockPair start = {run->start_ns, run->start_wall_ns};
    const bool same_run = last != NULL && last->number == number;
    if (same_run && run->start_ns > last->end_ns + HOLE_NS)
        note(&spans->holes, "Data is missing after", clock_pair_wall_ns(start, last->end_ns),
             "a file was deleted or cut, or could not be written");
    else if (!same_run && last != NULL && !last->closed)
        note(&spans->unclosed, "A run breaks off at",
             clock_pair_wall_ns(spans->file_start, last->end_ns),
             "its recorder was killed, or the machine went down");
    spans->file_start = start;
    if (!same_run)
        g_array_append_vals(
            spans->list,
            &(RunSpan){*run, number, last != NULL ? last->end_ns : 0, run->start_ns, false}, 1);
    newest(spans)->end_ns = MAX(newest(spans)->end_ns, run->start_ns);
}

void run_spans_reach(RunSpans *spans, uint64_t end_ns, bool closed)
{
    RunSpan *last = newest(spans);
    if (last != NULL) {
        last->end_ns = MAX(last->end_ns, end_ns);
        last->closed = closed;
    }
}
