/* Loads a recording into a store. */
#include "drilltop/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "../reading/parser.h"
#include "drilltop/base/error.h"
#include "drilltop/store/follower.h"

static Store *open_folder(const char *path, GError **error)
{
    g_autoptr(Follower) follower = follower_open_still(path, 0, error);
    if (follower == NULL)
        return NULL;
    Store *store = store_new(0);
    for (Chunk *chunk; (chunk = follower_next(follower)) != NULL; chunk_unref(chunk))
        store_add_chunk(store, chunk);
    return store;
}

Store *store_open(const char *path, GError **error)
{
    const bool standard_input = strcmp(path, "-") == 0;
    if (!standard_input && g_file_test(path, G_FILE_TEST_IS_DIR))
        return open_folder(path, error);
    const char *name = standard_input ? "standard input" : path;
    const int fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                  : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, errno, "cannot open %s", name);
        return NULL;
    }
    g_autoptr(ChunkFile) file = chunk_file_new(fd);
    const bool seekable = lseek(fd, 0, SEEK_CUR) == 0;
    g_autoptr(ChunkParser) parser = parser_new(fd, -1, seekable ? file : NULL, name, error);
    if (parser == NULL)
        return NULL;
    if (seekable)
        parser_skim(parser, &(uint64_t){0});

    Store *store = store_new(0);
    for (Chunk *chunk; (chunk = parser_next(parser)) != NULL; chunk_unref(chunk))
        store_add_chunk(store, chunk);
    return store;
}
