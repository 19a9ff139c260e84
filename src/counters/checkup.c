/* `doctor`'s checks: opens and polls each source as a run does, and reports the result. */
#include <math.h>

#include "common/job_pool.h"
#include "common/source.h"
#include "drilltop/counters/counters.h"

#define POLL_NS (10 * NS_PER_MS)
/* Longer than a sensor has to answer before it is called slow. */
#define TIMEOUT_NS (1500 * NS_PER_MS)
#define HUNG_US (3 * G_TIME_SPAN_SECOND)

#define ENABLE_PRESSURE                                          \
    "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX psi=1\"' | " \
    "sudo tee /etc/default/grub.d/psi.cfg && sudo update-grub"
#define FIND_SENSORS "sudo apt-get install lm-sensors && sudo sensors-detect"

typedef struct {
    const MetricSource *source;
    GAsyncQueue *done; /* gets the trial itself when it is over */
    bool opened;
    uint32_t values; /* readings that have a value */
    uint32_t gaps;
    char *notice; /* the first, for the caller to free */
    bool warning;
} SourceTrial;

static void *run_trial(void *data)
{
    SourceTrial *trial = data;
    SourceContext context = source_context(trial->source, POLL_NS, NULL);
    trial->opened = source_open(&context);
    if (trial->opened) {
        const uint64_t give_up_ns = clock_now_ns() + TIMEOUT_NS;
        source_poll(&context, clock_now_ns());
        do {
            g_usleep(POLL_NS / NS_PER_US);
            source_poll(&context, clock_now_ns());
        } while (context.pending_reads > 0 && context.now_ns < give_up_ns);
        for (guint i = 0; i < context.readings->len; i++)
            trial->gaps += isnan(g_array_index(context.readings, Reading, i).value) != 0;
        trial->values = context.readings->len - trial->gaps;
    }
    if (context.notices->len > 0) {
        const Notice *notice = context.notices->pdata[0];
        trial->notice = g_strdup(notice->text);
        trial->warning = notice->warning;
    }
    source_close(&context);
    g_async_queue_push(trial->done, trial);
    return NULL;
}

/* On a thread of its own, which is left behind if a file hangs. */
static SourceTrial try_source(const MetricSource *source)
{
    SourceTrial *trial = g_new(SourceTrial, 1);
    *trial = (SourceTrial){source, g_async_queue_new()};
    GThread *thread = g_thread_new("counters", run_trial, trial);
    if (g_async_queue_timeout_pop(trial->done, HUNG_US) == NULL) {
        g_thread_unref(thread);
        abandon_stuck_thread(trial);
        return (SourceTrial){
            .notice =
                g_strdup("A file in /proc or /sys does not answer, so its charts will have gaps"),
            .warning = true};
    }
    g_thread_join(thread);
    g_async_queue_unref(trial->done);
    const SourceTrial result = *trial;
    g_free(trial);
    return result;
}

/* `fix` is suggested only if the machine lacks the source, not if reading it failed. */
static void check_source(GArray *checks, const char *name, const MetricSource *source,
                         const char *fix)
{
    const SourceTrial trial = try_source(source);
    if (trial.notice != NULL)
        checks_add(checks, name, trial.values > 0 ? CHECK_LIMITED : CHECK_MISSING,
                   trial.opened || trial.warning ? NULL : fix, "%s", trial.notice);
    else if (trial.values == 0 || trial.gaps > 0)
        checks_add(checks, name, trial.values > 0 ? CHECK_LIMITED : CHECK_MISSING, NULL,
                   "%u of %u metrics have a value", trial.values, trial.values + trial.gaps);
    else
        checks_add(checks, name, CHECK_OK, NULL, "%u metric%s read", trial.values,
                   trial.values == 1 ? " is" : "s are");
    g_free(trial.notice);
}

/* Checks the sources that every Linux has. */
static void check_basics(GArray *checks)
{
    const MetricSource *const basics[] = {&stat_source,   &load_source, &memory_source,
                                          &paging_source, &disk_source, &net_source,
                                          &tcp_source};
    g_autoptr(GString) faults = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(basics); i++) {
        g_autofree char *notice = try_source(basics[i]).notice;
        if (notice != NULL)
            g_string_append_printf(faults, "%s%s", faults->len > 0 ? "; " : "", notice);
    }
    checks_add(checks, "counters", faults->len > 0 ? CHECK_LIMITED : CHECK_OK, NULL, "%s",
               faults->len > 0 ? faults->str : "CPUs, memory, disks and the network are read");
}

void counters_check(GArray *checks)
{
    check_basics(checks);
    check_source(checks, "pressure", &pressure_source, ENABLE_PRESSURE);
    check_source(checks, "sensors", &sensors_source, FIND_SENSORS);
}
