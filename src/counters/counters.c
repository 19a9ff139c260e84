/* Polls all sources through the job pool, and joins their readings and notices. */
#include "drilltop/counters/counters.h"

#include <math.h>

#include "common/job_pool.h"
#include "common/source.h"

/* While a source is slow to answer, its last readings are repeated for this many periods. */
#define REPEATED_PERIODS 5

#define SOURCE_ADDRESS(name) &name##_source,
static const MetricSource *const sources[] = {SOURCES(SOURCE_ADDRESS)};

#define SOURCE_NAME(name) #name,
static const char *const names[] = {SOURCES(SOURCE_NAME)};

#define SOURCE_COUNT G_N_ELEMENTS(sources)
G_STATIC_ASSERT(SOURCE_COUNT <= 32);

typedef struct {
    /* These two belong to the pool's thread while the source's job runs. */
    bool opened;
    SourceContext context;

    uint64_t asked_ns;
    guint notice_count; /* how many have been passed on */
    bool late;          /* its last poll did not end in time, so `copies` are reported */
    GArray *copies;     /* of Reading, each with a Metric of its own */
    uint64_t copied_ns;
} SourceSlot;

struct Counters {
    SourceSlot slots[SOURCE_COUNT];
    JobPool *pool;
    SourceContext all; /* has no source: it gathers the readings and notices of them all */
};

/* A source's job: the first opens it, and each later one polls it. */
static void run_source(size_t index, void *user)
{
    SourceSlot *slot = &((Counters *)user)->slots[index];
    if (!slot->opened) {
        slot->opened = true;
        const bool present = source_open(&slot->context);
        g_debug("counters: %s is %s", names[index], present ? "open" : "absent");
    } else {
        source_poll(&slot->context, MAX(slot->asked_ns, clock_now_ns()));
    }
}

static void free_copy(void *data)
{
    g_free((void *)((Reading *)data)->metric);
}

/* The source's next poll may free its metrics while these readings are still in use. */
static void copy_readings(SourceSlot *slot, uint64_t now_ns)
{
    g_array_set_size(slot->copies, 0);
    for (guint i = 0; i < slot->context.readings->len; i++) {
        const Reading *reading = &g_array_index(slot->context.readings, Reading, i);
        const MetricTemplate texts = {.name = reading->metric->name,
                                      .title = reading->metric->title};
        Metric *block = source_make_metrics(&slot->context, &texts, 1, NULL);
        Metric copy = *reading->metric;
        copy.name = block->name;
        copy.title = block->title;
        *block = copy;
        g_array_append_vals(slot->copies, &(Reading){block, reading->value}, 1);
    }
    slot->copied_ns = now_ns;
}

static void pass_notices(Counters *counters, SourceSlot *slot)
{
    for (; slot->notice_count < slot->context.notices->len; slot->notice_count++) {
        const Notice *notice = slot->context.notices->pdata[slot->notice_count];
        source_notice(&counters->all, notice->warning, "%s", notice->text);
    }
}

Counters *counters_new(uint64_t interval_ns, struct CpuCounts *cpu_counts)
{
    Counters *counters = g_new0(Counters, 1);
    counters->all = source_context(NULL, interval_ns, cpu_counts);
    uint32_t unopened = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        SourceSlot *slot = &counters->slots[i];
        slot->context = source_context(sources[i], interval_ns, cpu_counts);
        slot->copies = g_array_new(false, false, sizeof(Reading));
        g_array_set_clear_func(slot->copies, free_copy);
        /* libsensors and libpfm4 must start while there is only one thread. */
        if (sources[i] == &sensors_source || sources[i] == &pmu_source)
            run_source(i, counters);
        else
            unopened |= 1U << i;
    }

    counters->pool = job_pool_new(run_source, counters, SOURCE_COUNT, interval_ns);
    unopened &= ~job_pool_run(counters->pool, unopened);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        counters->slots[i].late = unopened & 1U << i;
        if (!counters->slots[i].late) {
            copy_readings(&counters->slots[i], clock_now_ns());
            pass_notices(counters, &counters->slots[i]);
        }
    }
    return counters;
}

void counters_free(Counters *counters)
{
    const bool stopped = job_pool_free(counters->pool);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        SourceSlot *slot = &counters->slots[i];
        if (!stopped && slot->late)
            continue;
        source_close(&slot->context);
        g_array_unref(slot->copies);
    }
    source_close(&counters->all);
    if (stopped)
        g_free(counters);
    else
        abandon_stuck_thread(counters);
}

/* Takes a late answer or lets an old one expire. Returns whether the source is to be polled. */
static bool prepare_source(Counters *counters, size_t index, uint64_t now_ns)
{
    SourceSlot *slot = &counters->slots[index];
    const uint64_t period_ns = sources[index]->period_ns;
    const JobState job = slot->late ? job_pool_state(counters->pool, index) : JOB_IDLE;
    if (job == JOB_FINISHED) {
        copy_readings(slot, now_ns);
        pass_notices(counters, slot);
    } else if (job != JOB_IDLE) {
        if (now_ns <= slot->copied_ns + REPEATED_PERIODS * period_ns)
            return false;
        for (guint i = 0; i < slot->copies->len; i++)
            g_array_index(slot->copies, Reading, i).value = NAN;
        if (job == JOB_OVERDUE)
            source_notice(&counters->all, true,
                          "The counters of \"%s\" are slow to read, so their charts have gaps",
                          names[index]);
        return false;
    }
    return slot->context.present && source_is_due(slot->asked_ns, period_ns, now_ns);
}

const Reading *counters_poll(Counters *counters, uint64_t now_ns, size_t *count)
{
    uint32_t asked = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (prepare_source(counters, i, now_ns)) {
            counters->slots[i].asked_ns = now_ns;
            asked |= 1U << i;
        }
    }
    const uint32_t answered = job_pool_run(counters->pool, asked);
    counters->all.now_ns = answered & 1 ? counters->slots[0].context.now_ns : now_ns;

    GArray *all = g_array_set_size(counters->all.readings, 0);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        SourceSlot *slot = &counters->slots[i];
        if (asked & 1U << i)
            slot->late = !(answered & 1U << i);
        if (!slot->late) {
            g_array_set_size(slot->copies, 0);
            pass_notices(counters, slot);
        }
        const GArray *readings = slot->late ? slot->copies : slot->context.readings;
        g_array_append_vals(all, readings->data, readings->len);
    }
    *count = all->len;
    return (const Reading *)all->data;
}

uint64_t counters_polled_ns(const Counters *counters)
{
    return counters->all.now_ns;
}

const Notice *counters_notice(const Counters *counters, uint32_t index)
{
    const GPtrArray *notices = counters->all.notices;
    return index < notices->len ? notices->pdata[index] : NULL;
}
