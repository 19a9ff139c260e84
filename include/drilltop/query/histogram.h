/* Events over IP: weight across the addresses of one module. */
#pragma once

#include "drilltop/image/image.h"
#include "drilltop/query/sites.h"

typedef struct {
    AddressRange range;
    Heat heat;
    const Site *hottest; /* by `self`, then by `total`; NULL where it is empty */
} Bucket;

/* The routine's own addresses. */
AddressRange histogram_routine_range(const Routine *routine);
/* From the first to the last sampled routine of the module that holds `member`, and that one. */
AddressRange histogram_module_range(const Sites *sites, const Routine *member);
/* A GArray of at most `limit` Buckets of one size, which cover a range that is not empty. */
GArray *histogram_count(const Sites *sites, const Routine *member, AddressRange range,
                        uint32_t limit);
