/*
 * The thread that takes sightings, within a fixed share of a core: the more threads there are, the
 * less often it looks at each. One other thread directs it, and never waits for it.
 */
#pragma once

#include "sighting.h"

typedef struct {
    bool everyone;      /* it finds the threads itself, rather than only being told of them */
    const char *cgroup; /* with `everyone`, a path that limits them; or NULL */
    uint32_t stack_bytes;
} ProberOptions;

typedef struct Prober Prober;

Prober *prober_start(const ProberOptions *options);
/* Frees it. If a read hangs along with the process that it is about, the thread is left behind. */
void prober_stop(Prober *prober);

/* Either way it looks at all that it knows once more; only with `polling` does it keep on. */
void prober_set_polling(Prober *prober, bool polling);
/* Has it look at a thread, and keep looking while it polls. */
void prober_add(Prober *prober, int32_t pid, int32_t tid);

/* The next sighting from before `until_ns`, for the caller to free; or NULL. */
Sighting *prober_take(Prober *prober, uint64_t until_ns);
/* Whether a full queue has cost sightings or their stacks since the last call. */
bool prober_take_overflow(Prober *prober);
