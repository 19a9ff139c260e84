#include "times.h"

#include <stdlib.h>

#include "../messages/say.h"
#include "clock_time.h"
#include "drilltop/base/error.h"
#include "drilltop/report/window.h"

/* Wall times are held to the years 1970 to 2100, so that sums of nanoseconds cannot overflow. */
#define MAX_WALL_S INT64_C(4102444800)
#define MAX_UNDATED_MISS_NS (3600 * NS_PER_S)
/* A number so large is a Unix time, of 2001 or later. */
#define MAX_OFFSET_NS (1000000000 * NS_PER_S)
/* A time without a date is looked for this far from the start, the end and --from. */
#define SEARCHED_DAYS 366

/* The days, since 1970, around which a time without a date is looked for. */
typedef struct {
    int64_t start;
    int64_t end;
    int64_t from;
} KnownDays;

static int64_t day_at(const Store *store, uint64_t time_ns)
{
    return store_wall_ns(store, time_ns) / (S_PER_DAY * SIGNED_NS_PER_S);
}

/* Limits the search. A recording spans decades if the clock started at 1970 and was then set, and
 * each day that is searched costs a pass over the clock's steps. */
static bool is_searched(const KnownDays *days, int64_t day)
{
    return llabs(day - days->start) <= SEARCHED_DAYS || llabs(day - days->end) <= SEARCHED_DAYS ||
           llabs(day - days->from) <= SEARCHED_DAYS;
}

/*
 * Every wall time near the recording that the text could mean: one a day where it has no date, and
 * two in the hour that is repeated when summer time ends.
 */
static GArray *list_candidates(const ClockTime *time, const KnownDays *days)
{
    static const GTimeType types[] = {G_TIME_TYPE_DAYLIGHT, G_TIME_TYPE_STANDARD};
    const int64_t first = time->dated ? time->day : MIN(days->start, days->end) - 2;
    const int64_t last = time->dated ? time->day : MAX(days->start, days->end) + 2;

    GArray *candidates = g_array_new(false, false, sizeof(int64_t));
    for (int64_t day = first; day <= last; day++) {
        if (!time->dated && !is_searched(days, day))
            continue;
        const int64_t local_s = day * S_PER_DAY + time->second;
        int previous = -1;
        for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
            const int interval = g_time_zone_find_interval(time->zone, types[i], local_s);
            if (interval < 0 || interval == previous)
                continue;
            previous = interval;
            const char *name = g_time_zone_get_abbreviation(time->zone, interval);
            if (time->zone_name != NULL && g_ascii_strcasecmp(time->zone_name, name) != 0)
                continue;
            const int64_t wall_s = local_s - g_time_zone_get_offset(time->zone, interval);
            if (wall_s < 0 && !time->dated)
                continue;
            const int64_t wall_ns = CLAMP(wall_s, 0, MAX_WALL_S) * SIGNED_NS_PER_S + time->part_ns;
            g_array_append_val(candidates, wall_ns);
        }
    }
    return candidates;
}

