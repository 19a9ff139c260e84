/*
 * Spreads a run's chunks over the files of a folder. Each file has to make sense alone, so it
 * starts with a segment, which the rotation asks the writer for. The file before it *lingers*: it
 * stays open until its samples have their names. One thread writes; any may ask how it is going.
 */
#pragma once

#include "drilltop/store/recorder.h"

typedef struct Rotation Rotation;

Rotation *rotation_open(const char *path, const FolderOptions *options, GError **error);
/* While the folder cannot be written, chunks are dropped and it tries again now and then. */
void rotation_write(Rotation *rotation, Chunk *chunk);
/* Looks whether the current file has been lost, as rotation_write() does each time. */
void rotation_check_intact(Rotation *rotation);
/*
 * Closes the files and frees the rotation. Returns the errno of a trouble that has not passed or of
 * a failed sync, or else 0.
 */
int rotation_close(Rotation *rotation);

/* True once each time that it waits for a new segment, to start a file with. */
bool rotation_wants_fresh_start(Rotation *rotation);
/* The errno for which chunks are being dropped, or 0. */
int rotation_trouble(const Rotation *rotation);
/* A message about the first file that was lost while it was the current one, or NULL. */
const char *rotation_loss(const Rotation *rotation);
int rotation_folder_fd(const Rotation *rotation);
