#include "pipeline.h"

#include <unistd.h>

#include "drilltop/sampler/touch.h"
#include "namer.h"
#include "objects.h"
#include "self.h"

#define LOSS_SLICE_NS (50 * NS_PER_MS)
#define MAX_LOSS_SLICES 256
/* For lines and hot code at the end. An import ends before its DWARF has had time to load. */
#define REFINE_RECORDED_NS (60 * NS_PER_S)

/* Samples whose pid says nothing. */
static const Task IDLE = {1, 0, 0, 0, "[idle]", "[idle]", ""};
static const Task INTERRUPTS = {2, 0, 0, 0, "[interrupts]", "[interrupts]", ""};
static const Task OUTSIDE = {3, 0, 0, 0, "[outside]", "[outside]", ""}; /* our pid namespace */
static const Task EXITING = {4, -1, -1, 0, "[exiting]", "[exiting]", ""};
#define MAX_CHILDREN 65536 /* that wait for the sweeper */

typedef struct {
    uint32_t id; /* the writer's */
    bool is_time;
} Output;

struct Pipeline {
    Writer *writer;
    bool filter;
    bool recorded;
    int32_t own_pid; /* unless recorded */
    Output outputs[WRITER_MAX_PROFILES];
    uint32_t output_count;
    Tasks *tasks;
    Spaces *spaces;
    Unwinder *unwinder;
    Landmarks *landmarks;
    Namer *own_namer; /* NULL in a live run, whose namer has other feeds too */
    NameFeed *names;
    struct Heap *heap;
    GAsyncQueue *children;
    Unwound sampled; /* the stack of the last sample among the records */
    uint64_t tidied_ns;
    uint64_t resync_ns; /* when to read processes again, or 0 */
};

Pipeline *pipeline_new(const ProfilerOptions *options, bool filter, Writer *writer)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);
    pipeline->writer = writer;
    pipeline->filter = filter;
    pipeline->own_pid = getpid();
    pipeline->heap = options->heap;
    pipeline->children = options->children;
    pipeline->tasks = tasks_new("/proc", filter);
    pipeline->spaces = spaces_new();
    spaces_set_search(pipeline->spaces, symbolizer_file_search(namer_symbolizer(options->namer)));
    pipeline->unwinder =
        unwinder_new(pipeline->spaces, UNWIND_HOST, unwind_register_mask(UNWIND_HOST));
    pipeline->landmarks = landmarks_new(namer_symbolizer(options->namer));
    pipeline->names = name_feed_new(options->namer, FEED_STACKS);
    for (size_t i = 0; i < options->pid_count; i++) {
        tasks_load(pipeline->tasks, options->pids[i], options->from_exec);
        if (!options->from_exec)
            spaces_load(pipeline->spaces, options->pids[i]);
    }
    return pipeline;
}

static void report_child(const Pipeline *pipeline, const Record *record)
{
    if (pipeline->children == NULL || record->type != PERF_RECORD_FORK ||
        record->pid != record->tid)
        return;
    if (g_async_queue_length(pipeline->children) >= MAX_CHILDREN) {
        writer_add_notice(pipeline->writer,
                          &(Notice){"Processes started faster than the process table could follow, "
                                    "so it lacks the arguments of some.",
                                    true});
        return;
    }
    ChildProcess *child = g_new(ChildProcess, 1);
    *child = (ChildProcess){record->pid, record->time_ns};
    g_async_queue_push(pipeline->children, child);
}

static bool has_process(int32_t pid, void *tasks)
{
    return tasks_has_process(tasks, pid);
}

