#include "drilltop/base/memory_limit.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* The file names in one version of cgroups, and the keys in memory.stat that count cached files. */
typedef struct {
    const char *limits[2];
    const char *usage;
    const char *cached[2];
} CgroupFiles;

static const CgroupFiles V1 = {{"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
                               "memory.usage_in_bytes",
                               {"\ntotal_inactive_file ", "\ntotal_active_file "}};
/* Past memory.high nothing is killed, but every allocation is slowed down. */
static const CgroupFiles V2 = {
    {"memory.max", "memory.high"}, "memory.current", {"\ninactive_file ", "\nactive_file "}};

/* "" where it cannot be read. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static uint64_t number_after(const char *text, const char *label, uint64_t otherwise)
{
    const char *at = strstr(text, label);
    if (at == NULL)
        return otherwise;
    at += strlen(label);
    char *end = NULL;
    const uint64_t number = g_ascii_strtoull(at, &end, 10);
    return end != at ? number : otherwise;
}

static uint64_t read_number(const char *folder, const char *name, uint64_t otherwise)
{
    g_autofree char *text = read_text(folder, name);
    return number_after(text, "", otherwise);
}

static void apply_cgroup(MemoryLimit *room, const CgroupFiles *files, const char *folder)
{
    const uint64_t first_bytes = read_number(folder, files->limits[0], UINT64_MAX);
    const uint64_t second_bytes = read_number(folder, files->limits[1], UINT64_MAX);
    const uint64_t limit_bytes = MIN(first_bytes, second_bytes);
    if (limit_bytes >= INT64_MAX / 2)
        return;
    g_autofree char *stat = read_text(folder, "memory.stat");
    const uint64_t cached_bytes =
        number_after(stat, files->cached[0], 0) + number_after(stat, files->cached[1], 0);
    uint64_t used_bytes = read_number(folder, files->usage, 0);
    used_bytes -= MIN(used_bytes, cached_bytes);
    room->limit_bytes = MIN(room->limit_bytes, limit_bytes);
    room->free_bytes = MIN(room->free_bytes, limit_bytes - MIN(limit_bytes, used_bytes));
}

static bool lists_memory(const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, ",", -1);
    return g_strv_contains((const char *const *)list, "memory");
}

/* From the lines "ID:CONTROLLERS:PATH" of /proc/self/cgroup, where v2 lists no controller. */
static char *own_cgroup(const char *listing, bool is_v1)
{
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 && (is_v1 ? lists_memory(fields[1]) : *fields[1] == '\0'))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* A line of mountinfo is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". */
static void apply_mount(MemoryLimit *room, const char *line, const char *listing)
{
    const char *tail = strstr(line, " - cgroup");
    if (tail == NULL)
        return;
    const bool is_v1 = !g_str_has_prefix(tail, " - cgroup2 ");
    g_auto(GStrv) fields = g_strsplit(line, " ", 6);
    g_autofree char *path = own_cgroup(listing, is_v1);
    if (path == NULL || g_strv_length(fields) < 6 ||
        (is_v1 && !lists_memory(strrchr(tail, ' ') + 1)))
        return;
    /* A container often has only its own part of the hierarchy mounted. */
    g_autofree char *root = g_strcompress(fields[3]);
    g_autofree char *mount = g_strcompress(fields[4]);
    const size_t skipped = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, skipped) != 0 || (path[skipped] != '/' && path[skipped] != '\0'))
        return;
    g_autofree char *folder = g_strconcat(mount, path + skipped, NULL);
    for (char *end = folder + strlen(folder); end != NULL;
         end = strrchr(folder + strlen(mount), '/')) {
        *end = '\0';
        apply_cgroup(room, is_v1 ? &V1 : &V2, folder);
    }
}

MemoryLimit memory_limit_read(const char *proc)
{
    const uint64_t total_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    g_autofree char *meminfo = read_text(proc, "meminfo");
    MemoryLimit room = {total_bytes,
                        number_after(meminfo, "MemAvailable:", total_bytes / 1024) * 1024};
    g_autofree char *listing = read_text(proc, "self/cgroup");
    g_autofree char *mounts = read_text(proc, "self/mountinfo");
    g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
    for (char **line = lines; *line != NULL; line++)
        apply_mount(&room, *line, listing);
    return room;
}

uint64_t memory_limit_bytes(void)
{
    static _Atomic uint64_t limit_bytes;
    if (limit_bytes == 0)
        limit_bytes = memory_limit_read("/proc").limit_bytes;
    return limit_bytes;
}

uint64_t memory_share(uint64_t wanted_bytes, uint32_t divisor)
{
    const uint64_t share_bytes = memory_limit_bytes() / divisor;
    return MIN(wanted_bytes, share_bytes);
}
