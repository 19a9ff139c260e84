/* A tally as a flat table. */
#pragma once

#include "drilltop/query/tally.h"

/* Pointers belong to the tally. */
typedef struct {
    const char *name;
    const char *module;       /* "" unless grouped by function or module */
    const Function *function; /* NULL unless grouped by function or line */
    /*
     * The row's process or thread. For a function or a module, a thread of the process that has
     * most of its `self`, or else of one that calls it. NULL for a CPU, a cgroup, or a label that
     * is not a task.
     */
    const Task *task;
    bool shared;       /* other processes have a part of the row too */
    uint32_t cpu;      /* where grouped by CPU */
    const char *label; /* where grouped by one, whose value is then the row's name */
    uint64_t self;
    uint64_t total;   /* of the stacks that hold it, each counted once */
    uint64_t samples; /* behind `self` */
    double variance;  /* of `self` from sampling: the sum of the squared weights */
} Hotspot;

/* As --by spells it. The tally is needed only for GROUP_LABEL. */
const char *group_name(GroupBy group, const Tally *tally);

/*
 * A GArray of Hotspot, largest `self` first, then largest `total`, then by name. The tally has to
 * support the grouping; see tally_serves().
 */
GArray *hotspots_list(const Tally *tally, GroupBy group);
/*
 * The same without the rows that have no `self`. Returns NULL if `store`, which may be NULL, is
 * interrupted meanwhile.
 */
GArray *hotspots_list_with_self(const Tally *tally, GroupBy group, const Store *store);

/* Whether the row is a process or a thread, rather than something that merely has an owner. */
static inline bool hotspot_is_task(const Hotspot *row, GroupBy group)
{
    return group == GROUP_PROCESS || group == GROUP_THREAD ||
           (group == GROUP_LABEL && row->task != NULL);
}

/* The label that comes after this one, or first for NULL, when a view steps through groupings. */
const char *group_next_label(const Profile *profile, const char *label);

/* A row of GROUP_LINE in short: "main.c:42 in parse". For the caller to free. */
char *hotspot_line_title(const Hotspot *row);

/* Narrows `filter` to the row's samples. It then borrows the row's strings. */
void hotspot_narrow(const Hotspot *row, GroupBy group, Filter *filter);
