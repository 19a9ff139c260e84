/* The whole screen over a made-up run, with no terminal. */
#pragma once

#include "store/script.h"
#include "ui/app/app.h"

#define STAGE_INTERVAL_MS 250
#define STAGE_ALL_CPUS UINT32_MAX
#define STAGE_PATIENT UINT64_MAX

typedef struct {
    Script *script;
    UiOptions options;
    App app;
    bool started;
    int width;
    int height;
    uint64_t now_ns;
    uint64_t polled_ms; /* how far the counters have come */
    uint64_t patience;  /* how often queries may yet ask for time before they are given up */
    GString *text;
} Stage;

Stage *stage_new(int width, int height);
void stage_free(Stage *stage);

/* Adds one interval, which ends a little late, as real ones do. */
void stage_poll(Stage *stage, const Reading *readings, size_t count);
/* Adds intervals up to `to_ms` in which cpu.busy has this value. */
void stage_busy(Stage *stage, uint64_t to_ms, double percent);
/* Adds a sample each 10 ms of the stretch. */
void stage_run(Stage *stage, uint64_t from_ms, uint64_t to_ms, int32_t pid, const char *process,
               const char *folded);

/* Adds intervals up to `to_ms` in which one of so many CPUs is at 100%, and the others at 2%. */
void stage_hot_cpu(Stage *stage, uint64_t to_ms, uint32_t cpu_count, uint32_t hot);
/*
 * Twenty seconds with something for every view: 16 CPUs, two spikes, two processes and their usage,
 * page faults with addresses, a heap, counted calls and a warning.
 */
Stage *stage_with_everything(int width, int height);

/* Draws a frame and returns its rows, each ending in a newline. */
const char *stage_text(Stage *stage);
void stage_key(Stage *stage, int key, int times);
void stage_type(Stage *stage, const char *keys);
void stage_mouse(Stage *stage, MouseAction action, int x, int y);
/* Fails the test, and prints the screen, unless it matches the regular expression as `wanted`. */
void stage_check(Stage *stage, const char *pattern, bool wanted);

#define assert_shows(stage, pattern) stage_check(stage, pattern, true)
#define assert_hides(stage, pattern) stage_check(stage, pattern, false)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)
