/* The scheduler's tracepoint for wake-ups, which parts time asleep from time in the run queue. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t id;
    uint32_t tid_offset; /* of the woken thread's id, in a sample's raw data */
} WakeupEvent;

/* Reads the text of the tracepoint's `format` file. */
bool wakeups_parse(const char *format, WakeupEvent *event);

/* False without the right to read tracefs, and where its thread ids would not be ours. */
bool wakeups_find(WakeupEvent *event);
