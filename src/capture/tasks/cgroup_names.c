#include "cgroup_names.h"

#include <string.h>
#include <sys/stat.h>

#include "drilltop/sampler/cgroup.h"
#include "procfs.h"

#define MAX_CACHED 8192

struct CgroupNames {
    const char *proc_root;
    char *mount;
    bool has_v1;
    GHashTable *paths; /* by id */
};

CgroupNames *cgroup_names_new(const char *proc_root)
{
    CgroupNames *names = g_new(CgroupNames, 1);
    *names = (CgroupNames){proc_root, proc_root != NULL ? cgroup_mount() : NULL,
                           proc_root != NULL && cgroup_has_v1(),
                           g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return names;
}

void cgroup_names_free(CgroupNames *names)
{
    g_hash_table_unref(names->paths);
    g_free(names->mount);
    g_free(names);
}

void cgroup_names_add(CgroupNames *names, uint64_t id, const char *path)
{
    if (g_hash_table_size(names->paths) >= MAX_CACHED)
        g_hash_table_remove_all(names->paths);
    g_hash_table_insert(names->paths, g_memdup2(&id, sizeof id), g_strdup(path));
}

/* A cgroup's id is its folder's inode number. The check catches a task that has moved since. */
static bool learn(CgroupNames *names, uint64_t id, const char *path)
{
    if (path == NULL || names->mount == NULL)
        return false;
    g_autofree char *folder = g_build_filename(names->mount, path, NULL);
    struct stat status;
    if (stat(folder, &status) != 0 || status.st_ino != id)
        return false;
    cgroup_names_add(names, id, path);
    return true;
}

char *cgroup_names_find(CgroupNames *names, uint64_t id, int32_t pid, int32_t tid,
                        int32_t parent_pid)
{
    const char *cached = g_hash_table_lookup(names->paths, &id);
    if (cached != NULL)
        return g_strdup(cached);
    g_autofree char *own = procfs_cgroup(names->proc_root, pid, tid);
    if (own != NULL && (id == 0 || learn(names, id, own)))
        return g_steal_pointer(&own);
    g_autofree char *parents = procfs_cgroup(names->proc_root, parent_pid, parent_pid);
    if (parents != NULL && (id == 0 || learn(names, id, parents)))
        return g_steal_pointer(&parents);
    return g_strdup(own != NULL ? own : "");
}

char *cgroup_names_find_move(const CgroupNames *names, const char *known, int32_t pid, int32_t tid,
                             int32_t parent_pid)
{
    if (!names->has_v1)
        return NULL;
    g_autofree char *path = procfs_cgroup(names->proc_root, pid, tid);
    if (path == NULL && strlen(known) <= 1)
        path = procfs_cgroup(names->proc_root, parent_pid, parent_pid);
    /* On v1, a task that is exiting shows as being in the root. */
    return path != NULL && strlen(path) > 1 && strcmp(path, known) != 0 ? g_steal_pointer(&path)
                                                                        : NULL;
}
