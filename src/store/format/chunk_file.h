/* A recording that chunks come from, and where its contents lie on the timeline of a store. */
#pragma once

#include <sys/stat.h>

#include "drilltop/store/writer.h"

/* In place of the id of a profile or the index of a label that the timeline has no room for. */
#define PROFILE_UNPLACED UINT8_MAX

/*
 * Times and ids start afresh with each run, so the files of a folder are moved to make one
 * timeline. chunk_adopt() applies this to the header, and decoders to what the payload holds.
 */
typedef struct {
    int64_t shift_ns;
    uint32_t first_segment;                /* added to segment ids */
    uint32_t first_metric;                 /* added to metric ids */
    uint8_t profiles[WRITER_MAX_PROFILES]; /* the store's id for each of the file's */
    /* By the store's id of a profile: the store's index for each of the file's labels. */
    uint8_t labels[WRITER_MAX_PROFILES][PROFILE_MAX_LABELS];
} Placement;

uint64_t placement_time_ns(const Placement *placement, uint64_t time_ns);

/* Opens only a regular file, and follows no link. Returns -1 with an error. */
int folder_open_file(int folder_fd, const char *name, struct stat *status, GError **error);

/* Opens a folder's files as they are needed, so that any number of them take few descriptors. */
typedef struct FilePool FilePool;

/* Takes over the descriptor. */
FilePool *file_pool_new(int folder_fd);
void file_pool_unref(FilePool *pool);

/* It is reference-counted, and shared by the chunks that came from it. */
typedef struct ChunkFile ChunkFile;

/* Takes over the descriptor. With -1 it cannot be read again, and its chunks stay in memory. */
ChunkFile *chunk_file_new(int fd);
ChunkFile *chunk_file_in_pool(FilePool *pool, const char *name);
ChunkFile *chunk_file_ref(ChunkFile *file);
void chunk_file_unref(ChunkFile *file);

/* Only the thread that reads the file may change it; after its first chunk, only for profiles. */
Placement *chunk_file_placement(ChunkFile *file);
bool chunk_file_can_read(const ChunkFile *file);
/* Any thread may call it. False where the bytes are not all there, or the file has been deleted. */
bool chunk_file_read(const ChunkFile *file, uint8_t *bytes, size_t size_bytes, uint64_t offset);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChunkFile, chunk_file_unref)
