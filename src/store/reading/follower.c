#include "drilltop/store/follower.h"

#include "file_set.h"
#include "folder.h"
#include "folder_merge.h"
#include "parser.h"

struct Follower {
    FileSet *files;
    FolderMerge *merge;
    FilePool *pool; /* NULL while following */
    uint64_t checked_bytes;
    GQueue ready; /* chunks to give out before any more are read */

    InputFile *current;
    ChunkFile *file;
    ChunkParser *parser;  /* NULL where there is no current file */
    InputFile *successor; /* once there is one, the current file has stopped growing */
};

static Follower *follower_new(FileSet *files)
{
    if (files == NULL)
        return NULL;
    Follower *follower = g_new0(Follower, 1);
    follower->files = files;
    follower->merge = folder_merge_new(file_set_newest_head(files));
    return follower;
}

Follower *follower_open(const char *path, uint64_t backlog_bytes, GError **error)
{
    return follower_new(file_set_new(path, backlog_bytes, true, error));
}

Follower *follower_open_still(const char *folder, uint64_t checked_bytes, GError **error)
{
    g_autoptr(Follower) follower = follower_new(file_set_new(folder, UINT64_MAX, false, error));
    const int fd = follower != NULL ? folder_open(folder, error) : -1;
    if (fd < 0)
        return NULL;
    follower->pool = file_pool_new(fd);
    follower->checked_bytes = checked_bytes;
    return g_steal_pointer(&follower);
}

static void end_file(Follower *follower)
{
    g_clear_pointer(&follower->parser, parser_free);
    g_clear_pointer(&follower->file, chunk_file_unref);
    g_clear_pointer(&follower->current, input_file_free);
}

void follower_free(Follower *follower)
{
    end_file(follower);
    g_clear_pointer(&follower->successor, input_file_free);
    g_queue_clear_full(&follower->ready, (GDestroyNotify)chunk_unref);
    g_clear_pointer(&follower->pool, file_pool_unref);
    folder_merge_free(follower->merge);
    file_set_free(follower->files);
    g_free(follower);
}

static void begin_file(Follower *follower)
{
    end_file(follower);
    if (follower->pool == NULL)
        folder_merge_forget_old_metrics(follower->merge);
    const InputFile *input_file = follower->current = g_steal_pointer(&follower->successor);
    follower->file = follower->pool != NULL ? chunk_file_in_pool(follower->pool, input_file->name)
                                            : chunk_file_new(-1);
    g_queue_push_tail(&follower->ready,
                      folder_merge_begin_file(follower->merge, input_file->head,
                                              chunk_file_placement(follower->file)));
    follower->parser = parser_new(input_file->fd, -1, follower->file, input_file->name, NULL);
    if (follower->parser != NULL && follower->pool != NULL)
        parser_skim(follower->parser, &follower->checked_bytes);
    else if (follower->parser != NULL)
        parser_set_growing(follower->parser, true);
}

static Chunk *name_damaged_file(const char *name)
{
    g_autofree char *text = g_strdup_printf("%s is damaged; what is intact in it is shown.", name);
    g_autoptr(json_t) notices = json_pack("[o]", meta_encode_notice(&(Notice){text, true}));
    return meta_encode_notices(notices);
}

static Chunk *read_chunk(Follower *follower)
{
    Chunk *chunk = follower->parser != NULL ? parser_next(follower->parser) : NULL;
    if (chunk == NULL)
        return NULL;
    if (chunk_info(chunk)->kind == CHUNK_DAMAGE)
        g_queue_push_tail(&follower->ready, name_damaged_file(follower->current->name));
    return folder_merge_pass(follower->merge, chunk, chunk_file_placement(follower->file));
}

Chunk *follower_next(Follower *follower)
{
    for (;;) {
        Chunk *chunk = g_queue_pop_head(&follower->ready);
        if (chunk != NULL || (chunk = read_chunk(follower)) != NULL)
            return chunk;
        if (follower->successor != NULL) {
            begin_file(follower);
            continue;
        }
        follower->successor = file_set_next(follower->files);
        if (follower->successor == NULL)
            return file_set_take_notices(follower->files);
        /* What was written between the last read and the new file's making is still to be read. */
        if (follower->parser != NULL)
            parser_set_growing(follower->parser, false);
    }
}
