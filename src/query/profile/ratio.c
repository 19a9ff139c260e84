#include "drilltop/query/ratio.h"

/* The first rule whose other event is there applies. */
static const struct {
    const char *event; /* a regular expression; "" is any whose unit is a count */
    const char *other; /* with the event's \1 */
    const char *name;
    double factor;
    Unit unit;
    bool inverse; /* the event is the denominator */
} rules[] = {
    {"instructions", "(?:cpu-)?cycles", "CPI", 1, UNIT_COUNT, true},
    {"(?:cpu-)?cycles", "(?:task|cpu)-clock", "GHz", 1, UNIT_COUNT, false},
    {"cache-misses", "cache-references", "missed", 100, UNIT_PERCENT, false},
    {"branch-misses", "branches|branch-instructions", "missed", 100, UNIT_PERCENT, false},
    {"(.*-(?:load|store))-misses", "\\1s", "missed", 100, UNIT_PERCENT, false},
    {"(?:stalled|idle)-cycles-.*", "(?:cpu-)?cycles", "stalled", 100, UNIT_PERCENT, false},
    {".*-misses", "instructions", "MPKI", 1e3, UNIT_COUNT, false},
    {"", "(?:task|cpu)-clock", "/CPU-s", 1e9, UNIT_COUNT, false},
    {"", "(?:cpu-)?cycles", "/Mcycle", 1e6, UNIT_COUNT, false},
};

/* Returns the event's name, and sets `modes` to "u", "k" or "uk". Other modifiers are ignored. */
static char *split_spec(const char *spec, char modes[static 3])
{
    const size_t length = strcspn(spec, ":/");
    const char *modifiers = spec + strlen(spec);
    while (modifiers > spec + length && strchr(":/", modifiers[-1]) == NULL)
        modifiers--;
    const bool plain = modifiers[strspn(modifiers, "ukhpPGHID")] == '\0';
    const bool user = plain && strchr(modifiers, 'u') != NULL;
    const bool kernel = plain && strchr(modifiers, 'k') != NULL;
    g_strlcpy(modes, user == kernel ? "uk" : user ? "u" : "k", 3);
    return g_ascii_strdown(spec, (gssize)length);
}

bool ratio_find(const RatioTerm *terms, size_t count, size_t index, Ratio *ratio)
{
    char modes[3];
    g_autofree char *event = split_spec(terms[index].event, modes);
    for (size_t rule = 0; rule < G_N_ELEMENTS(rules); rule++) {
        const bool any = *rules[rule].event == '\0';
        if (any && terms[index].unit != UNIT_COUNT)
            continue;
        g_autofree char *pattern =
            g_strdup_printf("^(?:%s)\n(?:%s)$", any ? ".+" : rules[rule].event, rules[rule].other);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        for (size_t i = 0; i < count; i++) {
            char other_modes[3];
            g_autofree char *other = split_spec(terms[i].event, other_modes);
            g_autofree char *pair = g_strconcat(event, "\n", other, NULL);
            if (i == index || strcmp(modes, other_modes) != 0 ||
                !g_regex_match(regex, pair, 0, NULL))
                continue;
            const bool inverse = rules[rule].inverse;
            *ratio = (Ratio){rules[rule].name, inverse ? i : index, inverse ? index : i,
                             rules[rule].factor, rules[rule].unit};
            return true;
        }
    }
    return false;
}
