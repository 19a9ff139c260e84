#include "wait_buffer.h"

/* Waits that sum to less than this are merged freely, since their exact time does not matter. */
#define SHORT_WAIT_NS (2 * NS_PER_MS)
#define CLOSE_GAP_NS (40 * NS_PER_MS)
#define LONGEST_RUN_NS (500 * NS_PER_MS)
#define AWAIT_SITE_NS NS_PER_S

static bool is_idling(const WaitEntry *entry)
{
    return (entry->flags & (WAIT_IDLE_THREAD | WAIT_IDLE_POOL)) != 0;
}

static void write_entry(WaitBuffer *buffer, uint32_t index)
{
    const WaitEntry entry = buffer->entries[index];
    buffer->entries[index] = buffer->entries[--buffer->count];
    const SampleLabel labels[] = {
        {REASON_LABEL, .string = (entry.flags & WAIT_FOR_DISK) != 0 ? REASON_DISK : "other"},
        {IDLE_LABEL, .string = (entry.flags & WAIT_IDLE_POOL) != 0 ? IDLE_POOL
                               : is_idling(&entry)                 ? IDLE_THREAD
                                                                   : NULL},
    };
    const Sample sample = {
        .time_ns = entry.range.from_ns,
        .weight = entry.weight_ns,
        .cpu = entry.cpu,
        .thinned = (entry.flags & WAIT_ESTIMATED) != 0,
        .span_ns = range_length_ns(entry.range),
        .task = &buffer->task,
        .stack = entry.site != NULL ? entry.site->unwound : UNSEEN_STACK,
        .labels = labels,
        .label_count = G_N_ELEMENTS(labels),
    };
    sink_add_sample(buffer->sink, entry.profile, &sample);
    wait_site_unref(entry.site);
}

void wait_buffer_close(WaitBuffer *buffer)
{
    while (buffer->count > 0)
        write_entry(buffer, 0);
    g_free((char *)buffer->task.process_name);
    g_free((char *)buffer->task.thread_name);
    g_free((char *)buffer->task.cgroup);
    buffer->task = (Task){0};
}

void wait_buffer_set_task(WaitBuffer *buffer, const Task *task)
{
    if (task->serial == buffer->task.serial)
        return;
    wait_buffer_close(buffer);
    buffer->task = *task;
    buffer->task.process_name = g_strdup(task->process_name);
    buffer->task.thread_name = g_strdup(task->thread_name);
    buffer->task.cgroup = g_strdup(task->cgroup);
}

/* A sample's weight is spread evenly, so merging must not move much of it far. */
static bool may_merge(const WaitEntry *held, const WaitEntry *entry)
{
    if (is_idling(entry) || held->weight_ns + entry->weight_ns < SHORT_WAIT_NS)
        return true;
    return entry->range.from_ns <= held->range.to_ns + CLOSE_GAP_NS &&
           entry->range.to_ns <= held->range.from_ns + LONGEST_RUN_NS;
}

void wait_buffer_add(WaitBuffer *buffer, const WaitEntry *entry)
{
    if (entry->weight_ns == 0)
        return;
    uint32_t oldest = 0;
    for (uint32_t i = 0; i < buffer->count; i++) {
        WaitEntry *held = &buffer->entries[i];
        if (held->range.to_ns < buffer->entries[oldest].range.to_ns)
            oldest = i;
        if (held->site != entry->site || held->profile != entry->profile ||
            held->flags != entry->flags || (held->cpu != entry->cpu && !is_idling(entry)))
            continue;
        if (!may_merge(held, entry)) {
            write_entry(buffer, i);
            break;
        }
        held->range = range_union(held->range, entry->range);
        held->weight_ns += entry->weight_ns;
        return;
    }
    if (buffer->count == WAIT_BUFFER_ENTRIES)
        write_entry(buffer, oldest);
    buffer->entries[buffer->count++] = *entry;
    wait_site_ref(entry->site);
}

void wait_buffer_assign_site(WaitBuffer *buffer, uint32_t profile, WaitSite *site)
{
    for (uint32_t i = 0; i < buffer->count; i++)
        if (buffer->entries[i].site == NULL && buffer->entries[i].profile == profile)
            buffer->entries[i].site = wait_site_ref(site);
}

static uint64_t due_ns(const WaitEntry *entry)
{
    const uint64_t earliest_ns = entry->range.from_ns + (entry->site == NULL ? AWAIT_SITE_NS : 0);
    /* All threads write these at the same moment, so the seconds between need no chunk. */
    if (is_idling(entry) || entry->weight_ns < SHORT_WAIT_NS)
        return MAX((entry->range.from_ns / WAIT_LONGEST_DELAY_NS + 1) * WAIT_LONGEST_DELAY_NS,
                   earliest_ns);
    return earliest_ns;
}

void wait_buffer_flush(WaitBuffer *buffer, uint64_t now_ns)
{
    for (uint32_t i = buffer->count; i-- > 0;)
        if (due_ns(&buffer->entries[i]) <= now_ns)
            write_entry(buffer, i);
}
