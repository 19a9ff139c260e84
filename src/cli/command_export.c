#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "drilltop/report/export.h"
#include "printout.h"
#include "say.h"
#include "values.h"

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

static int run(const Options *options, GError **error)
{
    const Exporter *exporter = options->format != NULL ? find_by_name(options->format, error)
                                                       : find_by_suffix(options->output);
    g_auto(Printout) printout = {.options = options};
    if (exporter == NULL || !printout_open(&printout, error) || !printout_sum(&printout, error) ||
        !printout_begin(&printout, error))
        return EXIT_FAILURE;

    if (exporter->binary && isatty(fileno(printout.output.file))) {
        error_set(error, ERROR_USAGE, "%s is binary; add -o FILE%s", exporter->name,
                  exporter->suffix);
        return EXIT_FAILURE;
    }
    g_autofree char *samples = window_describe_samples(&printout.window);
    say("%s", samples);
    exporter->write(printout.output.file, &printout.window);
    return printout_finish(&printout, error);
}

const Command command_export = {
    .name = "export",
    .summary = "stacks for other tools, or a flame graph",
    .groups = OPTIONS_QUERYING | OPTIONS_EXPORT,
    .run = run,
};
