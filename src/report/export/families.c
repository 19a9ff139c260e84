#include "families.h"

#include "drilltop/base/text.h"

typedef struct {
    const char *name;
    double factor;
    const char *quantity; /* what a sensor in this unit measures */
} BaseUnit;

static const BaseUnit base_units[] = {
    [UNIT_COUNT] = {NULL, 1},
    [UNIT_PERCENT] = {"ratio", 1e-2},
    [UNIT_PER_SECOND] = {"per_second", 1},
    [UNIT_BYTES] = {"bytes", 1},
    [UNIT_BYTES_PER_SECOND] = {"bytes_per_second", 1},
    [UNIT_NANOSECONDS] = {"seconds", 1e-9},
    [UNIT_MILLISECONDS] = {"seconds", 1e-3},
    [UNIT_CYCLES] = {"cycles", 1},
    [UNIT_MEGAHERTZ] = {"hertz", 1e6},
    [UNIT_CELSIUS] = {"celsius", 1, "temperature"},
    [UNIT_RPM] = {"rpm", 1, "fan"},
    [UNIT_VOLTS] = {"volts", 1, "voltage"},
    [UNIT_WATTS] = {"watts", 1, "power"},
    [UNIT_AMPERES] = {"amperes", 1, "current"},
};

/*
 * The names that hold a device: each pattern captures the labels' values, and then what is
 * measured. Their families are apart from the totals', so that a sum over one counts nothing twice.
 */
static const struct {
    const char *pattern;
    const char *family;
    const char *each;
    const char *keys[3];
} devices[] = {
    {"cpu\\.([0-9]+)\\.(\\w+)", "cpu_core", "CPU", {"cpu"}},
    {"disk\\.(.+)\\.(\\w+)", "disk_device", "disk", {"device"}},
    {"net\\.(.+)\\.(\\w+)", "net_interface", "interface", {"interface"}},
    {"cgroup\\.(.+)\\.(throttled|pressure\\.(?:cpu|io|memory))", "cgroup", "cgroup", {"cgroup"}},
    {"sensor\\.([^.]+)\\.(.+)", "sensor", "sensor", {"chip", "sensor"}},
};

typedef struct {
    GRegex *patterns[G_N_ELEMENTS(devices)];
    GHashTable *counts; /* by family and labels, how many metrics have come out so */
    const Export *export;
} FamilyNamer;

/* Safe text has no line breaks, so these two are all that needs an escape. */
static void append_escaped(GString *text, const char *safe)
{
    for (; *safe != '\0'; safe++) {
        if (*safe == '\\' || *safe == '"')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *safe);
    }
}

static void append_label(GString *labels, const char *key, const char *safe)
{
    g_string_append_printf(labels, "%c%s=\"", labels->len == 0 ? '{' : ',', key);
    append_escaped(labels, safe);
    g_string_append_c(labels, '"');
}

static char *finish_labels(GString *labels, const Export *export)
{
    for (guint i = 0; i < export->labels->len; i++) {
        const ExportLabel *label = &g_array_index(export->labels, ExportLabel, i);
        append_label(labels, label->key, label->value);
    }
    if (labels->len > 0)
        g_string_append_c(labels, '}');
    return g_string_free(labels, false);
}

char *families_common_labels(const Export *export)
{
    return finish_labels(g_string_new(NULL), export);
}

static const BaseUnit *base_unit(const Metric *metric)
{
    return &base_units[metric->unit < G_N_ELEMENTS(base_units) ? metric->unit : UNIT_COUNT];
}

/* Returns the stem of the family's name, having set the member's help and the device's labels. */
static char *describe(const FamilyNamer *namer, FamilyMember *member, GString *labels)
{
    g_autofree char *name = text_safe(member->metric->name, false);
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(namer->patterns[i], name, 0, &match))
            continue;
        g_auto(GStrv) groups = g_match_info_fetch_all(match);
        char **group = groups + 1;
        for (const char *const *key = devices[i].keys; *key != NULL; key++)
            append_label(labels, *key, *group++);
        const char *measured = *group != NULL ? *group : base_unit(member->metric)->quantity;
        measured = measured != NULL ? measured : "reading";
        /* The unit is in the name already. */
        measured = strcmp(measured, "iops") == 0 ? "requests" : measured;
        member->help = g_strdup_printf("For each %s: %s", devices[i].each, measured);
        return g_strconcat(devices[i].family, "_", measured, NULL);
    }
    g_autofree char *title = text_safe(member->metric->title, false);
    /* Prometheus's older format knows no escaped quote in a help text. */
    member->help = g_strdelimit(g_strdup_printf("%s (%s)", title, name), "\"\\", '\'');
    return g_steal_pointer(&name);
}

static FamilyMember make_member(const FamilyNamer *namer, const Metric *metric)
{
    const BaseUnit *unit = base_unit(metric);
    FamilyMember member = {.metric = metric, .factor = unit->factor, .unit = unit->name};
    GString *labels = g_string_new(NULL);
    g_autofree char *stem = describe(namer, &member, labels);
    g_autofree char *raw = g_strjoin("_", "drilltop", stem, unit->name, NULL);
    member.name = export_identifier(raw);

    char *series = g_strconcat(member.name, labels->str, NULL);
    const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(namer->counts, series)) + 1;
    g_hash_table_insert(namer->counts, series, GUINT_TO_POINTER(count));
    if (count > 1) {
        g_autofree char *number = g_strdup_printf("%u", count);
        append_label(labels, "duplicate", number);
    }
    member.labels = finish_labels(labels, namer->export);
    return member;
}

static void member_clear(void *element)
{
    FamilyMember *member = element;
    g_free(member->name);
    g_free(member->help);
    g_free(member->labels);
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const FamilyMember *)a)->name, ((const FamilyMember *)b)->name);
}

GArray *families_list(const Export *export)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FamilyNamer namer = {.counts = counts, .export = export};
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++) {
        g_autofree char *whole = g_strconcat("^", devices[i].pattern, "$", NULL);
        namer.patterns[i] = g_regex_new(whole, 0, 0, NULL);
    }
    GArray *members = g_array_new(false, false, sizeof(FamilyMember));
    g_array_set_clear_func(members, member_clear);
    for (const Metric *const *metric = export->metrics; *metric != NULL; metric++) {
        const FamilyMember member = make_member(&namer, *metric);
        g_array_append_val(members, member);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        g_regex_unref(namer.patterns[i]);
    g_array_sort(members, compare_members);
    return members;
}
