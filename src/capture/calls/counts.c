#include "counts.h"

#include <errno.h>
#include <gelf.h>
#include <unistd.h>

#include "../preload/frames.h"
#include "../tasks/procfs.h"
#include "drilltop/base/error.h"
#include "drilltop/sampler/uprobes.h"
#include "profile.h"
#include "targets.h"

#define ATTACH_TRIES 4

typedef struct {
    int64_t id;
    uint32_t frame;
    const char *name;
    bool called;
} CountedFunction;

/* Counts one function's calls in a thread, and in all threads that it starts later. */
typedef struct {
    int fd;
    CountedFunction *probe;
    const Task *task;
    uint64_t calls;
} CallCounter;

struct Counts {
    Uprobes *uprobes;
    PreloadFrames *frames;
    GArray *targets;
    CountedFunction probes[TARGETS_MAX];
    uint32_t probe_count;
    GArray *counters;
    Registry *registry;
    GPtrArray *tasks;
    uint32_t profile;
    bool polled;
};

static int64_t define_probe(const Counts *counts, const CountTarget *target)
{
    g_autoptr(ElfFile) file = image_open_elf(target->image);
    GElf_Phdr segment;
    for (int i = 0; file != NULL && gelf_getphdr(file->elf, i, &segment) != NULL; i++) {
        const uint64_t into = target->address - segment.p_vaddr;
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0 || into >= segment.p_filesz)
            continue;
        if (elf_file_section(file, ".go.buildinfo") != NULL)
            sink_warn(counts->frames->sink,
                      "Go enters a function again after growing its stack or preempting it "
                      "there, and --count counts that too.");
        return uprobes_define(counts->uprobes, file->fd, segment.p_offset + into);
    }
    errno = ENOEXEC;
    return -1;
}

static bool define_probes(Counts *counts, GError **error)
{
    g_autofree char *failure = NULL;
    for (guint i = 0; i < counts->targets->len; i++) {
        const CountTarget *target = &g_array_index(counts->targets, CountTarget, i);
        const int64_t id = define_probe(counts, target);
        if (id >= 0) {
            const uint32_t frame =
                frames_intern(counts->frames, (CodeFrame){target->image, target->address});
            counts->probes[counts->probe_count++] = (CountedFunction){id, frame, target->name};
            continue;
        }
        const char *cause =
            errno == ENOTSUP ? "the kernel cannot probe its first instruction" : g_strerror(errno);
        g_free(failure);
        failure = g_strdup_printf("--count cannot count %s: %s; count its caller, or use --calls",
                                  target->name, cause);
        sink_warn(counts->frames->sink, "%s", failure);
    }
    return counts->probe_count > 0 || error_set(error, ERROR_FAILED, "%s", failure);
}

static bool attach_thread(Counts *counts, const char *program, int32_t pid, int32_t tid,
                          GError **error)
{
    /* A command has yet to exec, so /proc still shows it under our own name. */
    g_autofree char *name = program != NULL ? g_path_get_basename(program) : NULL;
    if (name != NULL && strlen(name) >= SHARED_NAME_BYTES)
        name[SHARED_NAME_BYTES - 1] = '\0';
    Task *task = registry_read_task(counts->registry, pid, tid, name, clock_now_ns());
    g_ptr_array_add(counts->tasks, task);
    for (uint32_t i = 0; i < counts->probe_count; i++) {
        const int fd = uprobes_count(counts->uprobes, counts->probes[i].id, tid, program != NULL);
        if (fd >= 0)
            g_array_append_vals(counts->counters, &(CallCounter){fd, &counts->probes[i], task}, 1);
        else if (errno == EMFILE)
            return error_set(error, ERROR_FAILED,
                             "--count takes a descriptor for each function in each thread; name "
                             "fewer functions, or raise `ulimit -n`");
        else if (errno != ESRCH)
            return error_set_errno(error, errno, "--count cannot watch process %d", pid);
    }
    return true;
}

static bool has_new_threads(int32_t pid, const GArray *before)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < before->len; i++)
        g_hash_table_add(known, GINT_TO_POINTER(g_array_index(before, int32_t, i)));
    g_autoptr(GArray) now = procfs_threads("/proc", pid);
    for (guint i = 0; i < now->len; i++)
        if (!g_hash_table_contains(known, GINT_TO_POINTER(g_array_index(now, int32_t, i))))
            return true;
    return false;
}

