#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "drilltop/base/error.h"
#include "parser.h"

#define TWO "[0-9][0-9]"
#define NAME_PATTERN TWO TWO TWO TWO "-" TWO TWO "-" TWO "-" TWO "T" TWO TWO TWO "Z.drill"

char *folder_file_name(uint32_t number, int64_t wall_ns)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(wall_ns / (int64_t)NS_PER_S);
    g_autofree char *stamp = g_date_time_format(time, "%FT%H%M%SZ");
    return g_strdup_printf("%08u-%s.drill", number, stamp);
}

int folder_open(const char *path, GError **error)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        error_set_errno(error, errno, "cannot open %s", path);
    return fd;
}

static gint compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *folder_list(int folder_fd, const char *path, uint32_t *others, GError **error)
{
    const int fd = openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (folder == NULL) {
        error_set_errno(error, errno, "cannot list %s", path);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    *others = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (fnmatch(NAME_PATTERN, entry->d_name, 0) == 0)
            g_ptr_array_add(names, g_strdup(entry->d_name));
        else if (g_str_has_suffix(entry->d_name, ".drill"))
            (*others)++;
    }
    closedir(folder);
    g_ptr_array_sort(names, compare_names);
    return names;
}

static bool lists_profiles_from_first(const json_t *meta)
{
    const json_t *profiles = json_object_get(meta, "profiles");
    return profiles != NULL && meta_decode_id(json_array_get(profiles, 0)) == 0;
}

json_t *folder_read_head(int fd, const char *name, GError **error)
{
    g_autoptr(ChunkParser) parser = parser_new(fd, -1, NULL, name, error);
    if (parser == NULL)
        return NULL;
    json_t *head = NULL;
    /* If the first meta chunk is damaged, the next may lack the profiles, which a later one has. */
    for (Chunk *chunk; !lists_profiles_from_first(head) && (chunk = parser_next(parser)) != NULL;
         chunk_unref(chunk)) {
        g_autoptr(json_t) meta =
            chunk_info(chunk)->kind == CHUNK_META ? meta_decode_chunk(chunk) : NULL;
        if (head != NULL)
            json_object_set(head, "profiles", json_object_get(meta, "profiles"));
        else if (json_is_object(json_object_get(meta, "run")))
            head = g_steal_pointer(&meta);
    }
    lseek(fd, 0, SEEK_SET);
    if (head == NULL)
        error_set(error, ERROR_FAILED, "%s has lost the description of its run", name);
    return head;
}
