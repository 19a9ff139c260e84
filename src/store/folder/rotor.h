/*
 * Spreads a run's chunks over the files of a folder, each a whole recording. One thread writes;
 * any may ask how it is going.
 */
#pragma once

#include "drilltop/store/recorder.h"

typedef struct Rotor Rotor;

Rotor *rotor_open(const char *path, const FolderOptions *options, GError **error);
/* While the folder cannot be written, chunks are dropped and it tries again now and then. */
void rotor_write(Rotor *rotor, Chunk *chunk);
/* Looks whether the current file has been lost, as rotor_write() does each time. */
void rotor_check_intact(Rotor *rotor);
/*
 * Closes the files and frees the rotor. Returns the errno of a trouble that has not passed or of a
 * failed sync, or else 0.
 */
int rotor_close(Rotor *rotor);

/* True once each time that it waits for a new segment, to start a file with. */
bool rotor_wants_fresh_start(Rotor *rotor);
/* The errno for which chunks are being dropped, or 0. */
int rotor_trouble(const Rotor *rotor);
/* A message about the first file that was lost while it was the current one, or NULL. */
const char *rotor_loss(const Rotor *rotor);
int rotor_folder_fd(const Rotor *rotor);
