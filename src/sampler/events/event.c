#include "drilltop/sampler/event.h"

#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"
#include "drilltop/sampler/sysfs.h"
#include "memory_events.h"

#define MODIFIERS "ukhpPGHID"
#define MAX_SPEC_BYTES 1024

/* perf's spelling: NAME, NAME:MODIFIERS or NAME/TERMS/MODIFIERS. */
typedef struct {
    char *name;
    char *terms; /* NULL where there are no slashes */
    const char *modifiers;
} SpecParts;

static void parts_clear(SpecParts *parts)
{
    g_free(parts->name);
    g_free(parts->terms);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpecParts, parts_clear)

static bool are_modifiers(const char *text)
{
    return text[strspn(text, MODIFIERS)] == '\0';
}

static bool split_spec(const char *spec, SpecParts *parts, GError **error)
{
    const char *open = strchr(spec, '/');
    if (open == NULL) {
        const char *colon = strrchr(spec, ':');
        const bool modified = colon != NULL && are_modifiers(colon + 1);
        parts->name = modified ? g_strndup(spec, (gsize)(colon - spec)) : g_strdup(spec);
        parts->modifiers = modified ? colon + 1 : "";
        return true;
    }
    const char *close = strchrnul(open + 1, '/');
    parts->name = g_strndup(spec, (gsize)(open - spec));
    parts->terms = g_strndup(open + 1, (gsize)(close - open - 1));
    parts->modifiers = close + strspn(close, "/:");
    return are_modifiers(parts->modifiers) ||
           error_set(error, ERROR_USAGE, "the modifiers after the slash must be among " MODIFIERS);
}

static void apply_modifiers(const char *modifiers, Encoding *encoding)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (strpbrk(modifiers, "ukh") != NULL) {
        attr->exclude_user = strchr(modifiers, 'u') == NULL;
        attr->exclude_kernel = strchr(modifiers, 'k') == NULL;
        attr->exclude_hv = strchr(modifiers, 'h') == NULL;
    }
    if (strpbrk(modifiers, "GH") != NULL) {
        attr->exclude_guest = strchr(modifiers, 'G') == NULL;
        attr->exclude_host = strchr(modifiers, 'H') == NULL;
    }
    attr->exclude_idle |= strchr(modifiers, 'I') != NULL;
    attr->pinned |= strchr(modifiers, 'D') != NULL;
    encoding->most_precise = strchr(modifiers, 'P') != NULL;
    for (const char *letter = modifiers; *letter != '\0'; letter++)
        if (*letter == 'p' && attr->precise_ip < MAX_PRECISION)
            attr->precise_ip++;
    if (encoding->most_precise)
        attr->precise_ip = MAX_PRECISION;
}

static void encoding_clear(void *element)
{
    g_free(((Encoding *)element)->cpus);
}

static void add_encoding(GArray *encodings, const struct perf_event_attr *attr, const Pmu *pmu)
{
    const Encoding encoding = {.attr = *attr, .cpus = pmu != NULL ? g_strdup(pmu->cpus) : NULL};
    g_array_append_val(encodings, encoding);
}

/* Adds an event that names no PMU: once, or for each kind of core of a hybrid CPU. */
static void add_for_each_core(GArray *encodings, const struct perf_event_attr *attr,
                              const GArray *pmus)
{
    guint kinds = 0;
    for (guint i = 0; i < pmus->len; i++)
        kinds += g_array_index(pmus, Pmu, i).cpus != NULL;
    const bool raw = attr->type == PERF_TYPE_RAW;
    if (kinds < 2 ||
        !(raw || attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)) {
        add_encoding(encodings, attr, NULL);
        return;
    }
    for (guint i = 0; i < pmus->len; i++) {
        const Pmu *pmu = &g_array_index(pmus, Pmu, i);
        struct perf_event_attr own = *attr;
        if (raw)
            own.type = pmu->type;
        else
            own.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        if (pmu->cpus != NULL)
            add_encoding(encodings, &own, pmu);
    }
}

/* PMU/TERMS/, or an event of the `events` folder, on each PMU that has it. */
static bool add_from_sysfs(GArray *encodings, const SpecParts *parts, const GArray *pmus,
                           GError **error)
{
    const char *terms = parts->terms != NULL ? parts->terms : "";
    for (guint i = 0; i < pmus->len; i++) {
        const Pmu *pmu = &g_array_index(pmus, Pmu, i);
        const bool named = parts->terms != NULL && g_ascii_strcasecmp(pmu->name, parts->name) == 0;
        if (!named && !pmu_has_event(pmu, parts->name))
            continue;
        struct perf_event_attr attr = {.type = pmu->type};
        if ((!named && !pmu_apply_terms(pmu, parts->name, &attr, error)) ||
            !pmu_apply_terms(pmu, terms, &attr, error))
            return false;
        add_encoding(encodings, &attr, pmu);
    }
    return true;
}

/* libpfm4 has modifiers of its own, such as :u and :c=1; perf's :ppp and :uk are tried second. */
static bool add_from_libpfm(GArray *encodings, const char *spec, SpecParts *parts,
                            const GArray *pmus, GError **error)
{
    struct perf_event_attr attr;
    if (parts->terms == NULL && libpfm_encode(spec, &attr, NULL)) {
        parts->modifiers = "";
    } else {
        g_autoptr(GError) failure = NULL;
        if (!libpfm_encode(parts->name, &attr, &failure))
            return failure == NULL || error_set(error, ERROR_USAGE, "%s", failure->message);
        if (parts->terms != NULL && !pmu_apply_terms(NULL, parts->terms, &attr, error))
            return false;
    }
    if (attr.type == PERF_TYPE_RAW) /* the code is right for one kind of core only */
        add_encoding(encodings, &attr, NULL);
    else
        add_for_each_core(encodings, &attr, pmus);
    return true;
}

