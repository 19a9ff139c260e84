/*
 * The CPU vendors' event names, from libpfm4. Our header comes first, because libpfm4 brings an
 * older copy of <linux/perf_event.h>.
 */
#include "event_names.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"

static int encode(const char *spec, struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.size = sizeof *attr};
    pfm_perf_encode_arg_t request = {.attr = attr, .size = sizeof request};
    return pfm_get_os_event_encoding(spec, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT_EXT,
                                     &request);
}

/* Where the event's own name starts, after any "pmu::". */
static const char *skip_pmu(const char *spec)
{
    const char *colons = strstr(spec, "::");
    return colons != NULL ? colons + 2 : spec;
}

static void list_attributes(const char *event_name, GPtrArray *masks, GPtrArray *all)
{
    pfm_event_info_t event = {.size = sizeof event};
    const int index = pfm_find_event(event_name);
    if (index < 0 || pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event) != PFM_SUCCESS)
        return;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t info = {.size = sizeof info};
        if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT_EXT, &info) != PFM_SUCCESS)
            continue;
        g_ptr_array_add(all, (void *)info.name);
        if (info.type == PFM_ATTR_UMASK)
            g_ptr_array_add(masks, (void *)info.name);
    }
}

static gboolean equal_ignoring_case(const void *left, const void *right)
{
    return g_ascii_strcasecmp(left, right) == 0;
}

/* What to say of a known event with a wrong or missing unit mask or modifier. */
static char *advise(const char *spec)
{
    const char *name = skip_pmu(spec);
    const char *attributes = name + strcspn(name, ":.");
    g_autofree char *event_name = g_strndup(spec, (gsize)(attributes - spec));
    g_autoptr(GPtrArray) masks = g_ptr_array_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    list_attributes(event_name, masks, all);

    g_auto(GStrv) typed = g_strsplit_set(attributes, ":.", -1);
    for (char **word = typed; *word != NULL; word++) {
        (*word)[strcspn(*word, "=")] = '\0';
        if (**word == '\0' ||
            g_ptr_array_find_with_equal_func(all, *word, equal_ignoring_case, NULL))
            continue;
        g_ptr_array_add(all, NULL);
        g_autofree char *suggestion = suggest_names(*word, (const char *const *)all->pdata);
        if (*suggestion != '\0')
            return g_steal_pointer(&suggestion);
        break;
    }
    if (masks->len == 0)
        return g_strdup("");
    g_ptr_array_add(masks, NULL);
    g_autofree char *joined = g_strjoinv(", ", (char **)masks->pdata);
    return g_strconcat("; its unit masks are ", joined, NULL);
}

bool libpfm_encode(const char *spec, struct perf_event_attr *attr, GError **error)
{
    if (pfm_initialize() != PFM_SUCCESS)
        return false;
    const int status = encode(spec, attr);
    if (status == PFM_SUCCESS)
        return true;
    if (status == PFM_ERR_NOTFOUND)
        return false;
    g_autofree char *advice = advise(spec);
    return error_set(error, ERROR_USAGE, "%s%s", pfm_strerror(status), advice);
}

void libpfm_list(const char *spec, GPtrArray *names)
{
    const bool qualified = skip_pmu(spec) != spec;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS)
            continue;
        g_autofree char *prefix = qualified ? g_strconcat(pmu.name, "::", NULL) : g_strdup("");
        if (qualified ? g_ascii_strncasecmp(spec, prefix, strlen(prefix)) != 0 : !pmu.is_present)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            struct perf_event_attr generic;
            /* libpfm4 repeats perf's names in capitals. */
            if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
                (qualified || !generic_encode(event.name, &generic)))
                g_ptr_array_add(names, g_strconcat(prefix, event.name, NULL));
        }
    }
}
