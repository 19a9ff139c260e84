/* Reads perf's metadata: from header sections in a file, or from records in perf's pipe format. */
#pragma once

#include "contents.h"

/* False where the list of events is damaged. Any other section may be missing. */
bool sections_read(Contents *contents, const PerfFile *input);
/* Takes any of the records that perf adds to the kernel's. */
void sections_note_record(Contents *contents, const struct perf_event_header *header);

void sections_add_build_id(Contents *contents, const char *path, const uint8_t *bytes,
                           size_t size_bytes);
/* Takes the names of tracepoints that have none yet from perf's tracing data. */
void sections_read_tracing_data(Contents *contents, const PerfFile *input, Section section);
