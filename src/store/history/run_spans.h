/* The runs that a folder's timeline is made of, and what is amiss between its files. */
#pragma once

#include <glib.h>

#include "drilltop/model/run.h"

#define RUN_SPANS_MAX_FINDINGS 2

typedef struct RunSpans RunSpans;

RunSpans *run_spans_new(void);
/* Adds the runs to an empty `copy`, without their findings. */
void run_spans_copy(RunSpans *copy, const RunSpans *run_spans);
void run_spans_free(RunSpans *run_spans);

/* Data now comes from the file that starts where `run` says, of the run with this number. */
void run_spans_continue(RunSpans *run_spans, const Run *run, uint32_t number);
/* How far the newest run has come. */
void run_spans_reach(RunSpans *run_spans, uint64_t end_ns, bool closed);
/* Returns how many it wrote. Their texts are for the caller to free. */
uint32_t run_spans_word_findings(const RunSpans *run_spans,
                                 Notice findings[RUN_SPANS_MAX_FINDINGS]);

/* These do what store.h says of store_run_span() and store_run_span_at(). */
const RunSpan *run_spans_get(const RunSpans *run_spans, uint32_t index);
const RunSpan *run_spans_at(const RunSpans *run_spans, uint64_t time_ns);
