/* The view of latencies and cache levels. */
#include <math.h>

#include "data_scan.h"

static void add_sample(const DataSample *visit, void *user)
{
    DataSurvey *survey = user;
    const DataAccess access = visit->access;
    const uint32_t bucket = access.latency_cycles > 0 ? g_bit_storage(access.latency_cycles) : 0;
    data_amount_add(&survey->levels[access.level], visit);
    data_amount_add(&survey->latencies[bucket], visit);
    survey->latency_levels[bucket][access.level] += visit->sample.weight;
}

void latency_fill(const DataScan *scan)
{
    data_scan_samples(scan, add_sample, scan->survey);
}

double data_mean_cycles(DataAmount amount)
{
    return amount.timed_weight > 0 ? amount.cycles / (double)amount.timed_weight : NAN;
}

uint64_t data_bucket_cycles(uint32_t bucket)
{
    return UINT64_C(1) << bucket >> 1;
}
