/*
 * The steps shared by the commands that print from a recording. A Printout holds one command's
 * state, and frees it with g_auto. The usual order is:
 *
 * printout_choose_format(), printout_open(), printout_sum(), printout_begin(), a report_*()
 * function of the report module, and printout_finish().
 *
 * The output is opened late and replaced last, so a failed command leaves an existing file intact.
 */
#pragma once

#include "../options/options.h"
#include "drilltop/report/report.h"
#include "drilltop/store/output_file.h"

#define OPTIONS_PRINTING (OPTIONS_GENERAL | OPTIONS_OUTPUT)
#define OPTIONS_QUERYING (OPTIONS_PRINTING | OPTIONS_RANGE | OPTIONS_SAMPLES | OPTIONS_SYMBOLS)

typedef struct {
    const Options *options;
    GroupBy group;                   /* the grouping that the tally is built for */
    const char *const *other_groups; /* what else --by takes, for its error to list; or NULL */
    const char *event;               /* the profile to read, in place of --event; or NULL */
    bool has_operand;                /* the command takes a second operand, after the recording */
    const char *own_format; /* one that the command has besides text, JSON and CSV; or NULL */
    bool in_own_format;
    const char *path;
    Window window;
    uint32_t first_notices; /* how many notices the store had when it was opened */
    Output output;
    OutputFile *file; /* what -o names, while it is being written */
} Printout;

/* Takes --format and --limit. Text has `text_limit` rows unless --limit says otherwise. */
bool printout_choose_format(Printout *printout, uint64_t text_limit, GError **error);
/* The grouping that --by names, which may be NULL. Any other name is taken for a label's. */
GroupBy printout_group(const char *name);
/* Checks the label that --by names, and puts it in the query, whose profile must be set. */
bool printout_choose_group_label(Printout *printout, GError **error);
/* Fails unless the profile (any profile, for NULL) has every label that --where names. */
bool printout_check_labels(const Store *store, const Profile *profile, Filter *filter,
                           GError **error);
/* Opens the recording that the operand names, and resolves --from and --to. */
bool printout_open(Printout *printout, GError **error);
/* The same with an explicit path and times, for `diff`. */
bool printout_open_window(Printout *printout, const char *path, const char *from, const char *to,
                          GError **error);
/* The metrics that --metric names, or all: in the order of the globs, each once, then NULL. */
GPtrArray *printout_choose_metrics(const Printout *printout, GError **error);
/* Looks up the names that the recording lacks in that range, from the binaries on this machine. */
void printout_resymbolize(const Printout *printout, TimeRange range);
/* Prints the recording's warnings on standard error. */
void printout_warn(const Printout *printout);
/* By its name or, failing that, by what it sampled: `cycles` finds `cpu`. NULL is the default. */
const Profile *printout_find_profile(const Printout *printout, const char *name, GError **error);
/* Sets the query's profile, or part of one, from --event. */
bool printout_choose_profile(Printout *printout, GError **error);
/* It borrows from the options. */
Filter printout_filter(const Options *options);
/* Takes --event and the filters into the window's query. */
bool printout_choose_samples(Printout *printout, GError **error);
/* Prints warnings, looks up missing names, and sums the selected samples into `window.tally`. */
bool printout_sum(Printout *printout, GError **error);
/* Fails, saying that the tally has no such function and what may have been meant. */
bool printout_refuse_function(const Tally *tally, const char *name, GError **error);
/* Refuses an output that is `input`, or a part of that folder. */
bool printout_check_input(const Options *options, const char *input, GError **error);
/* Refuses an output at `path` that is the config file or the program to run. */
bool printout_check_other_inputs(const Options *options, const char *path, GError **error);
/* Opens the output. It replaces a recording only with --force. */
bool printout_begin(Printout *printout, GError **error);
/* Checks that -o can take a new recording made from `input`. It changes nothing. */
bool printout_check_recording_output(const Options *options, const char *input, GError **error);
/* Closes the output. Only now is an existing file replaced. */
bool printout_finish(Printout *printout, GError **error);
/* Discards an unfinished output, and warns of any damage that was found after opening. */
void printout_clear(Printout *printout);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Printout, printout_clear)
