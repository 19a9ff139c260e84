/* What numbers measure, and how people read and type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    UNIT_COUNT,
    UNIT_PERCENT,
    UNIT_PER_SECOND,
    UNIT_BYTES,
    UNIT_BYTES_PER_SECOND,
    UNIT_NANOSECONDS,
    UNIT_MILLISECONDS,
    UNIT_CYCLES,
    UNIT_MEGAHERTZ,
    UNIT_CELSIUS,
    UNIT_RPM,
    UNIT_VOLTS,
    UNIT_WATTS,
    UNIT_AMPERES,
} Unit;

/* A short text returned by value, so that `unit_format(...).text` can be an argument. */
typedef struct {
    char text[32];
} ShortText;

/* The spelling in JSON and in recordings. */
const char *unit_name(Unit unit);
/* An unknown name gives UNIT_COUNT. */
Unit unit_from_name(const char *name);

/* Three significant digits: "97%", "410k/s", "1.40 MiB", "12.5 ms". NaN gives "-". */
ShortText unit_format(Unit unit, double value, bool ascii);
/* "1,204" */
ShortText unit_format_exact(uint64_t count);

/* "90", "1.5s", "250ms", "5 min", "1h30m". A bare number is seconds. Fails with ERROR_USAGE. */
bool unit_parse_duration(const char *text, uint64_t *duration_ns, GError **error);
/* "4096", "64M", "1.5 GiB", in powers of 1024. Fails with ERROR_USAGE. */
bool unit_parse_size(const char *text, uint64_t *size_bytes, GError **error);
/* "99", "999 Hz", "4k". Fails with ERROR_USAGE. */
bool unit_parse_rate(const char *text, uint64_t *rate_hz, GError **error);
