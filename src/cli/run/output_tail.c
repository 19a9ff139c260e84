#include "output_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../messages/say.h"
#include "drilltop/base/error.h"
#include "drilltop/base/text.h"

#define KEPT_BYTES (64 * 1024)
/* A child that outlives the command may write for ever. A terminal holds far less than this. */
#define READS_AFTER_STOP 64

struct OutputTail {
    int source_fd;
    int pipe_fds[2];
    int stop_fd;
    GThread *thread;
    GString *kept;
    bool cut;
};

static void keep(OutputTail *tail, const char *bytes, ssize_t size_bytes)
{
    for (ssize_t i = 0; i < size_bytes; i++)
        if (bytes[i] != '\0')
            g_string_append_c(tail->kept, bytes[i]);
    if (tail->kept->len > 2 * KEPT_BYTES) {
        g_string_erase(tail->kept, 0, (gssize)tail->kept->len - KEPT_BYTES);
        tail->cut = true;
    }
}

static void *relay(void *user)
{
    OutputTail *tail = user;
    bool attached = true;
    for (uint32_t last_reads = 0; last_reads < READS_AFTER_STOP;) {
        struct pollfd fds[] = {{tail->source_fd, POLLIN, 0}, {tail->stop_fd, POLLIN, 0}};
        poll(fds, G_N_ELEMENTS(fds), -1);
        const bool stopping = fds[1].revents != 0;
        char bytes[PIPE_BUF];
        const ssize_t size_bytes = read(tail->source_fd, bytes, sizeof bytes);
        if (size_bytes < 0 && errno == EAGAIN && !stopping)
            continue;
        if (size_bytes <= 0)
            break;
        keep(tail, bytes, size_bytes);
        attached = attached && write(tail->pipe_fds[1], bytes, (size_t)size_bytes) == size_bytes;
        last_reads += stopping;
    }
    close(tail->pipe_fds[1]);
    return NULL;
}

OutputTail *output_tail_start(int source_fd, GError **error)
{
    OutputTail tail = {.source_fd = source_fd, .stop_fd = eventfd(0, EFD_CLOEXEC)};
    if (tail.stop_fd < 0 || pipe2(tail.pipe_fds, O_CLOEXEC) != 0) {
        error_set_errno(error, errno, "cannot read the command's output");
        if (tail.stop_fd >= 0)
            close(tail.stop_fd);
        return NULL;
    }
    fcntl(tail.pipe_fds[0], F_SETFL, O_NONBLOCK);
    tail.kept = g_string_new(NULL);
    OutputTail *started = g_memdup2(&tail, sizeof tail);
    started->thread = g_thread_new("output", relay, started);
    return started;
}

int output_tail_fd(const OutputTail *tail)
{
    return tail->pipe_fds[0];
}

void output_tail_detach(OutputTail *tail)
{
    close(tail->pipe_fds[0]);
}

/* Prints only the last state of a line that was redrawn, as a progress bar is. */
static void print_line(char *line)
{
    const char *redrawn = strrchr(g_strchomp(line), '\r');
    g_auto(GStrv) columns = g_strsplit(redrawn != NULL ? redrawn + 1 : line, "\t", -1);
    for (char **column = columns; *column != NULL; column++) {
        g_autofree char *safe = text_safe(*column, false);
        printf("%s%s", column != columns ? "\t" : "", safe);
    }
    putchar('\n');
}

/* Strips control sequences: they were meant for another terminal, and one that sets a mode may have
 * lost the one that resets it. */
static void print_kept(const OutputTail *tail)
{
    g_autoptr(GRegex) controls =
        g_regex_new("\\e(?:\\[[0-?]*[ -/]*[@-~]|\\][^\\a\\e\\n]*(?:\\a|\\e\\\\)|[ -/]*[0-~])",
                    G_REGEX_RAW, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(controls, tail->kept->str, -1, 0, "", 0, NULL);
    if (plain == NULL)
        return;
    g_auto(GStrv) lines = g_strsplit(g_strchomp(plain), "\n", -1);
    if (tail->cut)
        say("this is the end of the command's output; --headless passes on all of it");
    for (size_t i = 0; lines[i] != NULL; i++)
        if (i > 0 || !tail->cut || lines[1] == NULL)
            print_line(lines[i]);
    /* A terminal that has hung up is no reason to fail. */
    fflush(stdout);
    clearerr(stdout);
}

void output_tail_finish(OutputTail *tail)
{
    eventfd_write(tail->stop_fd, 1);
    g_thread_join(tail->thread);
    print_kept(tail);
    close(tail->stop_fd);
    g_string_free(tail->kept, true);
    g_free(tail);
}
