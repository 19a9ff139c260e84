/*
 * Turns a perf.data file into a recording, with the same decoder and pipeline as a live run.
 *
 * The file is read twice. The *scan* learns its events, time span and build ids, which must be
 * known before the first sample is written. The *conversion* sorts the records by time and
 * dispatches them. Whatever a recording cannot hold is counted, and reported in a notice.
 */
#pragma once

#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "drilltop/symbol/options.h"

typedef enum {
    IMPORT_RECEIVING, /* from a pipe, whose total is 0 */
    IMPORT_SCANNING,
    IMPORT_CONVERTING,
} ImportStage;

/* Called as a stage begins, with nothing done, and then after every few megabytes of records. */
typedef struct {
    void (*report)(ImportStage stage, uint64_t done_bytes, uint64_t total_bytes, void *user);
    void *user;
} ImportProgress;

typedef struct Import Import;

/* Reads all of `path`, or of standard input for "-". Fails unless it holds samples. */
Import *import_open(const char *path, ImportProgress progress, GError **error);
void import_free(Import *import);

/* Writes the whole recording, unless the recorder fails. Call it once. */
void import_write(Import *import, const SymbolOptions *symbols, Recorder *recorder);

/* After import_write(): the notices about what was left out. False past the last. */
bool import_notice(const Import *import, uint32_t index, Notice *notice);
/* After import_write(): each profile, with its counts. NULL past the last. */
const Profile *import_profile(const Import *import, uint32_t index, uint64_t *samples,
                              Losses *losses);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)
