#include "drilltop/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "drilltop/base/error.h"

/* The prefixes that shorten a number to three digits, and the factor between them. */
typedef struct {
    double step;
    const char *prefixes[8];
} UnitScale;

static const UnitScale PLAIN = {1, {""}};
static const UnitScale DECIMAL = {1000, {"", "k", "M", "G", "T", "P", "E"}};
static const UnitScale BINARY = {1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"}};
static const UnitScale TIME = {1000, {" ns", " µs", " ms", " s"}};
static const UnitScale FREQUENCY = {1000, {" MHz", " GHz"}};

static const struct {
    const char *name;
    const UnitScale *scale;
    const char *suffix;
    double factor;
} UNITS[] = {
    [UNIT_COUNT] = {"count", &DECIMAL, "", 1},
    [UNIT_PERCENT] = {"percent", &PLAIN, "%", 1},
    [UNIT_PER_SECOND] = {"1/s", &DECIMAL, "/s", 1},
    [UNIT_BYTES] = {"bytes", &BINARY, "", 1},
    [UNIT_BYTES_PER_SECOND] = {"bytes/s", &BINARY, "/s", 1},
    [UNIT_NANOSECONDS] = {"nanoseconds", &TIME, "", 1},
    [UNIT_MILLISECONDS] = {"milliseconds", &TIME, "", 1e6},
    [UNIT_CYCLES] = {"cycles", &DECIMAL, "", 1},
    [UNIT_MEGAHERTZ] = {"MHz", &FREQUENCY, "", 1},
    [UNIT_CELSIUS] = {"°C", &PLAIN, "°C", 1},
    [UNIT_RPM] = {"RPM", &PLAIN, " RPM", 1},
    [UNIT_VOLTS] = {"V", &PLAIN, " V", 1},
    [UNIT_WATTS] = {"W", &PLAIN, " W", 1},
    [UNIT_AMPERES] = {"A", &PLAIN, " A", 1},
};

const char *unit_name(Unit unit)
{
    return UNITS[unit].name;
}

Unit unit_from_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        if (strcmp(name, UNITS[i].name) == 0)
            return (Unit)i;
    }
    return UNIT_COUNT;
}

ShortText unit_format(Unit unit, double value, bool ascii)
{
    ShortText result = {"-"};
    if (!isfinite(value))
        return result;
    const UnitScale *scale = UNITS[unit].scale;
    size_t step = 0;
    value *= UNITS[unit].factor;
    for (; fabs(value) >= 999.5 && scale->prefixes[step + 1] != NULL; step++)
        value /= scale->step;

    const bool whole = fabs(value) >= 99.95 || (step == 0 && value == round(value));
    char digits[sizeof result.text];
    g_ascii_formatd(digits, sizeof digits,
                    whole                  ? "%.0f"
                    : fabs(value) >= 9.995 ? "%.1f"
                                           : "%.2f",
                    value + 0.0);
    g_autoptr(GString) text = g_string_new(digits);
    g_string_append(text, scale->prefixes[step]);
    g_string_append(text, UNITS[unit].suffix);
    if (ascii) {
        g_string_replace(text, "µ", "u", 1);
        g_string_replace(text, "°", " ", 1);
    }
    g_strlcpy(result.text, text->str, sizeof result.text);
    return result;
}

ShortText unit_format_exact(uint64_t count)
{
    char digits[24];
    const gint length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    ShortText result = {{0}};
    char *out = result.text;
    for (gint i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

typedef struct {
    const char *spellings; /* separated and surrounded by "|" */
    double factor;
} Suffix;

static const Suffix DURATION_SUFFIXES[] = {
    {"||s|sec|secs|second|seconds|", 1e9},
    {"|ns|nsec|", 1},
    {"|us|µs|μs|usec|", 1e3},
    {"|ms|msec|msecs|millisecond|milliseconds|", 1e6},
    {"|m|min|mins|minute|minutes|", 60e9},
    {"|h|hr|hrs|hour|hours|", 3600e9},
    {"|d|day|days|", 86400e9},
    {"|w|week|weeks|", 7 * 86400e9},
    {NULL, 0},
};

static const Suffix SIZE_SUFFIXES[] = {
    {"||b|byte|bytes|", 1},
    {"|k|kb|ki|kib|kilobyte|kilobytes|", 0x1p10},
    {"|m|mb|mi|mib|megabyte|megabytes|", 0x1p20},
    {"|g|gb|gi|gib|gigabyte|gigabytes|", 0x1p30},
    {"|t|tb|ti|tib|terabyte|terabytes|", 0x1p40},
    {NULL, 0},
};

static const Suffix RATE_SUFFIXES[] = {{"||hz|/s|", 1}, {"|k|khz|", 1e3}, {NULL, 0}};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Reads one number and its suffix. NaN if they are anything else. */
static double read_term(const char **text, const Suffix *suffixes, bool *bare)
{
    const size_t digits = strspn(*text, "0123456789.,");
    g_autofree char *number = g_strndup(*text, digits);
    /* A comma is a decimal point, unless three digits follow and it could separate thousands. */
    char *comma = strchr(number, ',');
    if (comma != NULL && comma[1] != '\0' && strlen(comma + 1) != 3)
        *comma = '.';
    char *number_end = NULL;
    const double value = g_ascii_strtod(number, &number_end);

    const char *word = skip_spaces(*text + digits);
    const size_t length = strcspn(word, "0123456789. \t\r\n");
    g_autofree char *lower = g_ascii_strdown(word, (gssize)length);
    g_autofree char *barred = g_strconcat("|", lower, "|", NULL);
    *text = skip_spaces(word + length);
    *bare = length == 0;
    if (digits == 0 || *number_end != '\0' || strchr(lower, '|') != NULL)
        return NAN;
    for (; suffixes->spellings != NULL; suffixes++) {
        if (strstr(suffixes->spellings, barred) != NULL)
            return value * suffixes->factor;
    }
    return NAN;
}

/* A sum of terms. A bare number has to stand alone: "1h30" could be minutes or seconds. */
static bool parse_sum(const char *text, const Suffix *suffixes, uint64_t *result)
{
    double sum = 0;
    bool any_bare = false;
    size_t terms = 0;
    for (text = skip_spaces(text); *text != '\0' && !isnan(sum); terms++) {
        bool bare = false;
        sum += read_term(&text, suffixes, &bare);
        any_bare = any_bare || bare;
    }
    if (terms == 0 || (terms > 1 && any_bare) || !(sum < 0x1p62))
        return false;
    *result = (uint64_t)round(sum);
    return true;
}

bool unit_parse_duration(const char *text, uint64_t *duration_ns, GError **error)
{
    return parse_sum(text, DURATION_SUFFIXES, duration_ns) ||
           error_set(error, ERROR_USAGE,
                     "'%s' is not a length of time; write it like 90, 1.5s, 250ms, 5m or 1h30m",
                     text);
}

bool unit_parse_size(const char *text, uint64_t *size_bytes, GError **error)
{
    return parse_sum(text, SIZE_SUFFIXES, size_bytes) ||
           error_set(error, ERROR_USAGE, "'%s' is not a size; write it like 512K, 64M or 1.5G",
                     text);
}

bool unit_parse_rate(const char *text, uint64_t *rate_hz, GError **error)
{
    return parse_sum(text, RATE_SUFFIXES, rate_hz) ||
           error_set(error, ERROR_USAGE, "'%s' is not a rate such as 99, 999Hz or 4k", text);
}
