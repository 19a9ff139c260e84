/* The runs that a folder's timeline is made of, and what is amiss between its files. */
#pragma once

#include <glib.h>

#include "drilltop/model/run.h"

#define STINTS_MAX_FINDINGS 2

typedef struct Stints Stints;

Stints *stints_new(void);
/* Adds the runs to an empty `copy`, without their findings. */
void stints_copy(Stints *copy, const Stints *stints);
void stints_free(Stints *stints);

/* Data now comes from the file that starts where `run` says, of the run with this number. */
void stints_continue(Stints *stints, const Run *run, uint32_t number);
/* How far the newest run has come. */
void stints_reach(Stints *stints, uint64_t end_ns, bool closed);
/* Returns how many it wrote. Their texts are for the caller to free. */
uint32_t stints_word_findings(const Stints *stints, Notice findings[STINTS_MAX_FINDINGS]);

/* These do what store.h says of store_stint() and store_stint_at(). */
const Stint *stints_get(const Stints *stints, uint32_t index);
const Stint *stints_at(const Stints *stints, uint64_t time_ns);
