#include "drilltop/trigger/condition.h"

#include <math.h>
#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/text.h"

#define EXAMPLE "write it like 'sched.run_queue > 8 for 2s'"

typedef enum {
    COMPARE_BELOW = 1 << 0,
    COMPARE_EQUAL = 1 << 1,
    COMPARE_ABOVE = 1 << 2,
} Comparison;

static const struct {
    const char *sign;
    uint32_t comparison;
} SIGNS[] = {
    {">", COMPARE_ABOVE},
    {">=", COMPARE_ABOVE | COMPARE_EQUAL},
    {"≥", COMPARE_ABOVE | COMPARE_EQUAL},
    {"<", COMPARE_BELOW},
    {"<=", COMPARE_BELOW | COMPARE_EQUAL},
    {"≤", COMPARE_BELOW | COMPARE_EQUAL},
    {"=", COMPARE_EQUAL},
    {"==", COMPARE_EQUAL},
    {"!=", COMPARE_ABOVE | COMPARE_BELOW},
};

/* The units other than sizes, durations and counts. Spellings are surrounded by "|". */
static const struct {
    Unit unit;
    const char *spellings;
    double factor;
    double zero;
} MEASURES[] = {
    {UNIT_PERCENT, "|%|percent|", 1, 0},
    {UNIT_MEGAHERTZ, "|mhz|", 1, 0},
    {UNIT_MEGAHERTZ, "|ghz|g|", 1e3, 0},
    {UNIT_CELSIUS, "|°c|ºc|℃|°|c|degc|celsius|", 1, 0},
    {UNIT_CELSIUS, "|°f|ºf|℉|f|degf|fahrenheit|", 5.0 / 9, 32},
    {UNIT_RPM, "|rpm|", 1, 0},
    {UNIT_VOLTS, "|v|volt|volts|", 1, 0},
    {UNIT_VOLTS, "|mv|", 1e-3, 0},
    {UNIT_WATTS, "|w|watt|watts|", 1, 0},
    {UNIT_WATTS, "|mw|", 1e-3, 0},
    {UNIT_WATTS, "|kw|", 1e3, 0},
    {UNIT_AMPERES, "|a|amp|amps|", 1, 0},
    {UNIT_AMPERES, "|ma|", 1e-3, 0},
};

/* The two metrics of a pair add up to a total, so either can be given in percent of it. */
static const char *const PARTS[][2] = {{"mem.used", "mem.available"}, {"swap.used", "swap.free"}};

/* The value of "1" followed by `word`, according to that parser; NaN if it fails. */
static double parsed_factor(bool (*parse)(const char *, uint64_t *, GError **), const char *word)
{
    g_autofree char *one = g_strconcat("1", word, NULL);
    uint64_t factor = 0;
    return parse(one, &factor, NULL) ? (double)factor : NAN;
}

static double count_factor(const char *word)
{
    static const char prefixes[] = "kmgt";
    if (word[0] == '\0')
        return 1;
    const char *prefix = strchr(prefixes, word[0]);
    return prefix != NULL && word[1] == '\0' ? pow(1000, (double)(prefix - prefixes + 1)) : NAN;
}

static char *without_rate(const char *word)
{
    const char *slash = strchr(word, '/');
    const bool rate = slash != NULL && (strcmp(slash, "/s") == 0 || strcmp(slash, "/sec") == 0);
    return rate ? g_strndup(word, (size_t)(slash - word)) : g_strdup(word);
}

/* Converts `number` from the unit `word` to `unit`. NaN if they measure different things. */
static double convert(double number, const char *word, Unit unit)
{
    if (word[0] == '\0')
        return number;
    g_autofree char *barred = g_strconcat("|", word, "|", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(MEASURES); i++)
        if (MEASURES[i].unit == unit && strstr(MEASURES[i].spellings, barred) != NULL)
            return (number - MEASURES[i].zero) * MEASURES[i].factor;

    const bool rate = unit == UNIT_PER_SECOND || unit == UNIT_BYTES_PER_SECOND;
    g_autofree char *amount = rate ? without_rate(word) : g_strdup(word);
    if (unit == UNIT_BYTES || unit == UNIT_BYTES_PER_SECOND)
        return number * parsed_factor(unit_parse_size, amount);
    if (unit == UNIT_NANOSECONDS || unit == UNIT_MILLISECONDS)
        return number * parsed_factor(unit_parse_duration, amount) /
               (unit == UNIT_MILLISECONDS ? 1e6 : 1);
    if (unit == UNIT_COUNT || unit == UNIT_PER_SECOND || unit == UNIT_CYCLES)
        return number * count_factor(amount);
    return NAN;
}

/* NULL where the word names none of a sensor's limits. */
static const double *own_limit(const Metric *metric, const char *word)
{
    if (strcmp(word, "low") == 0 || strcmp(word, "min") == 0)
        return &metric->low;
    if (strcmp(word, "high") == 0 || strcmp(word, "max") == 0)
        return &metric->high;
    return strcmp(word, "critical") == 0 || strcmp(word, "crit") == 0 ? &metric->critical : NULL;
}

/* Spaces and dots in a sensor's label become "_" in its metric's name. Accept either spelling. */
static char *fold_name(const char *name)
{
    return g_strdelimit(text_fold(name), ". \t", '_');
}

static bool read_sign(Condition *condition, const char *sign, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNS); i++)
        if (strcmp(sign, SIGNS[i].sign) == 0)
            condition->comparison = SIGNS[i].comparison;
    return condition->comparison != 0 ||
           error_set(error, ERROR_USAGE, "'%s' is no comparison; use >, >=, <, <=, == or !=", sign);
}