Pipeline *pipeline_new_recorded(const RecordedMachine *recorded, const SymbolOptions *symbols,
                                Writer *writer)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);
    pipeline->writer = writer;
    pipeline->recorded = true;
    pipeline->tasks = tasks_new(NULL, false);
    pipeline->spaces = spaces_new_recorded(&recorded->files, has_process, pipeline->tasks);
    pipeline->unwinder = unwinder_new(pipeline->spaces, recorded->machine, recorded->register_mask);
    pipeline->own_namer = namer_start(symbolizer_new_recorded(symbols, &recorded->kernel), writer);
    spaces_set_search(pipeline->spaces,
                      symbolizer_file_search(namer_symbolizer(pipeline->own_namer)));
    pipeline->landmarks = landmarks_new(namer_symbolizer(pipeline->own_namer));
    pipeline->names = name_feed_new(pipeline->own_namer, FEED_STACKS);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    name_feed_free(pipeline->names);
    landmarks_free(pipeline->landmarks);
    if (pipeline->own_namer != NULL)
        namer_stop(pipeline->own_namer, REFINE_RECORDED_NS);
    unwinder_free(pipeline->unwinder);
    spaces_free(pipeline->spaces);
    tasks_free(pipeline->tasks);
    g_free(pipeline);
}

void pipeline_add_profile(Pipeline *pipeline, const Profile *profile)
{
    const bool is_time = profile->unit == UNIT_NANOSECONDS || profile->unit == UNIT_CYCLES;
    pipeline->outputs[pipeline->output_count++] =
        (Output){writer_add_profile(pipeline->writer, profile), is_time};
}

Tasks *pipeline_tasks(const Pipeline *pipeline)
{
    return pipeline->tasks;
}

Landmarks *pipeline_landmarks(const Pipeline *pipeline)
{
    return pipeline->landmarks;
}

Unwinder *pipeline_unwinder(const Pipeline *pipeline)
{
    return pipeline->unwinder;
}

static uint32_t landmarks_of(Pipeline *pipeline, const SampleRecord *sample)
{
    return landmarks_in(pipeline->landmarks, sample->callchain, sample->callchain_length);
}

/* NULL for a sample that is left out. */
static const Task *find_task(Pipeline *pipeline, const Output *output, const Record *record)
{
    if (record->pid > 0)
        return tasks_find(pipeline->tasks, record);
    if (pipeline->filter)
        return NULL;
    if (record->pid < 0)
        return &EXITING;
    if (record->sample.registers != NULL)
        return &OUTSIDE;
    const uint32_t landmarks = landmarks_of(pipeline, &record->sample);
    if (landmarks & LANDMARK_KERNEL_THREAD)
        return &OUTSIDE;
    if (landmarks & LANDMARK_INTERRUPT)
        return &INTERRUPTS;
    return output->is_time && !pipeline->recorded ? NULL : &IDLE;
}

/* In exit and exec the user registers describe a program that is gone; the kernel's part is all. */
static void drop_dead_user_part(Pipeline *pipeline, const SampleRecord *sample, Stack *stack)
{
    uint32_t kernel_depth = 0;
    while (kernel_depth < stack->depth &&
           stack->locations[kernel_depth].module->kind == MODULE_KERNEL)
        kernel_depth++;
    if (kernel_depth > 0 && stack->depth - kernel_depth <= 1 &&
        (landmarks_of(pipeline, sample) & LANDMARK_NO_USER_STACK))
        *stack = (Stack){stack->locations, kernel_depth, false};
}

Unwound pipeline_unwind(Pipeline *pipeline, const Record *record)
{
    const SampleRecord *sample = &record->sample;
    const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    /* A guest's address means nothing here; the stack shows the thread that runs it. */
    const bool guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    const UnwindSample input = {
        .pid = record->pid,
        .ip = guest ? 0 : sample->ip,
        .in_kernel = guest || mode == PERF_RECORD_MISC_KERNEL,
        .callchain = sample->callchain,
        .callchain_length = sample->callchain_length,
        .register_abi = sample->register_abi,
        .registers = sample->registers,
        .stack = sample->stack,
        .stack_bytes = sample->stack_bytes,
        /* PEBS and IBS give the event's own address, but the stack of a later interrupt. */
        .as_recorded = pipeline->recorded || (record->misc & PERF_RECORD_MISC_EXACT_IP) != 0,
    };
    Unwound unwound = unwinder_unwind(pipeline->unwinder, &input);
    /* A capture without callchains says so once, and not in every sample. */
    if (sample->callchain == NULL && sample->registers == NULL && pipeline->recorded)
        unwound.stack.truncated = false;
    if (unwound.stack.truncated)
        drop_dead_user_part(pipeline, sample, &unwound.stack);
    return unwound;
}

