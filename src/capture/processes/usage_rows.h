/* Turns what sweeps and exit records find into the usage rows of a recording. */
#pragma once

#include "../tasks/registry.h"
#include "drilltop/store/store.h"
#include "exits.h"

typedef struct {
    UsageVisitor emit;
    void *user;
    uint64_t start_ns; /* of the run */
    Registry *registry;
    GHashTable *user_names; /* by uid */
} UsageRows;

/* A process that no sweep saw alive. */
typedef struct {
    const Exit *exit;
    const char *cgroup; /* its parent's, since the record does not say */
} UnseenExit;

UsageRows usage_rows_new(Registry *registry, uint64_t start_ns, UsageVisitor emit, void *user);
void usage_rows_clear(UsageRows *rows);

/* Forgets the names of all users but this set. A container's or a service's uid may be reused. */
void usage_rows_keep_users(UsageRows *rows, GHashTable *uids);
/* A task with a serial of its own, which borrows the strings. */
Task usage_rows_task(UsageRows *rows, int32_t pid, uint64_t start_ns, const char *name,
                     uint32_t uid, const char *cgroup, const char *command);
/* Rounds times and CPU, which keeps the file small. A keyframe's row keeps its empty range. */
void usage_rows_write(const UsageRows *rows, Usage usage, const Task *task);
/* Writes an array of UnseenExit from this sweep: the heaviest singly, the rest grouped by name. */
void usage_rows_write_unseen(UsageRows *rows, GArray *unseen_exits, TimeRange sweep);
