#include "drilltop/store/channel.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "drilltop/base/lock.h"

struct Channel {
    GMutex lock;
    GCond room;
    GCond filled;
    GQueue chunks;
    uint64_t size_bytes;
    uint64_t limit_bytes;
    bool closed;
    int fd; /* -1 until it is asked for */
};

Channel *channel_new(uint64_t limit_bytes)
{
    Channel *channel = g_new0(Channel, 1);
    g_mutex_init(&channel->lock);
    g_cond_init(&channel->room);
    g_cond_init(&channel->filled);
    channel->limit_bytes = limit_bytes;
    channel->fd = -1;
    return channel;
}

void channel_free(Channel *channel)
{
    g_queue_clear_full(&channel->chunks, (GDestroyNotify)chunk_unref);
    g_mutex_clear(&channel->lock);
    g_cond_clear(&channel->room);
    g_cond_clear(&channel->filled);
    if (channel->fd >= 0)
        close(channel->fd);
    g_free(channel);
}

static void wake_reader(Channel *channel)
{
    g_cond_signal(&channel->filled);
    if (channel->fd >= 0)
        eventfd_write(channel->fd, 1);
}

static bool push(Channel *channel, Chunk *chunk, bool wait)
{
    LOCK_SCOPE(&channel->lock);
    while (wait && !channel->closed && channel->size_bytes > channel->limit_bytes)
        g_cond_wait(&channel->room, &channel->lock);
    if (channel->closed || channel->size_bytes > channel->limit_bytes)
        return false;
    if (channel->chunks.length == 0)
        wake_reader(channel);
    g_queue_push_tail(&channel->chunks, chunk_ref(chunk));
    channel->size_bytes += chunk_size_bytes(chunk);
    return true;
}

bool channel_push(Chunk *chunk, void *user)
{
    return push(user, chunk, false);
}

bool channel_push_waiting(Chunk *chunk, void *user)
{
    return push(user, chunk, true);
}

void channel_close(Channel *channel)
{
    LOCK_SCOPE(&channel->lock);
    channel->closed = true;
    wake_reader(channel);
    g_cond_broadcast(&channel->room);
}

int channel_fd(Channel *channel)
{
    LOCK_SCOPE(&channel->lock);
    if (channel->fd < 0)
        channel->fd =
            eventfd(channel->chunks.length > 0 || channel->closed, EFD_CLOEXEC | EFD_NONBLOCK);
    return channel->fd;
}

Chunk *channel_pop(Channel *channel)
{
    LOCK_SCOPE(&channel->lock);
    Chunk *chunk = g_queue_pop_head(&channel->chunks);
    if (chunk == NULL)
        return NULL;
    channel->size_bytes -= chunk_size_bytes(chunk);
    if (channel->size_bytes + chunk_size_bytes(chunk) > channel->limit_bytes)
        g_cond_broadcast(&channel->room);
    eventfd_t count = 0;
    if (channel->fd >= 0 && channel->chunks.length == 0 && !channel->closed)
        eventfd_read(channel->fd, &count);
    return chunk;
}

Chunk *channel_pop_waiting(Channel *channel)
{
    g_mutex_lock(&channel->lock);
    while (channel->chunks.length == 0 && !channel->closed)
        g_cond_wait(&channel->filled, &channel->lock);
    g_mutex_unlock(&channel->lock);
    return channel_pop(channel);
}

bool channel_ended(Channel *channel)
{
    LOCK_SCOPE(&channel->lock);
    return channel->closed && channel->chunks.length == 0;
}
