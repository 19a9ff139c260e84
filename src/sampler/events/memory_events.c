#include "memory_events.h"

#include <string.h>

#include "drilltop/sampler/sysfs.h"

#define ACCESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)
/* The event and the unit mask. */
#define INTEL_EVENT_MASK 0xffff

bool memory_is_fault_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

AccessKind memory_kind_named(const char *name)
{
    if (g_ascii_strcasecmp(name, "mem-loads") == 0)
        return ACCESS_LOAD;
    return g_ascii_strcasecmp(name, "mem-stores") == 0 ? ACCESS_STORE : ACCESS_OTHER;
}

static const Pmu *find_ibs(const GArray *pmus)
{
    for (guint i = 0; i < pmus->len; i++)
        if (strcmp(g_array_index(pmus, Pmu, i).name, "ibs_op") == 0)
            return &g_array_index(pmus, Pmu, i);
    return NULL;
}

char *memory_spell_ibs(const GArray *pmus, const char *terms, const char *modifiers)
{
    /* cnt_ctl counts operations, not cycles. swfilt lets the kernel filter by privilege level. */
    static const char *const WANTED[] = {"cnt_ctl", "swfilt"};
    const Pmu *pmu = find_ibs(pmus);
    if (pmu == NULL)
        return NULL;
    GString *spec = g_string_new("ibs_op/");
    for (size_t i = 0; i < G_N_ELEMENTS(WANTED); i++) {
        g_autofree char *format = sysfs_text("%s/format/%s", pmu->folder, WANTED[i]);
        if (format != NULL)
            g_string_append_printf(spec, "%s=1,", WANTED[i]);
    }
    g_string_append_printf(spec, "%s/%s", terms != NULL ? terms : "", modifiers);
    return g_string_free(spec, false);
}

static const Pmu *find_pmu(const GArray *pmus, uint32_t type)
{
    for (guint i = 0; i < pmus->len; i++)
        if (g_array_index(pmus, Pmu, i).type == type)
            return &g_array_index(pmus, Pmu, i);
    return NULL;
}

/* The PMU's event of that name, without its modifiers; 0 where it has none. */
static uint64_t code_of(const Pmu *pmu, const char *name)
{
    struct perf_event_attr attr = {0};
    return pmu_has_event(pmu, name) && pmu_apply_terms(pmu, name, &attr, NULL)
               ? attr.config & INTEL_EVENT_MASK
               : 0;
}

void memory_complete(Encoding *encoding, const char *spec, const GArray *pmus)
{
    struct perf_event_attr *attr = &encoding->attr;
    if (memory_is_fault_event(attr))
        attr->sample_type |= PERF_SAMPLE_ADDR;
    const Pmu *pmu = find_pmu(pmus, attr->type);
    if (pmu == NULL)
        return;
    if (pmu == find_ibs(pmus)) {
        attr->sample_type |= ACCESS_FIELDS;
        return;
    }
    const uint64_t code = attr->config & INTEL_EVENT_MASK;
    const bool loads = code != 0 && code == code_of(pmu, "mem-loads");
    const bool stores = code != 0 && code == code_of(pmu, "mem-stores");
    /* Intel's other precise events on memory, such as MEM_LOAD_RETIRED, have addresses too. */
    if (!loads && !stores && (attr->precise_ip == 0 || strcasestr(spec, "mem_") == NULL))
        return;
    attr->sample_type |= ACCESS_FIELDS;
    if (attr->precise_ip == 0) {
        attr->precise_ip = MAX_PRECISION;
        encoding->most_precise = true;
    }
    if (loads)
        encoding->leader_config = code_of(pmu, "mem-loads-aux");
}
