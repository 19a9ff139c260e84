#include "run_spans.h"

#include "../format/meta.h"
#include "drilltop/base/search.h"

/* A file starts where the counters of the one before it end. */
#define HOLE_NS NS_PER_S

/* Something that can happen many times, of which the latest is told. */
typedef struct {
    uint32_t count;
    char *text;
} RepeatedProblem;

struct RunSpans {
    GArray *list; /* of Run span */
    GStringChunk *strings;
    ClockPair file_start; /* of the newest file */
    RepeatedProblem unclosed;
    RepeatedProblem holes;
};

RunSpans *run_spans_new(void)
{
    RunSpans *run_spans = g_new0(RunSpans, 1);
    run_spans->list = g_array_new(false, false, sizeof(RunSpan));
    run_spans->strings = g_string_chunk_new(256);
    return run_spans;
}

void run_spans_free(RunSpans *run_spans)
{
    g_array_unref(run_spans->list);
    g_string_chunk_free(run_spans->strings);
    g_free(run_spans->unclosed.text);
    g_free(run_spans->holes.text);
    g_free(run_spans);
}

static void append(RunSpans *run_spans, RunSpan run_span)
{
    const char **const texts[] = {&run_span.run.host, &run_span.run.kernel, &run_span.run.arch,
                                  &run_span.run.scope};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_string_chunk_insert_const(run_spans->strings, *texts[i]);
    g_array_append_val(run_spans->list, run_span);
}

void run_spans_copy(RunSpans *copy, const RunSpans *run_spans)
{
    for (guint i = 0; i < run_spans->list->len; i++)
        append(copy, *run_spans_get(run_spans, i));
}

static RunSpan *newest(const RunSpans *run_spans)
{
    const GArray *list = run_spans->list;
    return list->len > 0 ? &g_array_index(list, RunSpan, list->len - 1) : NULL;
}

static void note(RepeatedProblem *finding, const char *what, int64_t wall_ns, const char *why)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *when = g_date_time_format(time, "%F %T");
    g_autofree char *more =
        finding->count > 0 ? g_strdup_printf(" (the last of %u)", finding->count + 1) : NULL;
    g_free(finding->text);
    finding->text = g_strdup_printf("%s %s%s: %s.", what, when, more != NULL ? more : "", why);
    finding->count++;
}

void run_spans_continue(RunSpans *run_spans, const Run *run, uint32_t number)
{
    const RunSpan *last = newest(run_spans);
    const ClockPair start = {run->start_ns, run->start_wall_ns};
    const bool same_run = last != NULL && last->number == number;
    if (same_run && run->start_ns > last->end_ns + HOLE_NS)
        note(&run_spans->holes, "Data is missing after", clock_pair_wall_ns(start, last->end_ns),
             "a file was deleted or cut, or could not be written");
    else if (!same_run && last != NULL && !last->closed)
        note(&run_spans->unclosed, "A run breaks off at",
             clock_pair_wall_ns(run_spans->file_start, last->end_ns),
             "its recorder was killed, or the machine went down");
    run_spans->file_start = start;
    if (!same_run)
        append(run_spans,
               (RunSpan){*run, number, last != NULL ? last->end_ns : 0, run->start_ns, false});
    newest(run_spans)->end_ns = MAX(newest(run_spans)->end_ns, run->start_ns);
}

void run_spans_reach(RunSpans *run_spans, uint64_t end_ns, bool closed)
{
    RunSpan *last = newest(run_spans);
    if (last != NULL) {
        last->end_ns = MAX(last->end_ns, end_ns);
        last->closed = closed;
    }
}

uint32_t run_spans_word_findings(const RunSpans *run_spans, Notice findings[RUN_SPANS_MAX_FINDINGS])
{
    uint32_t count = 0;
    if (run_spans->unclosed.text != NULL)
        findings[count++] = (Notice){g_strdup(run_spans->unclosed.text), true};
    if (run_spans->holes.text != NULL)
        findings[count++] = (Notice){g_strdup(run_spans->holes.text), true};
    return count;
}

const RunSpan *run_spans_get(const RunSpans *run_spans, uint32_t index)
{
    return index < run_spans->list->len ? &g_array_index(run_spans->list, RunSpan, index) : NULL;
}

const RunSpan *run_spans_at(const RunSpans *run_spans, uint64_t time_ns)
{
    const guint last = MAX(run_spans->list->len, 1) - 1;
    return run_spans_get(run_spans,
                         SEARCH_FIRST(i, 0, last, run_spans_get(run_spans, i)->end_ns > time_ns));
}
