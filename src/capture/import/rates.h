/* The timeline of an import: how many samples and events each profile has in each interval. */
#pragma once

#include "drilltop/store/writer.h"

typedef struct Rates Rates;

/* A round interval, long enough for a steady rate to look steady. */
uint64_t rates_choose_interval(TimeRange span, uint64_t samples);

/* Borrows the profiles and the writer. */
Rates *rates_new(const Run *run, const Profile *profiles, uint32_t profile_count, Writer *writer);
void rates_free(Rates *rates);

/* A sample that is older than the last counts in the last one's interval. */
void rates_add(Rates *rates, uint32_t profile, uint64_t time_ns, uint64_t weight);
/* Writes the intervals that begin before `end_ns`, and returns the end of the last. */
uint64_t rates_finish(Rates *rates, uint64_t end_ns);
