#include "file_set.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "folder.h"

/* Past this many, a folder's bad files would crowd out the other notices. */
#define MAX_NAMED_FILES 10
/* Look again for this long: a new file may have no chunk yet, and time stamps are coarse. */
#define SETTLE_S 3

struct FileSet {
    char *path;
    bool is_folder;
    bool growing;
    int folder_fd;
    struct stat listed; /* the folder as it was listed; or the one file as it was opened */
    bool settled;       /* any further change will show in `listed` */
    GPtrArray *waiting; /* names, in order */
    GHashTable *seen;   /* names that were taken, refused or passed over */
    json_t *newest_head;
    json_t *latest_head; /* of the last file taken */
    json_t *notices;
    uint32_t refused;
};

void input_file_free(InputFile *input_file)
{
    if (input_file->fd >= 0)
        close(input_file->fd);
    json_decref(input_file->head);
    g_free(input_file->name);
    g_free(input_file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputFile, input_file_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSet, file_set_free)

static void add_notice(FileSet *set, bool warning, char *owned_text)
{
    g_autofree char *text = owned_text;
    json_array_append_new(set->notices, meta_encode_notice(&(Notice){text, warning}));
}

static const char *host_of(const json_t *head)
{
    return meta_decode_run(json_object_get(head, "run")).host;
}

static bool is_recent(const struct stat *status)
{
    return ABS(clock_wall_ns() / (int64_t)NS_PER_S - status->st_mtime) < SETTLE_S;
}

static bool holds_no_chunk(const struct stat *status)
{
    return S_ISREG(status->st_mode) &&
           (status->st_size == 0 || status->st_size == FILE_HEADER_BYTES);
}

static InputFile *open_input_file(const FileSet *set, const char *name, struct stat *status,
                                  GError **error)
{
    g_autoptr(InputFile) input_file = g_new0(InputFile, 1);
    input_file->name = g_strdup(name);
    input_file->fd = folder_open_file(set->folder_fd, name, status, error);
    if (input_file->fd < 0 ||
        (input_file->head = folder_read_head(input_file->fd, name, error)) == NULL)
        return NULL;
    const FolderPart part = meta_decode_part(json_object_get(input_file->head, "part"));
    if (set->is_folder && strcmp(part.name, name) != 0) {
        error_set(error, ERROR_FAILED, "%s was not recorded under that name; open it by itself",
                  name);
        return NULL;
    }
    return g_steal_pointer(&input_file);
}

static bool list(FileSet *set, uint32_t *others, GError **error)
{
    /* By its path each time, since the folder may have been deleted and made anew. */
    const int fd = folder_open(set->path, error);
    if (fd < 0)
        return false;
    if (set->folder_fd >= 0)
        close(set->folder_fd);
    set->folder_fd = fd;
    set->settled = fstat(fd, &set->listed) == 0 && !is_recent(&set->listed);
    g_autoptr(GPtrArray) names = folder_list(fd, set->path, others, error);
    set->settled = set->settled && names != NULL;
    if (names == NULL)
        return false;

    g_autoptr(GHashTable) seen = set->seen;
    set->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_set_size(set->waiting, 0);
    for (guint i = 0; i < names->len; i++) {
        if (g_hash_table_contains(seen, names->pdata[i]))
            g_hash_table_add(set->seen, g_strdup(names->pdata[i]));
        else
            g_ptr_array_add(set->waiting, g_strdup(names->pdata[i]));
    }
    return true;
}

/* Finds this machine's newest file, or else the newest of any. Other hosts' files are left out. */
static void find_newest(FileSet *set, GError **error)
{
    struct utsname system = {0};
    uname(&system);
    for (guint i = set->waiting->len; i-- > 0;) {
        struct stat status;
        g_autoptr(InputFile) input_file =
            open_input_file(set, set->waiting->pdata[i], &status, *error == NULL ? error : NULL);
        const bool local =
            input_file != NULL && strcmp(host_of(input_file->head), system.nodename) == 0;
        if (local || (input_file != NULL && set->newest_head == NULL)) {
            json_decref(set->newest_head);
            set->newest_head = json_incref(input_file->head);
        }
        if (local)
            return;
    }
}

static void pass_over_backlog(FileSet *set, uint64_t backlog_bytes)
{
    const FolderPart newest = meta_decode_part(json_object_get(set->newest_head, "part"));
    GPtrArray *names = set->waiting;
    guint first = names->len;
    for (uint64_t sum_bytes = 0; first > 0; first--) {
        struct stat status;
        if (fstatat(set->folder_fd, names->pdata[first - 1], &status, AT_SYMLINK_NOFOLLOW) == 0)
            sum_bytes += (uint64_t)status.st_size;
        if (sum_bytes > backlog_bytes && strcmp(names->pdata[first - 1], newest.name) < 0)
            break;
    }
    for (guint i = 0; i < first; i++)
        g_hash_table_add(set->seen, g_strdup(names->pdata[i]));
    g_ptr_array_remove_range(names, 0, first);
}

static bool start_folder(FileSet *set, uint64_t backlog_bytes, GError **error)
{
    uint32_t others = 0;
    if (!list(set, &others, error))
        return false;
    g_autoptr(GError) problem = NULL;
    find_newest(set, &problem);
    if (set->newest_head == NULL && problem != NULL && !(set->growing && !set->settled))
        return error_set(error, ERROR_FAILED, "no recording in %s can be read: %s", set->path,
                         problem->message);
    if (set->newest_head == NULL && !set->growing)
        return error_set(error, ERROR_FAILED,
                         "%s is a folder without any file of drilltop --record DIR/%s", set->path,
                         others > 0 ? "; name one of the recordings in it" : "");
    if (others > 0)
        add_notice(set, false,
                   g_strdup_printf("Other recordings in the folder are not part of its timeline, "
                                   "and open by their own names: %u.",
                                   others));
    pass_over_backlog(set, backlog_bytes);
    return true;
}

/* The path's links are followed, since the user named it. */
static InputFile *open_single(FileSet *set, struct stat *status, GError **error)
{
    g_autofree char *real = realpath(set->path, NULL);
    return open_input_file(set, real != NULL ? real : set->path, status, error);
}

static bool start_single(FileSet *set, GError **error)
{
    struct stat status = {0};
    g_autoptr(GError) problem = NULL;
    g_autoptr(InputFile) input_file = open_single(set, &status, &problem);
    if (input_file != NULL || holds_no_chunk(&status))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

FileSet *file_set_new(const char *path, uint64_t backlog_bytes, bool growing, GError **error)
{
    g_autoptr(FileSet) set = g_new(FileSet, 1);
    *set = (FileSet){
        .path = g_strdup(path),
        .is_folder = g_file_test(path, G_FILE_TEST_IS_DIR),
        .growing = growing,
        .folder_fd = AT_FDCWD,
        .waiting = g_ptr_array_new_with_free_func(g_free),
        .seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .notices = json_array(),
    };
    const bool started =
        set->is_folder ? start_folder(set, backlog_bytes, error) : start_single(set, error);
    return started ? g_steal_pointer(&set) : NULL;
}

void file_set_free(FileSet *set)
{
    if (set->folder_fd >= 0)
        close(set->folder_fd);
    g_ptr_array_unref(set->waiting);
    g_hash_table_unref(set->seen);
    json_decref(set->newest_head);
    json_decref(set->latest_head);
    json_decref(set->notices);
    g_free(set->path);
    g_free(set);
}

const json_t *file_set_newest_head(const FileSet *set)
{
    return set->newest_head;
}

static void refuse(FileSet *set, const char *reason)
{
    if (++set->refused <= MAX_NAMED_FILES)
        add_notice(set, true, g_strdup_printf("A file is left out: %s.", reason));
    else if (set->refused == MAX_NAMED_FILES + 1)
        add_notice(set, true, g_strdup("More files are left out than are named here."));
}

/* Numbers start again in a folder that was emptied, so a file is late only if its time says so. */
static bool comes_too_late(const json_t *head, const json_t *latest)
{
    return strcmp(meta_decode_part(json_object_get(head, "part")).name,
                  meta_decode_part(json_object_get(latest, "part")).name) < 0 &&
           meta_decode_run(json_object_get(head, "run")).start_wall_ns <
               meta_decode_run(json_object_get(latest, "run")).start_wall_ns;
}

static bool admit(FileSet *set, const InputFile *input_file)
{
    const json_t *model = set->newest_head != NULL ? set->newest_head : set->latest_head;
    if (model != NULL && strcmp(host_of(input_file->head), host_of(model)) != 0) {
        add_notice(set, true,
                   g_strdup_printf("The files of host %s are left out; move them to a folder of "
                                   "their own to open them.",
                                   host_of(input_file->head)));
        return false;
    }
    if (comes_too_late(input_file->head, set->latest_head)) {
        refuse(set, "it was added after newer ones; open the folder again to see it");
        return false;
    }
    json_decref(set->latest_head);
    set->latest_head = json_incref(input_file->head);
    return true;
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool needs_listing(const FileSet *set)
{
    struct stat now;
    return set->growing && stat(set->path, &now) == 0 &&
           (!set->settled || !is_same_inode(&now, &set->listed) ||
            now.st_mtime != set->listed.st_mtime);
}

static InputFile *next_in_folder(FileSet *set)
{
    uint32_t others = 0;
    if (set->waiting->len == 0 && needs_listing(set))
        list(set, &others, NULL);
    while (set->waiting->len > 0) {
        g_autofree char *name = g_ptr_array_steal_index(set->waiting, 0);
        struct stat status = {0};
        g_autoptr(GError) problem = NULL;
        g_autoptr(InputFile) input_file = open_input_file(set, name, &status, &problem);
        const bool empty = holds_no_chunk(&status);
        if (input_file == NULL && set->growing && (empty || is_recent(&status))) {
            set->settled = false;
            continue;
        }
        g_hash_table_add(set->seen, g_strdup(name));
        if (input_file != NULL && admit(set, input_file))
            return g_steal_pointer(&input_file);
        /* Rotation may have deleted it since the listing, which loses nothing that is left. */
        if (input_file == NULL && !empty &&
            fstatat(set->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            refuse(set, problem->message);
    }
    return NULL;
}

/* The caller holds the last file open, so no other can have its inode. */
static InputFile *next_single(FileSet *set)
{
    struct stat status;
    if (stat(set->path, &status) != 0 || is_same_inode(&status, &set->listed))
        return NULL;
    InputFile *input_file = open_single(set, &status, NULL);
    if (input_file != NULL)
        set->listed = status;
    return input_file;
}

InputFile *file_set_next(FileSet *set)
{
    return set->is_folder ? next_in_folder(set) : next_single(set);
}

Chunk *file_set_take_notices(FileSet *set)
{
    if (json_array_size(set->notices) == 0)
        return NULL;
    Chunk *chunk = meta_encode_notices(set->notices);
    json_array_clear(set->notices);
    return chunk;
}
