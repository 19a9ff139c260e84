#include "drilltop/counters/counters.h"

#include "source.h"

#define SOURCE_ADDRESS(name) &name##_source,
static const Source *const sources[] = {SOURCES(SOURCE_ADDRESS)};

#define SOURCE_NAME(name) #name,
static const char *const names[] = {SOURCES(SOURCE_NAME)};

typedef struct {
    void *state; /* NULL where the source is absent */
    Sheet sheet;
} Slot;

struct Counters {
    Slot slots[G_N_ELEMENTS(sources)];
    GArray *readings;
    GPtrArray *notices;
};

Counters *counters_new(uint64_t interval_ns, bool with_pmu)
{
    Counters *counters = g_new0(Counters, 1);
    counters->readings = g_array_new(false, false, sizeof(Reading));
    counters->notices = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        Slot *slot = &counters->slots[i];
        slot->sheet = (Sheet){
            .interval_ns = interval_ns,
            .with_pmu = with_pmu,
            .readings = g_array_new(false, false, sizeof(Reading)),
            .notices = counters->notices,
        };
        slot->state = sources[i]->open(&slot->sheet);
        g_debug("counters: %s is %s", names[i], slot->state != NULL ? "open" : "absent");
    }
    return counters;
}

void counters_free(Counters *counters)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        if (counters->slots[i].state != NULL)
            sources[i]->close(counters->slots[i].state);
        g_array_unref(counters->slots[i].sheet.readings);
    }
    g_array_unref(counters->readings);
    g_ptr_array_unref(counters->notices);
    g_free(counters);
}

const Reading *counters_poll(Counters *counters, uint64_t now_ns, size_t *count)
{
    g_array_set_size(counters->readings, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        void *state = counters->slots[i].state;
        Sheet *sheet = &counters->slots[i].sheet;
        if (state != NULL && source_is_due(sheet->now_ns, sources[i]->period_ns, now_ns)) {
            sheet->now_ns = now_ns;
            g_array_set_size(sheet->readings, 0);
            sources[i]->poll(state, sheet);
        }
        g_array_append_vals(counters->readings, sheet->readings->data, sheet->readings->len);
    }
    *count = counters->readings->len;
    return (const Reading *)counters->readings->data;
}

const Notice *counters_notice(const Counters *counters, uint32_t index)
{
    return index < counters->notices->len ? counters->notices->pdata[index] : NULL;
}
