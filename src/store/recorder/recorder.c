#include "drilltop/store/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../format/format.h"
#include "../indexing/index_writer.h"
#include "drilltop/base/error.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/base/path.h"
#include "drilltop/store/channel.h"
#include "drilltop/store/output_file.h"
#include "drilltop/store/overwrite.h"
#include "rotation.h"

#define QUEUE_BYTES memory_share(UINT64_C(16) << 20, 16)
#define STALL_CHECK_MS 100
#define HURRY_NS NS_PER_S
/* Shown while the run goes on. recorder_close() leaves it off its error. */
#define STOPPED "recording stopped: "

struct Recorder {
    char *name;
    OutputFile *file;
    int fd;             /* the file's */
    Rotation *rotation; /* in place of those, for a folder */
    bool abandoned;
    bool live;  /* it writes a run's file, which others can see and harm */
    bool piped; /* or anything else whose reader can stall */
    Channel *queue;
    GThread *thread;
    _Atomic uint64_t size_bytes;
    char *_Atomic failure;
    int hurry_fd;
    _Atomic uint64_t patience_ns; /* 0 is for ever */
    uint64_t hurry_until_ns;      /* 0 until `hurry_fd` has been readable */
};

static void fail(Recorder *recorder, int errnum)
{
    const bool no_room = errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG;
    if (recorder->failure == NULL)
        recorder->failure = g_strdup_printf(
            STOPPED "cannot write %s: %s%s%s", recorder->name, g_strerror(errnum),
            no_room && recorder->size_bytes > 0 && (recorder->live || recorder->rotation != NULL)
                ? "; what was written still opens"
                : "",
            no_room ? "; make room or record elsewhere" : "");
}

static void check_intact(Recorder *recorder)
{
    const char *fate = recorder->live && recorder->failure == NULL
                           ? overwrite_detect(recorder->fd, recorder->size_bytes)
                           : NULL;
    if (fate != NULL)
        recorder->failure = g_strdup_printf(
            STOPPED "%s was %s during the run, so the recording is lost", recorder->name, fate);
}

static bool is_ready(int fd, short events, int timeout_ms)
{
    return poll(&(struct pollfd){fd, events, 0}, 1, timeout_ms) > 0;
}

static bool has_waited_enough(Recorder *recorder, uint64_t *since_ns)
{
    const uint64_t now_ns = clock_now_ns();
    const uint64_t patience_ns = recorder->patience_ns;
    if (patience_ns == 0)
        return false;
    *since_ns = *since_ns != 0 ? *since_ns : now_ns;
    if (recorder->hurry_until_ns == 0 && is_ready(recorder->hurry_fd, POLLIN, 0))
        recorder->hurry_until_ns = now_ns + HURRY_NS;
    return now_ns - *since_ns >= patience_ns ||
           (recorder->hurry_until_ns != 0 && now_ns >= recorder->hurry_until_ns);
}

static bool await_room(Recorder *recorder)
{
    for (uint64_t since_ns = 0; !has_waited_enough(recorder, &since_ns);)
        if (is_ready(recorder->fd, POLLOUT, STALL_CHECK_MS))
            return true;
    recorder->failure =
        g_strdup_printf(STOPPED "gave up waiting for the reader of %s; the recording lacks its end",
                        recorder->name);
    return false;
}

/*
 * Standard output is shared with others, so it cannot be made non-blocking. But a pipe or a socket
 * that has room takes PIPE_BUF bytes without waiting.
 */
static void write_all(Recorder *recorder, const uint8_t *bytes, size_t size_bytes)
{
    while (size_bytes > 0 && recorder->failure == NULL &&
           (!recorder->piped || await_room(recorder))) {
        const ssize_t written =
            write(recorder->fd, bytes, recorder->piped ? MIN(size_bytes, PIPE_BUF) : size_bytes);
        if (written >= 0) {
            bytes += written;
            size_bytes -= (size_t)written;
            recorder->size_bytes += (uint64_t)written;
        } else if (errno != EINTR && (errno != EAGAIN || !recorder->piped)) {
            fail(recorder, errno);
        }
    }
}

static bool write_chunk(Chunk *chunk, void *recorder)
{
    check_intact(recorder);
    write_all(recorder, chunk_bytes(chunk), chunk_size_bytes(chunk));
    return true;
}

static gpointer run(gpointer user)
{
    Recorder *recorder = user;
    g_autoptr(GByteArray) header = format_file_header();
    write_all(recorder, header->data, header->len);

    g_autoptr(IndexWriter) index_writer = index_writer_new(write_chunk, recorder);
    /* After a failure it still empties the queue, so that the writer sees no drops. */
    for (Chunk *chunk; (chunk = channel_pop_waiting(recorder->queue)) != NULL; chunk_unref(chunk))
        index_writer_add(index_writer, chunk);
    return NULL;
}

static gpointer run_in_folder(gpointer user)
{
    Recorder *recorder = user;
    for (Chunk *chunk; (chunk = channel_pop_waiting(recorder->queue)) != NULL; chunk_unref(chunk)) {
        rotation_write(recorder->rotation, chunk);
        recorder->size_bytes +=
            rotation_trouble(recorder->rotation) == 0 ? chunk_size_bytes(chunk) : 0;
    }
    return NULL;
}

