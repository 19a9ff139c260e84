#include "drilltop/report/window.h"

#include "drilltop/query/range.h"
#include "drilltop/query/select.h"

double window_seconds(const Store *store, uint64_t time_ns)
{
    return (double)(int64_t)(time_ns - store_run(store)->start_ns) / (double)NS_PER_S;
}

static char *format_clock(const Store *store, uint64_t time_ns, const char *before,
                          const char *after)
{
    const int64_t wall_ms = store_wall_ns(store, time_ns) / (int64_t)NS_PER_MS;
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) utc = g_date_time_add(epoch, wall_ms * G_TIME_SPAN_MILLISECOND);
    g_autoptr(GDateTime) local = g_date_time_to_local(utc);
    g_autofree char *format =
        g_strdup_printf("%s%%T.%03d%s", before, g_date_time_get_microsecond(local) / 1000, after);
    return g_date_time_format(local, format);
}

char *window_clock_time(const Store *store, uint64_t time_ns)
{
    return format_clock(store, time_ns, "%FT", "%:z");
}

char *window_describe_range(const Store *store, TimeRange range)
{
    range = range_intersect(range, store_span(store));
    if (range_length_ns(range) == 0)
        return g_strdup("no time");
    g_autofree char *from = format_clock(store, range.from_ns, "%F ", "");
    g_autofree char *to = format_clock(store, range.to_ns, "%F ", " %Z");
    const size_t date_length = strcspn(from, " ") + 1;
    /* Rates are over the whole window, so say how much of it lies between a folder's runs. */
    const uint64_t downtime_ns = range_downtime_ns(store, range);
    g_autofree char *downtime =
        g_strdup_printf("; %.3f s of it not recorded", (double)downtime_ns / (double)NS_PER_S);
    return g_strdup_printf("%s to %s (%.3f s to %.3f s%s)", from,
                           strncmp(from, to, date_length) == 0 ? to + date_length : to,
                           window_seconds(store, range.from_ns), window_seconds(store, range.to_ns),
                           downtime_ns >= NS_PER_MS ? downtime : "");
}

char *window_describe_samples(const Window *window)
{
    const Profile *profile = window->query.profile;
    const TallyTotals *totals = tally_totals(window->tally);
    g_autofree char *thinned =
        g_strdup_printf(", %s thinned and scaled up", unit_format_exact(totals->thinned).text);
    return g_strdup_printf("%s (%s): %s from %s sample%s; %s lost, %s skipped, %s truncated%s",
                           query_name(&window->query), profile->source,
                           unit_format(profile->unit, (double)totals->weight, true).text,
                           unit_format_exact(totals->samples).text, totals->samples == 1 ? "" : "s",
                           unit_format_exact(totals->losses.lost).text,
                           unit_format_exact(totals->losses.throttled).text,
                           unit_format_exact(totals->truncated).text,
                           totals->thinned > 0 ? thinned : "");
}
