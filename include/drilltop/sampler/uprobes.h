/*
 * Counts the entries of functions, in threads and in all that they start.
 *
 * The probes are defined in tracefs, because an event of the uprobe PMU cannot be inherited: the
 * kernel looks for its path in the memory of the process that forks, and fails the fork.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Uprobes Uprobes;

/* Also removes the definitions that a killed drilltop has left. */
Uprobes *uprobes_new(GError **error);
/* Close the counters first. */
void uprobes_free(Uprobes *uprobes);

/* Before Linux 6.12, counts are exact only if processes that are not counted hit the probes too. */
bool uprobes_trap_everywhere(const Uprobes *uprobes);

/* The probe's id, or -1 with errno set: ENOTSUP for an instruction that cannot be probed. */
int64_t uprobes_define(Uprobes *uprobes, int file_fd, uint64_t file_offset);
/* A descriptor that reads as a uint64_t, or -1 with errno set. */
int uprobes_count(const Uprobes *uprobes, int64_t probe, int32_t tid, bool from_exec);
/* Call it once the counters are open. It closes the events that tested the probes. */
void uprobes_finish_setup(Uprobes *uprobes);
