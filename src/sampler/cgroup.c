#include "drilltop/sampler/cgroup.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "drilltop/base/error.h"
#include "sysfs.h"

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

char *cgroup_pick_path(const char *listing)
{
    g_autofree char *v1_path = path_for(listing, "perf_event");
    if (v1_path != NULL && strcmp(v1_path, "/") != 0)
        return g_steal_pointer(&v1_path);
    /* On v1, systemd leaves its services in the root of perf_event. */
    char *path = v1_path != NULL ? path_for(listing, "name=systemd") : NULL;
    if (path == NULL)
        path = path_for(listing, "");
    return path != NULL ? path : g_strdup(v1_path != NULL ? v1_path : "");
}

bool cgroup_is_v1(void)
{
    g_autofree char *listing = sysfs_text("/proc/self/cgroup");
    g_autofree char *path = listing != NULL ? path_for(listing, "perf_event") : NULL;
    return path != NULL;
}

char *cgroup_mount(void)
{
    const bool v1 = cgroup_is_v1();
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (mounts == NULL)
        return NULL;
    char *folder = NULL;
    char line[4096];
    struct mntent entry;
    while (folder == NULL && getmntent_r(mounts, &entry, line, sizeof line) != NULL)
        if (strcmp(entry.mnt_type, v1 ? "cgroup" : "cgroup2") == 0 &&
            (!v1 || hasmntopt(&entry, "perf_event") != NULL))
            folder = g_strdup(entry.mnt_dir);
    endmntent(mounts);
    return folder;
}

static bool is_folder_on(const char *path, dev_t device)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_dev == device;
}

char *cgroup_find(const char *typed, GError **error)
{
    g_autofree char *mount = cgroup_mount();
    struct stat root;
    if (mount == NULL || stat(mount, &root) != 0) {
        error_set(error, ERROR_FAILED,
                  "--cgroup needs cgroup v2, or v1's perf_event controller, to be mounted");
        return NULL;
    }
    g_autofree char *trimmed = g_strstrip(g_strdup(typed));
    const char *path = g_str_has_prefix(trimmed, "0::") ? trimmed + 3 : trimmed;
    if (is_folder_on(path, root.st_dev))
        return g_strdup(path);
    g_autofree char *folder = g_build_filename(mount, path, NULL);
    if (*path != '\0' && is_folder_on(folder, root.st_dev))
        return g_steal_pointer(&folder);
    error_set(error, ERROR_FAILED,
              "no cgroup '%s' under %s; give a folder there, or a path from /proc/PID/cgroup",
              typed, mount);
    return NULL;
}