/* Where the frames of a sample that is being written come from. */
typedef struct {
    NameFeed *names;
    Unwound unwound;
    SampledObject object;
} Origin;

static void on_new_frame(FrameRef frame, uint32_t index, void *user)
{
    const Origin *origin = user;
    const Stack *stack = &origin->unwound.stack;
    if (index < stack->depth)
        name_feed_add_frame(origin->names, frame, origin->unwound.images[index],
                            stack->locations[index].address);
    else if (origin->object.image != NULL)
        name_feed_add_frame(origin->names, frame, origin->object.image, origin->object.address);
}

static void write_sample(Pipeline *pipeline, uint32_t profile, const Sample *sample,
                         const Task *task, Origin *origin)
{
    const Stack *stack = &origin->unwound.stack;
    const Location object = {&origin->object.module, origin->object.address};
    writer_add_data_sample(pipeline->writer, profile, sample, task, stack,
                           object.module->path != NULL ? &object : NULL, on_new_frame, origin);
    name_feed_count_stack(pipeline->names, profile, stack, origin->unwound.images);
}

void pipeline_write(Pipeline *pipeline, uint32_t profile, const Sample *sample, const Task *task,
                    Unwound unwound)
{
    write_sample(pipeline, profile, sample, task, &(Origin){pipeline->names, unwound});
}

