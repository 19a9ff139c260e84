#include "live_processes.h"

#include "drilltop/base/idmap.h"

/* A task lasts only while it is visited, so one scan finds the last rows and a second copies. */
typedef struct {
    uint64_t time_ns;
    UsageVisitor visit; /* NULL in the first scan */
    void *user;
    IdMap ids;
    GArray *last_rows; /* of uint64_t, by id */
    uint64_t row;
    uint32_t first_flag;
} StateCopy;

static void copy_if_last(const Usage *usage, const Task *task, void *user)
{
    StateCopy *copy = user;
    if (usage->range.to_ns > copy->time_ns)
        return;
    const uint32_t id = idmap_number(&copy->ids, task->start_ns, (uint32_t)task->pid);
    g_array_set_size(copy->last_rows, copy->ids.count + 1);
    uint64_t *last_row = &g_array_index(copy->last_rows, uint64_t, id);
    copy->row++;
    if (copy->visit == NULL) {
        *last_row = copy->row;
    } else if (*last_row == copy->row && (usage->flags & USAGE_EXITED) == 0) {
        const Usage state = {
            .range = {copy->time_ns, copy->time_ns},
            .rss_bytes = usage->rss_bytes,
            .shared_bytes = usage->shared_bytes,
            .threads = usage->threads,
            .flags = (usage->flags & ~(uint32_t)USAGE_KEYFRAME) | copy->first_flag,
        };
        copy->first_flag = 0;
        copy->visit(&state, task, copy->user);
    }
}

void usage_copy_state(Store *store, uint64_t time_ns, UsageVisitor visit, void *user)
{
    g_autoptr(GArray) last_rows = g_array_new(false, true, sizeof(uint64_t));
    StateCopy copy = {.time_ns = time_ns, .last_rows = last_rows, .first_flag = USAGE_KEYFRAME};
    store_each_usage(store, (TimeRange){time_ns, time_ns + 1}, copy_if_last, &copy);
    copy.visit = visit;
    copy.user = user;
    copy.row = 0;
    store_each_usage(store, (TimeRange){time_ns, time_ns + 1}, copy_if_last, &copy);
    idmap_clear(&copy.ids);
}