/* A thread that starts meanwhile may or may not have inherited counters, so all start over. */
static bool attach_process(Counts *counts, const char *program, int32_t pid, GError **error)
{
    const guint first = counts->counters->len;
    for (int tries = 0; tries < ATTACH_TRIES; tries++) {
        g_array_set_size(counts->counters, first);
        g_autoptr(GArray) tids = procfs_threads("/proc", pid);
        for (guint i = 0; i < tids->len; i++)
            if (!attach_thread(counts, program, pid, g_array_index(tids, int32_t, i), error))
                return false;
        if (!has_new_threads(pid, tids))
            return true;
    }
    sink_warn(counts->frames->sink,
              "Threads kept starting while --count attached, so it may lack some of those.");
    return true;
}

static bool set_up(Counts *counts, const CountsOptions *options, GError **error)
{
    counts->uprobes = uprobes_new(error);
    if (counts->uprobes == NULL)
        return false;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
    if (options->program != NULL)
        targets_add_program(files, options->program);
    for (size_t i = 0; options->program == NULL && i < options->pid_count; i++)
        targets_add_process(files, counts->frames->spaces, options->pids[i]);
    counts->targets =
        targets_find(options->patterns, files, options->symbols, counts->frames->sink, error);
    if (counts->targets == NULL || !define_probes(counts, error))
        return false;
    for (size_t i = 0; i < options->pid_count; i++)
        if (!attach_process(counts, options->program, options->pids[i], error))
            return false;
    uprobes_finish_setup(counts->uprobes);
    if (uprobes_trap_everywhere(counts->uprobes))
        sink_warn(counts->frames->sink,
                  "Before Linux 6.12, --count slows those functions in every process that calls "
                  "them, although it counts only the chosen ones.");
    return true;
}

static void close_counter(void *counter)
{
    close(((CallCounter *)counter)->fd);
}

Counts *counts_start(const CountsOptions *options, Registry *registry, Writer *writer, Namer *namer,
                     GError **error)
{
    Counts *counts = g_new0(Counts, 1);
    counts->frames = frames_new(writer, namer, FRAMES_AT_ENTRY);
    counts->registry = registry;
    counts->tasks = g_ptr_array_new_with_free_func(g_free);
    counts->counters = g_array_new(false, false, sizeof(CallCounter));
    g_array_set_clear_func(counts->counters, close_counter);
    if (!set_up(counts, options, error)) {
        counts_free(counts);
        return NULL;
    }
    const Profile profile = calls_profile("uprobe");
    counts->profile = sink_add_profile(counts->frames->sink, &profile);
    return counts;
}

void counts_poll(TimeRange interval, GArray *readings, void *user)
{
    Counts *counts = user;
    uint64_t sum = 0;
    for (guint i = 0; i < counts->counters->len; i++) {
        CallCounter *counter = &g_array_index(counts->counters, CallCounter, i);
        uint64_t calls;
        if (read(counter->fd, &calls, sizeof calls) != sizeof calls || calls <= counter->calls)
            continue;
        const Sample sample = {
            interval.from_ns,
            calls - counter->calls,
            SAMPLE_NO_CPU,
            .span_ns = range_length_ns(interval),
            .task = counter->task,
            .stack = frames_locate(counts->frames, &counter->probe->frame, 1, false)};
        sink_add_sample(counts->frames->sink, counts->profile, &sample);
        counter->calls = calls;
        counter->probe->called = true;
        sum += sample.weight;
    }
    frames_advance(counts->frames, interval.to_ns);
    counts->polled = true;
    const double rate = (double)sum * NS_PER_S / (double)range_length_ns(interval);
    g_array_append_vals(readings, &(Reading){&METRIC_CALL_RATE, rate}, 1);
}

static void warn_if_never_called(const Counts *counts)
{
    for (uint32_t i = 0; i < counts->probe_count; i++)
        if (counts->probes[i].called)
            return;
    sink_warn(
        counts->frames->sink,
        "--count saw no call of %s%s. Calls that the compiler has inlined do not show; build with "
        "-fno-inline, or use --calls.",
        counts->probes[0].name, counts->probe_count > 1 ? " or the others" : "");
}

void counts_free(Counts *counts)
{
    if (counts->polled)
        warn_if_never_called(counts);
    g_array_unref(counts->counters);
    g_clear_pointer(&counts->uprobes, uprobes_free);
    frames_free(counts->frames);
    g_clear_pointer(&counts->targets, g_array_unref);
    g_ptr_array_unref(counts->tasks);
    g_free(counts);
}
