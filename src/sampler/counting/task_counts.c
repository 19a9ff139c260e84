/* Counts events for one command and its children, as `drilltop stat` does. */
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "../kernel/fallback.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"

#define MAX_EVENTS 256

/* An event on one PMU. A hybrid CPU has several for a SPEC. */
typedef struct {
    int fd;
    guint spec;
} PmuCounter;

struct TaskCounts {
    GPtrArray *specs;
    EventCount *counts; /* one for each SPEC */
    GArray *parts;
};

double count_scale(RawCount raw)
{
    if (raw.running_ns == 0)
        return NAN;
    return (double)raw.count * fmax((double)raw.enabled_ns / (double)raw.running_ns, 1);
}

static bool open_spec(TaskCounts *counts, guint spec, int32_t pid, GError **error)
{
    EventCount *count = &counts->counts[spec];
    count->name = counts->specs->pdata[spec];
    g_autoptr(GArray) encodings = event_encode(count->name, EVENT_PMU_FOLDER, error);
    if (encodings == NULL)
        return false;
    for (guint i = 0; i < encodings->len; i++) {
        const Encoding *encoding = &g_array_index(encodings, Encoding, i);
        struct perf_event_attr attr = encoding->attr;
        attr.sample_period = attr.freq = 0;
        attr.precise_ip = 0;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        attr.inherit = attr.disabled = attr.enable_on_exec = true;
        count->unit = event_unit(&attr);
        const int failure = find_working_thread_event(&attr, pid);
        /* If it only opened without its PMU's type, it is on the default PMU, so open it once. */
        const bool untyped = attr.config != encoding->attr.config;
        if (untyped && count->support == EVENT_COUNTS)
            break;
        count->support = MAX(count->support, support_from_errno(failure));
        if (failure != 0 && failure != EMFILE)
            continue;
        const PmuCounter part = {access_open_event(&attr, TARGET_THREAD(pid), ANY_CPU), spec};
        if (part.fd < 0)
            return error_set_errno(error, errno, "cannot count %s", count->name);
        g_array_append_val(counts->parts, part);
        /* The clocks run on in kernel mode, whatever is excluded. */
        count->user_only = attr.exclude_kernel && !encoding->attr.exclude_kernel &&
                           count->unit != UNIT_NANOSECONDS;
        if (untyped)
            break;
    }
    return true;
}

TaskCounts *task_counts_open(const char *const *lists, int32_t pid, GError **error)
{
    g_autoptr(TaskCounts) counts = g_new0(TaskCounts, 1);
    counts->specs = g_ptr_array_new_with_free_func(g_free);
    counts->parts = g_array_new(false, false, sizeof(PmuCounter));
    for (; *lists != NULL; lists++) {
        event_split(*lists, counts->specs);
        if (counts->specs->len > MAX_EVENTS) {
            error_set(error, ERROR_USAGE, "at most %d events can be counted at once", MAX_EVENTS);
            return NULL;
        }
    }
    counts->counts = g_new0(EventCount, counts->specs->len);
    for (guint i = 0; i < counts->specs->len; i++)
        if (!open_spec(counts, i, pid, error))
            return NULL;
    return g_steal_pointer(&counts);
}

/* The parts are enabled together, and each runs only while a task is on its kind of core. */
static RawCount read_spec(const TaskCounts *counts, guint spec)
{
    RawCount sum = {0};
    for (guint i = 0; i < counts->parts->len; i++) {
        const PmuCounter *part = &g_array_index(counts->parts, PmuCounter, i);
        RawCount raw;
        if (part->spec == spec && read(part->fd, &raw, sizeof raw) == sizeof raw)
            sum = (RawCount){sum.count + raw.count, MAX(sum.enabled_ns, raw.enabled_ns),
                             sum.running_ns + raw.running_ns};
    }
    return sum;
}

/* No program runs without causing some of each of these. A hypervisor can filter them to zero. */
static bool is_filtered(const char *name, RawCount raw)
{
    static const char *const unavoidable[] = {
        "cycles",           "instructions", "branches", "branch-misses",
        "cache-references", "cache-misses", NULL};
    return raw.count == 0 && raw.running_ns > 0 && raw.running_ns >= raw.enabled_ns &&
           g_strv_contains(unavoidable, name);
}

const EventCount *task_counts_read(TaskCounts *counts, size_t *count)
{
    for (guint i = 0; i < counts->specs->len; i++) {
        const RawCount raw = read_spec(counts, i);
        const bool filtered = is_filtered(counts->counts[i].name, raw);
        if (filtered)
            counts->counts[i].support = EVENT_UNSUPPORTED;
        counts->counts[i].count = filtered ? NAN : count_scale(raw);
        counts->counts[i].running_share =
            fmin((double)raw.running_ns / (double)MAX(raw.enabled_ns, 1), 1);
    }
    *count = counts->specs->len;
    return counts->counts;
}

void task_counts_free(TaskCounts *counts)
{
    for (guint i = 0; i < counts->parts->len; i++)
        close(g_array_index(counts->parts, PmuCounter, i).fd);
    g_array_unref(counts->parts);
    g_ptr_array_unref(counts->specs);
    g_free(counts->counts);
    g_free(counts);
}
