#include "drilltop/store/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../folder/retention.h"
#include "../folder/rotor.h"
#include "../format/format.h"
#include "binder.h"
#include "drilltop/base/error.h"
#include "drilltop/store/channel.h"

#define QUEUE_BYTES (UINT64_C(16) << 20)
#define STALL_CHECK_MS 100
#define HURRY_NS NS_PER_S
/* Only for a run that goes on. A copy that fails has stopped no recording. */
#define STOPPED "recording stopped: "

struct Recorder {
    char *name;
    int fd;
    Rotor *rotor; /* in place of `fd`, for a folder */
    bool piped;   /* or anything else whose reader can stall */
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
            no_room && recorder->size_bytes > 0 ? "; what was written still opens" : "",
            no_room ? "; make room or record elsewhere" : "");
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
    write_all(recorder, chunk_bytes(chunk), chunk_size_bytes(chunk));
    return true;
}

static gpointer run(gpointer user)
{
    Recorder *recorder = user;
    g_autoptr(GByteArray) header = format_file_header();
    write_all(recorder, header->data, header->len);

    g_autoptr(Binder) binder = binder_new(write_chunk, recorder);
    /* After a failure it goes on emptying the queue, so that writers see no drops to recover from.
     */
    for (Chunk *chunk; (chunk = channel_pop_waiting(recorder->queue)) != NULL; chunk_unref(chunk))
        binder_add(binder, chunk);
    return NULL;
}

static gpointer run_in_folder(gpointer user)
{
    Recorder *recorder = user;
    for (Chunk *chunk; (chunk = channel_pop_waiting(recorder->queue)) != NULL; chunk_unref(chunk)) {
        rotor_write(recorder->rotor, chunk);
        recorder->size_bytes += rotor_trouble(recorder->rotor) == 0 ? chunk_size_bytes(chunk) : 0;
    }
    return NULL;
}

static Recorder *start(const char *name, int fd, Rotor *rotor)
{
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->name = g_strdup(name);
    recorder->fd = fd;
    recorder->rotor = rotor;
    struct stat status;
    recorder->piped = fd >= 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode);
    recorder->queue = channel_new(QUEUE_BYTES);
    recorder->thread = g_thread_new("drilltop-file", rotor != NULL ? run_in_folder : run, recorder);
    return recorder;
}

/* Replacing one of its other names would delete that link from /dev. */
bool recorder_means_standard_output(const char *path)
{
    static const char *const names[] = {"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", NULL};
    return path != NULL && g_strv_contains(names, path);
}

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

bool recorder_check(const char *path, bool overwrite, GError **error)
{
    if (recorder_means_standard_output(path) || is_stream(path))
        return true;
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

static int open_output(const char *path, bool overwrite)
{
    if (recorder_means_standard_output(path))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    if (is_stream(path))
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    /*
     * A new file rather than a truncated one: it gets our owner and mode, follows no link, and
     * leaves alone anyone who is still reading the old one.
     */
    if (overwrite && unlink(path) != 0 && errno != ENOENT)
        return -1;
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

Recorder *recorder_open(const char *path, bool overwrite, GError **error)
{
    if (!recorder_check(path, overwrite, error))
        return NULL;
    const int fd = open_output(path, overwrite);
    if (fd < 0) {
        error_set_errno(error, errno, "cannot create %s", path);
        return NULL;
    }
    return start(recorder_means_standard_output(path) ? "standard output" : path, fd, NULL);
}

bool recorder_means_folder(const char *path)
{
    return g_str_has_suffix(path, "/") ||
           (strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR));
}

bool recorder_check_folder(const char *path, GError **error)
{
    return retention_check(path, error);
}

Recorder *recorder_open_folder(const char *path, const FolderOptions *options, GError **error)
{
    Rotor *rotor = rotor_open(path, options, error);
    return rotor != NULL ? start(path, -1, rotor) : NULL;
}

bool recorder_wants_fresh_start(Recorder *recorder)
{
    return recorder->rotor != NULL && rotor_wants_fresh_start(recorder->rotor);
}

int recorder_trouble(const Recorder *recorder)
{
    return recorder->rotor != NULL ? rotor_trouble(recorder->rotor) : 0;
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

void recorder_limit_wait(Recorder *recorder, uint64_t patience_ns, int hurry_fd)
{
    recorder->hurry_fd = hurry_fd;
    recorder->patience_ns = patience_ns;
}

bool recorder_close(Recorder *recorder, GError **error)
{
    channel_close(recorder->queue);
    g_thread_join(recorder->thread);
    /* NFS and thin volumes report a full disk only now. */
    if (recorder->rotor == NULL && close(recorder->fd) != 0)
        fail(recorder, errno);
    const int errnum = recorder->rotor != NULL ? rotor_close(recorder->rotor) : 0;
    if (errnum != 0)
        fail(recorder, errnum);

    g_autofree char *failure = recorder->failure;
    channel_free(recorder->queue);
    g_free(recorder->name);
    g_free(recorder);
    return failure == NULL || error_set(error, ERROR_FAILED, "%s", failure + strlen(STOPPED));
}
