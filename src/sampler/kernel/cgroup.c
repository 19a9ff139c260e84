#include "drilltop/sampler/cgroup.h"

#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "drilltop/base/error.h"
#include "drilltop/sampler/sysfs.h"

/* The path on the line of `controller`, which is "" for v2; or NULL. */
static char *path_for(const char *listing, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (strcmp(fields[1], controller) == 0 ||
            g_strv_contains((const char *const *)controllers, controller))
            return g_strdup(fields[2]);
    }
    return NULL;
}

static bool is_within(const char *path, const char *ancestor)
{
    return strcmp(ancestor, "/") == 0 ||
           (g_str_has_prefix(path, ancestor) && strchr("/", path[strlen(ancestor)]) != NULL);
}

/*
 * On v1 a process has a path in each hierarchy, and many of them are just the root or a slice. This
 * takes the deepest. The cpu controller's comes first, since the chart of throttling is named after
 * it.
 */
char *cgroup_pick_path(const char *listing)
{
    static const char *const controllers[] = {"cpu", "perf_event", "", "name=systemd", "memory"};
    char *best = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(controllers); i++) {
        g_autofree char *path = path_for(listing, controllers[i]);
        if (path != NULL && (best == NULL || is_within(path, best))) {
            g_free(best);
            best = g_steal_pointer(&path);
        }
    }
    return best != NULL ? best : g_strdup("");
}

bool cgroup_holds(const char *path, int32_t pid)
{
    g_autofree char *listing = sysfs_text("/proc/%d/cgroup", pid);
    g_auto(GStrv) lines = g_strsplit(listing != NULL ? listing : "", "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const char *own = strchr(*line, '/');
        if (own != NULL && is_within(own, path))
            return true;
    }
    return false;
}

bool cgroup_is_v1(void)
{
    g_autofree char *listing = sysfs_text("/proc/self/cgroup");
    g_autofree char *path = listing != NULL ? path_for(listing, "perf_event") : NULL;
    return path != NULL;
}

/* The mount points of all hierarchies. `*for_perf` says whether the first is that of perf. */
static GPtrArray *list_mounts(bool *for_perf)
{
    const bool v1 = cgroup_is_v1();
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    *for_perf = false;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (mounts == NULL)
        return folders;
    char line[4096];
    struct mntent entry;
    while (getmntent_r(mounts, &entry, line, sizeof line) != NULL) {
        const bool is_v2 = strcmp(entry.mnt_type, "cgroup2") == 0;
        if (!is_v2 && strcmp(entry.mnt_type, "cgroup") != 0)
            continue;
        const bool leads = !*for_perf && (v1 ? hasmntopt(&entry, "perf_event") != NULL : is_v2);
        g_ptr_array_insert(folders, leads ? 0 : -1, g_strdup(entry.mnt_dir));
        *for_perf |= leads;
    }
    endmntent(mounts);
    return folders;
}

char *cgroup_mount(void)
{
    bool for_perf;
    g_autoptr(GPtrArray) mounts = list_mounts(&for_perf);
    return for_perf ? g_strdup(mounts->pdata[0]) : NULL;
}

bool cgroup_has_v1(void)
{
    g_autofree char *listing = sysfs_text("/proc/self/cgroup");
    return listing != NULL && !g_str_has_prefix(listing, "0::"); /* v2's line is the last */
}

static bool is_folder_under(const char *path, const char *mount)
{
    struct stat status;
    struct stat root;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && stat(mount, &root) == 0 &&
           status.st_dev == root.st_dev;
}

/* Also tells which of the mounts it is under. */
static char *find_folder(const GPtrArray *mounts, const char *typed, const char **mount)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(typed));
    const bool whole_line = g_regex_match_simple("^[0-9]+:[^:/]*:/", trimmed, G_REGEX_RAW, 0);
    const char *path = whole_line ? strchr(trimmed, '/') : trimmed;
    for (guint i = 0; *path != '\0' && i < mounts->len; i++) {
        *mount = mounts->pdata[i];
        g_autofree char *joined = g_build_filename(*mount, path, NULL);
        if (is_folder_under(path, *mount))
            return realpath(path, NULL);
        if (is_folder_under(joined, *mount))
            return realpath(joined, NULL);
    }
    return NULL;
}

char *cgroup_find(const char *typed, GError **error)
{
    bool for_perf;
    g_autoptr(GPtrArray) mounts = list_mounts(&for_perf);
    const char *mount;
    char *folder = find_folder(mounts, typed, &mount);
    if (mounts->len == 0)
        error_set(error, ERROR_FAILED,
                  "--cgroup needs cgroups to be mounted, as at /sys/fs/cgroup");
    else if (folder == NULL)
        error_set(error, ERROR_FAILED,
                  "no cgroup '%s' under %s%s; give a folder there, or a path from /proc/PID/cgroup",
                  typed, (const char *)mounts->pdata[0],
                  mounts->len > 1 ? " or another hierarchy" : "");
    return folder;
}

char *cgroup_find_path(const char *typed)
{
    bool for_perf;
    g_autoptr(GPtrArray) mounts = list_mounts(&for_perf);
    const char *mount;
    g_autofree char *folder = find_folder(mounts, typed, &mount);
    if (folder == NULL || !g_str_has_prefix(folder, mount))
        return NULL;
    return g_build_filename("/", folder + strlen(mount), NULL);
}

bool cgroup_needs_task_events(const char *typed)
{
    g_autofree char *folder = typed != NULL ? cgroup_find(typed, NULL) : NULL;
    if (folder == NULL)
        return false;
    g_autofree char *mount = cgroup_mount();
    return mount == NULL || !is_folder_under(folder, mount);
}
