/* A made-up capture of a process that runs the specimen, with each record that drilltop reads. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_SEED_EVENT_ID 1

struct perf_event_attr perf_seed_attr(void);
/* Of GByteArray, in the order of their times. */
GPtrArray *perf_seed_records(void);

/* Appends a record whose body is those words and then the text, which may be NULL. */
void perf_seed_put(GByteArray *out, uint32_t type, uint16_t misc, const uint64_t *words,
                   size_t word_count, const char *text);

/* The `words` and `word_count` of a list. */
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__}))
/* Two 32-bit fields as one word. */
#define PAIR(first, second) ((uint64_t)(second) << 32 | (uint32_t)(first))
