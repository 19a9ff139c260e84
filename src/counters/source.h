/* A source of metrics: one file under sources/, and one row of SOURCES. */
#pragma once

#include "poll_context.h"

typedef struct {
    /* Returns its state, or NULL where the machine has no such thing. It may add gaps, to name its
     * metrics before a first poll that is slow. */
    void *(*open)(Sheet *sheet);
    /* Adds readings. What it leaves out has a gap. */
    void (*poll)(void *state, Sheet *sheet);
    void (*close)(void *state);
    /* A slow-changing or costly source is polled no oftener, and its readings stand meanwhile. */
    uint64_t period_ns;
} Source;

/* In polling order. `stat` leads, to count the runnable tasks before another source wakes any. */
#define SOURCES(ROW) \
    ROW(stat)        \
    ROW(load)        \
    ROW(memory)      \
    ROW(paging)      \
    ROW(pressure)    \
    ROW(cgroups)     \
    ROW(disk)        \
    ROW(net)         \
    ROW(tcp)         \
    ROW(pmu)         \
    ROW(frequency)   \
    ROW(throttle)    \
    ROW(sensors)

#define SOURCE_DECLARE(name) extern const Source name##_source;
SOURCES(SOURCE_DECLARE)

/* Whether a period has passed, allowing for polls that come a little early or late. */
static inline bool source_is_due(uint64_t last_ns, uint64_t period_ns, uint64_t now_ns)
{
    return last_ns == 0 || now_ns - last_ns >= period_ns - period_ns / 20;
}
