#include "drilltop/store/reader.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "parser.h"

#define QUEUE_BYTES (UINT64_C(4) << 20)

struct Reader {
    ChunkParser *parser;
    Follower *follower; /* only one of the two is set */
    Channel *channel;
    int stop_fd;
    GThread *thread;
};

static gpointer run(gpointer user)
{
    Reader *reader = user;
    const bool following = reader->follower != NULL;
    for (bool wanted = true; wanted;) {
        g_autoptr(Chunk) chunk =
            following ? follower_next(reader->follower) : parser_next(reader->parser);
        if (chunk != NULL)
            wanted = channel_push_waiting(chunk, reader->channel);
        else
            wanted = following &&
                     poll(&(struct pollfd){reader->stop_fd, POLLIN, 0}, 1, FOLLOWER_POLL_MS) <= 0;
    }
    channel_close(reader->channel);
    return NULL;
}

static Reader *start(ChunkParser *parser, Follower *follower, int stop_fd)
{
    Reader *reader = g_new(Reader, 1);
    *reader = (Reader){parser, follower, channel_new(QUEUE_BYTES), stop_fd, NULL};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    reader->thread = g_thread_new("drilltop-read", run, reader);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return reader;
}

Reader *reader_follow(Follower *follower, GError **error)
{
    const int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd >= 0)
        return start(NULL, follower, stop_fd);
    error_set_errno(error, errno, "cannot follow the recording");
    follower_free(follower);
    return NULL;
}

Reader *reader_start(int fd, const char *name, void (*tell)(const char *text), GError **error)
{
    const int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0) {
        error_set_errno(error, errno, "cannot read %s", name);
        return NULL;
    }
    ChunkParser *parser = parser_new_telling(fd, stop_fd, name, tell, error);
    if (parser == NULL) {
        close(stop_fd);
        return NULL;
    }
    return start(parser, NULL, stop_fd);
}

Channel *reader_channel(const Reader *reader)
{
    return reader->channel;
}

void reader_free(Reader *reader)
{
    channel_close(reader->channel);
    eventfd_write(reader->stop_fd, 1);
    g_thread_join(reader->thread);
    g_clear_pointer(&reader->parser, parser_free);
    g_clear_pointer(&reader->follower, follower_free);
    channel_free(reader->channel);
    close(reader->stop_fd);
    g_free(reader);
}
