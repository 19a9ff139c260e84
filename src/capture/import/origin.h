/* Decides whether this machine's files and kernel symbols match those of the recorded machine. */
#pragma once

#include "../perf/pipeline.h"
#include "contents.h"

typedef struct {
    RecordedMachine machine; /* borrows from the contents and from the fields below */
    uint64_t wall_offset_ns; /* from perf's clock, modulo 2^64 */
    bool same_host;
    bool unwinds; /* the capture's architecture is one that the unwinder knows */
    char *cache_folder;
    char *kallsyms_path;
    char *vdso_build_id;
} RecordingOrigin;

void origin_init(RecordingOrigin *origin, const Contents *contents, const PerfFile *input);
void origin_clear(RecordingOrigin *origin);

/* Gives a mapping the build id that perf listed for it, and drops what cannot identify it here. */
void origin_identify(const RecordingOrigin *origin, const Contents *contents, MapRecord *map);
