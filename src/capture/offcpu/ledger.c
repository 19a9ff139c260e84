#include "ledger.h"

/* Waits that sum to less than this are merged freely, since their exact time does not matter. */
#define TRIFLE_NS (2 * NS_PER_MS)
#define CLOSE_GAP_NS (40 * NS_PER_MS)
#define LONGEST_RUN_NS (500 * NS_PER_MS)
#define AWAIT_SITE_NS NS_PER_S

static bool is_idling(const WaitEntry *entry)
{
    return (entry->flags & (WAIT_IDLE_THREAD | WAIT_IDLE_POOL)) != 0;
}

static void write_entry(Ledger *ledger, uint32_t index)
{
    const WaitEntry entry = ledger->entries[index];
    ledger->entries[index] = ledger->entries[--ledger->count];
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
        .task = &ledger->task,
        .stack = entry.site != NULL ? entry.site->unwound : UNSEEN_STACK,
        .labels = labels,
        .label_count = G_N_ELEMENTS(labels),
    };
    sink_add_sample(ledger->sink, entry.profile, &sample);
    wait_site_unref(entry.site);
}

void ledger_close(Ledger *ledger)
{
    while (ledger->count > 0)
        write_entry(ledger, 0);
    g_free((char *)ledger->task.process_name);
    g_free((char *)ledger->task.thread_name);
    g_free((char *)ledger->task.cgroup);
    ledger->task = (Task){0};
}

void ledger_set_task(Ledger *ledger, const Task *task)
{
    if (task->serial == ledger->task.serial)
        return;
    ledger_close(ledger);
    ledger->task = *task;
    ledger->task.process_name = g_strdup(task->process_name);
    ledger->task.thread_name = g_strdup(task->thread_name);
    ledger->task.cgroup = g_strdup(task->cgroup);
}

/* A sample's weight is spread evenly, so merging must not move much of it far. */
static bool may_merge(const WaitEntry *held, const WaitEntry *entry)
{
    if (is_idling(entry) || held->weight_ns + entry->weight_ns < TRIFLE_NS)
        return true;
    return entry->range.from_ns <= held->range.to_ns + CLOSE_GAP_NS &&
           entry->range.to_ns <= held->range.from_ns + LONGEST_RUN_NS;
}

void ledger_add(Ledger *ledger, const WaitEntry *entry)
{
    if (entry->weight_ns == 0)
        return;
    uint32_t oldest = 0;
    for (uint32_t i = 0; i < ledger->count; i++) {
        WaitEntry *held = &ledger->entries[i];
        if (held->range.to_ns < ledger->entries[oldest].range.to_ns)
            oldest = i;
        if (held->site != entry->site || held->profile != entry->profile ||
            held->flags != entry->flags || (held->cpu != entry->cpu && !is_idling(entry)))
            continue;
        if (!may_merge(held, entry)) {
            write_entry(ledger, i);
            break;
        }
        held->range = range_union(held->range, entry->range);
        held->weight_ns += entry->weight_ns;
        return;
    }
    if (ledger->count == LEDGER_ENTRIES)
        write_entry(ledger, oldest);
    ledger->entries[ledger->count++] = *entry;
    wait_site_ref(entry->site);
}

void ledger_place(Ledger *ledger, uint32_t profile, WaitSite *site)
{
    for (uint32_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i].site == NULL && ledger->entries[i].profile == profile)
            ledger->entries[i].site = wait_site_ref(site);
}

static uint64_t due_ns(const WaitEntry *entry)
{
    const uint64_t earliest_ns = entry->range.from_ns + (entry->site == NULL ? AWAIT_SITE_NS : 0);
    /* All threads write these at the same moment, so the seconds between need no chunk. */
    if (is_idling(entry) || entry->weight_ns < TRIFLE_NS)
        return MAX((entry->range.from_ns / LEDGER_LONGEST_NS + 1) * LEDGER_LONGEST_NS, earliest_ns);
    return earliest_ns;
}

void ledger_flush(Ledger *ledger, uint64_t now_ns)
{
    for (uint32_t i = ledger->count; i-- > 0;)
        if (due_ns(&ledger->entries[i]) <= now_ns)
            write_entry(ledger, i);
}
