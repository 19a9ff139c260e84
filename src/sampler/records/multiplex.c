#include "drilltop/sampler/multiplex.h"

#include <math.h>

#include "drilltop/sampler/count.h"

uint64_t multiplex_scale(MultiplexScaling *scaling, const RecordSource *source,
                         const Record *record)
{
    const SampleRecord *sample = &record->sample;
    if (sample->running_ns == 0)
        return sample->period;
    if (scaling->times == NULL)
        scaling->times = g_array_new(false, true, sizeof(RawCount));
    const uint32_t id =
        idmap_intern(&scaling->ids, source->profile, record->cpu, scaling->times->len + 1);
    g_array_set_size(scaling->times, MAX(scaling->times->len, id));
    RawCount *last = &g_array_index(scaling->times, RawCount, id - 1);
    /* The event was opened afresh, after its CPU was offline. */
    if (sample->enabled_ns < last->enabled_ns || sample->running_ns < last->running_ns)
        *last = (RawCount){0};
    const double weight =
        count_scale((RawCount){sample->period, sample->enabled_ns - last->enabled_ns,
                               sample->running_ns - last->running_ns});
    *last = (RawCount){0, sample->enabled_ns, sample->running_ns};
    return isnan(weight) ? sample->period : (uint64_t)weight;
}

void multiplex_clear(MultiplexScaling *scaling)
{
    idmap_clear(&scaling->ids);
    g_clear_pointer(&scaling->times, g_array_unref);
}