static bool add_encodings(GArray *encodings, const char *spec, SpecParts *parts, const GArray *pmus,
                          GError **error)
{
    struct perf_event_attr attr = {0};
    if (generic_encode(parts->name, &attr)) {
        if (parts->terms != NULL && !pmu_apply_terms(NULL, parts->terms, &attr, error))
            return false;
        add_for_each_core(encodings, &attr, pmus);
        return true;
    }
    if (!add_from_sysfs(encodings, parts, pmus, error))
        return false;
    return encodings->len > 0 || add_from_libpfm(encodings, spec, parts, pmus, error);
}

static void fail_unknown(const char *spec, const SpecParts *parts, const GArray *pmus,
                         GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    generic_list(names);
    for (guint i = 0; i < pmus->len; i++) {
        const Pmu *pmu = &g_array_index(pmus, Pmu, i);
        pmu_list(pmu, names);
        if (parts->terms != NULL)
            g_ptr_array_add(names, g_strdup(pmu->name));
    }
    libpfm_list(spec, names);
    g_ptr_array_add(names, NULL);

    g_autofree char *name = g_strdup(parts->name);
    char *event = strstr(name, "::");
    event = event != NULL ? event + 2 : name;
    event[strcspn(event, ":.")] = '\0';
    g_autofree char *suggestion = suggest_names(name, (const char *const *)names->pdata);
    error_set(error, ERROR_USAGE, "unknown %s '%s' on this machine%s",
              parts->terms != NULL ? "PMU or event" : "event", spec,
              *suggestion != '\0' ? suggestion : "; try a name such as cycles or page-faults");
}

GArray *event_encode(const char *spec, const char *pmu_folder, GError **error)
{
    if (strlen(spec) > MAX_SPEC_BYTES) {
        error_set(error, ERROR_USAGE, "an event's name may have at most %d bytes", MAX_SPEC_BYTES);
        return NULL;
    }
    g_autoptr(GArray) encodings = g_array_new(false, false, sizeof(Encoding));
    g_array_set_clear_func(encodings, encoding_clear);
    g_autoptr(GArray) pmus = pmu_scan(pmu_folder);
    g_auto(SpecParts) parts = {0};
    if (!split_spec(spec, &parts, error) || !add_encodings(encodings, spec, &parts, pmus, error)) {
        g_prefix_error(error, "event '%s': ", spec);
        return NULL;
    }
    if (encodings->len == 0) {
        fail_unknown(spec, &parts, pmus, error);
        return NULL;
    }
    for (guint i = 0; i < encodings->len; i++)
        apply_modifiers(parts.modifiers, &g_array_index(encodings, Encoding, i));
    return g_steal_pointer(&encodings);
}

static bool any_pmu_has(const GArray *pmus, const char *name)
{
    for (guint i = 0; i < pmus->len; i++)
        if (pmu_has_event(&g_array_index(pmus, Pmu, i), name))
            return true;
    return false;
}

GArray *event_encode_sampled(const char *spec, const char *pmu_folder, GError **error)
{
    g_autoptr(GArray) pmus = pmu_scan(pmu_folder);
    g_auto(SpecParts) parts = {0};
    const AccessKind kind =
        split_spec(spec, &parts, NULL) ? memory_kind_named(parts.name) : ACCESS_OTHER;
    g_autofree char *through_ibs = NULL;
    if (kind != ACCESS_OTHER && !any_pmu_has(pmus, parts.name) &&
        (through_ibs = memory_spell_ibs(pmus, parts.terms, parts.modifiers)) == NULL) {
        error_set(error, ERROR_FAILED,
                  "event '%s' needs Intel's PEBS or AMD's IBS, which this CPU lacks or a virtual "
                  "machine hides; the addresses of page faults are sampled everywhere",
                  spec);
        return NULL;
    }
    GArray *encodings = event_encode(through_ibs != NULL ? through_ibs : spec, pmu_folder, error);
    for (guint i = 0; encodings != NULL && i < encodings->len; i++) {
        Encoding *encoding = &g_array_index(encodings, Encoding, i);
        memory_complete(encoding, spec, pmus);
        encoding->only = through_ibs != NULL ? kind : ACCESS_OTHER;
    }
    return encodings;
}

void event_split(const char *list, GPtrArray *specs)
{
    bool in_terms = false;
    for (const char *start = list, *at = list;; at++) {
        in_terms ^= *at == '/';
        if (*at != '\0' && (*at != ',' || in_terms))
            continue;
        g_autofree char *spec = g_strstrip(g_strndup(start, (gsize)(at - start)));
        if (*spec != '\0' && !g_ptr_array_find_with_equal_func(specs, spec, g_str_equal, NULL))
            g_ptr_array_add(specs, g_steal_pointer(&spec));
        if (*at == '\0')
            return;
        start = at + 1;
    }
}

char *event_spell(const struct perf_event_attr *attr)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    generic_list(names);
    for (guint i = 0; i < names->len; i++) {
        struct perf_event_attr known = {0};
        if (generic_encode(names->pdata[i], &known) && known.type == attr->type &&
            known.config == attr->config)
            return g_strdup(names->pdata[i]);
    }
    return g_strdup_printf("type=%u,config=%#llx", attr->type, attr->config);
}

Unit event_unit(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_SOFTWARE &&
        (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK))
        return UNIT_NANOSECONDS;
    const uint64_t event = attr->config & PERF_HW_EVENT_MASK;
    if (attr->type == PERF_TYPE_HARDWARE &&
        (event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_REF_CPU_CYCLES))
        return UNIT_CYCLES;
    return UNIT_COUNT;
}
