/* One look at a thread through /proc, which neither stops it nor slows its switches. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define THREAD_SNAPSHOT_ARGUMENTS 3

/* The scheduler's sums over a thread's life. */
typedef struct {
    uint64_t run_ns;
    uint64_t queued_ns;
    uint64_t timeslices; /* times that it got a CPU */
} SchedTotals;

typedef struct {
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    SchedTotals totals;
    uint32_t cpu;
    bool asleep;
    bool uninterruptible;
    bool kernel_thread;
    bool denied; /* its stack is not ours to read */

    /* The rest is set only with has_stack. */
    bool has_stack;
    int64_t system_call; /* or -1 */
    uint64_t arguments[THREAD_SNAPSHOT_ARGUMENTS];
    uint64_t pc; /* 0 in a kernel thread */
    uint64_t stack_pointer;
    uint8_t *stack;
    size_t stack_bytes;
    char *kernel_stack; /* the text of /proc/PID/stack, or NULL */
} ThreadSnapshot;

/* These read the thread with the snapshot's pid and tid. False once it has ended. */
bool thread_snapshot_read_totals(ThreadSnapshot *snapshot);
bool thread_snapshot_read_state(ThreadSnapshot *snapshot);

/* Of a thread that was found asleep. It gets none if it wakes meanwhile. */
void thread_snapshot_read_stack(ThreadSnapshot *snapshot, uint32_t limit_bytes);

/* The function in a line of `kernel_stack`, for the caller to free; or NULL. */
char *thread_snapshot_parse_frame(const char *line, uint64_t *offset);

void thread_snapshot_free(ThreadSnapshot *snapshot);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadSnapshot, thread_snapshot_free)
