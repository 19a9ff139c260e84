/*
 * The thread that takes thread snapshots, within a fixed share of a core: the more threads there
 * are, the less often it looks at each. One other thread directs it, and never waits for it.
 */
#pragma once

#include "thread_snapshot.h"

typedef struct {
    bool everyone;      /* it finds the threads itself, rather than only being told of them */
    const char *cgroup; /* with `everyone`, a path that limits them; or NULL */
    uint32_t stack_bytes;
} ThreadPollerOptions;

typedef struct ThreadPoller ThreadPoller;

ThreadPoller *thread_poller_start(const ThreadPollerOptions *options);
/* Frees it. If a read hangs along with the process that it is about, the thread is left behind. */
void thread_poller_stop(ThreadPoller *poller);

/* It takes one more snapshot of every known thread, and with `polling` goes on doing so. */
void thread_poller_set_polling(ThreadPoller *poller, bool polling);
/* Takes a snapshot of a thread, and more while polling. */
void thread_poller_add(ThreadPoller *poller, int32_t pid, int32_t tid);

/* The next snapshot from before `until_ns`, for the caller to free; or NULL. */
ThreadSnapshot *thread_poller_take(ThreadPoller *poller, uint64_t until_ns);
/* Whether a full queue has cost snapshots or their stacks since the last call. */
bool thread_poller_take_overflow(ThreadPoller *poller);
