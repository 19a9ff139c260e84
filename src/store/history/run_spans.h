/* The runs that a folder's timeline is made of, and the gaps between its files. */
#pragma once

#include "../format/meta.h"

/* A problem that can happen many times. The text tells of the latest, and is NULL before the first.
 */
typedef struct {
    uint32_t count;
    char *text;
} RepeatedProblem;

typedef struct {
    GArray *list;         /* of RunSpan */
    ClockPair file_start; /* of the newest file */
    RepeatedProblem unclosed;
    RepeatedProblem holes;
} RunSpans;

void run_spans_clear(RunSpans *spans);
/* Data now comes from a file of the run with this number. The texts of `run` have to last. */
void run_spans_continue(RunSpans *spans, const Run *run, uint32_t number);
/* Notes how far the newest run has come. */
void run_spans_reach(RunSpans *spans, uint64_t end_ns, bool closed);
