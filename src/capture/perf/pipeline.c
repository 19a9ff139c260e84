#include "pipeline.h"

#include <unistd.h>

#include "../sink/namer.h"
#include "drilltop/sampler/data_access.h"
#include "drilltop/sampler/profiles.h"
#include "objects.h"

#define LOSS_SLICE_NS (50 * NS_PER_MS)
#define MAX_LOSS_SLICES 256
/* How long an import may go on adding lines and hot code: it ends before DWARF has loaded. */
#define REFINE_RECORDED_NS (60 * NS_PER_S)

/* The tasks of samples whose pid is 0 or -1. */
static const Task IDLE = {1, 0, 0, 0, "[idle]", "[idle]", ""};
static const Task INTERRUPTS = {2, 0, 0, 0, "[interrupts]", "[interrupts]", ""};
/* Any thread outside our pid namespace. */
static const Task OUTSIDE = {3, 0, 0, 0, "[outside]", "[outside]", ""};
static const Task EXITING = {4, -1, -1, 0, "[exiting]", "[exiting]", ""};
/* The most new processes that may wait for the process scan to read their arguments. */
#define MAX_CHILDREN 65536

/* The part that a live pipeline and an import's share. The address spaces exist already. */
static void start(Pipeline *pipeline, UnwindMachine machine, uint64_t register_mask, Writer *writer,
                  Namer *namer)
{
    spaces_set_search(pipeline->spaces, symbolizer_file_search(namer_symbolizer(namer)));
    pipeline->unwinder = unwinder_new(pipeline->spaces, machine, register_mask);
    pipeline->roles = kernel_roles_new(namer_symbolizer(namer));
    pipeline->sink = sink_new(writer, namer, FRAMES_ANYWHERE);
}

Pipeline *pipeline_new(const ProfilerOptions *options, bool filter, Writer *writer)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);
    pipeline->filter = filter;
    pipeline->own_pid = getpid();
    pipeline->heap = options->heap;
    pipeline->children = options->children;
    pipeline->tasks = tasks_new(options->registry, filter);
    pipeline->spaces = spaces_new();
    start(pipeline, UNWIND_HOST, unwind_register_mask(UNWIND_HOST), writer, options->namer);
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
        sink_warn(pipeline->sink, "Processes started faster than the process table could follow, "
                                  "so it lacks the arguments of some.");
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
    pipeline->recorded = true;
    g_autoptr(Registry) registry = registry_new(NULL);
    pipeline->tasks = tasks_new(registry, false);
    pipeline->spaces = spaces_new_recorded(&recorded->files, has_process, pipeline->tasks);
    pipeline->own_namer = namer_start(symbolizer_new_recorded(symbols, &recorded->kernel), writer);
    start(pipeline, recorded->machine, recorded->register_mask, writer, pipeline->own_namer);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    sink_free(pipeline->sink);
    kernel_roles_free(pipeline->roles);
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
        (PipelineProfile){sink_add_profile(pipeline->sink, profile), is_time};
}

/* NULL for a sample that is left out. */
static const Task *find_task(Pipeline *pipeline, const PipelineProfile *output,
                             const Record *record)
{
    if (record->pid > 0)
        return tasks_find(pipeline->tasks, record);
    if (pipeline->filter)
        return NULL;
    if (record->pid < 0)
        return &EXITING;
    if (record->sample.registers != NULL)
        return &OUTSIDE;
    const uint32_t roles =
        kernel_roles_in(pipeline->roles, record->sample.callchain, record->sample.callchain_length);
    if (roles & KERNEL_ROLE_KERNEL_THREAD)
        return &OUTSIDE;
    if (roles & KERNEL_ROLE_INTERRUPT)
        return &INTERRUPTS;
    return output->is_time && !pipeline->recorded ? NULL : &IDLE;
}

/*
 * During exit and exec, the user registers describe a program that is gone. Keep the kernel part.
 */
static void drop_dead_user_part(Pipeline *pipeline, const SampleRecord *sample, Stack *stack)
{
    uint32_t kernel_depth = 0;
    while (kernel_depth < stack->depth &&
           stack->locations[kernel_depth].module->kind == MODULE_KERNEL)
        kernel_depth++;
    if (kernel_depth > 0 && stack->depth - kernel_depth <= 1 &&
        (kernel_roles_in(pipeline->roles, sample->callchain, sample->callchain_length) &
         KERNEL_ROLE_NO_USER_STACK))
        *stack = (Stack){stack->locations, kernel_depth, false};
}

Stack pipeline_unwind(Pipeline *pipeline, const Record *record)
{
    const SampleRecord *sample = &record->sample;
    const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    /* A virtual machine's address means nothing here; the stack shows the thread that runs it. */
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
    Stack unwound = unwinder_unwind(pipeline->unwinder, &input);
    /* A capture without callchains says so once, and not in every sample. */
    if (sample->callchain == NULL && sample->registers == NULL && pipeline->recorded)
        unwound.truncated = false;
    if (unwound.truncated)
        drop_dead_user_part(pipeline, sample, &unwound);
    return unwound;
}

