/* A tally as a flat table. */
#pragma once

#include "drilltop/query/tally.h"

/* Pointers belong to the tally. */
typedef struct {
    const char *name;
    const char *module;       /* "" unless grouped by function or module */
    const Function *function; /* NULL unless grouped by function or line */
    /*
     * The row's process or thread. For a function or a module, a thread of the process with most
     * of its `self`, or else of one that calls it. NULL for a CPU or a cgroup.
     */
    const Task *task;
    bool shared;  /* other processes have a part of the row too */
    uint32_t cpu; /* where grouped by CPU */
    uint64_t self;
    uint64_t total;   /* of the stacks that hold it, each counted once */
    uint64_t samples; /* behind `self` */
    double variance;  /* of `self` from sampling: the sum of the squared weights */
} Hotspot;

/* As --by spells it. */
const char *group_name(GroupBy group);

/*
 * A GArray of Hotspot, largest `self` first, then largest `total`, then by name. The tally has to
 * serve the group.
 */
GArray *hotspots_list(const Tally *tally, GroupBy group);
/*
 * The same without the rows that only called others, and have no `self`. Gives NULL where
 * `store`, which may be NULL, is interrupted meanwhile.
 */
GArray *hotspots_list_busy(const Tally *tally, GroupBy group, const Store *store);

/* A row of GROUP_LINE in short: "main.c:42 in parse". For the caller to free. */
char *hotspot_line_title(const Hotspot *row);

/* Narrows `filter` to the row's samples. It then borrows the row's strings. */
void hotspot_narrow(const Hotspot *row, GroupBy group, Filter *filter);
