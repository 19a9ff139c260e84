#include "collection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../messages/say.h"
#include "../options/sets.h"
#include "../output/printout.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/base/path.h"
#include "signals.h"
#include "standard_output.h"

#define PIPE_TIMEOUT_NS (10 * NS_PER_S)
#define FEED_BYTES memory_share(UINT64_C(32) << 20, 16)

static bool take_chunk(Chunk *chunk, void *user)
{
    Collection *collection = user;
    bool taken = collection->feed == NULL || channel_push(chunk, collection->feed);
    if (collection->triggers != NULL)
        taken = triggers_push(collection->triggers, chunk) && taken;
    g_mutex_lock(&collection->lock);
    chunk_count(chunk, &collection->samples, &collection->losses);
    if (chunk_info(chunk)->kind == CHUNK_METRICS)
        collection->span = range_union(collection->span, chunk_info(chunk)->range);
    if (collection->early != NULL)
        g_ptr_array_add(collection->early, chunk_ref(chunk));
    else if (collection->recorder != NULL)
        taken = recorder_push(chunk, collection->recorder) && taken;
    if (collection->recorder != NULL && collection->capture != NULL &&
        recorder_wants_fresh_start(collection->recorder))
        capture_start_afresh(collection->capture);
    g_mutex_unlock(&collection->lock);
    return taken;
}

/* Checks that recorder_open() will work, and changes nothing. Opening a FIFO waits for its reader,
 * so that is done now, while Ctrl-C still works, and it is left open in `held_fd`. */
static bool check_destination(const Options *options, int *held_fd, GError **error)
{
    const char *path = options->record;
    struct stat status;
    if (recorder_means_standard_output(path))
        return !isatty(STDOUT_FILENO) ||
               error_set(error, ERROR_USAGE,
                         "a recording is binary; redirect it or name a file, and give ssh no -t");
    if (recorder_means_folder(path))
        return recorder_check_folder(path, error);
    if (stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))) {
        *held_fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return *held_fd >= 0 || error_set_errno(error, errno, "cannot write %s", path);
    }
    return printout_check_other_inputs(options, path, error) &&
           recorder_check(path, options->force, error);
}

static bool start_capture(Collection *collection, const Options *options, GError **error)
{
    const bool with_screen = collection->feed != NULL;
    const bool piped = recorder_means_standard_output(options->record);
    g_auto(GStrv) wanted_metrics = sets_metrics(options);
    const CaptureOptions capture = {
        .interval_ns = options->interval_ns,
        .duration_ns = options->duration_ns,
        .history_bytes = options->history_bytes,
        /* A pipe's reader is likely to be another drilltop's screen. */
        .live = with_screen || piped,
        .command = (const char *const *)options->command,
        .whole_system = options->whole_system,
        .arguments = options_argument_policy(options),
        .keep_command_output = with_screen,
        .heap = options->heap,
        .calls = options->calls,
        .count = (const char *const *)options->count,
        .wanted_metrics = (const char *const *)wanted_metrics,
        .check_metrics = collection->triggers != NULL ? triggers_check : NULL,
        .check_user = collection->triggers,
        .profiler.pids = options->pids != NULL ? (const void *)options->pids->data : NULL,
        .profiler.pid_count = options->pids != NULL ? options->pids->len : 0,
        .profiler.cgroup = options->cgroup,
        .profiler.frequency_hz = (uint32_t)options->frequency_hz,
        .profiler.stack_bytes = (uint32_t)options->stack_bytes / 8 * 8,
        .profiler.events = (const char *const *)options->events,
        .profiler.optional_events = (const char *const *)options->set_events,
        .profiler.with_pmu = !options->no_pmu,
        .profiler.symbols = options_symbols(options),
    };
    SavedOutput saved;
    if (piped && !standard_output_redirect(&saved, error))
        return false;
    collection->capture = capture_start(&capture, take_chunk, collection, error);
    if (piped)
        standard_output_restore(&saved, collection->capture != NULL);
    return collection->capture != NULL;
}

static Recorder *open_recorder(const Options *options, GError **error)
{
    if (!recorder_means_folder(options->record))
        return recorder_open_live(options->record, options->force, error);
    g_autofree char *boot_id = NULL;
    if (g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL))
        g_strstrip(boot_id);
    const FolderOptions folder = {options->max_size_bytes, options->max_age_ns, boot_id};
    return recorder_open_folder(options->record, &folder, error);
}

