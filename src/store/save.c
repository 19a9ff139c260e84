/* Encodes the stretch afresh, so that the file holds no task, stack or name from outside it. */
#include "drilltop/store/save.h"

#include <math.h>

#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "usage_rows.h"

#define SEGMENT_BYTES (UINT64_C(16) << 20)
/* Metrics and profiles are copied a slice at a time, which keeps the file in time order. */
#define SLICE_NS (60 * NS_PER_S)
#define MAX_SLICES 10000
#define ROWS_AT_ONCE 256

typedef struct {
    Store *store;
    Writer *writer;
    TimeRange range;
    TimeRange slice;
    uint32_t profile;
    const Dictionary *dictionary;
    GHashTable *functions; /* whose code has been looked for */
    Location locations[STACK_MAX_DEPTH + 1];
    const Frame *frames[STACK_MAX_DEPTH + 2]; /* then the object */
} Copy;

static void copy_code(const Copy *copy, const Frame *frame)
{
    const uint64_t start = frame->naming.function_start;
    if (frame->naming.function_size == 0 ||
        !g_hash_table_add(copy->functions, code_key(frame->module, start)))
        return;
    g_autoptr(Code) code = store_find_code(copy->store, frame->module, start);
    if (code != NULL)
        writer_add_code(copy->writer, code);
}

static void copy_name(FrameRef frame, uint32_t index, void *user)
{
    const Copy *copy = user;
    writer_name_frame(copy->writer, frame, &copy->frames[index]->naming);
    copy_code(copy, copy->frames[index]);
}

static void begin_segment(const Dictionary *dictionary, void *user)
{
    ((Copy *)user)->dictionary = dictionary;
}

static Stack read_stack(Copy *copy, uint32_t node)
{
    const StackNode *nodes = dictionary_stacks(copy->dictionary);
    uint32_t depth = 0;
    for (; node != STACK_ROOT && node != STACK_TRUNCATED; node = nodes[node].parent) {
        const Frame *frame = dictionary_frame(copy->dictionary, nodes[node].frame);
        copy->frames[depth] = frame;
        copy->locations[depth++] = (Location){frame->module, frame->address};
    }
    return (Stack){copy->locations, depth, node == STACK_TRUNCATED};
}

static void copy_block(const SampleBlock *block, void *user)
{
    Copy *copy = user;
    for (size_t i = 0; i < block->count; i++) {
        const Sample sample = sample_at(block, i);
        if (!range_contains(copy->slice, sample.time_ns))
            continue;
        const Stack stack = read_stack(copy, (uint32_t)block->stack[i]);
        const Task *task = dictionary_task(copy->dictionary, (uint32_t)block->task[i]);
        const Frame *object = copy->frames[stack.depth] = sample_object(copy->dictionary, block, i);
        writer_add_data_sample(copy->writer, copy->profile, &sample, task, &stack,
                               object != NULL ? &(Location){object->module, object->address} : NULL,
                               copy_name, copy);
    }
}

static void copy_loss(uint64_t time_ns, Losses losses, void *user)
{
    const Copy *copy = user;
    writer_add_losses(copy->writer, copy->profile, time_ns, losses);
}

static void copy_profiles(Copy *copy)
{
    const SampleVisitor visitor = {begin_segment, copy_block, NULL};
    const Profile *profile = NULL;
    for (copy->profile = 0; (profile = store_profile(copy->store, copy->profile)) != NULL;
         copy->profile++) {
        store_scan_stored(copy->store, profile, copy->slice, &visitor, copy);
        store_each_loss(copy->store, profile, copy->slice, copy_loss, copy);
    }
}

static void copy_intervals(const Copy *copy, size_t first, size_t count)
{
    uint32_t metric_count = 0;
    while (store_metric(copy->store, metric_count) != NULL)
        metric_count++;
    g_autofree double *values = g_new(double, (size_t)metric_count *count);
    g_autofree Reading *readings = g_new(Reading, metric_count);
    for (uint32_t i = 0; i < metric_count; i++)
        store_values(copy->store, store_metric(copy->store, i)->name, first, count,
                     &values[i * count]);

    for (size_t row = 0; row < count; row++) {
        size_t present = 0;
        for (uint32_t i = 0; i < metric_count; i++) {
            if (!isnan(values[i * count + row]))
                readings[present++] =
                    (Reading){store_metric(copy->store, i), values[i * count + row]};
        }
        const TimeRange interval =
            range_intersect(store_interval(copy->store, first + row), copy->range);
        writer_set_clock(copy->writer, interval.to_ns, store_wall_ns(copy->store, interval.to_ns));
        writer_add_readings(copy->writer, interval, readings, present);
    }
}

/* An interval goes with the slice that it ends in; the last slice also takes the one it cuts. */
static void copy_metrics(const Copy *copy)
{
    size_t first = store_interval_at(copy->store, copy->slice.from_ns);
    size_t end = store_interval_at(copy->store, copy->slice.to_ns);
    if (copy->slice.to_ns == copy->range.to_ns && end < store_interval_count(copy->store) &&
        range_overlaps(store_interval(copy->store, end), copy->range))
        end++;
    for (; first < end; first += ROWS_AT_ONCE)
        copy_intervals(copy, first, MIN(end - first, ROWS_AT_ONCE));
}

bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error)
{
    Recorder *recorder = recorder_open(path, overwrite, error);
    if (recorder == NULL)
        return false;
    range = range_intersect(range, store_span(store));
    Run run = *store_run(store);
    run.start_ns = range.from_ns;
    run.start_wall_ns = store_wall_ns(store, range.from_ns);
    g_autoptr(Writer) writer = writer_new(&run, SEGMENT_BYTES, recorder_push_waiting, recorder);
    for (uint32_t i = 0; store_profile(store, i) != NULL; i++)
        writer_add_profile(writer, store_profile(store, i));
    for (uint32_t i = 0; store_notice(store, i) != NULL; i++)
        writer_add_notice(writer, store_notice(store, i));

    g_autofree Copy *copy = g_new0(Copy, 1);
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    copy->functions = functions;
    copy->store = store;
    copy->writer = writer;
    copy->range = range;
    usage_copy_state(store, range.from_ns, writer);
    const uint64_t slice_ns = MAX(SLICE_NS, range_length_ns(range) / MAX_SLICES);
    for (uint64_t from_ns = range.from_ns; from_ns < range.to_ns; from_ns += slice_ns) {
        copy->slice = range_intersect(range, (TimeRange){from_ns, from_ns + slice_ns});
        copy_metrics(copy);
        copy_profiles(copy);
        usage_copy_range(store, copy->slice, writer);
        writer_flush(writer);
    }
    writer_finish(writer, MAX(range.from_ns, range.to_ns));
    return recorder_close(recorder, error);
}
