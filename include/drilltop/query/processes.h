/*
 * The process table: what each process, or each cgroup, used in a window. It comes from the usage
 * rows that the process scan records, not from samples, so it is exact and covers every process.
 */
#pragma once

#include "drilltop/query/query.h"

/* Goes before the command of a row with USAGE_OLD_COMMAND. */
#define OLD_COMMAND_MARK "(earlier) "

/* What a table is sorted by. All before PROCESS_KEY_PID go from high to low. */
typedef enum {
    PROCESS_KEY_CPU,
    PROCESS_KEY_RSS,
    PROCESS_KEY_GROWTH,
    PROCESS_KEY_FAULTS,
    PROCESS_KEY_IO,
    PROCESS_KEY_THREADS,
    PROCESS_KEY_PID, /* cgroups go by how many processes they hold */
    PROCESS_KEY_USER,
    PROCESS_KEY_NAME,
    PROCESS_KEY_COUNT,
} ProcessKey;

typedef struct {
    /*
     * The process as last seen in the window. Its command is the one that held for most of its time
     * and work; USAGE_OLD_COMMAND says that it may have had another by the end. The pid is 0 for a
     * cgroup, whose name is its path, and for short-lived processes that were merged.
     */
    Task task;
    const char *unit; /* the systemd unit or container; "" for none */
    /*
     * Its sums over the window, and its state at the window's end or its own. A cgroup's state is
     * that of its living processes, and it has USAGE_NO_IO if any of them has.
     */
    Usage usage;
    uint64_t count; /* of processes */
} ProcessRow;

/* It owns its strings, which are raw bytes, and does not depend on the store once made. */
typedef struct {
    GArray *rows; /* of ProcessRow */
    bool by_cgroup;
    uint64_t length_ns; /* of the part of the window that has been scanned; rates use it */
    GStringChunk *strings;
    TimeRange window;
    /* For the whole machine, whatever the filter. The second is NaN where it is unknown. */
    double dirtied_bytes;
    double disk_written_bytes;
} ProcessTable;

/* Only the filter's tests of processes apply. Rows are in no order. */
ProcessTable *process_table_new(Store *store, TimeRange window, const Filter *filter,
                                bool by_cgroup);
void process_table_free(ProcessTable *table);
void process_table_sort(ProcessTable *table, ProcessKey key);

/* The figure of processes that adds up to the metric of this name, or comes nearest. */
ProcessKey process_key_of_metric(const char *name);
/*
 * Whether this figure can point at other processes than the samples do. Those that wait for a disk
 * need not be those that keep it busy, and those that fault need not keep their pages.
 */
bool process_key_adds_to_samples(ProcessKey key);

/* As --sort spells it. */
const char *process_key_name(ProcessKey key);
/* Percent of one CPU. */
double process_cpu_percent(const ProcessTable *table, const ProcessRow *row);
/* "+1.50 MiB", "-12.0 KiB" or "0". */
ShortText process_growth_label(const ProcessRow *row);
/* Narrows `filter` to the row's samples and usage. It then borrows the row's strings. */
void process_narrow(const ProcessTable *table, const ProcessRow *row, Filter *filter);

/*
 * A figure of the filter's processes between each of `count` + 1 rising edges and the next: percent
 * of one CPU, faults or bytes a second, or bytes or threads at the later edge. `key` is one before
 * PROCESS_KEY_PID, and growth is charted as RSS. NaN where none of them lives, or nothing is known.
 */
void process_timeline(Store *store, const Filter *filter, ProcessKey key, const uint64_t *edges_ns,
                      size_t count, double *values);

/* "nginx.service", "docker 3f2a9c1b7d4e" or "", for the caller to free. */
char *cgroup_unit_name(const char *path);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessTable, process_table_free)
