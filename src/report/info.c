/* `info`: what a recording holds. */
#include "drilltop/query/select.h"
#include "header.h"

static void put_run(Document *document, const Store *store)
{
    const Run *run = store_run(store);
    const TimeRange span = store_span(store);
    const bool empty = range_length_ns(span) == 0;
    g_autofree char *start_time = window_clock_time(store, run->start_ns);

    document_fact(document, "host", "host", cell_text(run->host));
    document_fact(document, "kernel", "kernel", cell_text(run->kernel));
    document_fact(document, "arch", "arch", cell_text(run->arch));
    document_fact(document, "cpus", "CPUs", cell_count(run->cpu_count));
    document_fact(document, "scope", "scope", cell_text(run->scope));
    document_fact(document, "start_time", "started", cell_text(start_time));
    document_fact(document, "start_monotonic_ns", NULL, cell_id(run->start_ns));
    document_fact(document, "from_s", span.from_ns > run->start_ns ? "data from" : NULL,
                  cell_seconds(empty ? 0 : window_seconds(store, span.from_ns)));
    document_fact(document, "to_s", NULL,
                  cell_seconds(empty ? 0 : window_seconds(store, span.to_ns)));
    document_fact(document, "duration_s", "duration", cell_duration(range_length_ns(span)));
    document_fact(document, "interval_s", "interval", cell_duration(run->interval_ns));
    document_fact(document, "complete", "complete", cell_flag(store_complete(store)));
    document_fact(document, "format_version", "format", cell_id(run->format_version));
}

static void put_run_spans(Document *document, const Store *store)
{
    static const Column columns[] = {
        {"start_time", "run from", true},
        {"end_time", "to", true},
        {.key = "from_s"},
        {.key = "to_s"},
        {"closed", "closed", true},
        {"kernel", "kernel", true},
        {"cpus", "CPUs", false},
        {.key = "interval_s"},
        {.key = "scope"},
    };
    table_begin(document, "runs", columns, G_N_ELEMENTS(columns));
    const RunSpan *run_span;
    for (uint32_t i = 0; (run_span = store_run_span(store, i)) != NULL; i++) {
        const Run *run = &run_span->run;
        g_autofree char *start_time = window_clock_time(store, run->start_ns);
        g_autofree char *end_time = window_clock_time(store, run_span->end_ns);
        const Cell cells[] = {
            cell_text(start_time),
            cell_text(end_time),
            cell_seconds(window_seconds(store, run->start_ns)),
            cell_seconds(window_seconds(store, run_span->end_ns)),
            cell_flag(run_span->closed),
            cell_text(run->kernel),
            cell_count(run->cpu_count),
            cell_duration(run->interval_ns),
            cell_text(run->scope),
        };
        table_row(document, cells);
    }
    table_end(document);
}

/* The names of the labels that users can group and filter by, or of the profile's parts. */
static json_t *list_names(const Profile *profile, bool parts)
{
    json_t *names = json_array();
    for (uint32_t i = 0; parts && profile_part(profile, i) != NULL; i++)
        json_array_append_new(names, json_from_raw(profile->parts[i].name));
    for (uint32_t i = 0; !parts && profile_label(profile, i) != NULL; i++)
        if ((profile->labels[i].flags & LABEL_HIDDEN) == 0)
            json_array_append_new(names, json_from_raw(profile->labels[i].name));
    return names;
}

static void put_events(Document *document, Store *store)
{
    static const Column columns[] = {
        {"name", "event", true},         {"source", "source", true},
        {"unit", "unit", true},          {"frequency_hz", "Hz", false},
        {"samples", "samples", false},   {"lost", "lost", false},
        {"throttled", "skipped", false}, {"truncated", "truncated", false},
        {.key = "description"},          {.key = "parts"},
        {"labels", "labels", true},
    };
    table_begin(document, "events", columns, G_N_ELEMENTS(columns));
    const Profile *profile;
    for (uint32_t i = 0; (profile = store_profile(store, i)) != NULL; i++) {
        Query all = {profile, TIME_RANGE_ALL, FILTER_NONE};
        all.filter.with_idle = true;
        g_autoptr(Tally) tally = tally_new(store, &all);
        const TallyTotals *totals = tally_totals(tally);
        json_auto_t *parts = list_names(profile, true);
        json_auto_t *labels = list_names(profile, false);
        const Cell cells[] = {
            cell_text(profile->name),
            cell_text(profile->source),
            cell_text(unit_name(profile->unit)),
            profile->frequency_hz > 0 ? cell_count(profile->frequency_hz) : NO_CELL,
            cell_count(totals->samples),
            cell_count(totals->losses.lost),
            cell_count(totals->losses.throttled),
            cell_count(totals->truncated),
            cell_text(query_description(&all)),
            cell_list(parts),
            cell_list(labels),
        };
        table_row(document, cells);
    }
    table_end(document);
}

/* Zero is no limit. */
static Cell cell_limit(double limit)
{
    return limit != 0 ? cell_real(limit, (ShortText){""}) : NO_CELL;
}

static void put_metrics(Document *document, const Store *store)
{
    static const Column columns[] = {
        {"name", "metric", true}, {"unit", "unit", true}, {"title", "title", true},
        {.key = "profile"},       {.key = "low"},         {.key = "high"},
        {.key = "critical"},
    };
    table_begin(document, "metrics", columns, G_N_ELEMENTS(columns));
    const Metric *metric;
    for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++) {
        const Cell cells[] = {
            cell_text(metric->name),      cell_text(unit_name(metric->unit)),
            cell_text(metric->title),     cell_text(metric->profile),
            cell_limit(metric->low),      cell_limit(metric->high),
            cell_limit(metric->critical),
        };
        table_row(document, cells);
    }
    table_end(document);
}

void report_info(const Output *output, Store *store)
{
    g_autoptr(Document) document = document_begin(output, DOCUMENT_FACTS);
    put_run(document, store);
    if (store_run_span(store, 0) != NULL)
        put_run_spans(document, store);
    put_events(document, store);
    header_put_notices(document, store);
    put_metrics(document, store);
}
