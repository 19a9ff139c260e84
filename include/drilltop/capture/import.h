/* Turns a perf.data file into a recording, through the live sampler's decoder and pipeline. */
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

/* Afterwards: what the recording says was left out. False past the last. */
bool import_notice(const Import *import, uint32_t index, Notice *notice);
/* Afterwards: each profile with what it was given. NULL past the last. */
const Profile *import_profile(const Import *import, uint32_t index, uint64_t *samples,
                              Losses *losses);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)
