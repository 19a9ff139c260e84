#include "drilltop/store/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/error.h"
#include "drilltop/store/channel.h"
#include "format.h"

#define QUEUE_BYTES (UINT64_C(16) << 20)
/* Only for a run that goes on. A copy that fails has stopped no recording. */
#define STOPPED "recording stopped: "

struct Recorder {
    char *name;
    int fd;
    Channel *queue;
    GThread *thread;
    _Atomic uint64_t size_bytes;
    char *_Atomic failure;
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

static void write_all(Recorder *recorder, const uint8_t *bytes, size_t size_bytes)
{
    while (size_bytes > 0 && recorder->failure == NULL) {
        const ssize_t written = write(recorder->fd, bytes, size_bytes);
        if (written >= 0) {
            bytes += written;
            size_bytes -= (size_t)written;
            recorder->size_bytes += (uint64_t)written;
        } else if (errno == EAGAIN) {
            /* Whoever shares standard output with us may have made it non-blocking. */
            poll(&(struct pollfd){.fd = recorder->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            fail(recorder, errno);
        }
    }
}

static gpointer run(gpointer user)
{
    Recorder *recorder = user;
    g_autoptr(GByteArray) header = g_byte_array_new();
    g_byte_array_append(header, (const uint8_t *)FILE_MAGIC, FILE_MAGIC_BYTES);
    bytes_put_uint(header, FORMAT_VERSION, 4);
    write_all(recorder, header->data, header->len);

    /* After a failure it goes on emptying the queue, so that writers see no drops to recover from.
     */
    for (Chunk *chunk; (chunk = channel_pop_waiting(recorder->queue)) != NULL; chunk_unref(chunk))
        write_all(recorder, chunk_bytes(chunk), chunk_size_bytes(chunk));
    return NULL;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

bool recorder_check(const char *path, bool overwrite, GError **error)
{
    if (strcmp(path, "-") == 0 || is_stream(path))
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
    if (strcmp(path, "-") == 0)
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
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->name = g_strdup(strcmp(path, "-") == 0 ? "standard output" : path);
    recorder->fd = fd;
    recorder->queue = channel_new(QUEUE_BYTES);
    recorder->thread = g_thread_new("drilltop-file", run, recorder);
    return recorder;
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

bool recorder_close(Recorder *recorder, GError **error)
{
    channel_close(recorder->queue);
    g_thread_join(recorder->thread);
    /* NFS and thin volumes report a full disk only now. */
    if (close(recorder->fd) != 0)
        fail(recorder, errno);

    g_autofree char *failure = recorder->failure;
    channel_free(recorder->queue);
    g_free(recorder->name);
    g_free(recorder);
    return failure == NULL || error_set(error, ERROR_FAILED, "%s", failure + strlen(STOPPED));
}
