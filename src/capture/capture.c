#include "drilltop/capture/capture.h"

#include <errno.h>
#include <malloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "calls/calls.h"
#include "calls/counts.h"
#include "command.h"
#include "command_load.h"
#include "drilltop/base/descriptors.h"
#include "drilltop/base/error.h"
#include "drilltop/base/text.h"
#include "drilltop/model/secrets.h"
#include "drilltop/sampler/count.h"
#include "drilltop/sampler/event.h"
#include "heap/heap.h"
#include "poller.h"
#include "processes/scan.h"
#include "sink/namer.h"
#include "tasks/procfs.h"

/* History is dropped a segment at a time, so a segment is a small part of it. */
#define SEGMENTS_IN_HISTORY 8
#define MIN_SEGMENT_BYTES (UINT64_C(64) << 10)
#define MAX_SEGMENT_BYTES (UINT64_C(16) << 20)
/* How long the namer may go on adding source lines and hot code once collecting has ended. */
#define REFINE_NS (2 * NS_PER_S)

#define OWN_MAPPING_BYTES (512 << 10)
#define SPARE_HEAP_BYTES (1 << 20)

struct Capture {
    ChildCommand *command;
    CommandLoad *load;
    Poller *poller;
    CpuCounts *cpu_counts; /* the counters read it, and the profiler lends it events */
    Counters *counters;
    Writer *writer;
    Registry *registry;
    Namer *namer;
    Profiler *profiler;
    ProcessScan *process_scan;
    Membership *membership; /* NULL where every process counts as in scope */
    Heap *heap;
    Calls *calls;
    Counts *counts;
    bool collecting;
};

static char *describe_scope(const CaptureOptions *options)
{
    const ProfilerOptions *profiler = &options->profiler;
    if (profiler->cgroup != NULL)
        return g_strconcat("cgroup ", profiler->cgroup, NULL);
    if (profiler->pid_count > 0) {
        GString *scope = g_string_new("pid");
        for (size_t i = 0; i < profiler->pid_count; i++)
            g_string_append_printf(scope, "%c%d", i == 0 ? ' ' : ',', profiler->pids[i]);
        return g_string_free(scope, false);
    }
    if (options->command == NULL || options->whole_system)
        return g_strdup("system");
    g_autofree char *line =
        options->arguments == ARGUMENTS_ALL    ? g_strjoinv(" ", (char **)options->command)
        : options->arguments == ARGUMENTS_NONE ? g_strdup(options->command[0])
                                               : secrets_mask_argv(options->command);
    return g_strconcat("command ", line, NULL);
}

static Writer *open_writer(const CaptureOptions *options, uint64_t start_ns, ChunkSink sink,
                           void *user)
{
    const int64_t start_wall_ns = clock_wall_ns();
    struct utsname system = {0};
    uname(&system);
    g_autofree char *scope = describe_scope(options);
    const Run run = {
        .host = system.nodename,
        .kernel = system.release,
        .arch = system.machine,
        .scope = scope,
        .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF),
        .interval_ns = options->interval_ns,
        .start_ns = start_ns,
        .start_wall_ns = start_wall_ns,
        .arguments = options->arguments,
    };
    const uint64_t segment_bytes = options->history_bytes / SEGMENTS_IN_HISTORY;
    return writer_new(&run, CLAMP(segment_bytes, MIN_SEGMENT_BYTES, MAX_SEGMENT_BYTES), sink, user);
}

/* Given both a command and pids, the run lasts as long as the command. */
static bool watch_processes(Capture *capture, const ProfilerOptions *options, GError **error)
{
    if (capture->command != NULL)
        return poller_watch(capture->poller, capture->command->pid, error);
    for (size_t i = 0; i < options->pid_count; i++)
        if (!poller_watch(capture->poller, options->pids[i], error))
            return false;
    return true;
}

static bool profiles_command(const Capture *capture, const CaptureOptions *options)
{
    return capture->command != NULL && !options->whole_system && options->profiler.pid_count == 0 &&
           options->profiler.cgroup == NULL;
}

static Membership *open_membership(const Capture *capture, const CaptureOptions *options)
{
    const ProfilerOptions *scope = &options->profiler;
    if (options->arguments != ARGUMENTS_MASKED)
        return NULL;
    if (profiles_command(capture, options))
        return membership_of_processes(&(int32_t){capture->command->pid}, 1);
    if (scope->pid_count > 0)
        return membership_of_processes(scope->pids, scope->pid_count);
    return scope->cgroup != NULL ? membership_of_cgroup(scope->cgroup) : NULL;
}

