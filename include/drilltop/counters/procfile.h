/*
 * Reads and parses the kernel's text files. libproc2 does not fit: it gives zero or an old value
 * for what is missing, and after one malformed line it loses the rest.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "drilltop/sampler/sysfs.h"

/* A file that stays open between polls. */
typedef struct ProcFile ProcFile;

/* NULL, with errno set, unless it can be both opened and read. */
ProcFile *procfile_open(const char *path);
void procfile_close(ProcFile *file);
/* Its whole text as of now, for the caller to cut up until the next read. NULL sets errno. */
char *procfile_read(ProcFile *file);

/* Parses the first `count` numbers of a line; false where it has fewer that fit a uint64_t. */
bool procfile_parse_numbers(const char *line, uint64_t *numbers, size_t count);
/* Parses the number behind the first `label`. Returns the text from there on, or NULL for none. */
const char *procfile_number_after(const char *text, const char *label, uint64_t *number);
/* Parses the number in the line that starts with `name`, as in "MemFree:  12 kB" or "pgfault 7". */
bool procfile_field(const char *text, const char *name, uint64_t *number);

bool procfile_exists(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

/*
 * The number in the file `name` of a CPU's sysfs folder. It is opened anew each time: these files
 * leave with their CPU, and on a large machine they would use up the descriptors.
 */
bool procfile_cpu_number(uint32_t cpu, const char *name, uint64_t *number);
/* One more than the highest number that a CPU can have. */
uint32_t procfile_cpu_limit(void);
/* Whether `nohz_full` or `isolcpus` sets the CPU apart for work that must not be interrupted. */
bool procfile_cpu_is_isolated(uint32_t cpu);
/* Whether any CPU has such a file. It reads none. */
bool procfile_any_cpu_has(const char *name);
