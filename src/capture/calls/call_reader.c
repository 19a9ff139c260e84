#include "call_reader.h"

#include "../tasks/procfs.h"
#include "drilltop/preload/call_tree.h"
#include "profile.h"

/* A call past the depth limit adds two frames: its caller and itself. */
#define MAX_FRAMES (CALLS_MAX_DEPTH + 2)
#define MAX_DEPTH_TEXT G_STRINGIFY(CALLS_MAX_DEPTH)

/* How much of a node has been written. */
typedef struct {
    uint64_t calls;
    uint64_t self_ns;
    uint32_t frame; /* 0 until it is looked up */
} WrittenNode;

/* A thread, as of the start of a read. */
typedef struct {
    uint32_t state;
    TimeRange span;
    uint32_t current;
    uint64_t current_self_ns; /* including the time in the call that is still running */
    char name[SHARED_NAME_BYTES + 1];
    Task task; /* its serial is 0 until there is a sample */
} CallThreadState;

struct CallReader {
    CallsContext *context;
    PreloadClient *client;
    CallsArea *area;
    GArray *written;
    GArray *threads;
    uint64_t read_ns;
    uint64_t lost_calls;
};

CallReader *call_reader_new(CallsContext *context, PreloadClient *client)
{
    CallReader *reader = g_new(CallReader, 1);
    *reader = (CallReader){
        .context = context,
        .client = client,
        .area = (CallsArea *)client->shared->body,
        .written = g_array_new(false, true, sizeof(WrittenNode)),
        .threads = g_array_new(false, true, sizeof(CallThreadState)),
    };
    return reader;
}

void call_reader_free(CallReader *reader)
{
    g_array_unref(reader->written);
    g_array_unref(reader->threads);
    g_free(reader);
}

static void add_profiles(CallsContext *context)
{
    if (context->has_profiles)
        return;
    context->has_profiles = true;
    Sink *sink = context->frames->sink;
    const Profile calls = calls_profile("instrumented");
    context->calls_profile = sink_add_profile(sink, &calls);
    context->time_profile =
        sink_add_profile(sink, &(Profile){"calls.time", "instrumented", UNIT_NANOSECONDS,
                                          .exact = true, "Time in calls", "time in counted calls"});
}

/* The library sees a thread's name at its first call, and most are named after that. */
static void name_thread(const CallReader *reader, CallThreadState *thread,
                        const CallsThread *shared)
{
    char name[sizeof thread->name] = {0};
    memcpy(name, shared->name, SHARED_NAME_BYTES);
    const int32_t tid = shared->tid;
    const bool runs = thread->state % CALLS_THREAD_PHASES == CALLS_THREAD_RUNS;
    ProcStat stat;
    if (runs && reader->client->state == CLIENT_RUNS &&
        procfs_stat("/proc", reader->client->pid, tid, &stat))
        g_strlcpy(name, stat.name, sizeof name);
    else if (runs && tid == thread->task.tid)
        return;
    if (tid == thread->task.tid && strcmp(name, thread->name) == 0)
        return;
    memcpy(thread->name, name, sizeof name);
    thread->task = server_new_task(reader->context->server, reader->client, tid, NULL);
}

static bool is_readable(const CallThreadState *thread)
{
    const uint32_t phase = thread->state % CALLS_THREAD_PHASES;
    return phase == CALLS_THREAD_RUNS || phase == CALLS_THREAD_ENDED;
}

/*
 * With the reads in this order, a concurrent call can only shorten the time, and the next read
 * corrects it.
 */
static void look_at_thread(const CallReader *reader, CallThreadState *thread,
                           const CallsThread *shared, uint64_t end_ns)
{
    thread->state = shared->state;
    if (!is_readable(thread))
        return;
    thread->current = shared->current % CALLS_MAX_NODES;
    const uint64_t self_ns = reader->area->nodes[thread->current].self_ns;
    const uint64_t switched_ns = shared->switched_ns;
    /* The clock stops after an exec of a program that goes without the library. */
    const TimeRange open = {switched_ns, reader->client->program_changed ? 0 : end_ns};
    thread->current_self_ns = self_ns + range_length_ns(open);

    const bool ended = thread->state % CALLS_THREAD_PHASES == CALLS_THREAD_ENDED;
    const uint64_t start_ns = shared->start_ns;
    thread->span.from_ns = MIN(MAX(reader->read_ns, start_ns), end_ns - NS_PER_US);
    thread->span.to_ns = ended ? MIN(switched_ns, end_ns) : end_ns;
    name_thread(reader, thread, shared);
}