static Recorder *start(const char *name, OutputFile *file, bool live, Rotation *rotation)
{
    const int fd = file != NULL ? output_file_fd(file) : -1;
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->name = g_strdup(name);
    recorder->file = file;
    recorder->fd = fd;
    recorder->rotation = rotation;
    struct stat status;
    const bool known = fd >= 0 && fstat(fd, &status) == 0;
    recorder->piped = known && !S_ISREG(status.st_mode);
    /* Standard output can be such a file too, unless it has no name or holds something else. */
    recorder->live =
        live && known && !recorder->piped && status.st_nlink > 0 && status.st_size == 0;
    recorder->queue = channel_new(QUEUE_BYTES);
    recorder->thread =
        g_thread_new("drilltop-file", rotation != NULL ? run_in_folder : run, recorder);
    return recorder;
}

bool recorder_means_standard_output(const char *path)
{
    return path != NULL && output_descriptor(path) == STDOUT_FILENO;
}

bool recorder_check(const char *path, bool overwrite, GError **error)
{
    if (output_is_stream(path))
        return true;
    if (!overwrite_check(path, true, error))
        return false;
    struct stat status;
    if (lstat(path, &status) == 0) {
        if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
            return error_set(error, ERROR_FAILED, "%s is not a regular file; name a new file",
                             path);
        if (!overwrite)
            return error_set(error, ERROR_FAILED, "%s exists; choose another name, or add --force",
                             path);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0 ||
           error_set_errno(error, errno, "cannot create %s", path);
}

static Recorder *open_file(const char *path, OutputKind kind, bool overwrite, GError **error)
{
    OutputFile *file = recorder_check(path, overwrite, error)
                           ? output_file_open(path, kind, overwrite, error)
                           : NULL;
    if (file == NULL)
        return NULL;
    return start(recorder_means_standard_output(path) ? "standard output" : path, file,
                 kind == OUTPUT_LIVE_RECORDING, NULL);
}

Recorder *recorder_open(const char *path, bool overwrite, GError **error)
{
    return open_file(path, OUTPUT_RECORDING, overwrite, error);
}

Recorder *recorder_open_live(const char *path, bool overwrite, GError **error)
{
    return open_file(path, OUTPUT_LIVE_RECORDING, overwrite, error);
}

bool recorder_means_folder(const char *path)
{
    return g_str_has_suffix(path, "/") ||
           (strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR));
}

Recorder *recorder_open_folder(const char *path, const FolderOptions *options, GError **error)
{
    Rotation *rotation = rotation_open(path, options, error);
    return rotation != NULL ? start(path, NULL, false, rotation) : NULL;
}

bool recorder_wants_fresh_start(Recorder *recorder)
{
    return recorder->rotation != NULL && rotation_wants_fresh_start(recorder->rotation);
}

int recorder_trouble(const Recorder *recorder)
{
    return recorder->rotation != NULL ? rotation_trouble(recorder->rotation) : 0;
}

bool recorder_push(Chunk *chunk, void *user)
{
    return channel_push(chunk, ((Recorder *)user)->queue);
}

bool recorder_push_waiting(Chunk *chunk, void *user)
{
    return channel_push_waiting(chunk, ((Recorder *)user)->queue);
}

uint64_t recorder_size_bytes(const Recorder *recorder)
{
    return recorder->size_bytes;
}

const char *recorder_failure(const Recorder *recorder)
{
    return recorder->failure;
}

const char *recorder_loss(const Recorder *recorder)
{
    return recorder->rotation != NULL ? rotation_loss(recorder->rotation) : NULL;
}

char *recorder_new_path(const Recorder *recorder)
{
    const int fd =
        recorder->rotation != NULL ? rotation_folder_fd(recorder->rotation) : recorder->fd;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path =
        (recorder->live || recorder->rotation != NULL) && !path_same_file(link, recorder->name)
            ? g_file_read_link(link, NULL)
            : NULL;
    return path_same_file(link, path) ? g_steal_pointer(&path) : NULL;
}

void recorder_limit_wait(Recorder *recorder, uint64_t patience_ns, int hurry_fd)
{
    recorder->hurry_fd = hurry_fd;
    recorder->patience_ns = patience_ns;
}

static bool pass_on_failure(const Recorder *recorder, GError **error)
{
    return recorder->failure == NULL ||
           error_set(error, ERROR_FAILED, "%s", recorder->failure + strlen(STOPPED));
}

static bool close_file(Recorder *recorder, GError **error)
{
    check_intact(recorder);
    if (pass_on_failure(recorder, error) && !recorder->abandoned)
        return output_file_commit(recorder->file, error);
    output_file_discard(recorder->file, error);
    return false;
}

static bool close_folder(Recorder *recorder, GError **error)
{
    rotation_check_intact(recorder->rotation);
    g_autofree char *loss = g_strdup(rotation_loss(recorder->rotation));
    const int errnum = rotation_close(recorder->rotation);
    if (errnum != 0)
        fail(recorder, errnum);
    return pass_on_failure(recorder, error) &&
           (loss == NULL || error_set(error, ERROR_FAILED, "%s", loss));
}

bool recorder_close(Recorder *recorder, GError **error)
{
    channel_close(recorder->queue);
    g_thread_join(recorder->thread);
    const bool saved = (recorder->rotation != NULL ? close_folder : close_file)(recorder, error);
    channel_free(recorder->queue);
    g_free(recorder->failure);
    g_free(recorder->name);
    g_free(recorder);
    return saved;
}

void recorder_abandon(Recorder *recorder)
{
    recorder->abandoned = true;
}
