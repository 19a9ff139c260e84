/* drilltop diff: compares two recordings, or two windows of one. */
#include "../options/times.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/report/changes.h"

#define TEXT_ROWS 20

static bool has_samples(const Printout *printout)
{
    return store_profile(printout->window.store, 0) != NULL;
}

static bool open_two(Printout *before, Printout *after, GError **error)
{
    const Options *options = after->options;
    if (!printout_open_window(before, options->operands[0], options->base_from, options->base_to,
                              error) ||
        !printout_open_window(after, options->operands[1], options->from, options->to, error))
        return false;
    if (!has_samples(before) || !has_samples(after)) {
        printout_warn(before);
        printout_warn(after);
        return true;
    }
    if (!printout_sum(before, error) || !printout_sum(after, error))
        return false;
    const Profile *earlier = before->window.query.profile;
    const Profile *later = after->window.query.profile;
    return (earlier->unit == later->unit && strcmp(earlier->name, later->name) == 0) ||
           error_set(error, ERROR_FAILED,
                     "%s sampled %s and %s sampled %s, which cannot be compared; record both with "
                     "-e cpu-clock, and add --event cpu-clock",
                     before->path, earlier->source, after->path, later->source);
}

/* `before` borrows the store. */
static bool open_one(Window *before, Printout *after, GError **error)
{
    const Options *options = after->options;
    const bool chosen = options->base_from != NULL || options->base_to != NULL;
    if (!printout_open(after, error))
        return false;
    if (options->from == NULL && options->to == NULL)
        return error_set(error, ERROR_USAGE,
                         "name a second recording, or a window of this one with --from and --to");
    if (!has_samples(after))
        printout_warn(after);
    else if (!printout_sum(after, error))
        return false;

    *before = (Window){after->window.store, after->window.query, NULL};
    TimeRange *baseline = &before->query.window;
    *baseline = diff_stretch_before(before->store, *baseline);
    if (chosen &&
        !times_resolve(before->store, options->base_from, options->base_to, baseline, error))
        return false;
    if (range_length_ns(*baseline) == 0)
        return error_set(error, ERROR_USAGE,
                         "nothing comes before this window; choose a baseline with --base-from and "
                         "--base-to");
    printout_resymbolize(after, *baseline);
    if (has_samples(after))
        before->tally = tally_new_by(before->store, &before->query, after->group);
    return true;
}

static bool print(const Window *before, Printout *after, GError **error)
{
    const Options *options = after->options;
    const bool flame =
        after->in_own_format || (options->format == NULL && options->output != NULL &&
                                 g_str_has_suffix(options->output, ".svg"));
    if (flame && after->window.tally == NULL)
        return error_set(error, ERROR_FAILED, "a flame graph needs samples on both sides");
    /* Without samples, nothing has checked --by yet. */
    if (after->group == GROUP_LABEL && after->window.tally == NULL &&
        !printout_choose_group_label(after, error))
        return false;
    if (!printout_begin(after, error))
        return false;
    if (flame)
        report_diff_flame(after->output.file, before, &after->window);
    else
        report_diff(&after->output, before, &after->window, after->group);
    return printout_finish(after, error);
}

static bool run(const Options *options, GError **error)
{
    g_auto(Printout) before = {.options = options};
    g_auto(Printout) after = {.options = options, .own_format = "svg"};
    if (!printout_choose_format(&after, TEXT_ROWS, error))
        return false;
    before.group = after.group = printout_group(options->by);
    if (g_strv_length(options->operands) == 2)
        return open_two(&before, &after, error) && print(&before.window, &after, error);
    Window baseline = {0};
    const bool printed = open_one(&baseline, &after, error) && print(&baseline, &after, error);
    g_clear_pointer(&baseline.tally, tally_free);
    return printed;
}

const Command command_diff = {
    .name = "diff",
    .summary = "what changed between two windows or recordings",
    .operand = "[LATER_FILE]",
    .groups = OPTIONS_QUERYING | OPTIONS_DIFF,
    .run = run,
};
