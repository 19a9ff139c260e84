/* Keeps a space for each process, following forks, execs, exits and lost records. */
#include "space.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* Records are handled later than they happen, so a process is kept for a while after its end. */
#define KEEP_GONE_ROUNDS 3
/* How often a quiet process is checked, in case its exit was lost or never reported. */
#define CHECK_EVERY_ROUNDS 30

static bool runs_here(int32_t pid, G_GNUC_UNUSED void *user)
{
    return kill(pid, 0) == 0 || errno != ESRCH;
}

Spaces *spaces_new(void)
{
    Spaces *spaces = g_new(Spaces, 1);
    *spaces = (Spaces){
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)space_free),
        .cache = cache_new(),
        .unknown = image_new(MODULE_UNKNOWN),
        .vdso = image_new(MODULE_VDSO),
        .opaque = image_new_bare(MODULE_VDSO, "[vdso]", ""),
        .replaced_jit = image_new_bare(MODULE_JIT, "[jit]", ""),
        .runs = runs_here,
    };
    spaces->replaced_jit->is_replaced_code = true;
    return spaces;
}

char *spaces_cached_path(const Spaces *spaces, const char *build_id, const char *kind)
{
    return g_strdup_printf("%s/%.2s/%s/%s", spaces->recorded->cache_folder, build_id, build_id + 2,
                           kind);
}

static Image *find_recorded_vdso(const Spaces *spaces)
{
    const char *build_id = spaces->recorded->vdso_build_id;
    if (build_id == NULL)
        return image_ref(spaces->recorded->has_own_vdso ? spaces->vdso : spaces->opaque);
    if (strcmp(build_id, spaces->vdso->module.build_id) == 0)
        return image_ref(spaces->vdso);
    g_autofree char *path = spaces_cached_path(spaces, build_id, "vdso");
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, path));
    return file != NULL && identity_has_build_id(file->fd, build_id)
               ? image_new_elf(MODULE_VDSO, "[vdso]", file)
               : image_new_bare(MODULE_VDSO, "[vdso]", build_id);
}

Spaces *spaces_new_recorded(const RecordedFiles *files, ProcessCheck runs, void *user)
{
    Spaces *spaces = spaces_new();
    spaces->recorded = files;
    spaces->runs = runs;
    spaces->user = user;
    Image *vdso = find_recorded_vdso(spaces);
    image_unref(spaces->vdso);
    spaces->vdso = vdso;
    return spaces;
}

void spaces_free(Spaces *spaces)
{
    if (spaces == NULL)
        return;
    g_hash_table_unref(spaces->by_pid);
    cache_free(spaces->cache);
    image_unref(spaces->unknown);
    image_unref(spaces->vdso);
    image_unref(spaces->opaque);
    image_unref(spaces->replaced_jit);
    g_free(spaces);
}

void spaces_set_search(Spaces *spaces, FileSearch search)
{
    spaces->search = search;
}

const FileSearch *spaces_search(const Spaces *spaces)
{
    return &spaces->search;
}

static Space *lookup(const Spaces *spaces, int32_t pid)
{
    return g_hash_table_lookup(spaces->by_pid, GINT_TO_POINTER(pid));
}

static Space *start_afresh(Spaces *spaces, int32_t pid)
{
    Space *space = space_new(spaces, pid);
    g_hash_table_insert(spaces->by_pid, GINT_TO_POINTER(pid), space);
    return space;
}

void spaces_load(Spaces *spaces, int32_t pid)
{
    Space *space = lookup(spaces, pid);
    space_load(space != NULL ? space : start_afresh(spaces, pid));
}

Space *spaces_find(Spaces *spaces, int32_t pid)
{
    Space *space = lookup(spaces, pid);
    if (space == NULL || space->losses != spaces->losses) {
        spaces_load(spaces, pid);
        space = lookup(spaces, pid);
    }
    space->unused_rounds = 0;
    space->gone_rounds = 0;
    return space;
}

void spaces_fork(Spaces *spaces, int32_t pid, int32_t parent_pid)
{
    if (pid == parent_pid)
        return;
    Space *parent = spaces_find(spaces, parent_pid);
    space_inherit(start_afresh(spaces, pid), parent);
}

void spaces_exec(Spaces *spaces, int32_t pid)
{
    const Space *before = lookup(spaces, pid);
    const int32_t parent_pid = before != NULL ? before->parent_pid : 0;
    start_afresh(spaces, pid)->parent_pid = parent_pid;
}

void spaces_map(Spaces *spaces, int32_t pid, const MapEvent *event)
{
    space_map(spaces_find(spaces, pid), event);
}

void spaces_exit(Spaces *spaces, int32_t pid)
{
    Space *space = lookup(spaces, pid);
    if (space != NULL)
        space->thread_exited = true;
}

/*
 * Losses come in bursts when the machine is busy. Only the first of a round makes the spaces reload
 * at once; the others wait for the round's end.
 */
void spaces_lost(Spaces *spaces)
{
    if (spaces->lost_this_round)
        spaces->loss_deferred = true;
    else
        spaces->losses++;
    spaces->lost_this_round = true;
}

static gboolean has_expired(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *user)
{
    Space *space = value;
    space->unused_rounds++;
    if (space->gone_rounds > 0)
        return ++space->gone_rounds > KEEP_GONE_ROUNDS;
    /* A process that has exited lingers until its parent waits for it. */
    const bool check = (space->thread_exited && space->unused_rounds <= KEEP_GONE_ROUNDS) ||
                       space->unused_rounds % CHECK_EVERY_ROUNDS == 0;
    if (check && space->pid > 0 && !space->spaces->runs(space->pid, space->spaces->user))
        space->gone_rounds = 1;
    else if (space->unused_rounds > KEEP_GONE_ROUNDS)
        space->thread_exited = false;
    return false;
}

void spaces_tidy(Spaces *spaces)
{
    g_hash_table_foreach_remove(spaces->by_pid, has_expired, NULL);
    cache_tidy(spaces->cache);
    spaces->losses += spaces->loss_deferred;
    spaces->lost_this_round = spaces->loss_deferred;
    spaces->loss_deferred = false;
}
