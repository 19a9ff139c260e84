/* When the polling loop polls, flushes and ends. It reads no clock, so any timing can be tested. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start_ns;
    uint64_t interval_ns;
    uint64_t end_ns; /* UINT64_MAX once it has passed, or where there is none */
    bool live;
    uint64_t next_poll_ns;
    uint64_t polled_ns;
    uint64_t flushed_ns;
} Schedule;

typedef struct {
    bool poll;
    bool flush;
    bool end;
} DueActions;

/* A `duration_ns` of 0 is no limit. */
Schedule schedule_new(uint64_t start_ns, uint64_t interval_ns, uint64_t duration_ns, bool live);

uint64_t schedule_wake_ns(const Schedule *schedule);
/* What is due now, which then counts as done. */
DueActions schedule_advance(Schedule *schedule, uint64_t now_ns);
/* Tells it when a poll was really made, so that a late one is not followed at once by another. */
void schedule_note_poll(Schedule *schedule, uint64_t polled_ns);
/* The earliest time for the run's last poll: over a very short interval, rates are noise. */
uint64_t schedule_last_poll_ns(const Schedule *schedule);
