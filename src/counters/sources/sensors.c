/*
 * Hardware sensors. A read can take long or never return, so a poll only asks for reads and reports
 * the latest answers. One thread does the reads, and others join it only while some are stuck.
 */
#include <math.h>

#include "../common/job_pool.h"
#include "../common/source.h"
#include "../devices/hwmon.h"

#define STUCK_NS (200 * NS_PER_MS) /* after this, a read no longer holds up those behind it */
#define SILENT_NS NS_PER_S         /* after this, its last value is no longer reported */
#define CLOSE_WAIT_US (50 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    Sensor *sensor;
    bool described; /* its limits are in its metric, which will not change again */
    bool pending;
    uint64_t asked_ns;
    uint64_t period_ns;        /* until it is asked again */
    uint64_t reading_since_ns; /* 0 unless a thread is reading it */
    double value;
} SensorReader;

typedef struct {
    GPtrArray *found;
    GThreadPool *pool;
    GMutex lock; /* guards what follows; never held during a read */
    GCond answered;
    bool closing;
    uint32_t pending_count;
    SensorReader readers[];
} Sensors;

static void read_sensor(void *task, void *user)
{
    SensorReader *reader = task;
    Sensors *sensors = user;

    g_mutex_lock(&sensors->lock);
    const bool closing = sensors->closing;
    reader->reading_since_ns = clock_now_ns();
    g_mutex_unlock(&sensors->lock);

    double value = NAN;
    const bool asleep = closing || hwmon_is_asleep(reader->sensor);
    if (!asleep) {
        if (!reader->described) {
            hwmon_read_limits(reader->sensor);
            g_mutex_lock(&sensors->lock);
            reader->described = true;
            g_mutex_unlock(&sensors->lock);
        }
        value = hwmon_read(reader->sensor);
    }

    g_mutex_lock(&sensors->lock);
    reader->value = value;
    reader->period_ns = asleep ? NS_PER_S : reader->sensor->period_ns;
    reader->pending = false;
    reader->reading_since_ns = 0;
    sensors->pending_count--;
    g_cond_signal(&sensors->answered);
    g_mutex_unlock(&sensors->lock);
}

static bool sensors_open(SourceContext *context)
{
    GPtrArray *found = hwmon_open(context);
    if (found == NULL)
        return false;
    Sensors *sensors = g_malloc0(sizeof *sensors + found->len * sizeof(SensorReader));
    sensors->found = found;
    g_mutex_init(&sensors->lock);
    g_cond_init(&sensors->answered);
    for (guint i = 0; i < found->len; i++)
        sensors->readers[i] = (SensorReader){.sensor = found->pdata[i], .value = NAN};
    sensors->pool = g_thread_pool_new(read_sensor, sensors, 1, false, NULL);
    context->state = sensors;
    return true;
}

static void sensors_close(SourceContext *context)
{
    Sensors *sensors = context->state;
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
        abandon_stuck_thread(g_steal_pointer(&context->state));
        return;
    }
    g_thread_pool_free(sensors->pool, false, true);
    hwmon_close(sensors->found);
    g_cond_clear(&sensors->answered);
    g_mutex_clear(&sensors->lock);
}

static void report_sensor(SensorReader *reader, uint64_t now_ns, SourceContext *context)
{
    if (reader->reading_since_ns != 0 && now_ns > reader->reading_since_ns + SILENT_NS) {
        reader->value = NAN;
        source_notice(context, true, "%s is slow to answer, so its chart has gaps",
                      reader->sensor->metric->name);
    }
    if (reader->described)
        source_add(context, reader->sensor->metric, &reader->value, 1);
}

static void sensors_poll(SourceContext *context)
{
    Sensors *sensors = context->state;
    const uint64_t now_ns = clock_now_ns();
    int stuck_count = 0;
    g_mutex_lock(&sensors->lock);
    for (guint i = 0; i < sensors->found->len; i++) {
        SensorReader *reader = &sensors->readers[i];
        report_sensor(reader, now_ns, context);
        if (reader->pending) {
            stuck_count += now_ns - reader->asked_ns > STUCK_NS;
        } else if (source_is_due(reader->asked_ns, reader->period_ns, now_ns)) {
            reader->pending = true;
            reader->asked_ns = now_ns;
            sensors->pending_count++;
            g_thread_pool_push(sensors->pool, reader, NULL);
        }
    }
    context->pending_reads = sensors->pending_count;
    g_mutex_unlock(&sensors->lock);
    if (g_thread_pool_get_max_threads(sensors->pool) != 1 + stuck_count)
        g_thread_pool_set_max_threads(sensors->pool, 1 + stuck_count, NULL);
}

const MetricSource sensors_source = {sensors_poll, .open = sensors_open, .close = sensors_close};
