/* How memory and swap are used. */
#include <errno.h>
#include <libproc2/meminfo.h>

#include "../source.h"

static const MetricForm forms[] = {
    {"mem.used", "Memory used", "faults", UNIT_BYTES, 0},
    {"mem.available", "Memory available", "faults", UNIT_BYTES, 0},
    {"mem.cache", "Memory cache", "faults", UNIT_BYTES, 0},
    {"mem.dirty", "Memory dirty", "blocked", UNIT_BYTES, 0},
    {"swap.used", "Swap used", "faults", UNIT_BYTES, 0},
    {"swap.free", "Swap free", "faults", UNIT_BYTES, 0},
};

typedef struct {
    struct meminfo_info *info;
    Metric *metrics;
} Memory;

static void *memory_open(Sheet *sheet)
{
    struct meminfo_info *info = NULL;
    const int result = procps_meminfo_new(&info);
    if (result < 0) {
        sheet_unreadable(sheet, "/proc/meminfo", -result);
        return NULL;
    }
    Memory *memory = g_new(Memory, 1);
    *memory = (Memory){info, sheet_make_metrics(sheet, forms, G_N_ELEMENTS(forms), NULL)};
    return memory;
}

static void memory_close(void *state)
{
    Memory *memory = state;
    procps_meminfo_unref(&memory->info);
    g_free(memory->metrics);
    g_free(memory);
}

static void memory_poll(void *state, Sheet *sheet)
{
    Memory *memory = state;
    enum meminfo_item items[G_N_ELEMENTS(forms)] = {
        MEMINFO_MEM_USED,  MEMINFO_MEM_AVAILABLE, MEMINFO_MEM_CACHED_ALL,
        MEMINFO_MEM_DIRTY, MEMINFO_SWAP_USED,     MEMINFO_SWAP_FREE,
    };
    const struct meminfo_stack *row =
        procps_meminfo_select(memory->info, items, G_N_ELEMENTS(items));
    if (row == NULL) {
        sheet_unreadable(sheet, "/proc/meminfo", errno);
        return;
    }
    double bytes[G_N_ELEMENTS(forms)];
    for (size_t i = 0; i < G_N_ELEMENTS(bytes); i++)
        bytes[i] = (double)row->head[i].result.ul_int * 1024;
    sheet_add(sheet, memory->metrics, bytes, G_N_ELEMENTS(bytes));
}

const Source memory_source = {memory_open, memory_poll, memory_close, 0};
