/* The PMUs in sysfs: their named events, and the formats that say where each term's bits go. */
#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"
#include "drilltop/sampler/sysfs.h"
#include "event_names.h"

static void pmu_clear(void *element)
{
    Pmu *pmu = element;
    g_free(pmu->name);
    g_free(pmu->folder);
    g_free(pmu->cpus);
}

GArray *pmu_scan(const char *pmu_folder)
{
    GArray *pmus = g_array_new(false, false, sizeof(Pmu));
    g_array_set_clear_func(pmus, pmu_clear);
    g_autoptr(GPtrArray) names = sysfs_list("%s", pmu_folder);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const int64_t type = sysfs_number(-1, "%s/%s/type", pmu_folder, name);
        if (type < 0)
            continue;
        const Pmu pmu = {
            .name = g_strdup(name),
            .folder = g_build_filename(pmu_folder, name, NULL),
            .cpus = sysfs_text("%s/%s/cpus", pmu_folder, name),
            .type = (uint32_t)type,
        };
        g_array_append_val(pmus, pmu);
    }
    return pmus;
}

void pmu_list(const Pmu *pmu, GPtrArray *names)
{
    g_autoptr(GPtrArray) files = sysfs_list("%s/events", pmu->folder);
    for (guint i = 0; i < files->len; i++)
        if (strchr(files->pdata[i], '.') == NULL) /* not NAME.scale or NAME.unit */
            g_ptr_array_add(names, g_strdup(files->pdata[i]));
}

/* The terms that define the event, or NULL. */
static char *find_event(const Pmu *pmu, const char *name)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    pmu_list(pmu, names);
    for (guint i = 0; i < names->len; i++)
        if (g_ascii_strcasecmp(name, names->pdata[i]) == 0)
            return sysfs_text("%s/events/%s", pmu->folder, (char *)names->pdata[i]);
    return NULL;
}

bool pmu_has_event(const Pmu *pmu, const char *name)
{
    g_autofree char *definition = find_event(pmu, name);
    return definition != NULL;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads the value, low bits first, over the bits of a format such as "config:0-7,32-35". */
static bool apply_format(const char *format, const char *term, uint64_t value,
                         struct perf_event_attr *attr, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(format, ":", 2);
    __u64 *field = g_strv_length(parts) == 2 ? config_field(attr, parts[0]) : NULL;
    if (field == NULL)
        return error_set(error, ERROR_USAGE, "term '%s' has the unsupported format '%s'", term,
                         format);
    const char *ranges = parts[1];
    uint32_t width_bits = 0;
    for (uint64_t first, last; cpu_list_next_range(&ranges, &first, &last);) {
        for (uint64_t bit = first; bit <= MIN(last, 63); bit++, width_bits++, value >>= 1)
            *field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value == 0 ||
           error_set(error, ERROR_USAGE, "the value of '%s' does not fit in its %u bits", term,
                     width_bits);
}

static bool unknown_term(const Pmu *pmu, const char *term, GError **error)
{
    if (pmu == NULL)
        return error_set(error, ERROR_USAGE, "unknown term '%s'; use period= or freq=", term);
    g_autoptr(GPtrArray) names = sysfs_list("%s/format", pmu->folder);
    pmu_list(pmu, names);
    g_ptr_array_add(names, g_strdup("period"));
    g_ptr_array_add(names, g_strdup("freq"));
    g_ptr_array_add(names, NULL);
    g_autofree char *suggestion = suggest_names(term, (const char *const *)names->pdata);
    return error_set(error, ERROR_USAGE, "PMU %s has no event or term '%s'%s", pmu->name, term,
                     suggestion);
}

static bool parse_value(const char *text, guint64 *value)
{
    const bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(text + (hex ? 2 : 0), hex ? 16 : 10, 0, UINT64_MAX, value,
                                      NULL);
}

/* "name=value", or "name", which means 1. */
static bool apply_term(const Pmu *pmu, const char *text, struct perf_event_attr *attr,
                       GError **error)
{
    g_autofree char *term = g_ascii_strdown(text, -1);
    char *equals = strchr(term, '=');
    guint64 value = 1;
    if (equals != NULL) {
        *equals = '\0';
        if (!parse_value(g_strstrip(equals + 1), &value))
            return error_set(error, ERROR_USAGE, "'%s' needs a number", text);
    }
    g_strchomp(term);

    if (strcmp(term, "period") == 0 || strcmp(term, "freq") == 0) {
        attr->freq = term[0] == 'f';
        attr->sample_period = value;
        return (value > 0 && value <= INT64_MAX) ||
               error_set(error, ERROR_USAGE, "'%s' is out of range", text);
    }
    __u64 *field = config_field(attr, term);
    if (field != NULL) {
        *field = value;
        return true;
    }
    g_autofree char *format = pmu != NULL ? sysfs_text("%s/format/%s", pmu->folder, term) : NULL;
    return format != NULL ? apply_format(format, term, value, attr, error)
                          : unknown_term(pmu, term, error);
}

/* cpu/cycles/ and cpu/r1a8/: a name of perf's, on this PMU alone. */
static bool apply_generic(const Pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    struct perf_event_attr generic = {0};
    if (!generic_encode(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return false;
    attr->config = generic.config;
    if (generic.type != PERF_TYPE_RAW) {
        attr->type = generic.type;
        attr->config |= pmu->cpus != NULL ? (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT : 0;
    }
    return true;
}

static bool apply_event(const Pmu *pmu, const char *definition, struct perf_event_attr *attr,
                        GError **error)
{
    g_auto(GStrv) terms = g_strsplit(definition, ",", -1);
    for (char **term = terms; *term != NULL; term++)
        if (!g_str_has_suffix(*term, "=?") && !apply_term(pmu, *term, attr, error))
            return false;
    return true;
}

bool pmu_apply_terms(const Pmu *pmu, const char *terms, struct perf_event_attr *attr,
                     GError **error)
{
    g_auto(GStrv) list = g_strsplit(terms, ",", -1);
    for (char **item = list; *item != NULL; item++) {
        const char *term = g_strstrip(*item);
        g_autofree char *definition = pmu != NULL ? find_event(pmu, term) : NULL;
        if (definition != NULL) {
            if (!apply_event(pmu, definition, attr, error))
                return false;
        } else if (*term != '\0' && !(pmu != NULL && apply_generic(pmu, term, attr))) {
            if (!apply_term(pmu, term, attr, error))
                return false;
        }
    }
    return true;
}
