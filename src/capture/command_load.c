#include "command_load.h"

#include <math.h>

#include "drilltop/model/metric.h"
#include "drilltop/sampler/count.h"

static const Metric LOAD = {"command.cpu", "Command's CPU", "cpu", UNIT_PERCENT, .decimals = 1};

struct CommandLoad {
    TaskCounts *counts;
    double used_ns; /* up to the last poll */
};

CommandLoad *command_load_new(int32_t pid)
{
    g_autoptr(TaskCounts) counts =
        task_counts_open((const char *[]){"task-clock", NULL}, pid, NULL);
    if (counts == NULL || task_counts_read(counts, &(size_t){0})->support < EVENT_COUNTS)
        return NULL;
    return g_memdup2(&(CommandLoad){g_steal_pointer(&counts), 0}, sizeof(CommandLoad));
}

void command_load_free(CommandLoad *load)
{
    task_counts_free(load->counts);
    g_free(load);
}

void command_load_poll(TimeRange interval, GArray *readings, void *user)
{
    CommandLoad *load = user;
    /* The count is NaN until the command has run at all. */
    const double used_ns = fmax(task_counts_read(load->counts, &(size_t){0})->count, load->used_ns);
    const Reading reading = {&LOAD,
                             100 * (used_ns - load->used_ns) / (double)range_length_ns(interval)};
    g_array_append_val(readings, reading);
    load->used_ns = used_ns;
}