static uint64_t distance_ns(int64_t a, int64_t b)
{
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/* Where a wall time falls on the timeline, and how far it is outside the recording. */
typedef struct {
    uint64_t at_ns;
    uint64_t away_ns;
} TimelinePosition;

static TimelinePosition locate_candidate(const Store *store, int64_t wall_ns, int64_t precision_ns)
{
    const TimeRange span = store_span(store);
    const int64_t first_ns = store_wall_ns(store, span.from_ns);
    const int64_t last_ns = store_wall_ns(store, span.to_ns);
    const uint64_t at_ns = store_time_at_wall(store, wall_ns);
    /* A time that a clock step or a suspend skipped does not convert back to itself. */
    const bool covered = at_ns >= span.from_ns && at_ns <= span.to_ns &&
                         distance_ns(store_wall_ns(store, at_ns), wall_ns) < NS_PER_S;
    const bool holds_start = wall_ns <= first_ns && first_ns < wall_ns + precision_ns;
    return (TimelinePosition){at_ns, covered || holds_start ? 0
                                                            : MIN(distance_ns(wall_ns, first_ns),
                                                                  distance_ns(wall_ns, last_ns))};
}

/* Picks the one candidate inside the recording or, if none is, the nearest. A folder can hold the
 * same time of day many times; there it picks the first after `*after_ns`, or else the latest. */
static bool resolve_clock_time(const Store *store, const ClockTime *time, const char *text,
                               const uint64_t *after_ns, uint64_t *time_ns, GError **error)
{
    const TimeRange span = store_span(store);
    const KnownDays days = {day_at(store, span.from_ns), day_at(store, span.to_ns),
                            day_at(store, after_ns != NULL ? *after_ns : span.to_ns)};
    g_autoptr(GArray) candidates = list_candidates(time, &days);
    if (candidates->len == 0)
        return error_set(error, ERROR_USAGE,
                         "does not occur in this time zone; add an offset such as +01:00");

    const bool chooses = !time->dated && store_run_span(store, 0) != NULL;
    uint32_t inside = 0;
    TimelinePosition best = {0, UINT64_MAX};
    for (guint i = 0; i < candidates->len; i++) {
        const TimelinePosition place =
            locate_candidate(store, g_array_index(candidates, int64_t, i), time->precision_ns);
        if (chooses && after_ns != NULL && place.at_ns > *after_ns &&
            place.away_ns <= MAX_UNDATED_MISS_NS) {
            *time_ns = place.at_ns;
            return true;
        }
        inside += place.away_ns == 0;
        best = place.away_ns < best.away_ns || place.away_ns == 0 ? place : best;
    }
    *time_ns = best.at_ns;
    if (inside > 1 && !chooses)
        return error_set(error, ERROR_USAGE, "is ambiguous: it occurs %u times; add %s", inside,
                         time->dated ? "the zone's offset" : "the date, or the zone's offset");
    if (inside > 1 && after_ns == NULL) {
        g_autofree char *chosen = window_clock_time(store, best.at_ns);
        say("'%s' occurs %u times; this is the latest, %s; add a date for another", text, inside,
            chosen);
    }
    /* So far off, it may well have been meant for another day, or as minutes and seconds. */
    if (!time->dated && best.away_ns > MAX_UNDATED_MISS_NS)
        return error_set(error, ERROR_USAGE,
                         "is a time of day outside the recording (for an offset, write 1m30s)");
    return true;
}

/* An error message starts with its verb, for the caller to prefix. */
static bool resolve_time(const Store *store, const char *typed, const uint64_t *after_ns,
                         uint64_t *time_ns, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(typed));
    uint64_t length_ns;
    const bool has_sign = text[0] == '-' || text[0] == '+';
    if (unit_parse_duration(text + has_sign, &length_ns, NULL) &&
        (has_sign || length_ns < MAX_OFFSET_NS)) {
        const uint64_t end_ns = store_span(store).to_ns;
        length_ns = MIN(length_ns, INT64_MAX / 2);
        *time_ns = text[0] == '-' ? end_ns - MIN(length_ns, end_ns)
                                  : store_run(store)->start_ns + length_ns;
        return true;
    }
    g_auto(ClockTime) time = {0};
    return clock_time_read(text, store_wall_ns(store, store_span(store).to_ns), &time, error) &&
           resolve_clock_time(store, &time, text, after_ns, time_ns, error);
}

static bool resolve_edge(const Store *store, const char *option, const char *text,
                         const uint64_t *after_ns, uint64_t *time_ns, GError **error)
{
    if (text == NULL || resolve_time(store, text, after_ns, time_ns, error))
        return true;
    g_prefix_error(error, "%s '%s' ", option, text);
    return false;
}

static bool resolve_window(const Store *store, const char *from, const char *to, TimeRange *window,
                           GError **error)
{
    const TimeRange span = store_span(store);
    if (!resolve_edge(store, "--from", from, NULL, &window->from_ns, error) ||
        !resolve_edge(store, "--to", to, from != NULL ? &window->from_ns : NULL, &window->to_ns,
                      error))
        return false;
    if (from != NULL && window->from_ns >= span.to_ns)
        return error_set(error, ERROR_USAGE, "--from '%s' is not before the end", from);
    if (to != NULL && window->to_ns <= span.from_ns)
        return error_set(error, ERROR_USAGE, "--to '%s' is not after the start", to);
    if (window->from_ns >= window->to_ns)
        return error_set(error, ERROR_USAGE, "--from '%s' is not before --to '%s'", from, to);
    return true;
}

bool times_resolve(const Store *store, const char *from, const char *to, TimeRange *window,
                   GError **error)
{
    const TimeRange span = store_span(store);
    g_autofree char *covered = window_describe_range(store, span);
    g_autoptr(GError) problem = NULL;
    *window = TIME_RANGE_ALL;
    if (!resolve_window(store, from, to, window, &problem))
        return error_set(error, ERROR_USAGE, "%s; the recording covers %s", problem->message,
                         covered);

    /* Less than an interval is rounding, as in `--from 0` or `--to` the duration. */
    const uint64_t slack_ns = store_run(store)->interval_ns;
    if ((from != NULL && window->from_ns + slack_ns < span.from_ns) ||
        (to != NULL && window->to_ns > span.to_ns + slack_ns))
        say("the window is cut to the recording, which covers %s", covered);
    return true;
}
