#include "downloader.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "drilltop/base/clock.h"
#include "drilltop/base/lock.h"

/* Unless $DEBUGINFOD_TIMEOUT is set, servers that send nothing for this long are given up. */
#define STALL_NS (10 * NS_PER_S)
#define FAILURE_MEMORY_NS (600 * NS_PER_S)
/* Long enough for a thread that is not held up by a server to leave the library's code. */
#define EXIT_WAIT_US (200 * G_TIME_SPAN_MILLISECOND)

typedef struct debuginfod_client debuginfod_client;

/*
 * From <elfutils/debuginfod.h>. The library brings curl and TLS with it, which would slow every
 * start, so it is loaded late and is needed neither to build drilltop nor to run it.
 */
typedef struct {
    debuginfod_client *(*begin)(void);
    void (*end)(debuginfod_client *client);
    int (*find_debuginfo)(debuginfod_client *client, const unsigned char *build_id, int id_bytes,
                          char **path);
    void (*set_progressfn)(debuginfod_client *client,
                           int (*progress)(debuginfod_client *client, long done, long total));
} Debuginfod;

typedef struct {
    char *build_id;
    char *path;
    uint64_t ended_ns; /* 0 while it is awaited */
} Download;

/* Counted, because the thread may outlive the owner. */
struct Downloader {
    GMutex lock;
    GCond thread_ended;
    GHashTable *downloads; /* by build id */
    GQueue waiting;
    bool running;
    int abandoned;
};

typedef struct {
    Downloader *downloader;
    long received;
    uint64_t progress_ns;
    bool stalled;
} Transfer;

/* The progress callback could reach its user data only through the library's own pointers. */
static _Thread_local Transfer transfer;

static void download_free(void *data)
{
    Download *download = data;
    g_free(download->build_id);
    free(download->path);
    g_free(download);
}

Downloader *downloader_new(void)
{
    Downloader *downloader = g_atomic_rc_box_new0(Downloader);
    g_mutex_init(&downloader->lock);
    g_cond_init(&downloader->thread_ended);
    downloader->downloads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, download_free);
    return downloader;
}

static void downloader_clear(void *data)
{
    Downloader *downloader = data;
    g_queue_clear(&downloader->waiting);
    g_hash_table_unref(downloader->downloads);
    g_cond_clear(&downloader->thread_ended);
    g_mutex_clear(&downloader->lock);
}

void downloader_free(Downloader *downloader)
{
    if (downloader == NULL)
        return;
    g_atomic_int_set(&downloader->abandoned, true);
    const int64_t deadline_us = g_get_monotonic_time() + EXIT_WAIT_US;
    g_mutex_lock(&downloader->lock);
    while (downloader->running &&
           g_cond_wait_until(&downloader->thread_ended, &downloader->lock, deadline_us))
        continue;
    g_mutex_unlock(&downloader->lock);
    g_atomic_rc_box_release_full(downloader, downloader_clear);
}

static bool library_load(Debuginfod *library)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (handle == NULL)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->end = dlsym(handle, "debuginfod_end");
    library->find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    return library->begin != NULL && library->end != NULL && library->find_debuginfo != NULL &&
           library->set_progressfn != NULL;
}

/* Nonzero ends the transfer. Until the total is known, `done` only counts these calls. */
static int on_progress(G_GNUC_UNUSED debuginfod_client *client, long done, long total)
{
    const uint64_t now_ns = clock_now_ns();
    if (total > 0 && done != transfer.received) {
        transfer.received = done;
        transfer.progress_ns = now_ns;
    }
    transfer.stalled =
        now_ns - transfer.progress_ns > STALL_NS && g_getenv("DEBUGINFOD_TIMEOUT") == NULL;
    return transfer.stalled || g_atomic_int_get(&transfer.downloader->abandoned);
}

static char *fetch(const Debuginfod *library, const char *build_id)
{
    debuginfod_client *client = library->begin();
    if (client == NULL)
        return NULL;
    library->set_progressfn(client, on_progress);
    transfer.received = 0;
    transfer.progress_ns = clock_now_ns();
    char *path = NULL;
    const int fd = library->find_debuginfo(client, (const unsigned char *)build_id, 0, &path);
    library->end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}

static void *work(void *data)
{
    Downloader *downloader = data;
    transfer.downloader = downloader;
    Debuginfod library;
    const bool loaded = library_load(&library);
    g_mutex_lock(&downloader->lock);
    for (Download *download = NULL; (download = g_queue_pop_head(&downloader->waiting)) != NULL;) {
        g_mutex_unlock(&downloader->lock);
        const bool worth_trying =
            loaded && !transfer.stalled && !g_atomic_int_get(&downloader->abandoned);
        char *path = worth_trying ? fetch(&library, download->build_id) : NULL;
        g_mutex_lock(&downloader->lock);
        download->path = path;
        download->ended_ns = clock_now_ns();
    }
    downloader->running = false;
    g_cond_signal(&downloader->thread_ended);
    g_mutex_unlock(&downloader->lock);
    g_atomic_rc_box_release_full(downloader, downloader_clear);
    return NULL;
}

static gboolean is_old(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *user)
{
    const Download *download = value;
    return download->ended_ns != 0 && clock_now_ns() - download->ended_ns > FAILURE_MEMORY_NS;
}

static Download *enqueue(Downloader *downloader, const char *build_id)
{
    Download *download = g_new0(Download, 1);
    download->build_id = g_strdup(build_id);
    g_hash_table_insert(downloader->downloads, download->build_id, download);
    g_queue_push_tail(&downloader->waiting, download);
    if (!downloader->running) {
        downloader->running = true;
        g_thread_unref(g_thread_new("debuginfod", work, g_atomic_rc_box_acquire(downloader)));
    }
    return download;
}

char *downloader_get(Downloader *downloader, const char *build_id, bool *awaited)
{
    LOCK_SCOPE(&downloader->lock);
    Download *download = g_hash_table_lookup(downloader->downloads, build_id);
    if (download == NULL || is_old(NULL, download, NULL)) {
        g_hash_table_foreach_remove(downloader->downloads, is_old, NULL);
        download = enqueue(downloader, build_id);
    }
    *awaited |= download->ended_ns == 0;
    return g_strdup(download->path);
}
