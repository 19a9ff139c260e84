/* Parses a date and time as people type it or paste it from a log. docs/reference/commands.md lists
 * the spellings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define S_PER_DAY 86400
#define SIGNED_NS_PER_S INT64_C(1000000000)

typedef struct {
    bool dated;
    int64_t day;    /* since 1970, where dated */
    int64_t second; /* of the day */
    int64_t part_ns;
    int64_t precision_ns; /* the precision as typed: 14:03 stands for a whole minute */
    GTimeZone *zone;
    char *zone_name; /* such as CEST, which picks one of the local zone's offsets; or NULL */
} ClockTime;

/* Fills a zeroed `time`. A date without a year gets the one that puts it nearest to `near_wall_ns`.
 * An error message starts with its verb ("is not a time"), for the caller to prefix. */
bool clock_time_read(const char *text, int64_t near_wall_ns, ClockTime *time, GError **error);
void clock_time_clear(ClockTime *time);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClockTime, clock_time_clear)
