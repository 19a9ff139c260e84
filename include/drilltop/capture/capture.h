/*
 * One run of collection: it starts the collectors, and the command if there is one, and stops them
 * in the right order. What they find goes to one writer, which hands chunks to the caller.
 *
 * A *collector* is a source of data with a folder of its own: perf/ (sampled events), offcpu/
 * (waits), heap/, calls/ and processes/. Collectors add samples through a sink (sink.h), and take a
 * process's identity from one registry (tasks/registry.h), so their data agree. The *poller* is the
 * thread that reads the counters at each interval and flushes the writer. The *scope* is what is
 * profiled: the whole system, some pids, a cgroup or the command.
 */
#pragma once

#include "drilltop/capture/profiler.h"

/* Given the first poll, in which rates are still gaps. If it fails, the run does not start. */
typedef bool (*MetricsCheck)(const Reading *readings, size_t count, void *user, GError **error);

typedef struct {
    uint64_t interval_ns;
    uint64_t duration_ns;   /* 0 is no limit */
    uint64_t history_bytes; /* sets the size of a segment */
    /* Someone is watching: hand over chunks every other interval, rather than once a second. */
    bool live;
    const char *const *command; /* NULL-terminated, or NULL */
    bool whole_system;          /* profile everything although there is a command */
    bool keep_command_output;   /* give it a pseudo-terminal of ours, not our own three streams */
    bool heap;                  /* follow the command's allocations */
    bool calls;                 /* follow the command's instrumented functions */
    const char *const *count;   /* functions to count with uprobes, NULL-terminated, or NULL */
    ArgumentPolicy arguments;
    /* Globs over metric names, NULL-terminated, or NULL. One that matches none gets a notice. */
    const char *const *wanted_metrics;
    MetricsCheck check_metrics; /* or NULL */
    void *check_user;
    ProfilerOptions profiler;
} CaptureOptions;

typedef struct Capture Capture;

/*
 * Call it before any other thread exists: libsensors needs that. The sink gets no chunk, and the
 * command does not run, unless it succeeds. The command starts with an empty signal mask.
 */
Capture *capture_start(const CaptureOptions *options, ChunkSink sink, void *user, GError **error);

/* Becomes readable when the run is over: time is up, or the command or all the pids have ended. */
int capture_done_fd(const Capture *capture);
/* Asks for a new segment that can be read without earlier ones. The ChunkSink may call this. */
void capture_start_afresh(Capture *capture);
/* With keep_command_output, a non-blocking descriptor for what the command prints; else -1. */
int capture_output_fd(const Capture *capture);
/* The notice at `index`, valid while the capture lives; false past the last. */
bool capture_notice(Capture *capture, uint32_t index, Notice *notice);
/* Whether there is a command that has yet to end. */
bool capture_command_runs(const Capture *capture);
/* Passes a signal on to the command, if it still runs. */
void capture_signal_command(Capture *capture, int signal_number);

/* Ends collection. When it returns, the sink has had its last chunk. Further calls do nothing. */
void capture_stop(Capture *capture);
/*
 * Waits for the command and returns its status as a shell would, or 0 where there is none. With
 * `terminate`, a command that still runs gets SIGTERM first, and SIGKILL if that does not end it.
 */
int capture_wait_command(Capture *capture, bool terminate);
void capture_free(Capture *capture);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)
