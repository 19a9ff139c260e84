#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "drilltop/store/output_file.h"
#include "drilltop/store/recorder.h"

#define NAME_PATTERN "^trigger-[0-9]{8}-[0-9]{6}-[-+.\\w]+\\.drill$"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-+._"
#define MAX_METRIC_BYTES 100

typedef struct {
    char *path;
    uint64_t size_bytes;
    int64_t written_ns;
} TriggerFile;

char *trigger_files_default_folder(const char *record)
{
    if (record == NULL)
        return g_strdup(".");
    /* Not in that folder itself, where they would be taken for parts of its timeline. */
    if (recorder_means_folder(record))
        return g_build_filename(record, "triggers", NULL);
    return output_is_stream(record) ? g_strdup(".") : g_path_get_dirname(record);
}

bool trigger_files_prepare(const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0700) == 0 &&
        faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0)
        return true;
    return error_set(error, ERROR_FAILED,
                     "triggers cannot save in %s: %s; choose a folder with --trigger-dir", folder,
                     g_strerror(errno));
}

static char *choose_path(const char *folder, int64_t wall_ns, const char *metric)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%d-%H%M%S");
    g_autofree char *tag = g_strcanon(g_strndup(metric, MAX_METRIC_BYTES), NAME_CHARACTERS, '_');
    for (uint32_t number = 1;; number++) {
        g_autofree char *name = number == 1
                                    ? g_strdup_printf("trigger-%s-%s.drill", stamp, tag)
                                    : g_strdup_printf("trigger-%s-%s-%u.drill", stamp, tag, number);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
}

char *trigger_files_save(const char *folder, Store *store, const Excerpt *excerpt, int64_t wall_ns,
                         const char *metric, GError **error)
{
    if (!trigger_files_prepare(folder, error))
        return NULL;
    g_autofree char *path = choose_path(folder, wall_ns, metric);
    return store_save_excerpt(store, excerpt, path, false, error) ? g_steal_pointer(&path) : NULL;
}

static void clear_entry(gpointer entry)
{
    g_free(((TriggerFile *)entry)->path);
}

static gint compare_newest_first(gconstpointer left, gconstpointer right)
{
    const TriggerFile *a = left;
    const TriggerFile *b = right;
    if (a->written_ns != b->written_ns)
        return a->written_ns > b->written_ns ? -1 : 1;
    return strcmp(b->path, a->path);
}

static GArray *list_entries(const char *folder)
{
    GArray *entries = g_array_new(false, false, sizeof(TriggerFile));
    g_array_set_clear_func(entries, clear_entry);
    g_autoptr(GRegex) ours = g_regex_new(NAME_PATTERN, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir != NULL && (name = g_dir_read_name(dir)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!g_regex_match(ours, name, 0, NULL) || lstat(path, &status) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != geteuid())
            continue;
        const TriggerFile entry = {g_steal_pointer(&path), (uint64_t)status.st_size,
                                   clock_timespec_ns(status.st_mtim)};
        g_array_append_val(entries, entry);
    }
    g_array_sort(entries, compare_newest_first);
    return entries;
}

uint32_t trigger_files_prune(const char *folder, uint64_t limit_bytes, const char *kept)
{
    g_autoptr(GArray) entries = list_entries(folder);
    uint64_t total_bytes = 0;
    for (guint i = 0; i < entries->len; i++)
        total_bytes += g_array_index(entries, TriggerFile, i).size_bytes;
    uint32_t deleted = 0;
    for (guint i = entries->len; i-- > 0 && total_bytes > limit_bytes;) {
        const TriggerFile *entry = &g_array_index(entries, TriggerFile, i);
        if (g_strcmp0(entry->path, kept) != 0 && unlink(entry->path) == 0) {
            total_bytes -= entry->size_bytes;
            deleted++;
        }
    }
    return deleted;
}
