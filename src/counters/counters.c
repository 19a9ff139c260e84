#include "drilltop/counters/counters.h"

#include <math.h>

#include "job_pool.h"
#include "source.h"

/* While a source is slow to answer, its last readings stand for this many of its periods. */
#define STANDING_PERIODS 5

#define SOURCE_ADDRESS(name) &name##_source,
static const Source *const sources[] = {SOURCES(SOURCE_ADDRESS)};

#define SOURCE_NAME(name) #name,
static const char *const names[] = {SOURCES(SOURCE_NAME)};

#define SOURCE_COUNT G_N_ELEMENTS(sources)
G_STATIC_ASSERT(SOURCE_COUNT <= 32);

typedef struct {
    /* These belong to the runner's thread while the source's job runs. */
    bool opened;
    void *state; /* NULL where the source is absent */
    Sheet sheet;

    uint64_t asked_ns;
    guint notice_count; /* that were passed on */
    bool late;          /* its last poll was not waited for, so `copies` stand in for its sheet */
    GArray *copies;     /* of Reading, each with a Metric of its own */
    uint64_t copied_ns;
} Slot;

struct Counters {
    Slot slots[SOURCE_COUNT];
    Runner *runner;
    Sheet sheet; /* of all sources together */
};

static Sheet make_sheet(uint64_t interval_ns, struct CpuCounts *cpu_counts)
{
    return (Sheet){
        .interval_ns = interval_ns,
        .cpu_counts = cpu_counts,
        .readings = g_array_new(false, false, sizeof(Reading)),
        .notices = g_ptr_array_new_with_free_func(g_free),
    };
}

static void clear_sheet(Sheet *sheet)
{
    g_array_unref(sheet->readings);
    g_ptr_array_unref(sheet->notices);
}

/* A source's job: the first opens it, and each later one polls it. */
static void run_source(size_t index, void *user)
{
    Slot *slot = &((Counters *)user)->slots[index];
    if (!slot->opened) {
        slot->opened = true;
        slot->state = sources[index]->open(&slot->sheet);
        g_debug("counters: %s is %s", names[index], slot->state != NULL ? "open" : "absent");
        return;
    }
    slot->sheet.now_ns = MAX(slot->asked_ns, clock_now_ns());
    g_array_set_size(slot->sheet.readings, 0);
    sources[index]->poll(slot->state, &slot->sheet);
}

static void free_copy(void *data)
{
    g_free((void *)((Reading *)data)->metric);
}

/* The source's next poll may free its metrics while these readings are still in use. */
static void copy_readings(Slot *slot, uint64_t now_ns)
{
    g_array_set_size(slot->copies, 0);
    for (guint i = 0; i < slot->sheet.readings->len; i++) {
        const Reading *reading = &g_array_index(slot->sheet.readings, Reading, i);
        const MetricForm texts = {.name = reading->metric->name, .title = reading->metric->title};
        Metric *block = sheet_make_metrics(&slot->sheet, &texts, 1, NULL);
        Metric copy = *reading->metric;
        copy.name = block->name;
        copy.title = block->title;
        *block = copy;
        g_array_append_vals(slot->copies, &(Reading){block, reading->value}, 1);
    }
    slot->copied_ns = now_ns;
}

static void pass_notices(Counters *counters, Slot *slot)
{
    for (; slot->notice_count < slot->sheet.notices->len; slot->notice_count++) {
        const Notice *notice = slot->sheet.notices->pdata[slot->notice_count];
        sheet_notice(&counters->sheet, notice->warning, "%s", notice->text);
    }
}

Counters *counters_new(uint64_t interval_ns, struct CpuCounts *cpu_counts)
{
    Counters *counters = g_new0(Counters, 1);
    counters->sheet = make_sheet(interval_ns, cpu_counts);
    uint32_t unopened = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        Slot *slot = &counters->slots[i];
        slot->sheet = make_sheet(interval_ns, cpu_counts);
        slot->copies = g_array_new(false, false, sizeof(Reading));
        g_array_set_clear_func(slot->copies, free_copy);
        /* libsensors and libpfm4 must start while there is only one thread. */
        if (sources[i] == &sensors_source || sources[i] == &pmu_source)
            run_source(i, counters);
        else
            unopened |= 1U << i;
    }

    counters->runner = runner_new(run_source, counters, SOURCE_COUNT, interval_ns);
    unopened &= ~runner_run(counters->runner, unopened);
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
    const bool stopped = runner_free(counters->runner);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        Slot *slot = &counters->slots[i];
        if (!stopped && slot->late)
            continue;
        if (slot->state != NULL)
            sources[i]->close(slot->state);
        clear_sheet(&slot->sheet);
        g_array_unref(slot->copies);
    }
    clear_sheet(&counters->sheet);
    if (stopped)
        g_free(counters);
    else
        runner_abandon(counters);
}

/* Takes a late answer or lets an old one expire. Returns whether the source is to be polled. */
static bool prepare_source(Counters *counters, size_t index, uint64_t now_ns)
{
    Slot *slot = &counters->slots[index];
    const uint64_t period_ns = sources[index]->period_ns;
    const JobState job = slot->late ? runner_job_state(counters->runner, index) : JOB_IDLE;
    if (job == JOB_FINISHED) {
        copy_readings(slot, now_ns);
        pass_notices(counters, slot);
    } else if (job != JOB_IDLE) {
        if (now_ns <= slot->copied_ns + STANDING_PERIODS * period_ns)
            return false;
        for (guint i = 0; i < slot->copies->len; i++)
            g_array_index(slot->copies, Reading, i).value = NAN;
        if (job == JOB_OVERDUE)
            sheet_notice(&counters->sheet, true,
                         "The counters of \"%s\" are slow to read, so their charts have gaps",
                         names[index]);
        return false;
    }
    return slot->state != NULL && source_is_due(slot->asked_ns, period_ns, now_ns);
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
    const uint32_t answered = runner_run(counters->runner, asked);
    counters->sheet.now_ns = answered & 1 ? counters->slots[0].sheet.now_ns : now_ns;

    GArray *all = g_array_set_size(counters->sheet.readings, 0);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        Slot *slot = &counters->slots[i];
        if (asked & 1U << i)
            slot->late = !(answered & 1U << i);
        if (!slot->late) {
            g_array_set_size(slot->copies, 0);
            pass_notices(counters, slot);
        }
        const GArray *readings = slot->late ? slot->copies : slot->sheet.readings;
        g_array_append_vals(all, readings->data, readings->len);
    }
    *count = all->len;
    return (const Reading *)all->data;
}

uint64_t counters_polled_ns(const Counters *counters)
{
    return counters->sheet.now_ns;
}

const Notice *counters_notice(const Counters *counters, uint32_t index)
{
    const GPtrArray *notices = counters->sheet.notices;
    return index < notices->len ? notices->pdata[index] : NULL;
}
