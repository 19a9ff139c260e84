#include "drilltop/sampler/data_access.h"

#include "../events/memory_events.h"

/* Newer than the oldest headers that we build with. */
#define LEVEL_NUMBER_L2_MISS_BUFFER 0x05
#define LEVEL_NUMBER_UNCACHED 0x08
#define LEVEL_NUMBER_CXL 0x09
#define LEVEL_NUMBER_IO 0x0a

static CacheLevel level_by_number(union perf_mem_data_src source)
{
    switch (source.mem_lvl_num) {
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case PERF_MEM_LVLNUM_LFB:
    case LEVEL_NUMBER_L2_MISS_BUFFER:
        return LEVEL_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return source.mem_remote ? LEVEL_OTHER_CACHE : LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
        return source.mem_remote ? LEVEL_OTHER_CACHE : LEVEL_L3;
    case PERF_MEM_LVLNUM_L4:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return LEVEL_OTHER_CACHE;
    case PERF_MEM_LVLNUM_RAM:
        return source.mem_remote ? LEVEL_REMOTE_RAM : LEVEL_RAM;
    case PERF_MEM_LVLNUM_PMEM:
    case LEVEL_NUMBER_UNCACHED:
    case LEVEL_NUMBER_CXL:
    case LEVEL_NUMBER_IO:
        return LEVEL_DEVICE;
    default:
        return LEVEL_UNKNOWN;
    }
}

/* Kernels give the level as a number, as older bits, or both. For a miss it is the level missed. */
static CacheLevel level_of(union perf_mem_data_src source)
{
    static const struct {
        uint32_t bits;
        CacheLevel level;
    } OLDER[] = {
        {PERF_MEM_LVL_L1, LEVEL_L1},
        {PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
        {PERF_MEM_LVL_L2, LEVEL_L2},
        {PERF_MEM_LVL_L3, LEVEL_L3},
        {PERF_MEM_LVL_LOC_RAM, LEVEL_RAM},
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, LEVEL_REMOTE_RAM},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, LEVEL_OTHER_CACHE},
        {PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC, LEVEL_DEVICE},
    };
    if ((source.mem_lvl & (PERF_MEM_LVL_MISS | PERF_MEM_LVL_HIT)) == PERF_MEM_LVL_MISS)
        return LEVEL_MISSED;
    CacheLevel level = level_by_number(source);
    for (size_t i = 0; i < G_N_ELEMENTS(OLDER) && level == LEVEL_UNKNOWN; i++)
        if (source.mem_lvl & OLDER[i].bits)
            level = OLDER[i].level;
    return level;
}

DataAccess access_decode(const struct perf_event_attr *attr, const SampleRecord *sample)
{
    if (memory_is_fault_event(attr))
        return (DataAccess){.kind = ACCESS_FAULT};
    const union perf_mem_data_src source = {.val = sample->data_source};
    return (DataAccess){
        .kind = source.mem_op & PERF_MEM_OP_LOAD    ? ACCESS_LOAD
                : source.mem_op & PERF_MEM_OP_STORE ? ACCESS_STORE
                                                    : ACCESS_OTHER,
        .level = level_of(source),
        .latency_cycles = (uint32_t)MIN(sample->latency, UINT32_MAX),
    };
}
