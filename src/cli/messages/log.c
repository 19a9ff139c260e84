#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/error.h"
#include "drilltop/base/lock.h"
#include "drilltop/base/text.h"
#include "drilltop/store/overwrite.h"
#include "machine.h"
#include "say.h"

#define SIGNATURE "drilltop log\n"
/* The log keeps this much from the start of a run, and after that only the last lines. */
#define HEAD_BYTES ((size_t)2 << 20)
#define MAX_WAITING_LINES 2000
#define MAX_MESSAGE_BYTES 1000
#define CLOSE_TIMEOUT_US (2 * G_TIME_SPAN_SECOND)

struct Log {
    uint64_t start_ns;
    FILE *file;
    GThread *thread;
    GMutex lock; /* guards what follows; never held during a write */
    GCond changed;
    bool open;
    bool ending;
    bool ended;
    int failure; /* the errno of the first write that failed */
    GQueue lines;
    uint64_t left_out; /* how many lines were dropped before the first of `lines` */
};

static void add_line(Log *log, const char *message)
{
    const double elapsed_s = (double)(clock_now_ns() - log->start_ns) / (double)NS_PER_S;
    char thread[16] = "";
    prctl(PR_GET_NAME, thread);
    g_autofree char *raw =
        g_strdup_printf("%10.3f %-15s %.*s", elapsed_s, thread, MAX_MESSAGE_BYTES, message);
    g_autofree char *safe = text_safe(raw, true);
    char *line = g_strdup_printf("%.*s\n", MAX_MESSAGE_BYTES, safe);

    LOCK_SCOPE(&log->lock);
    g_queue_push_tail(&log->lines, line);
    if (log->lines.length > MAX_WAITING_LINES) {
        g_free(g_queue_pop_head(&log->lines));
        log->left_out++;
    }
    g_cond_broadcast(&log->changed);
}

static bool is_open(Log *log)
{
    LOCK_SCOPE(&log->lock);
    return log->open && !log->ended;
}

/* False if the thread is still writing. */
static bool end_thread(Log *log)
{
    const int64_t deadline_us = g_get_monotonic_time() + CLOSE_TIMEOUT_US;
    LOCK_SCOPE(&log->lock);
    log->ending = true;
    g_cond_broadcast(&log->changed);
    while (!log->ended && g_cond_wait_until(&log->changed, &log->lock, deadline_us))
        continue;
    return log->ended;
}

/* GLib's own handler would print debug messages to standard output, which may be a recording. */
static void take_message(const char *domain, GLogLevelFlags level, const char *message, void *log)
{
    const int errnum = errno;
    if (is_open(log)) {
        add_line(log, message);
        if ((level & G_LOG_FLAG_FATAL) != 0)
            end_thread(log);
    }
    if ((level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO)) == 0)
        g_log_default_handler(domain, level, message, NULL);
    errno = errnum;
}

/* Waits for lines that may be written now. True if they are the last. */
static bool take_lines(Log *log, size_t written_bytes, GString *text)
{
    LOCK_SCOPE(&log->lock);
    while (!log->ending && (log->lines.length == 0 || written_bytes >= HEAD_BYTES))
        g_cond_wait(&log->changed, &log->lock);
    g_string_truncate(text, 0);
    if (log->left_out > 0)
        g_string_printf(text, "(%" PRIu64 " lines left out)\n", log->left_out);
    log->left_out = 0;
    while (log->lines.length > 0 && (log->ending || written_bytes + text->len < HEAD_BYTES)) {
        g_autofree char *line = g_queue_pop_head(&log->lines);
        g_string_append(text, line);
    }
    return log->ending;
}

static void *write_lines(void *user)
{
    Log *log = user;
    g_autoptr(GString) text = g_string_new(NULL);
    int failure = 0;
    size_t written_bytes = 0;
    for (bool last = false; !last; written_bytes += text->len) {
        last = take_lines(log, written_bytes, text);
        if ((fputs(text->str, log->file) == EOF || fflush(log->file) != 0) && failure == 0)
            failure = errno;
    }
    fclose(log->file);
    LOCK_SCOPE(&log->lock);
    log->failure = failure;
    log->ended = true;
    g_cond_broadcast(&log->changed);
    return NULL;
}

Log *log_new(void)
{
    Log *log = g_new0(Log, 1);
    log->start_ns = clock_now_ns();
    g_mutex_init(&log->lock);
    g_cond_init(&log->changed);
    g_log_set_default_handler(take_message, log);
    return log;
}

/* Whether it is a file of our own that holds nothing, or a log. */
static bool may_replace(const char *path, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_uid != geteuid())
        return false;
    const int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    char start[sizeof SIGNATURE] = "";
    const ssize_t got = read(fd, start, strlen(SIGNATURE));
    close(fd);
    return got == 0 || strcmp(start, SIGNATURE) == 0;
}

/* Always creates a new file, so that it gets our mode and no link can redirect root's writes. */
static FILE *create_file(const char *path, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0) {
        if (!may_replace(path, &status)) {
            error_set(error, ERROR_FAILED, "%s exists, and is no log of yours; name a new file",
                      path);
            return NULL;
        }
        if (!overwrite_check(path, true, error))
            return NULL;
        unlink(path);
    }
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL)
        error_set_errno(error, errno, "cannot create the log %s", path);
    else
        overwrite_forbid(fd);
    return file;
}

static void log_beginning(const char *command_line)
{
    g_autofree char *machine = machine_describe();
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    g_debug("%s; pid %d; %s", machine, getpid(), time);
    g_debug("command line: %s", command_line);
    machine_log_settings();
}

bool log_open(Log *log, const char *path, const char *command_line, GError **error)
{
    if (strcmp(path, "-") == 0)
        return error_set(error, ERROR_USAGE, "--log takes a file, not a stream");
    log->file = create_file(path, error);
    if (log->file == NULL)
        return false;
    fputs(SIGNATURE, log->file);
    log->open = true;

    /* Signals are read from a signalfd, which works only if every thread blocks them. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    log->thread = g_thread_new("drilltop-log", write_lines, log);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    log_beginning(command_line);
    return true;
}

void log_close(Log *log, int exit_status)
{
    if (log->thread == NULL)
        return;
    g_debug("exit status %d", exit_status);
    if (!end_thread(log)) {
        say("the log lacks its end, since its disk does not answer");
        return;
    }
    g_thread_join(g_steal_pointer(&log->thread));
    if (log->failure != 0)
        say("the log is incomplete: %s", g_strerror(log->failure));
}
