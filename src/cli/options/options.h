/*
 * Options. One table in options.c describes them all, and drives the parsing of the command line
 * (arguments.c), the config file (config.c), --help and completion. A row names a field of Options,
 * the type of its value (values.h), and its groups. A command lists the groups that it accepts, so
 * one name can mean different things in different commands.
 */
#pragma once

#include "drilltop/base/error.h"
#include "drilltop/image/image.h"
#include "drilltop/model/run.h"
#include "drilltop/symbol/options.h"
#include "drilltop/trigger/triggers.h"
#include "drilltop/ui/ui.h"

typedef enum {
    OPTIONS_GENERAL = 1 << 0,
    OPTIONS_COLLECT = 1 << 1,
    OPTIONS_SCREEN = 1 << 2,
    OPTIONS_REPLAY = 1 << 3,
    OPTIONS_SYMBOLS = 1 << 4,
    OPTIONS_RANGE = 1 << 5,
    OPTIONS_SAMPLES = 1 << 6,
    OPTIONS_TABLE = 1 << 7,
    OPTIONS_OUTPUT = 1 << 8,
    OPTIONS_COUNTERS = 1 << 9,
    OPTIONS_REPORT = 1 << 10,
    OPTIONS_CALLGRAPH = 1 << 11,
    OPTIONS_EXPORT = 1 << 12,
    OPTIONS_CODE = 1 << 13,
    OPTIONS_ANNOTATE = 1 << 14,
    OPTIONS_SPIKES = 1 << 15,
    OPTIONS_DIFF = 1 << 16,
    OPTIONS_HEAP = 1 << 17,
    OPTIONS_PROCESSES = 1 << 18,
    OPTIONS_STAT = 1 << 19,
    OPTIONS_MAKE = 1 << 20,
    OPTIONS_MEMORY = 1 << 21,
    OPTIONS_CUT = 1 << 22,
    OPTIONS_DOCTOR = 1 << 23,
} OptionGroup;

#define OPTION_UNSET UINT64_MAX
#define OPTIONS_MAX_ROWS 128

/* Texts and NULL-terminated lists are owned, and NULL until given. */
typedef struct {
    bool help, version, ascii;
    char *config, *log;

    char *record;
    uint64_t max_size_bytes, max_age_ns;
    bool force, headless, command_lines, no_command_lines, whole_system;
    uint64_t duration_ns, interval_ns, frequency_hz, stack_bytes;
    GArray *pids; /* of int32_t */
    char *cgroup;
    char **events;
    bool no_pmu;
    char **counted;
    bool heap, calls;
    char **count;

    TriggerOptions trigger;

    uint64_t history_bytes;
    Theme *theme;
    char **charts;
    char *replay;
    bool follow;

    char **profiles;
    /* config_apply() sets these: every EventSet, and what those in `profiles` ask for. */
    GArray *sets;
    char **set_events, **set_charts;

    char **debug_dirs;
    bool debuginfod;
    bool lines;
    char **source_dirs;
    char *show;
    AddressRange addresses, data_addresses; /* empty until given */
    GArray *where;                          /* of LabelFilter; NULL until one is given */
    char *object;

    char *from, *to, *base_from, *base_to;
    char *event, *comm, *module, *function;
    uint64_t pid, tid, cpu;

    char *format, *output;
    uint64_t limit;

    char **labels;
    uint64_t every_ns;
    bool resume;

    char **metrics;
    char *by, *sort;
    bool top_down, bottom_up, critical_path, by_process;
    char *callers, *callees;
    uint64_t depth;
    double min_percent; /* negative until given */

    char **operands;
    char **command;               /* what follows `--` */
    bool given[OPTIONS_MAX_ROWS]; /* the rows of the table that the command line named */
} Options;

typedef struct Option Option;
typedef bool (*AmountReader)(const char *text, uint64_t *amount, GError **error);

typedef struct {
    bool (*parse)(const Option *option, const char *text, void *field, GError **error);
    GDestroyNotify free;      /* for a field that is a pointer; else NULL */
    AmountReader read_amount; /* for a type with bounds; else NULL */
} ValueType;

struct Option {
    OptionGroup group;
    char letter; /* or 0 */
    const char *name;
    const char *value_name; /* NULL for a flag */
    const char *help;
    const ValueType *type;
    size_t offset;   /* of its field in Options */
    const char *min; /* as a user would type them; only for types with bounds */
    const char *max;
    bool configurable;
    bool once; /* giving it twice is an error, rather than the last one winning */
};

Options options_defaults(void);
void options_clear(Options *options);

/* NULL past the last. */
const Option *option_at(uint32_t index);
bool options_set(Options *options, const Option *option, const char *text, GError **error);
/* Whether it was given on the command line. */
bool options_given(const Options *options, const char *name);
/* What --command-lines and --no-command-lines ask for. The command line overrides the config. */
ArgumentPolicy options_argument_policy(const Options *options);
/* It borrows from the options. */
SymbolOptions options_symbols(const Options *options);

/* Reads the options of `groups`, the operands and the command. It skips argv[0]. */
bool arguments_parse(Options *options, uint32_t groups, int argc, char **argv, GError **error);
/* Fills in the options of `groups` that the command line left alone. */
bool config_apply(Options *options, uint32_t groups, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
