/* Writes chunks to a file or a pipe from a thread of its own, so that nobody waits for the disk. */
#pragma once

#include "drilltop/store/chunk.h"

typedef struct Recorder Recorder;

/*
 * Makes a file with mode 0600, which gets the name `path` once recorder_close() has succeeded. "-"
 * is standard output. Only `overwrite` replaces a file. The process must ignore or block SIGPIPE
 * and SIGXFSZ.
 */
Recorder *recorder_open(const char *path, bool overwrite, GError **error);
/* The same for a run: the file has its name from the start, and stays if a write fails. */
Recorder *recorder_open_live(const char *path, bool overwrite, GError **error);
/* For "-", "/dev/stdout" and their like. `path` may be NULL. */
bool recorder_means_standard_output(const char *path);
/* Checks for the usual reasons that recorder_open() would fail, and changes nothing. */
bool recorder_check(const char *path, bool overwrite, GError **error);

typedef struct {
    uint64_t max_bytes;
    uint64_t max_age_ns;
    const char *boot_id; /* tells readers a restart from a reboot; NULL where it is unknown */
} FolderOptions;

/* Whether `path` is a folder, or ends in a slash. */
bool recorder_means_folder(const char *path);
/* Records to a series of files in a folder, which it makes if need be, and deletes the oldest. */
Recorder *recorder_open_folder(const char *path, const FolderOptions *options, GError **error);
/* As recorder_check(). It also fails if the folder has a recorder already. */
bool recorder_check_folder(const char *path, GError **error);
/* True once for each time that a folder's next file is due, which needs writer_start_afresh(). */
bool recorder_wants_fresh_start(Recorder *recorder);
/* Why a folder cannot be written for now, as an errno, or 0. It keeps trying. */
int recorder_trouble(const Recorder *recorder);

/* A ChunkSink whose `user` is the Recorder. It drops chunks while the disk is far behind. */
bool recorder_push(Chunk *chunk, void *user);
/* The same for work that can wait, such as copying a recording: it blocks rather than drop. */
bool recorder_push_waiting(Chunk *chunk, void *user);

uint64_t recorder_size_bytes(const Recorder *recorder);
/* Why recording has stopped, valid until it is closed; NULL while all is well. */
const char *recorder_failure(const Recorder *recorder);
/* Says that a folder has lost the file that was being written, or NULL. Recording goes on. */
const char *recorder_loss(const Recorder *recorder);
/* Where a run's file or folder is now, if it was renamed; else NULL. The caller frees it. */
char *recorder_new_path(const Recorder *recorder);

/*
 * Lets recorder_close() give up on a pipe: once that has taken nothing for `patience_ns`, or a
 * second after `hurry_fd` has become readable. Else it waits for the reader as any program would.
 */
void recorder_limit_wait(Recorder *recorder, uint64_t patience_ns, int hurry_fd);
/* Writes what is queued and frees the recorder. False if a write failed or a file was lost. */
bool recorder_close(Recorder *recorder, GError **error);
/* Makes recorder_close() keep the file that this one would replace, for a run that has failed. */
void recorder_abandon(Recorder *recorder);
