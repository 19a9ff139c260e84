#include "clock_time.h"

#include <stdlib.h>
#include <time.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/error.h"
#include "drilltop/base/units.h"

#define WEEKDAY "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]?\\s+)?"
#define YEAR "(?<year>\\d{4})"
#define MONTH "(?<month>\\d\\d?)"
#define MONTH_NAME "(?<name>[a-z]{3,9})\\.?"
#define DAY "(?<day>\\d\\d?)(?:st|nd|rd|th)?"
#define DAY_PAST_12 "(?<day>1[3-9]|[23]\\d)"
/* What follows a date: a time of day, a zone, or nothing. */
#define REST "(?:(?:[-T_:]|,?\\s+)(?<rest>.*))?"

/* The first that fits counts. */
static const char *const date_patterns[] = {
    YEAR "[-/.]?" MONTH "[-/.]?" DAY REST,
    MONTH_NAME "\\s+" DAY "\\s+(?<rest>\\d\\d?:.*)\\s+" YEAR, /* as date prints it */
    MONTH_NAME "\\s+" DAY "(?:,?\\s+" YEAR ")?" REST,
    DAY "[-/.\\s]+" MONTH_NAME "(?:[-/,\\s]+" YEAR ")?" REST,
    DAY "\\." MONTH "\\." YEAR REST,
    DAY_PAST_12 "[-/]" MONTH "[-/]" YEAR REST,
    MONTH "[-/]" DAY_PAST_12 "[-/]" YEAR REST,
    DAY "[-/](?<month>\\k<day>)[-/]" YEAR REST,
    ("(?<name>today|yesterday)" REST),
};

static const char time_pattern[] =
    "(?:(?<hour>\\d\\d?) (?: :? (?<minute>\\d\\d) (?: :? (?<second>\\d\\d) "
    "(?:[.,](?<part>\\d+))?)?)?"
    "   \\s* (?<half>[ap]\\.?m\\.?)?)?"
    "\\s* (?<zone>[a-z]+)? \\s* (?<offset>[-+]\\d\\d(?::?\\d\\d)?)? (?:\\s+[a-z]+)?";