/* The groups of a match, or NULL. */
static GStrv match_groups(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

static char *without(const char *text, const char *unwanted)
{
    g_auto(GStrv) pieces = g_strsplit_set(text, unwanted, -1);
    return g_strjoinv("", pieces);
}

static bool read_value(Condition *condition, const char *value, GError **error)
{
    /* A comma only groups thousands: in 1,5 or 0,125 it would be a decimal point. */
    g_auto(GStrv) groups = match_groups(
        "^([-+]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]*)(?:\\.[0-9]*)?(?:e[-+]?[0-9]+)?)"
        "([^0-9.,|]*)$",
        value);
    if (groups != NULL) {
        g_autofree char *digits = without(groups[1], ",");
        g_autofree char *word = without(groups[2], " \t");
        char *end = NULL;
        condition->word = g_ascii_strdown(word, -1);
        condition->number = digits[0] != '\0' ? g_ascii_strtod(digits, &end) : NAN;
        if (end == NULL ? own_limit(&(Metric){0}, condition->word) != NULL
                        : *end == '\0' && isfinite(condition->number))
            return true;
    }
    return error_set(error, ERROR_USAGE,
                     "'%s' is not a value such as 8, 1.5G, 90%%, 20ms, 80°C or critical; a length "
                     "of time follows 'for'",
                     value);
}

static bool check_unit(const Condition *condition, GError **error)
{
    bool known = isnan(condition->number);
    for (Unit unit = UNIT_COUNT; unit <= UNIT_AMPERES; unit++)
        known = known || !isnan(convert(1, condition->word, unit));
    return known || error_set(error, ERROR_USAGE,
                              "'%s' is no unit; there are %%, k, M, G, MiB/s, ms, MHz, °C, RPM, "
                              "V, W, A and their like",
                              condition->word);
}

static bool read_parts(Condition *condition, GError **error)
{
    const char *text = condition->text;
    if (g_regex_match_simple("[<>=≥≤].*(\\s(and|or)\\s|&&|\\|\\||,).*[<>=≥≤]", text,
                             G_REGEX_CASELESS, 0))
        return error_set(error, ERROR_USAGE,
                         "'%s' makes two comparisons; give a trigger for each, and either fires",
                         text);
    /* The last sign counts, since a sensor's label may hold one. */
    g_auto(GStrv) sides = match_groups("^(.*[^<>=!≥≤\\s])\\s*([<>=!≥≤]+)\\s*([^<>=!≥≤]+)$", text);
    if (sides == NULL)
        return error_set(error, ERROR_USAGE,
                         "'%s' does not compare a metric with a value; " EXAMPLE ", in quotes",
                         text);
    condition->metric = g_strdup(sides[1]);
    g_autofree char *folded = fold_name(sides[1]);
    condition->pattern = g_pattern_spec_new(folded);

    g_auto(GStrv) timed = match_groups("^(.*?)\\s+for\\s*(.*)$", sides[3]);
    return read_sign(condition, sides[2], error) &&
           read_value(condition, timed != NULL ? timed[1] : sides[3], error) &&
           check_unit(condition, error) &&
           (timed == NULL || unit_parse_duration(timed[2], &condition->hold_ns, error));
}

Condition *condition_parse(const char *text, GError **error)
{
    if (strnlen(text, CONDITION_MAX_BYTES + 1) > CONDITION_MAX_BYTES ||
        !g_utf8_validate(text, -1, NULL)) {
        error_set(error, ERROR_USAGE, "a trigger is UTF-8 of at most %d bytes; " EXAMPLE,
                  CONDITION_MAX_BYTES);
        return NULL;
    }
    g_autoptr(Condition) condition = g_new0(Condition, 1);
    condition->text = g_strstrip(g_strdup(text));
    return read_parts(condition, error) ? g_steal_pointer(&condition) : NULL;
}

void condition_free(Condition *condition)
{
    g_clear_pointer(&condition->pattern, g_pattern_spec_free);
    g_free(condition->text);
    g_free(condition->metric);
    g_free(condition->word);
    g_free(condition);
}

bool condition_matches(const Condition *condition, const char *metric_name)
{
    g_autofree char *name = g_utf8_make_valid(metric_name, -1);
    g_autofree char *folded = fold_name(name);
    return g_pattern_spec_match_string(condition->pattern, folded);
}

bool condition_threshold(const Condition *condition, const Metric *metric, Threshold *threshold)
{
    if (isnan(condition->number)) {
        *threshold = (Threshold){*own_limit(metric, condition->word), NULL};
        return threshold->limit != 0;
    }
    *threshold = (Threshold){convert(condition->number, condition->word, metric->unit), NULL};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(PARTS) && isnan(threshold->limit); i++)
        if (strcmp(metric->name, PARTS[i / 2][i % 2]) == 0)
            *threshold = (Threshold){convert(condition->number, condition->word, UNIT_PERCENT),
                                     PARTS[i / 2][1 - i % 2]};
    return !isnan(threshold->limit);
}

bool condition_holds(const Condition *condition, double value, double limit)
{
    /* 1100mV and a stored 1.1 differ in their last bits. */
    const bool equal = fabs(value - limit) <= fabs(value) * 1e-14;
    const Comparison comparison = equal           ? COMPARE_EQUAL
                                  : value > limit ? COMPARE_ABOVE
                                                  : COMPARE_BELOW;
    return !isnan(value) && (condition->comparison & comparison) != 0;
}