static Profiler *start_profiler(const Capture *capture, const CaptureOptions *options,
                                GError **error)
{
    ProfilerOptions profiler = options->profiler;
    profiler.live = options->live;
    profiler.registry = capture->registry;
    profiler.namer = capture->namer;
    profiler.heap = capture->heap;
    profiler.cpu_counts = capture->cpu_counts;
    profiler.children = membership_children(capture->membership);
    int32_t pid;
    if (profiles_command(capture, options)) {
        pid = capture->command->pid;
        profiler.pids = &pid;
        profiler.pid_count = 1;
        profiler.from_exec = true;
    }
    return profiler_start(&profiler, capture->writer, error);
}

/* The features that preload a library extend the environment that the command inherits. */
static bool fork_command(Capture *capture, const CaptureOptions *options, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    if (options->heap && (capture->heap = heap_new(capture->registry, options->command[0],
                                                   &environment, error)) == NULL)
        return false;
    if (options->calls && (capture->calls = calls_new(capture->registry, options->command[0],
                                                      &environment, error)) == NULL)
        return false;
    char **own = environ;
    environ = environment;
    capture->command = command_fork(options->command, options->keep_command_output, error);
    environ = own;
    return capture->command != NULL;
}

static bool start_call_counting(Capture *capture, const CaptureOptions *options, GError **error)
{
    const ProfilerOptions *scope = &options->profiler;
    if (capture->calls != NULL) {
        calls_start(capture->calls, capture->writer, capture->namer);
        poller_add_callback(capture->poller, calls_poll, capture->calls);
    }
    if (options->count == NULL)
        return true;
    const int32_t child = capture->command != NULL ? capture->command->pid : 0;
    const CountsOptions counts =
        scope->pid_count > 0 || options->command == NULL
            ? (CountsOptions){options->count, scope->pids, scope->pid_count, NULL, &scope->symbols}
            : (CountsOptions){options->count, &child, 1, options->command[0], &scope->symbols};
    capture->counts =
        counts_start(&counts, capture->registry, capture->writer, capture->namer, error);
    if (capture->counts != NULL)
        poller_add_callback(capture->poller, counts_poll, capture->counts);
    return capture->counts != NULL;
}

static void warn_of_absent_metrics(Writer *writer, const char *const *globs,
                                   const Reading *readings, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; globs != NULL && *globs != NULL; globs++) {
        size_t i = 0;
        while (i < count && !text_matches_glob_folded(readings[i].metric->name, *globs))
            i++;
        if (i == count)
            g_string_append_printf(
                text, "%s%s", text->len > 0 ? ", " : "--profile has nothing to chart here for ",
                *globs);
    }
    if (text->len > 0)
        writer_add_notice(writer, &(Notice){text->str, true});
}

/*
 * By default, glibc raises both limits to the size of the largest block ever freed. Batches and
 * debug sections then come from malloc's arenas, where the holes that they leave stay resident.
 */
static void limit_malloc_arenas(void)
{
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    mallopt(M_TRIM_THRESHOLD, SPARE_HEAP_BYTES);
}

static Capture *start(const CaptureOptions *options, ChunkSink sink, void *user, GError **error)
{
    g_autoptr(Capture) capture = g_new0(Capture, 1);
    const uint64_t launched_ns = clock_now_ns();
    limit_malloc_arenas();
    capture->registry = registry_new("/proc");
    /* The fork is first, so that the command does not inherit the profiler's raised limits. */
    if (options->command != NULL && !fork_command(capture, options, error))
        return NULL;
    capture->poller = poller_new(error);
    if (capture->poller == NULL || !watch_processes(capture, &options->profiler, error))
        return NULL;

    if (options->profiler.with_pmu)
        capture->cpu_counts =
            cpu_counts_open(cpu_counts_charted, CPU_COUNTS_MAX_EVENTS, EVENT_PMU_FOLDER);
    capture->counters = counters_new(options->interval_ns, capture->cpu_counts);
    if (descriptors_are_short()) {
        error_set_errno(error, EMFILE, "cannot open the counters");
        return NULL;
    }
    const uint64_t start_ns = clock_now_ns();
    capture->writer = open_writer(options, start_ns, sink, user);
    size_t baseline_count;
    const Reading *baseline = counters_poll(capture->counters, start_ns, &baseline_count);
    warn_of_absent_metrics(capture->writer, options->wanted_metrics, baseline, baseline_count);
    if (options->check_metrics != NULL &&
        !options->check_metrics(baseline, baseline_count, options->check_user, error))
        return NULL;

    capture->namer = namer_start(symbolizer_new(&options->profiler.symbols), capture->writer);
    capture->membership = open_membership(capture, options);
    capture->profiler = start_profiler(capture, options, error);
    if (capture->profiler == NULL || !start_call_counting(capture, options, error))
        return NULL;
    if (capture->heap != NULL) {
        heap_start(capture->heap, capture->writer, capture->namer, start_ns);
        poller_add_callback(capture->poller, heap_poll, capture->heap);
    }
    if (profiles_command(capture, options) &&
        (capture->load = command_load_new(capture->command->pid)) != NULL)
        poller_add_callback(capture->poller, command_load_poll, capture->load);
    capture->process_scan = process_scan_new(
        &(ProcessScanOptions){start_ns, launched_ns, options->interval_ns, options->arguments,
                              capture->membership, capture->registry});
    if (capture->command != NULL && !command_release(capture->command, error))
        return NULL;

    process_scan_start(capture->process_scan, capture->writer);
    poller_start(capture->poller,
                 schedule_new(start_ns, options->interval_ns, options->duration_ns, options->live),
                 capture->counters, capture->writer);
    capture->collecting = true;
    return g_steal_pointer(&capture);
}