static Stack stack_of_node(const CallReader *reader, uint32_t index)
{
    uint32_t frames[MAX_FRAMES];
    for (uint32_t depth = 0;; depth++) {
        const volatile CallsNode *node = &reader->area->nodes[index];
        const uint32_t parent = node->parent;
        const uint64_t code = node->code;
        const bool truncated = parent >= index || code == CALLS_CUT;
        if (parent == 0 || truncated || depth == MAX_FRAMES)
            return frames_locate(reader->context->frames, frames, depth, truncated);
        WrittenNode *written = &g_array_index(reader->written, WrittenNode, index);
        if (written->frame == 0)
            written->frame = frames_find(reader->context->frames, reader->client, code);
        frames[depth] = written->frame;
        index = parent;
    }
}

/* Returns how much the counter has grown. */
static uint64_t catch_up(uint64_t *written, uint64_t value)
{
    const uint64_t before = *written;
    *written = MAX(before, value);
    return *written - before;
}

static void read_node(CallReader *reader, uint32_t index)
{
    const CallsNode *node = &reader->area->nodes[index];
    const uint64_t calls = node->calls;
    const uint64_t self_ns = node->self_ns;
    const uint32_t owner = *(const volatile uint32_t *)&node->thread;
    if (owner >= reader->threads->len || node->parent == 0)
        return;
    CallThreadState *thread = &g_array_index(reader->threads, CallThreadState, owner);
    if (!is_readable(thread))
        return;
    WrittenNode *written = &g_array_index(reader->written, WrittenNode, index);
    const uint64_t new_calls = catch_up(&written->calls, calls);
    const uint64_t new_ns = catch_up(
        &written->self_ns, MAX(self_ns, index == thread->current ? thread->current_self_ns : 0));
    if (new_calls == 0 && new_ns == 0)
        return;

    CallsContext *context = reader->context;
    add_profiles(context);
    thread->task.thread_name = thread->name;
    Sample sample = {thread->span.from_ns,  new_calls,
                     SAMPLE_NO_CPU,         .span_ns = range_length_ns(thread->span),
                     .task = &thread->task, .stack = stack_of_node(reader, index)};
    if (new_calls > 0)
        sink_add_sample(context->frames->sink, context->calls_profile, &sample);
    sample.weight = new_ns;
    if (new_ns > 0)
        sink_add_sample(context->frames->sink, context->time_profile, &sample);
    context->calls += new_calls;
}

static void warn_of_limits(CallReader *reader, uint64_t now_ns)
{
    Sink *sink = reader->context->frames->sink;
    const uint32_t limits = reader->area->limits;
    if ((limits & CALLS_FOLDED) != 0)
        sink_warn(sink,
                  "Calls more than " MAX_DEPTH_TEXT
                  " deep keep their own caller but not the levels above it, up to that depth. "
                  "Counts and self times are still exact.");
    if ((limits & CALLS_THREADS_MERGED) != 0)
        sink_warn(sink, "Threads came and went so fast that some have the calls of an earlier one; "
                        "a shorter --interval keeps them apart.");
    if (reader->written->len >= CALLS_MAX_CONTEXTS)
        sink_warn(sink, "There were too many different stacks, so later ones are truncated to a "
                        "caller and a callee. Counts and self times are still exact.");
    const uint64_t lost = catch_up(&reader->lost_calls, reader->area->lost_calls);
    if (lost == 0)
        return;
    CallsContext *context = reader->context;
    add_profiles(context);
    sink_add_losses(sink, context->calls_profile, now_ns - 1, (Losses){.lost = lost});
    sink_warn(sink, "--calls ran out of room for threads or functions, and counts their calls as "
                    "lost; instrument fewer files.");
}

void call_reader_read(CallReader *reader, uint64_t now_ns)
{
    CallsArea *area = reader->area;
    const PreloadClient *client = reader->client;
    const uint64_t exit_ns = client->state == CLIENT_ENDED ? client->shared->exit_ns : 0;
    const uint64_t end_ns = exit_ns > reader->read_ns ? MIN(exit_ns, now_ns) : now_ns;

    const uint32_t thread_count = area->last_thread % CALLS_MAX_THREADS + 1;
    g_array_set_size(reader->threads, MAX(reader->threads->len, thread_count));
    CallThreadState *threads = &g_array_index(reader->threads, CallThreadState, 0);
    for (uint32_t i = 1; i < thread_count; i++)
        look_at_thread(reader, &threads[i], &area->threads[i], end_ns);

    const uint32_t node_count = area->last_node % CALLS_MAX_NODES + 1;
    g_array_set_size(reader->written, MAX(reader->written->len, node_count));
    for (uint32_t i = 1; i < node_count; i++)
        read_node(reader, i);

    for (uint32_t i = 1; i < thread_count; i++) {
        uint32_t state = threads[i].state;
        if (state % CALLS_THREAD_PHASES == CALLS_THREAD_ENDED)
            atomic_compare_exchange_strong(&area->threads[i].state, &state, state + 1);
    }
    warn_of_limits(reader, now_ns);
    reader->read_ns = now_ns;
}