static bool start_recorder(Collection *collection, const Options *options, GError **error)
{
    Recorder *recorder = open_recorder(options, error);
    if (recorder == NULL) {
        capture_wait_command(collection->capture, true);
        return false;
    }
    g_mutex_lock(&collection->lock);
    collection->recorder = recorder;
    for (guint i = 0; i < collection->early->len; i++)
        recorder_push_waiting(collection->early->pdata[i], recorder);
    g_clear_pointer(&collection->early, g_ptr_array_unref);
    g_mutex_unlock(&collection->lock);
    return true;
}

/* The file is made last, once nothing else can fail. */
static bool start_all(Collection *collection, const Options *options, GError **error)
{
    collection->signal_fd = signals_open(collection->feed != NULL, error);
    return collection->signal_fd >= 0 && start_capture(collection, options, error) &&
           (options->record == NULL || start_recorder(collection, options, error));
}

static Triggers *create_triggers(const Options *options)
{
    TriggerOptions trigger = options->trigger;
    trigger.record = options->record;
    trigger.history_bytes = options->history_bytes;
    trigger.has_command = options->command != NULL;
    trigger.has_heap = options->heap;
    trigger.has_calls = options->calls || options->count != NULL;
    return triggers_new(&trigger);
}

Collection *collection_start(const Options *options, bool with_screen, GError **error)
{
    int held_fd = -1;
    if (options->record != NULL && !check_destination(options, &held_fd, error))
        return NULL;

    g_autoptr(Collection) collection = g_new0(Collection, 1);
    g_mutex_init(&collection->lock);
    if (with_screen)
        collection->feed = channel_new(FEED_BYTES);
    if (options->record != NULL)
        collection->early = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
    if (options->trigger.conditions != NULL)
        collection->triggers = create_triggers(options);
    const bool started = start_all(collection, options, error);
    if (started && collection->triggers != NULL)
        triggers_start(collection->triggers);
    if (held_fd >= 0)
        close(held_fd);
    return started ? g_steal_pointer(&collection) : NULL;
}

static void say_summary(const Collection *collection, const char *path)
{
    g_autofree char *file = path != NULL ? path_with_size(path) : NULL;
    say("%.1f s, %s sample%s, %s lost, %s skipped; %s%s",
        (double)range_length_ns(collection->span) / (double)NS_PER_S,
        unit_format_exact(collection->samples).text, collection->samples == 1 ? "" : "s",
        unit_format_exact(collection->losses.lost).text,
        unit_format_exact(collection->losses.throttled).text, file != NULL ? "recorded to " : "",
        file != NULL ? file : "not saved, for lack of --record");
}

static bool close_recorder(Collection *collection, GError **error)
{
    if (collection->recorder == NULL)
        return true;
    recorder_limit_wait(collection->recorder, PIPE_TIMEOUT_NS, collection->signal_fd);
    return recorder_close(g_steal_pointer(&collection->recorder), error);
}

void collection_say_trigger_messages(const Collection *collection)
{
    if (collection->triggers == NULL)
        return;
    GAsyncQueue *messages = triggers_messages(collection->triggers);
    for (char *line; (line = g_async_queue_try_pop(messages)) != NULL; g_free(line))
        say("%s", line);
}

bool collection_stop(Collection *collection, const Options *options, GError **error)
{
    capture_stop(collection->capture);
    const bool saved = collection->triggers == NULL || triggers_stop(collection->triggers, error);
    collection_say_trigger_messages(collection);
    g_autofree char *new_path =
        collection->recorder != NULL ? recorder_new_path(collection->recorder) : NULL;
    if (!close_recorder(collection, saved ? error : NULL))
        return false;
    if (options->record != NULL || collection->feed == NULL)
        say_summary(collection, new_path != NULL ? new_path : options->record);
    return saved;
}

void collection_free(Collection *collection)
{
    g_clear_pointer(&collection->capture, capture_free);
    g_clear_pointer(&collection->triggers, triggers_free);
    /* It is still open only after a failure, such as a screen that could not start. */
    if (collection->recorder != NULL)
        recorder_abandon(collection->recorder);
    close_recorder(collection, NULL);
    g_clear_pointer(&collection->feed, channel_free);
    g_clear_pointer(&collection->early, g_ptr_array_unref);
    if (collection->signal_fd >= 0)
        close(collection->signal_fd);
    g_mutex_clear(&collection->lock);
    g_free(collection);
}
