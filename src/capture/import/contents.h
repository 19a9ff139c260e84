/* The first pass over a perf.data file: what must be known before a sample can be written. */
#pragma once

#include "drilltop/symbol/recorded.h"
#include "events.h"
#include "input.h"
#include "skipped.h"

#define BUILD_ID_BYTES 20
#define KERNEL_PATH "[kernel.kallsyms]"

typedef struct {
    uint8_t bytes[BUILD_ID_BYTES];
    size_t size_bytes; /* 0 where files with different ids had the same path */
} BuildId;

typedef struct {
    Events events;
    SkippedData skipped;
    TimeRange span; /* on perf's clock; never empty */
    uint64_t samples;
    const char *excess; /* the limit that it exceeds, as in "more than 16,384 events"; or NULL */

    /* NULL where the file does not say. */
    char *host, *release, *arch, *command;
    uint32_t cpu_count;
    bool has_date;
    uint64_t wall_offset_ns; /* from perf's clock, modulo 2^64 */
    bool is_directory_part;

    GHashTable *build_ids; /* from a path to a BuildId */
    size_t build_id_bytes; /* about the memory that those take */
    char *kernel_anchor;   /* a symbol whose address tells where the kernel lay, or NULL */
    uint64_t kernel_anchor_address;
    GArray *kernel_modules; /* of KernelModule */
} Contents;

/* Reads the whole input. The contents need clearing even where it fails. */
bool contents_scan(Contents *contents, const PerfFile *input, ImportProgress progress,
                   GError **error);
void contents_clear(Contents *contents);

/* False for the records that perf made up, and for those of events that keep no time. */
bool contents_has_time(const Record *record);
