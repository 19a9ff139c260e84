/* drilltop export: writes stacks or metrics in other tools' formats. */
#include <unistd.h>

#include "../messages/say.h"
#include "../options/values.h"
#include "../output/export_files.h"
#include "../output/printout.h"
#include "commands.h"
#include "drilltop/query/select.h"

static const Exporter *find_by_suffix(const char *path)
{
    const Exporter *exporter;
    for (uint32_t i = 0; path != NULL && (exporter = exporter_at(i)) != NULL; i++)
        if (g_str_has_suffix(path, exporter->suffix))
            return exporter;
    return exporter_at(0);
}

static const Exporter *find_by_name(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Exporter *exporter;
    for (uint32_t i = 0; (exporter = exporter_at(i)) != NULL; i++) {
        if (g_ascii_strcasecmp(exporter->alias, name) == 0)
            return exporter;
        g_ptr_array_add(names, (char *)exporter->name);
    }
    g_ptr_array_add(names, NULL);
    uint32_t index;
    return value_choose("format", name, (const char *const *)names->pdata, &index, error)
               ? exporter_at(index)
               : NULL;
}

/* An option of the command line that picks samples, or NULL. */
static const Option *find_sample_option(const Options *options)
{
    const Option *option;
    for (uint32_t i = 0; (option = option_at(i)) != NULL; i++)
        if (options->given[i] && (option->group & OPTIONS_SAMPLES) != 0)
            return option;
    return NULL;
}

static bool check_options(const Options *options, const Exporter *exporter, GError **error)
{
    const bool stacks = exporter->kind == EXPORT_STACKS;
    const Option *sample_option = stacks ? NULL : find_sample_option(options);
    const char *inapplicable = sample_option != NULL                ? sample_option->name
                               : stacks && options->metrics != NULL ? "metric"
                               : !exporter->labelled && options->labels != NULL           ? "label"
                               : exporter->kind == EXPORT_LATEST && options->every_ns > 0 ? "every"
                                                                                          : NULL;
    if (inapplicable != NULL)
        return error_set(error, ERROR_USAGE, "--%s does not apply to --format %s", inapplicable,
                         exporter->name);
    if (options->every_ns == 0)
        return !options->resume || error_set(error, ERROR_USAGE, "--resume needs --every T");
    if (options->every_ns % NS_PER_S != 0)
        return error_set(error, ERROR_USAGE, "--every takes whole seconds");
    if (options->output == NULL || strcmp(options->output, "-") == 0 || options->format == NULL)
        return error_set(error, ERROR_USAGE,
                         "--every needs a format and a folder: --format pprof -o DIR");
    return true;
}

/* Sums the window's stacks, or says what its metrics lack. */
static bool prepare(Printout *printout, const Exporter *exporter, GError **error)
{
    const Window *window = &printout->window;
    if (exporter->kind == EXPORT_STACKS) {
        if (!printout_sum(printout, error))
            return false;
        g_autofree char *samples = window_describe_samples(window);
        say("%s", samples);
        return true;
    }
    printout_warn(printout);
    const size_t delayed = exporter->kind == EXPORT_SERIES ? export_count_delayed(window) : 0;
    if (delayed > 0)
        say("the clock stepped back; to keep rising, the times of %s intervals are later than the "
            "clock's",
            unit_format_exact(delayed).text);
    return true;
}

static bool write_series(Printout *printout, const Exporter *exporter, const Export *export,
                         GError **error)
{
    const Options *options = printout->options;
    Window *window = &printout->window;
    const char *stem = "counters";
    if (exporter->kind == EXPORT_STACKS) {
        if (!printout_choose_profile(printout, error))
            return false;
        stem = query_name(&window->query);
    }
    g_autoptr(ExportSeries) series = export_series_open(options, stem, exporter, error);
    if (series == NULL)
        return false;
    window->query.window = export_series_due(series, window->store, window->query.window);
    return range_length_ns(window->query.window) == 0 ||
           (prepare(printout, exporter, error) && export_series_write(series, export, error));
}

static void keep_last_interval(Window *window)
{
    const size_t end = store_interval_at(window->store, window->query.window.to_ns);
    if (end > 0)
        window->query.window = store_interval(window->store, end - 1);
}

static bool write_one(Printout *printout, const Exporter *exporter, const Export *export,
                      GError **error)
{
    const char *path = printout->options->output;
    if (exporter->kind == EXPORT_LATEST && printout->options->from == NULL)
        keep_last_interval(&printout->window);
    if (!prepare(printout, exporter, error))
        return false;
    /* A textfile collector may read at any time, so replace the file atomically. It reads only
     * files with the suffix, so paths such as /dev/stdout are written as usual. */
    if (exporter->kind == EXPORT_LATEST && path != NULL && g_str_has_suffix(path, exporter->suffix))
        return export_files_replace(path, printout->options->force, exporter, export, error);

    if (!printout_begin(printout, error))
        return false;
    if (exporter->binary && isatty(fileno(printout->output.file)))
        return error_set(error, ERROR_USAGE, "%s is binary; add -o FILE%s", exporter->name,
                         exporter->suffix);
    exporter->write(printout->output.file, export);
    return printout_finish(printout, error);
}

static bool run(const Options *options, GError **error)
{
    const Exporter *exporter = options->format != NULL ? find_by_name(options->format, error)
                                                       : find_by_suffix(options->output);
    g_auto(Printout) printout = {.options = options};
    if (exporter == NULL || !check_options(options, exporter, error) ||
        !printout_open(&printout, error))
        return false;
    g_autoptr(GArray) labels = export_labels((const char *const *)options->labels,
                                             store_run(printout.window.store)->host, error);
    g_autoptr(GPtrArray) metrics =
        labels != NULL ? printout_choose_metrics(&printout, error) : NULL;
    if (metrics == NULL)
        return false;
    const Export export = {&printout.window, (const Metric *const *)metrics->pdata, labels};
    return (options->every_ns > 0 ? write_series : write_one)(&printout, exporter, &export, error);
}

const Command command_export = {
    .name = "export",
    .summary = "stacks or counters for other tools, or a flame graph",
    .groups = OPTIONS_QUERYING | OPTIONS_EXPORT,
    .run = run,
};
