/*
 * Hardware sensors. A read can take long or never return, so a poll only asks for reads and reports
 * the latest answers. One thread does the reads, and others join it only while some are stuck.
 */
#include <math.h>

#include "../hwmon.h"
#include "../job_pool.h"
#include "../source.h"

#define STUCK_NS (200 * NS_PER_MS) /* after this, a read no longer holds up those behind it */
#define SILENT_NS NS_PER_S         /* after this, its last answer no longer stands */
#define CLOSE_WAIT_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    Sensor *sensor;
    bool described; /* its limits are in its metric, which will not change again */
    bool pending;
    uint64_t asked_ns;
    uint64_t period_ns;        /* until it is asked again */
    uint64_t reading_since_ns; /* 0 unless a thread is reading it */
    double value;
} Probe;

typedef struct {
    GPtrArray *found;
    GThreadPool *pool;
    GMutex lock; /* guards what follows; never held during a read */
    GCond answered;
    bool closing;
    uint32_t pending_count;
    Probe probes[];
} Sensors;

static void read_probe(void *task, void *state)
{
    Probe *probe = task;
    Sensors *sensors = state;

    g_mutex_lock(&sensors->lock);
    const bool closing = sensors->closing;
    probe->reading_since_ns = clock_now_ns();
    g_mutex_unlock(&sensors->lock);

    double value = NAN;
    const bool resting = closing || hwmon_is_resting(probe->sensor);
    if (!resting) {
        if (!probe->described) {
            hwmon_read_limits(probe->sensor);
            g_mutex_lock(&sensors->lock);
            probe->described = true;
            g_mutex_unlock(&sensors->lock);
        }
        value = hwmon_read(probe->sensor);
    }

    g_mutex_lock(&sensors->lock);
    probe->value = value;
    probe->period_ns = resting ? NS_PER_S : probe->sensor->period_ns;
    probe->pending = false;
    probe->reading_since_ns = 0;
    sensors->pending_count--;
    g_cond_signal(&sensors->answered);
    g_mutex_unlock(&sensors->lock);
}

static void *sensors_open(Sheet *sheet)
{
    GPtrArray *found = hwmon_open(sheet);
    if (found == NULL)
        return NULL;
    Sensors *sensors = g_malloc0(sizeof *sensors + found->len * sizeof(Probe));
    sensors->found = found;
    g_mutex_init(&sensors->lock);
    g_cond_init(&sensors->answered);
    for (guint i = 0; i < found->len; i++)
        sensors->probes[i] = (Probe){.sensor = found->pdata[i], .value = NAN};
    sensors->pool = g_thread_pool_new(read_probe, sensors, 1, false, NULL);
    return sensors;
}

static void sensors_close(void *state)
{
    Sensors *sensors = state;
    const int64_t deadline_us = g_get_monotonic_time() + CLOSE_WAIT_US;
    g_mutex_lock(&sensors->lock);
    sensors->closing = true;
    while (sensors->pending_count > 0 &&
           g_cond_wait_until(&sensors->answered, &sensors->lock, deadline_us))
        continue;
    const bool stuck = sensors->pending_count > 0;
    g_mutex_unlock(&sensors->lock);

    if (stuck) {
        /* Nothing is freed, since the read may yet return. */
        runner_abandon(sensors);
        return;
    }
    g_thread_pool_free(sensors->pool, false, true);
    hwmon_close(sensors->found);
    g_cond_clear(&sensors->answered);
    g_mutex_clear(&sensors->lock);
    g_free(sensors);
}

static void report_probe(Probe *probe, uint64_t now_ns, Sheet *sheet)
{
    if (probe->reading_since_ns != 0 && now_ns > probe->reading_since_ns + SILENT_NS) {
        probe->value = NAN;
        sheet_notice(sheet, true, "%s is slow to answer, so its chart has gaps",
                     probe->sensor->metric->name);
    }
    if (probe->described)
        sheet_add(sheet, probe->sensor->metric, &probe->value, 1);
}

static void sensors_poll(void *state, Sheet *sheet)
{
    Sensors *sensors = state;
    const uint64_t now_ns = clock_now_ns();
    int stuck_count = 0;
    g_mutex_lock(&sensors->lock);
    for (guint i = 0; i < sensors->found->len; i++) {
        Probe *probe = &sensors->probes[i];
        report_probe(probe, now_ns, sheet);
        if (probe->pending) {
            stuck_count += now_ns - probe->asked_ns > STUCK_NS;
        } else if (source_is_due(probe->asked_ns, probe->period_ns, now_ns)) {
            probe->pending = true;
            probe->asked_ns = now_ns;
            sensors->pending_count++;
            g_thread_pool_push(sensors->pool, probe, NULL);
        }
    }
    sheet->awaited = sensors->pending_count;
    g_mutex_unlock(&sensors->lock);
    if (g_thread_pool_get_max_threads(sensors->pool) != 1 + stuck_count)
        g_thread_pool_set_max_threads(sensors->pool, 1 + stuck_count, NULL);
}

const Source sensors_source = {sensors_open, sensors_poll, sensors_close, 0};
