/* Finds the files in which a process describes the code that it generates. */
#include "private.h"

#include "drilltop/base/clock.h"
#include "drilltop/base/lock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* File times are coarse, and the wall clock is adjusted. */
#define CLOCK_SLACK_NS (2 * (int64_t)NS_PER_S)

static int64_t started_wall_ns(int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    /* The 22nd field is in ticks since boot. The second is the name, which may hold anything. */
    const char *at = strrchr(text, ')');
    for (int field = 2; field < 22 && at != NULL; field++)
        at = strchr(at + 1, ' ');
    struct timespec uptime;
    if (at == NULL || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return 0;
    const int64_t age_s = uptime.tv_sec + 1 - strtoll(at, NULL, 10) / sysconf(_SC_CLK_TCK);
    return clock_wall_ns() - age_s * (int64_t)NS_PER_S;
}

/* The numbers on one line of /proc/PID/status. */
static size_t status_numbers(const char *status, const char *label, uint32_t *numbers, size_t limit)
{
    char *at = g_strstr_len(status, -1, label);
    if (at == NULL)
        return 0;
    size_t count = 0;
    for (at += strlen(label); *at == '\t' && count < limit; count++)
        numbers[count] = (uint32_t)strtoul(at, &at, 10);
    return count;
}

/* A process that has gone is taken to have been like its nearest living ancestor. */
static JitProcess describe_process(const FileLocator *locator)
{
    JitProcess process = {locator->pids[0], geteuid(), root_id_of(FILE_OWN_ROOT),
                          started_wall_ns(locator->pids[0])};
    const int root_fd = locator_open_root(locator);
    if (root_fd >= 0) {
        process.root = root_id_of(root_fd);
        close(root_fd);
    }
    for (size_t i = 0; i < LOCATOR_MAX_PIDS && locator->pids[i] != 0; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/status", locator->pids[i]);
        g_autofree char *status = NULL;
        if (!g_file_get_contents(path, &status, NULL, NULL))
            continue;
        uint32_t numbers[33]; /* pid namespaces nest 32 deep */
        if (status_numbers(status, "\nUid:", numbers, 2) == 2)
            process.owner = numbers[1];
        const size_t levels = status_numbers(status, "\nNSpid:", numbers, G_N_ELEMENTS(numbers));
        if (levels > 1)
            process.inner_pid = i == 0 ? (int32_t)numbers[levels - 1] : 0;
        break;
    }
    return process;
}

Image *image_new_jit(const FileLocator *locator)
{
    Image *image = image_new_bare(MODULE_JIT, "[jit]", "");
    image->locator = *locator;
    image->jit = describe_process(locator);
    return image;
}

void image_renew(Image *image)
{
    image->outdated = true;
}

void image_mark_reused(Image *image, uint64_t address)
{
    LOCK_SCOPE(&image->lock);
    if (image->reused == NULL)
        image->reused = g_hash_table_new(NULL, NULL);
    g_hash_table_add(image->reused, GSIZE_TO_POINTER(address));
}

bool image_is_reused(Image *image, uint64_t address)
{
    LOCK_SCOPE(&image->lock);
    return image->reused != NULL && g_hash_table_contains(image->reused, GSIZE_TO_POINTER(address));
}

bool image_is_replaced_code(const Image *image)
{
    return image->is_replaced_code;
}

void image_set_jitdump(Image *image, const char *path)
{
    LOCK_SCOPE(&image->lock);
    g_free(image->jitdump_path);
    image->jitdump_path = g_strdup(path);
}

/* Anyone can write to /tmp, and an earlier process with the same pid may have. */
static bool is_written_by(const JitProcess *process, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (status.st_uid == process->owner || status.st_uid == 0) &&
           stamp_of(fd).modified_ns >= process->started_wall_ns - CLOCK_SLACK_NS;
}

static int open_owned(Image *image, const char *path)
{
    const FileLocator locator = image_locator(image);
    const int root_fd = locator_find_root(&locator, image->jit.root);
    if (root_fd < 0)
        return -1;
    const int fd = file_open_nofollow(root_fd, path);
    close(root_fd);
    if (fd < 0 || is_written_by(&image->jit, fd))
        return fd;
    close(fd);
    return -1;
}

int image_open_perf_map(Image *image)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", image->jit.inner_pid);
    return image->jit.inner_pid > 0 ? open_owned(image, path) : -1;
}

int image_open_jitdump(Image *image)
{
    g_mutex_lock(&image->lock);
    g_autofree char *path = g_strdup(image->jitdump_path);
    g_mutex_unlock(&image->lock);
    return path != NULL ? open_owned(image, path) : -1;
}
