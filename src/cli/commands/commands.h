/* The commands. To add one, define a Command in a file of its own, declare it here, and list it in
 * commands.c. Its --help and its completion come from that definition. */
#pragma once

#include "../options/options.h"
#include "drilltop/query/data.h"

typedef struct {
    const char *name;
    const char *summary;
    const char *operand;  /* what it takes after the recording, or NULL */
    const char *synopsis; /* of one that takes no recording: all that follows its name */
    const char *verb;     /* the word before the summary in --help; NULL for "Prints" */
    uint32_t groups;      /* of OptionGroup */
    /* One of these is set. The second returns the exit status, unless it sets `error`. */
    bool (*run)(const Options *options, GError **error);
    int (*run_for_status)(const Options *options, GError **error);
} Command;

/* These two are chosen by their options, not by name. */
extern const Command command_live;
extern const Command command_replay;

extern const Command command_info;
extern const Command command_counters;
extern const Command command_processes;
extern const Command command_report;
extern const Command command_callgraph;
extern const Command command_annotate;
extern const Command command_loops;
extern const Command command_addresses;
extern const Command command_spikes;
extern const Command command_diff;
extern const Command command_heap;
extern const Command command_memory;
extern const Command command_export;
extern const Command command_cut;
extern const Command command_import;
extern const Command command_stat;
extern const Command command_events;
extern const Command command_profiles;
extern const Command command_doctor;

/* The commands that have a name. NULL past the last. */
const Command *command_at(uint32_t index);
/* NULL where none has that name. */
const Command *command_find(const char *name);
/* All that follows its name in a usage line, for the caller to free. */
char *command_synopsis(const Command *command);

/* Shared by `memory` and `report --by data`. `by` is the value of --by, or NULL for `memory`. */
bool command_print_data(const Options *options, DataView view, const char *by, GError **error);