/* Users also copy thread ids from top and ps, so two of them may name the same process. */
static GArray *find_processes(const ProfilerOptions *options, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int32_t));
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < options->pid_count; i++) {
        const int32_t pid = procfs_process_of("/proc", options->pids[i]);
        if (pid == 0) {
            error_set(error, ERROR_FAILED, "there is no process with pid %d", options->pids[i]);
            return NULL;
        }
        if (g_hash_table_add(found, GINT_TO_POINTER(pid)))
            g_array_append_val(pids, pid);
    }
    return g_steal_pointer(&pids);
}

Capture *capture_start(const CaptureOptions *options, ChunkSink sink, void *user, GError **error)
{
    g_autoptr(GArray) pids = find_processes(&options->profiler, error);
    if (pids == NULL)
        return NULL;
    CaptureOptions resolved = *options;
    resolved.profiler.pids = (const void *)pids->data;
    resolved.profiler.pid_count = pids->len;
    return start(&resolved, sink, user, error);
}

int capture_done_fd(const Capture *capture)
{
    return poller_done_fd(capture->poller);
}

int capture_output_fd(const Capture *capture)
{
    return capture->command != NULL ? capture->command->master_fd : -1;
}

bool capture_notice(Capture *capture, uint32_t index, Notice *notice)
{
    return writer_notice(capture->writer, index, notice);
}

void capture_start_afresh(Capture *capture)
{
    writer_start_afresh(capture->writer);
}

bool capture_command_runs(const Capture *capture)
{
    return capture->command != NULL && command_runs(capture->command);
}

void capture_signal_command(Capture *capture, int signal_number)
{
    if (capture->command != NULL)
        command_signal(capture->command, signal_number);
}

void capture_stop(Capture *capture)
{
    /* Polling stops after sampling, so that every sample lies in an interval. Naming stops last. */
    if (capture->profiler != NULL)
        profiler_disable(capture->profiler);
    g_clear_pointer(&capture->process_scan, process_scan_stop);
    const uint64_t end_ns = capture->collecting ? poller_stop(capture->poller) : 0;
    g_clear_pointer(&capture->profiler, profiler_stop);
    if (capture->heap != NULL)
        heap_stop(capture->heap);
    g_clear_pointer(&capture->calls, calls_free);
    g_clear_pointer(&capture->counts, counts_free);
    if (capture->namer != NULL)
        namer_stop(g_steal_pointer(&capture->namer), REFINE_NS);
    if (capture->collecting)
        writer_finish(capture->writer, end_ns);
    capture->collecting = false;
}

int capture_wait_command(Capture *capture, bool terminate)
{
    return capture->command != NULL ? command_wait(capture->command, terminate) : 0;
}

void capture_free(Capture *capture)
{
    capture_stop(capture);
    g_clear_pointer(&capture->heap, heap_free);
    g_clear_pointer(&capture->membership, membership_unref);
    g_clear_pointer(&capture->writer, writer_free);
    g_clear_pointer(&capture->counters, counters_free);
    g_clear_pointer(&capture->cpu_counts, cpu_counts_free);
    g_clear_pointer(&capture->poller, poller_free);
    g_clear_pointer(&capture->load, command_load_free);
    g_clear_pointer(&capture->command, command_free);
    registry_unref(capture->registry);
    g_free(capture);
}