static const Unwound *add_sample(Pipeline *pipeline, const Source *source, const Record *record)
{
    const Output *output = &pipeline->outputs[source->profile];
    const Touch touch =
        record->sample.address != 0 ? touch_decode(&source->attr, &record->sample) : (Touch){0};
    if (source->only != TOUCH_OTHER && touch.kind != source->only)
        return NULL;
    const Task *task = find_task(pipeline, output, record);
    if (task == NULL)
        return NULL;
    const bool thinned = source->adaptive && record->sample.period > 1;
    Sample sample = {
        .time_ns = record->time_ns,
        .weight = record->sample.period * source->thinning,
        .cpu = record->cpu,
        .flags = source->flags | (thinned ? SAMPLE_THINNED : 0),
        .address = record->sample.address,
        .touch = touch,
    };
    if (!pipeline->recorded && record->pid == pipeline->own_pid) {
        self_write(pipeline->writer, output->id, &sample, task,
                   (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL);
        return NULL;
    }
    pipeline->sampled = pipeline_unwind(pipeline, record);
    Origin origin = {pipeline->names, pipeline->sampled};
    /* After the unwinding, which may read the mappings again and so free the object's path. */
    if (sample.address != 0) {
        origin.object =
            object_find(pipeline->spaces, pipeline->heap, record,
                        unwinder_stack_pointer(pipeline->unwinder, record->sample.registers));
        sample.touch.object = origin.object.kind;
    }
    write_sample(pipeline, output->id, &sample, task, &origin);
    return &pipeline->sampled;
}

static void add_mapping(Pipeline *pipeline, const Record *record)
{
    const MapRecord *map = &record->map;
    const MapEvent event = {
        .time_ns = record->time_ns,
        .start = map->start,
        .size_bytes = map->size_bytes,
        .file_offset = map->file_offset,
        .path = map->path,
        .device_major = map->device_major,
        .device_minor = map->device_minor,
        .inode = map->inode,
        .inode_generation = map->inode_generation,
        .build_id = map->build_id,
        .build_id_bytes = map->build_id_bytes,
    };
    if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
        spaces_map(pipeline->spaces, record->pid, &event);
    spaces_map_data(pipeline->spaces, record->pid, &event);
}

static void update_spaces(Pipeline *pipeline, const Record *record)
{
    if (record->type == PERF_RECORD_MMAP2)
        add_mapping(pipeline, record);
    else if (record->type == PERF_RECORD_FORK && !(record->misc & PERF_RECORD_MISC_FORK_EXEC))
        spaces_fork(pipeline->spaces, record->pid, record->parent.pid);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        spaces_exec(pipeline->spaces, record->pid);
    else if (record->type == PERF_RECORD_EXIT)
        spaces_exit(pipeline->spaces, record->pid);
}

static void distrust_processes(Pipeline *pipeline)
{
    tasks_lost(pipeline->tasks);
    spaces_lost(pipeline->spaces);
}

const Unwound *pipeline_add_record(Pipeline *pipeline, const Source *source, const Record *record)
{
    if (pipeline->resync_ns != 0 && record->time_ns >= pipeline->resync_ns) {
        pipeline->resync_ns = 0;
        distrust_processes(pipeline);
    }
    if (record->type == PERF_RECORD_SAMPLE)
        return add_sample(pipeline, source, record);
    if (source->profile == SOURCE_DATA_MAPPINGS) {
        if (record->type == PERF_RECORD_MMAP)
            add_mapping(pipeline, record);
    } else if (record->type == PERF_RECORD_KSYMBOL) {
        if (!record->kernel_symbol.removed)
            name_feed_add_kernel_symbol(pipeline->names, record->kernel_symbol.start,
                                        record->kernel_symbol.size_bytes,
                                        record->kernel_symbol.name);
    } else if (tasks_apply(pipeline->tasks, record)) {
        update_spaces(pipeline, record);
        report_child(pipeline, record);
    }
    return NULL;
}

/* The share of slice `index`; the shares add up to `count`. */
static uint64_t share(uint64_t count, uint64_t index, uint64_t slices)
{
    return count * (index + 1) / slices - count * index / slices;
}

/* Spread over the gap, so that any window inside it shows its part. */
void pipeline_add_gap(Pipeline *pipeline, const Source *source, const Gap *gap)
{
    if (source->profile == SOURCE_SIDE_BAND) {
        pipeline_resync(pipeline, gap->range.to_ns);
        return;
    }
    if (source->profile == SOURCE_DATA_MAPPINGS) {
        spaces_lost_data(pipeline->spaces, gap->range.to_ns);
        return;
    }
    const uint64_t length_ns = range_length_ns(gap->range);
    const uint64_t slices = MIN(length_ns / LOSS_SLICE_NS + 1, MAX_LOSS_SLICES);
    for (uint64_t i = 0; i < slices; i++) {
        const Losses losses = {share(gap->lost, i, slices), share(gap->throttled, i, slices)};
        if (losses.lost > 0 || losses.throttled > 0)
            writer_add_losses(pipeline->writer, pipeline->outputs[source->profile].id,
                              gap->range.from_ns + length_ns / slices * i + length_ns / slices / 2,
                              losses);
    }
}

void pipeline_resync(Pipeline *pipeline, uint64_t until_ns)
{
    distrust_processes(pipeline);
    pipeline->resync_ns = MAX(pipeline->resync_ns, until_ns);
}

void pipeline_advance(Pipeline *pipeline, uint64_t time_ns)
{
    name_feed_submit(pipeline->names);
    if (pipeline->recorded)
        name_feed_keep_up(pipeline->names);
    if (time_ns < pipeline->tidied_ns + NS_PER_S)
        return;
    pipeline->tidied_ns = time_ns;
    tasks_tidy(pipeline->tasks, time_ns);
    spaces_tidy(pipeline->spaces);
}