/* NULL unless the whole text fits. It borrows the text. */
static GMatchInfo *match_whole(const char *prefix, const char *pattern, const char *text)
{
    g_autofree char *whole = g_strconcat("^", prefix, "(?:", pattern, ")$", NULL);
    g_autoptr(GRegex) regex =
        g_regex_new(whole, G_REGEX_EXTENDED | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_steal_pointer(&match) : NULL;
}

/* NULL where the group matched nothing. */
static char *fetch_text(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text != NULL && text[0] != '\0' ? g_steal_pointer(&text) : NULL;
}

static int fetch_number(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = fetch_text(match, group);
    return text != NULL ? (int)g_ascii_strtoll(text, NULL, 10) : -1;
}

static bool set_date(ClockTime *time, int year, int month, int day)
{
    g_autoptr(GDateTime) midnight = g_date_time_new_utc(year, month, day, 0, 0, 0);
    time->dated = midnight != NULL;
    if (time->dated)
        time->day = g_date_time_to_unix(midnight) / S_PER_DAY;
    return time->dated;
}

static bool set_nearest_date(ClockTime *time, int64_t near_wall_ns, int month, int day)
{
    const int64_t near_s = near_wall_ns / SIGNED_NS_PER_S;
    g_autoptr(GDateTime) near = g_date_time_new_from_unix_utc(near_s);
    const int year = g_date_time_get_year(near);
    for (int each = year - 1; each <= year + 1; each++)
        if (set_date(time, each, month, day) && llabs(time->day - near_s / S_PER_DAY) <= 183)
            return true;
    return false;
}

static bool read_date(const GMatchInfo *match, int64_t near_wall_ns, ClockTime *time)
{
    g_autofree char *name = fetch_text(match, "name");
    const int day = fetch_number(match, "day");
    if (day < 0) {
        g_autoptr(GDateTime) now = g_date_time_new_now_local();
        set_date(time, g_date_time_get_year(now), g_date_time_get_month(now),
                 g_date_time_get_day_of_month(now));
        time->day -= g_ascii_strcasecmp(name, "yesterday") == 0;
        return true;
    }
    struct tm named = {.tm_mon = fetch_number(match, "month") - 1};
    if (name != NULL && g_strcmp0(strptime(name, "%b", &named), "") != 0)
        return false;
    const int year = fetch_number(match, "year");
    return year >= 0 ? set_date(time, year, named.tm_mon + 1, day)
                     : set_nearest_date(time, near_wall_ns, named.tm_mon + 1, day);
}

/* Takes the date, if the text starts with one, and returns what is left. */
static char *take_date(const char *text, int64_t near_wall_ns, ClockTime *time)
{
    for (size_t i = 0; i < G_N_ELEMENTS(date_patterns); i++) {
        g_autoptr(GMatchInfo) match = match_whole(WEEKDAY, date_patterns[i], text);
        if (match != NULL && read_date(match, near_wall_ns, time)) {
            char *rest = fetch_text(match, "rest");
            return rest != NULL ? rest : g_strdup("");
        }
    }
    time->dated = false;
    return g_strdup(text);
}

static bool read_time_of_day(const GMatchInfo *match, ClockTime *time)
{
    int hour = fetch_number(match, "hour");
    const int minute = fetch_number(match, "minute");
    const int second = fetch_number(match, "second");
    g_autofree char *part = fetch_text(match, "part");
    g_autofree char *half = fetch_text(match, "half");
    if (hour < 0) {
        time->precision_ns = S_PER_DAY * SIGNED_NS_PER_S;
        return time->dated;
    }
    if (half != NULL ? hour > 12 : minute < 0)
        return false;
    if (half != NULL)
        hour = hour % 12 + (g_ascii_tolower(half[0]) == 'p' ? 12 : 0);

    time->second = hour * 3600 + MAX(minute, 0) * 60 + MAX(second, 0);
    time->precision_ns = (second < 0 ? 60 : 1) * SIGNED_NS_PER_S;
    for (const char *digit = part; digit != NULL && *digit != '\0' && time->precision_ns > 1;
         digit++) {
        time->precision_ns /= 10;
        time->part_ns += (*digit - '0') * time->precision_ns;
    }
    return minute < 60 && second < 60 && time->second <= S_PER_DAY;
}

static bool read_zone(const GMatchInfo *match, ClockTime *time)
{
    static const char *const universal[] = {"Z", "UTC", "GMT", NULL};
    g_autofree char *typed = fetch_text(match, "zone");
    g_autofree char *name = typed != NULL ? g_ascii_strup(typed, -1) : NULL;
    g_autofree char *offset = fetch_text(match, "offset");
    if (offset != NULL) {
        time->zone = g_time_zone_new_identifier(offset);
    } else if (name != NULL && g_strv_contains(universal, name)) {
        time->zone = g_time_zone_new_utc();
    } else {
        time->zone = g_time_zone_new_local();
        time->zone_name = g_steal_pointer(&name);
    }
    return time->zone != NULL;
}

/* Unix time in seconds or milliseconds, or a time that counts back from now. */
static bool read_instant(const char *text, int64_t *wall_ns)
{
    g_autoptr(GMatchInfo) match = match_whole(
        "(?J)",
        "@?(?<seconds>\\d{10}(?:\\.\\d+)?) | (?<seconds>\\d{10})(?<thousandths>\\d{3}) |"
        "now(?:\\s*-(?<back>.+))? | (?<back>.+)\\sago",
        text);
    if (match == NULL)
        return false;
    g_autofree char *seconds = fetch_text(match, "seconds");
    g_autofree char *back = fetch_text(match, "back");
    uint64_t length_ns = 0;
    if ((seconds != NULL || back != NULL) &&
        !unit_parse_duration(seconds != NULL ? seconds : back, &length_ns, NULL))
        return false;
    /* The parser's doubles hold a Unix time only to a fraction of a microsecond. */
    const int64_t rounded_ns = ((int64_t)length_ns + 500) / 1000 * 1000;
    *wall_ns = seconds != NULL
                   ? rounded_ns + MAX(fetch_number(match, "thousandths"), 0) * (int64_t)NS_PER_MS
                   : MAX(clock_wall_ns() - rounded_ns, 0);
    return true;
}

bool clock_time_read(const char *typed, int64_t near_wall_ns, ClockTime *time, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdelimit(g_strdup(typed), "[]", ' '));
    int64_t wall_ns;
    if (read_instant(text, &wall_ns)) {
        const int64_t wall_s = wall_ns / SIGNED_NS_PER_S;
        *time = (ClockTime){true,
                            wall_s / S_PER_DAY,
                            wall_s % S_PER_DAY,
                            wall_ns % SIGNED_NS_PER_S,
                            .precision_ns = 1,
                            .zone = g_time_zone_new_utc()};
        return true;
    }
    g_autofree char *rest = take_date(text, near_wall_ns, time);
    g_autoptr(GMatchInfo) match = match_whole("", time_pattern, rest);
    if (match != NULL && read_time_of_day(match, time) && read_zone(match, time))
        return true;
    if (g_regex_match_simple("^(0?\\d|1[012])[-/](0?\\d|1[012])[-/]\\d{4}", rest, G_REGEX_RAW, 0))
        return error_set(error, ERROR_USAGE,
                         "could have the day or the month first; write the date as 2031-05-17");
    return error_set(error, ERROR_USAGE,
                     "is not a time such as 12.5, 2m, -30s, 14:03:10 or 2031-05-17T14:03:10Z");
}

void clock_time_clear(ClockTime *time)
{
    g_clear_pointer(&time->zone, g_time_zone_unref);
    g_free(time->zone_name);
}
