/*
 * Gives a process one identity, whichever collector meets it first.
 *
 * A process is known by its pid and its start time, but collectors learn that time in different
 * ways: /proc rounds it down to a tick, while a fork record, an exit record and a preloaded library
 * each give a time that is somewhat late. The registry keeps the first answer and gives it to every
 * collector that describes the same process. It also gives out the serial of every Task.
 *
 * Any thread may call it. Collectors ask once for each process and keep the answer, so it is not on
 * the path of a sample. A process is forgotten some seconds after it has gone.
 */
#pragma once

#include "drilltop/model/task.h"
#include "procfs.h"

/* Serials below this are left for constant tasks, such as "[idle]". */
#define REGISTRY_FIRST_SERIAL 16
/* How much later than /proc's start time a process can have started. */
#define START_TOLERANCE_NS (20 * NS_PER_MS)

/*
 * Who is asking. Fork records and the process scan each report a process only once, so if one of
 * them reports the same pid again, the pid has been reused, however soon that is.
 */
typedef enum {
    ASKED_BY_ANY = 0,
    ASKED_BY_FORK_RECORD = 1 << 0,
    ASKED_BY_PROCESS_SCAN = 1 << 1,
} AskedBy;

/* A counted reference. */
typedef struct Registry Registry;

/* It keeps `proc_root`, which is "/proc", or NULL where the processes are another machine's. */
Registry *registry_new(const char *proc_root);
Registry *registry_ref(Registry *registry);
void registry_unref(Registry *registry);
const char *registry_proc_root(const Registry *registry);

/* The start time by which to know the process that has this stat file. */
uint64_t registry_start_from_stat(Registry *registry, AskedBy asker, int32_t pid,
                                  const ProcStat *stat);
/* The same for a process that began at `estimate_ns` or a little before. */
uint64_t registry_start_from_estimate(Registry *registry, AskedBy asker, int32_t pid,
                                      uint64_t estimate_ns);

/* `task` with a serial of its own. */
Task registry_new_task(Registry *registry, Task task);
/*
 * A thread as /proc describes it now, in one block for the caller to g_free(). A `name` replaces
 * those of both the process and the thread. If it has gone, `estimate_ns` stands for its start.
 */
Task *registry_read_task(Registry *registry, int32_t pid, int32_t tid, const char *name,
                         uint64_t estimate_ns);

/* How many processes it remembers. */
size_t registry_count(Registry *registry);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Registry, registry_unref)
