#include "chunk_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/base/lock.h"
#include "format.h"

/* Few, since a file that rotation has deleted keeps its room on the disk while it is open. */
#define POOL_SLOTS 4

typedef struct {
    char *name; /* NULL where the slot is free */
    int fd;
} OpenFile;

struct FilePool {
    int folder_fd;
    GMutex lock;
    OpenFile slots[POOL_SLOTS];
    uint32_t opened;
};

struct ChunkFile {
    Placement placement;
    int fd;
    FilePool *pool;
    char *name; /* in the pool's folder */
};

uint64_t placement_time_ns(const Placement *placement, uint64_t time_ns)
{
    const int64_t placed_ns = (int64_t)MIN(time_ns, MAX_TIME_NS) + placement->shift_ns;
    return (uint64_t)CLAMP(placed_ns, 0, (int64_t)MAX_TIME_NS);
}

int folder_open_file(int folder_fd, const char *name, struct stat *status, GError **error)
{
    const int fd =
        openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno != ELOOP) {
        error_set_errno(error, errno, "cannot open %s", name);
        return -1;
    }
    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    error_set(error, ERROR_FAILED, "%s is not a regular file", name);
    if (fd >= 0)
        close(fd);
    return -1;
}

FilePool *file_pool_new(int folder_fd)
{
    FilePool *pool = g_atomic_rc_box_new0(FilePool);
    pool->folder_fd = folder_fd;
    g_mutex_init(&pool->lock);
    return pool;
}

static void clear_slot(OpenFile *slot)
{
    if (slot->name != NULL)
        close(slot->fd);
    g_clear_pointer(&slot->name, g_free);
}

static void clear_pool(gpointer user)
{
    FilePool *pool = user;
    for (size_t i = 0; i < POOL_SLOTS; i++)
        clear_slot(&pool->slots[i]);
    g_mutex_clear(&pool->lock);
    close(pool->folder_fd);
}

void file_pool_unref(FilePool *pool)
{
    g_atomic_rc_box_release_full(pool, clear_pool);
}

/* -1 where the file cannot be opened. The descriptor lasts while the lock is held. */
static int pooled_fd(FilePool *pool, const char *name)
{
    for (size_t i = 0; i < POOL_SLOTS; i++) {
        if (g_strcmp0(pool->slots[i].name, name) == 0)
            return pool->slots[i].fd;
    }
    OpenFile *slot = &pool->slots[pool->opened++ % POOL_SLOTS];
    clear_slot(slot);
    struct stat status;
    slot->fd = folder_open_file(pool->folder_fd, name, &status, NULL);
    slot->name = slot->fd >= 0 ? g_strdup(name) : NULL;
    return slot->fd;
}

ChunkFile *chunk_file_new(int fd)
{
    ChunkFile *file = g_atomic_rc_box_new(ChunkFile);
    *file = (ChunkFile){.fd = fd};
    /* A file that is read by itself keeps its own ids. */
    for (uint8_t id = 0; id < WRITER_MAX_PROFILES; id++) {
        file->placement.profiles[id] = id;
        for (uint8_t label = 0; label < PROFILE_MAX_LABELS; label++)
            file->placement.labels[id][label] = label;
    }
    return file;
}

ChunkFile *chunk_file_in_pool(FilePool *pool, const char *name)
{
    ChunkFile *file = chunk_file_new(-1);
    file->pool = g_atomic_rc_box_acquire(pool);
    file->name = g_strdup(name);
    return file;
}

ChunkFile *chunk_file_ref(ChunkFile *file)
{
    return g_atomic_rc_box_acquire(file);
}

static void clear_file(gpointer user)
{
    ChunkFile *file = user;
    if (file->fd >= 0)
        close(file->fd);
    g_clear_pointer(&file->pool, file_pool_unref);
    g_free(file->name);
}

void chunk_file_unref(ChunkFile *file)
{
    g_atomic_rc_box_release_full(file, clear_file);
}

Placement *chunk_file_placement(ChunkFile *file)
{
    return &file->placement;
}

bool chunk_file_can_read(const ChunkFile *file)
{
    return file->fd >= 0 || file->pool != NULL;
}

bool chunk_file_read(const ChunkFile *file, uint8_t *bytes, size_t size_bytes, uint64_t offset)
{
    if (file->pool == NULL)
        return pread(file->fd, bytes, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
    LOCK_SCOPE(&file->pool->lock);
    const int fd = pooled_fd(file->pool, file->name);
    return fd >= 0 && pread(fd, bytes, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}
