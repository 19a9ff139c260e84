/* The records of a perf.data file, one at a time, with the compressed ones unpacked. */
#pragma once

#include <linux/perf_event.h>

#include "input.h"

/* The types that perf adds to the kernel's, from tools/lib/perf/include/perf/event.h in Linux. */
enum {
    TOOL_ATTR = 64,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_FINISHED_ROUND = 68,
    TOOL_AUXTRACE = 71,
    TOOL_STAT = 76,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_COMPRESSED2 = 83,
    TOOL_LAST_KNOWN = 84,
};

typedef struct Records Records;

/* Borrows the input. */
Records *records_new(const PerfFile *input, ImportProgress progress, ImportStage stage);
void records_free(Records *records);

/* A whole record, aligned and valid until the next call; NULL where no more can be read. */
const struct perf_event_header *records_next(Records *records);
/* The latest tracing data that was passed; empty before the first. */
Section records_tracing_data(const Records *records);
/* The limit on decompression that ended the reading, or NULL. */
const char *records_excess(const Records *records);
/* Why reading ended early, as the rest of a sentence about the file, to free; or NULL. */
char *records_describe_end(const Records *records);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)
