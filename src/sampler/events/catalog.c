#include "drilltop/sampler/catalog.h"

/* Ours first: libpfm4 brings an older copy of <linux/perf_event.h>. */
#include "event_names.h"

#include <fnmatch.h>
#include <perfmon/pfmlib.h>
#include <sched.h>
#include <string.h>

#include "../kernel/fallback.h"
#include "drilltop/sampler/sysfs.h"

#define PROBE_PERIOD 1000003

typedef struct {
    const char *pattern;
    GArray *events;
} EventSearch;

static void info_clear(void *element)
{
    EventInfo *info = element;
    g_free(info->name);
    g_free(info->description);
    g_free(info->mask_of);
    g_free(info->encoding);
}

static bool matches(const EventSearch *search, const char *name, const char *description)
{
    const char *pattern = search->pattern;
    const char *colons = strstr(name, "::");
    return strcasestr(name, pattern) != NULL || strcasestr(description, pattern) != NULL ||
           fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (colons != NULL && fnmatch(pattern, colons + 2, FNM_CASEFOLD) == 0);
}

/* Uncore and power events belong to a package, so they open for a CPU and not for a thread. */
static int try_anywhere(struct perf_event_attr attr)
{
    struct perf_event_attr for_thread = attr;
    const int failure = find_working_thread_event(&for_thread, 0);
    if (failure == 0 || attr.type < PERF_TYPE_MAX)
        return failure;
    return find_working_event(&attr, 0, false, TARGET_CPU, (uint32_t)sched_getcpu());
}

static EventSupport probe(struct perf_event_attr attr)
{
    attr.sample_period = attr.freq = 0;
    const EventSupport support = support_from_errno(try_anywhere(attr));
    attr.sample_period = PROBE_PERIOD;
    return support == EVENT_COUNTS && try_anywhere(attr) == 0 ? EVENT_SAMPLES : support;
}

/* `attr` is NULL for an event that does not encode. The result lasts until the next is added. */
static EventInfo *add(const EventSearch *search, const char *origin, const char *name,
                      const char *description, const struct perf_event_attr *attr)
{
    EventInfo info = {g_strdup(name), origin, g_strdup(description), .support = EVENT_UNSUPPORTED};
    if (attr != NULL) {
        g_autofree char *extra = g_strdup_printf(",config1=0x%llx", attr->config1);
        info.encoding = g_strdup_printf("type=%u,config=0x%llx%s", attr->type, attr->config,
                                        attr->config1 != 0 ? extra : "");
    }
    g_array_append_val(search->events, info);
    return &g_array_index(search->events, EventInfo, search->events->len - 1);
}

static void add_generic(const EventSearch *search, const char *pmu_folder)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    generic_list(names);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *description = generic_describe(name);
        if (!matches(search, name, description))
            continue;
        g_autoptr(GArray) encodings = event_encode(name, pmu_folder, NULL);
        const Encoding *parts = (const void *)encodings->data;
        EventInfo *info = add(search, "perf", name, description, &parts[0].attr);
        for (guint j = 0; j < encodings->len; j++) {
            const EventSupport support = probe(parts[j].attr);
            info->support = MAX(info->support, support);
        }
    }
}

static void add_sysfs(const EventSearch *search, const Pmu *pmu)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    pmu_list(pmu, names);
    for (guint i = 0; i < names->len; i++) {
        const char *event = names->pdata[i];
        g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, event);
        g_autofree char *terms = sysfs_text("%s/events/%s", pmu->folder, event);
        g_autofree char *unit = sysfs_text("%s/events/%s.unit", pmu->folder, event);
        g_autofree char *scale = sysfs_text("%s/events/%s.scale", pmu->folder, event);
        g_autoptr(GString) description = g_string_new(terms);
        if (unit != NULL)
            g_string_append_printf(description, "; a count is %s %s", scale != NULL ? scale : "1",
                                   unit);
        if (!matches(search, name, description->str))
            continue;
        struct perf_event_attr attr = {.type = pmu->type};
        const bool encodes = pmu_apply_terms(pmu, event, &attr, NULL);
        add(search, "sysfs", name, description->str, encodes ? &attr : NULL)->support =
            encodes ? probe(attr) : EVENT_UNSUPPORTED;
    }
}

/* Another model's code might well open here, but it would count something else. */
static EventInfo *add_libpfm(const EventSearch *search, const char *name, const char *description,
                             bool present)
{
    struct perf_event_attr attr;
    const bool encodes = libpfm_encode(name, &attr, NULL);
    EventInfo *info = add(search, "libpfm4", name, description, encodes ? &attr : NULL);
    info->support = encodes && present ? probe(attr) : EVENT_UNSUPPORTED;
    return info;
}

/* A matching event is listed with all its unit masks; any other with just those that match. */
static void add_with_masks(const EventSearch *search, const pfm_pmu_info_t *pmu, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    g_autofree char *name = g_strconcat(pmu->name, "::", event.name, NULL);
    const char *description = event.desc != NULL ? event.desc : "";
    const bool whole = matches(search, name, description);
    const guint first = search->events->len;
    if (whole)
        add_libpfm(search, name, description, pmu->is_present);
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        g_autofree char *mask_name = g_strconcat(name, ":", mask.name, NULL);
        const char *meaning = mask.desc != NULL ? mask.desc : "";
        if (!whole && !matches(search, mask_name, meaning))
            continue;
        if (search->events->len == first)
            add_libpfm(search, name, description, pmu->is_present);
        EventInfo *info = add_libpfm(search, mask_name, meaning, pmu->is_present);
        info->mask_of = g_strdup(name);
        /* Many events open only with a mask. */
        EventInfo *parent = &g_array_index(search->events, EventInfo, first);
        parent->support = MAX(parent->support, info->support);
    }
}

static void add_libpfm_pmus(const EventSearch *search)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        /* Its generic PMUs repeat perf's names. */
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        g_autofree char *prefix = g_strconcat(pmu.name, "::", NULL);
        if (!pmu.is_present && g_ascii_strncasecmp(search->pattern, prefix, strlen(prefix)) != 0)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
            add_with_masks(search, &pmu, index);
    }
}

GArray *event_catalog(const char *pattern, const char *pmu_folder)
{
    const EventSearch search = {pattern != NULL ? pattern : "",
                                g_array_new(false, false, sizeof(EventInfo))};
    g_array_set_clear_func(search.events, info_clear);
    add_generic(&search, pmu_folder);
    g_autoptr(GArray) pmus = pmu_scan(pmu_folder);
    for (guint i = 0; i < pmus->len; i++)
        add_sysfs(&search, &g_array_index(pmus, Pmu, i));
    add_libpfm_pmus(&search);
    return search.events;
}