/* Unwinding drilltop's own samples would cost more than they tell, so each is a single frame. */
static Stack own_stack(const Record *record)
{
    /* The serials are clear of those of images, which count up from 1. */
    static const Module MODULES[] = {{UINT64_C(1) << 62, MODULE_UNKNOWN, "[drilltop]", ""},
                                     {(UINT64_C(1) << 62) + 1, MODULE_KERNEL, "[kernel]", ""}};
    static const Location LOCATIONS[] = {{&MODULES[0]}, {&MODULES[1]}};
    static const SourceFrame FUNCTION = {.function = "[drilltop itself]"};
    static const Naming NAMING = {.state = NAME_FOUND, .frames = &FUNCTION, .frame_count = 1};
    const bool in_kernel =
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    return (Stack){&LOCATIONS[in_kernel], 1, .namings = &NAMING};
}

/* False where it was left out, or written without being unwound. */
static bool add_sample(Pipeline *pipeline, const RecordSource *source, const Record *record)
{
    const PipelineProfile *output = &pipeline->outputs[source->profile];
    const bool has_data = record->sample.address != 0;
    const DataAccess access =
        has_data ? access_decode(&source->attr, &record->sample) : (DataAccess){0};
    if (source->only != ACCESS_OTHER && access.kind != source->only)
        return false;
    const Task *task = find_task(pipeline, output, record);
    if (task == NULL)
        return false;
    const bool is_own = !pipeline->recorded && record->pid == pipeline->own_pid;
    pipeline->sampled = is_own ? own_stack(record) : pipeline_unwind(pipeline, record);

    /* After the unwinding, which may read the mappings again and so free the object's path. */
    SampledObject object = {OBJECT_UNKNOWN};
    if (has_data && !is_own)
        object = object_find(pipeline->spaces, pipeline->heap, record,
                             unwinder_stack_pointer(pipeline->unwinder, record->sample.registers));
    const SampleLabel labels[] = {
        {FAULT_LABEL, .string = fault_label_of_event(&source->attr)},
        {ADDRESS_LABEL, .number = record->sample.address},
        {ACCESS_LABEL, .string = ACCESS_NAMES[access.kind]},
        {LEVEL_LABEL, .string = LEVEL_NAMES[access.level]},
        {LATENCY_LABEL, .number = access.latency_cycles},
        {REGION_LABEL, .string = REGION_NAMES[object.kind]},
        {OBJECT_LABEL, .stack = &(Stack){&object.location, object.location.module != NULL}},
        {FILE_LABEL, .string = object.path},
    };
    const Sample sample = {
        .time_ns = record->time_ns,
        .weight = record->sample.period * source->thinning,
        .cpu = record->cpu,
        .thinned = source->adaptive && record->sample.period > 1,
        .task = task,
        .stack = pipeline->sampled,
        .labels = labels,
        .label_count = has_data ? G_N_ELEMENTS(labels) : 1,
    };
    sink_add_sample(pipeline->sink, output->id, &sample);
    return !is_own;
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

static void reread_processes(Pipeline *pipeline)
{
    tasks_lost(pipeline->tasks);
    spaces_lost(pipeline->spaces);
}

static void on_record(const RecordSource *source, const Record *record, void *user)
{
    Pipeline *pipeline = user;
    if (pipeline->resync_ns != 0 && record->time_ns >= pipeline->resync_ns) {
        pipeline->resync_ns = 0;
        reread_processes(pipeline);
    }
    if (record->type == PERF_RECORD_SAMPLE) {
        pipeline->has_sampled = add_sample(pipeline, source, record);
    } else if (source->profile == SOURCE_DATA_MAPPINGS) {
        if (record->type == PERF_RECORD_MMAP)
            add_mapping(pipeline, record);
    } else if (record->type == PERF_RECORD_KSYMBOL) {
        if (!record->kernel_symbol.removed)
            sink_add_kernel_symbol(pipeline->sink, record->kernel_symbol.start,
                                   record->kernel_symbol.size_bytes, record->kernel_symbol.name);
    } else if (tasks_apply(pipeline->tasks, record)) {
        update_spaces(pipeline, record);
        report_child(pipeline, record);
    }
}

/* Losses are spread over the gap, so that any window inside it shows its part. */
static void on_gap(const RecordSource *source, const Gap *gap, void *user)
{
    Pipeline *pipeline = user;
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
        const TimeRange all = {0, slices}, slice = {i, i + 1};
        const Losses losses = {range_share(all, slice, gap->lost),
                               range_share(all, slice, gap->throttled)};
        if (losses.lost > 0 || losses.throttled > 0)
            sink_add_losses(pipeline->sink, pipeline->outputs[source->profile].id,
                            gap->range.from_ns + length_ns / slices * i + length_ns / slices / 2,
                            losses);
    }
}

void pipeline_resync(Pipeline *pipeline, uint64_t until_ns)
{
    reread_processes(pipeline);
    pipeline->resync_ns = MAX(pipeline->resync_ns, until_ns);
}

static void on_advance(uint64_t time_ns, void *user)
{
    Pipeline *pipeline = user;
    sink_advance(pipeline->sink, time_ns);
    if (pipeline->recorded)
        namer_wait_for_room(pipeline->own_namer);
    if (time_ns < pipeline->tidied_ns + NS_PER_S)
        return;
    pipeline->tidied_ns = time_ns;
    tasks_tidy(pipeline->tasks, time_ns);
    spaces_tidy(pipeline->spaces);
}

void pipeline_subscribe(Pipeline *pipeline, Dispatch *dispatch)
{
    const uint32_t kinds = RECORDS_SAMPLES | RECORDS_SIDE_BAND | RECORDS_DATA_MAPPINGS;
    dispatch_subscribe(dispatch,
                       &(Subscriber){kinds, NULL, on_record, on_gap, on_advance, pipeline});
}
