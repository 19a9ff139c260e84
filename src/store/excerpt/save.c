/* Encodes the stretch afresh, so that the file holds no task, stack or name from outside it. */
#include "drilltop/store/save.h"

#include <math.h>

#include "arguments.h"
#include "drilltop/model/heap.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "heap_excerpt.h"
#include "usage_excerpt.h"

#define SEGMENT_BYTES (UINT64_C(16) << 20)
/* Metrics and profiles are copied a slice at a time, which keeps the file in time order. */
#define SLICE_NS (60 * NS_PER_S)
#define MAX_SLICES 10000
#define ROWS_AT_ONCE 256

typedef struct {
    Store *store;
    Writer *writer;
    const Excerpt *excerpt;
    TimeRange range;
    TimeRange slice;
    uint32_t profile;
    GPtrArray *metrics;
    HeapExcerpt *heap;
    const ArgumentFilter *arguments;
    uint64_t clock_ns;  /* how far the wall clock has been followed */
    bool roll_call_due; /* its first process was left out */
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

static bool wants_task(const Copy *copy, const Task *task)
{
    const Subset *subset = copy->excerpt->subset;
    return subset == NULL || subset->has_task(task, subset->user);
}

static const Task *task_at(const Copy *copy, const SampleBlock *block, size_t index)
{
    return dictionary_task(copy->dictionary, (uint32_t)block->task[index]);
}

static void write_sample(Copy *copy, const Sample *sample, const SampleBlock *block, size_t index)
{
    const Stack stack = read_stack(copy, (uint32_t)block->stack[index]);
    const Frame *object = copy->frames[stack.depth] = sample_object(copy->dictionary, block, index);
    writer_add_data_sample(copy->writer, copy->profile, sample, task_at(copy, block, index), &stack,
                           object != NULL ? &(Location){object->module, object->address} : NULL,
                           copy_name, copy);
}

static void copy_block(const SampleBlock *block, void *user)
{
    Copy *copy = user;
    for (size_t i = 0; i < block->count; i++) {
        const Sample sample = sample_at(block, i);
        if (range_contains(copy->slice, sample.time_ns) &&
            wants_task(copy, task_at(copy, block, i)))
            write_sample(copy, &sample, block, i);
    }
}

/* The first slice also takes what the heap's rows say of the time before it. */
static uint64_t heap_from_ns(const Copy *copy)
{
    return copy->slice.from_ns == copy->range.from_ns ? 0 : copy->slice.from_ns;
}

static void copy_heap_block(const SampleBlock *block, void *user)
{
    Copy *copy = user;
    const Profile *profile = store_profile(copy->store, copy->profile);
    for (size_t i = 0; i < block->count; i++) {
        if (!range_contains((TimeRange){heap_from_ns(copy), copy->slice.to_ns}, block->time_ns[i]))
            continue;
        const Task *task = task_at(copy, block, i);
        Sample rows[HEAP_EXCERPT_MAX_ROWS];
        const size_t count = heap_excerpt_rows(copy->heap, profile, sample_at(block, i),
                                               wants_task(copy, task), rows);
        if (count > 0)
            write_sample(copy, &rows[0], block, i);
        if (count > 1)
            writer_add_sample(copy->writer, copy->profile, &rows[1], task, &(Stack){0}, NULL, NULL);
    }
}

static void copy_loss(uint64_t time_ns, Losses losses, void *user)
{
    const Copy *copy = user;
    writer_add_losses(copy->writer, copy->profile, time_ns, losses);
}

static void copy_profiles(Copy *copy)
{
    /* Wide enough that no row which starts in the slice has its span cut. */
    const TimeRange uncut = {heap_from_ns(copy) - MIN(heap_from_ns(copy), HEAP_MAX_SPAN_NS),
                             copy->slice.to_ns + HEAP_MAX_SPAN_NS};
    const Profile *profile = NULL;
    for (copy->profile = 0; (profile = store_profile(copy->store, copy->profile)) != NULL;
         copy->profile++) {
        const bool heap = heap_excerpt_covers(profile);
        const SampleVisitor visitor = {begin_segment, heap ? copy_heap_block : copy_block, NULL};
        store_scan_stored(copy->store, profile, heap ? uncut : copy->slice, &visitor, copy);
        store_each_loss(copy->store, profile, copy->slice, copy_loss, copy);
    }
}

static void copy_usage(const Usage *usage, const Task *task, void *user)
{
    Copy *copy = user;
    copy->roll_call_due = (usage->flags & USAGE_ROLL_CALL) != 0 ||
                          (copy->roll_call_due && range_length_ns(usage->range) == 0);
    if (!wants_task(copy, task))
        return;
    Usage row = *usage;
    row.flags |= copy->roll_call_due ? USAGE_ROLL_CALL : 0;
    copy->roll_call_due = false;
    Task shown = *task;
    shown.command = argument_filter_command(copy->arguments, usage, task);
    writer_add_usage(copy->writer, &row, &shown);
}

static int64_t clock_offset_ns(const Store *store, uint64_t time_ns)
{
    return store_wall_ns(store, time_ns) - (int64_t)time_ns;
}

/* Finds the moment of each step of the wall clock up to `to_ns`, by bisection. */
static void copy_clock(Copy *copy, uint64_t to_ns)
{
    const Store *store = copy->store;
    while (copy->clock_ns < to_ns &&
           clock_offset_ns(store, copy->clock_ns) != clock_offset_ns(store, to_ns)) {
        const int64_t offset_ns = clock_offset_ns(store, copy->clock_ns);
        TimeRange step = {copy->clock_ns, to_ns};
        while (range_length_ns(step) > 1) {
            const uint64_t middle_ns = step.from_ns + range_length_ns(step) / 2;
            *(clock_offset_ns(store, middle_ns) == offset_ns ? &step.from_ns : &step.to_ns) =
                middle_ns;
        }
        copy->clock_ns = step.to_ns;
        writer_set_clock(copy->writer, step.to_ns, store_wall_ns(store, step.to_ns));
    }
    copy->clock_ns = MAX(copy->clock_ns, to_ns);
}

/* Under churn, few of a store's metrics live at any one time. */
static GPtrArray *list_living_metrics(const Copy *copy, size_t first, size_t count)
{
    const uint64_t edges_ns[] = {store_interval(copy->store, first).from_ns,
                                 store_interval(copy->store, first + count - 1).to_ns};
    GPtrArray *living = g_ptr_array_new();
    for (guint i = 0; i < copy->metrics->len; i++) {
        Metric *metric = copy->metrics->pdata[i];
        Summary summary;
        store_summarize(copy->store, metric->name, edges_ns, 1, &summary);
        if (!isnan(summary.mean))
            g_ptr_array_add(living, metric);
    }
    return living;
}

static void copy_intervals(Copy *copy, size_t first, size_t count)
{
    g_autoptr(GPtrArray) living = list_living_metrics(copy, first, count);
    const Metric *const *metrics = (const void *)living->pdata;
    const size_t metric_count = living->len;
    g_autofree double *values = g_new(double, metric_count *count);
    g_autofree Reading *readings = g_new(Reading, metric_count);
    for (size_t i = 0; i < metric_count; i++)
        store_values(copy->store, metrics[i]->name, first, count, &values[i * count]);

    for (size_t row = 0; row < count; row++) {
        size_t present = 0;
        for (size_t i = 0; i < metric_count; i++) {
            if (!isnan(values[i * count + row]))
                readings[present++] = (Reading){metrics[i], values[i * count + row]};
        }
        const TimeRange interval =
            range_intersect(store_interval(copy->store, first + row), copy->range);
        copy_clock(copy, interval.to_ns);
        writer_add_readings(copy->writer, interval, readings, present);
    }
}

/* An interval goes with the slice that it ends in; the last slice also takes the one it cuts. */
static void copy_metrics(Copy *copy)
{
    size_t first = store_interval_at(copy->store, copy->slice.from_ns);
    size_t end = store_interval_at(copy->store, copy->slice.to_ns);
    if (copy->slice.to_ns == copy->range.to_ns && end < store_interval_count(copy->store) &&
        range_overlaps(store_interval(copy->store, end), copy->range))
        end++;
    for (; first < end; first += ROWS_AT_ONCE)
        copy_intervals(copy, first, MIN(end - first, ROWS_AT_ONCE));
}

/* Samples keep whole microseconds, so such an edge has the same ones on either side. */
static uint64_t round_up_ns(uint64_t time_ns)
{
    return (time_ns + NS_PER_US - 1) / NS_PER_US * NS_PER_US;
}

static void copy_slices(Copy *copy)
{
    const TimeRange range = copy->range;
    usage_copy_state(copy->store, range.from_ns, copy_usage, copy);
    const uint64_t slice_ns = round_up_ns(MAX(SLICE_NS, range_length_ns(range) / MAX_SLICES));
    for (uint64_t from_ns = range.from_ns; from_ns < range.to_ns; from_ns += slice_ns) {
        copy->slice = range_intersect(range, (TimeRange){from_ns, from_ns + slice_ns});
        copy_metrics(copy);
        copy_clock(copy, copy->slice.to_ns);
        copy_profiles(copy);
        usage_copy_range(copy->store, copy->slice, copy_usage, copy);
        writer_flush(copy->writer);
    }
}

static GPtrArray *choose_metrics(const Store *store, const Subset *subset)
{
    GPtrArray *metrics = g_ptr_array_new();
    const Metric *metric;
    for (uint32_t i = 0; (metric = store_metric(store, i)) != NULL; i++)
        if (subset == NULL || subset->has_metric(metric, subset->user))
            g_ptr_array_add(metrics, (Metric *)metric);
    return metrics;
}

static void copy_notices(const Store *store, uint32_t first, Writer *writer)
{
    for (uint32_t i = first; store_notice(store, i) != NULL; i++)
        writer_add_notice(writer, store_notice(store, i));
}

static Writer *open_writer(const Store *store, const Excerpt *excerpt,
                           const ArgumentFilter *arguments, uint64_t start_ns, Recorder *recorder)
{
    const Stint *stint = store_stint_at(store, start_ns);
    Run run = stint != NULL ? stint->run : *store_run(store);
    g_autofree char *scope = excerpt->subset != NULL ? g_strdup(excerpt->subset->scope)
                                                     : argument_filter_scope(arguments, &run);
    run.arguments = argument_filter_policy(arguments, &run);
    run.cpu_count = store_run(store)->cpu_count;
    run.scope = scope;
    run.start_ns = start_ns;
    run.start_wall_ns = store_wall_ns(store, start_ns);
    Writer *writer = writer_new(&run, SEGMENT_BYTES, recorder_push_waiting, recorder);
    for (uint32_t i = 0; store_profile(store, i) != NULL; i++)
        writer_add_profile(writer, store_profile(store, i));
    for (size_t i = 0; i < excerpt->notice_count; i++)
        writer_add_notice(writer, &excerpt->notices[i]);
    if (excerpt->subset == NULL)
        copy_notices(store, 0, writer);
    return writer;
}

bool store_save_excerpt(Store *store, const Excerpt *excerpt, const char *path, bool overwrite,
                        GError **error)
{
    Recorder *recorder = recorder_open(path, overwrite, error);
    if (recorder == NULL)
        return false;
    TimeRange range = range_intersect(excerpt->range, store_span(store));
    range = (TimeRange){round_up_ns(range.from_ns), round_up_ns(MAX(range.from_ns, range.to_ns))};
    g_autoptr(ArgumentFilter) arguments = argument_filter_new(store, range, excerpt->arguments);
    g_autoptr(Writer) writer = open_writer(store, excerpt, arguments, range.from_ns, recorder);
    uint32_t notice_count = 0;
    while (store_notice(store, notice_count) != NULL)
        notice_count++;
    g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) metrics = choose_metrics(store, excerpt->subset);
    g_autoptr(HeapExcerpt) heap = heap_excerpt_new(store, range, excerpt->subset);

    g_autofree Copy *copy = g_new0(Copy, 1);
    copy->store = store;
    copy->writer = writer;
    copy->excerpt = excerpt;
    copy->range = range;
    copy->metrics = metrics;
    copy->heap = heap;
    copy->arguments = arguments;
    copy->clock_ns = range.from_ns;
    copy->functions = functions;
    copy_slices(copy);
    /* Damage that the copying has met. That names no process. */
    copy_notices(store, notice_count, writer);
    writer_finish(writer, range.to_ns);
    return recorder_close(recorder, error);
}

bool store_save(Store *store, TimeRange range, const char *path, bool overwrite, GError **error)
{
    return store_save_excerpt(store, &(Excerpt){range}, path, overwrite, error);
}
