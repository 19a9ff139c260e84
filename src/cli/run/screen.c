#include "screen.h"

#include <unistd.h>

bool screen_check(const char *instead, GError **error)
{
    return isatty(STDOUT_FILENO) ||
           error_set(error, ERROR_USAGE, "the screen needs a terminal; without one, use %s",
                     instead);
}

bool screen_run(const Options *options, UiOptions ui, GError **error)
{
    g_autoptr(Theme) fallback = options->theme == NULL ? theme_load(NULL, error) : NULL;
    ui.theme = options->theme != NULL ? options->theme : fallback;
    ui.ascii = options->ascii;
    ui.symbols = options_symbols(options);
    ui.source_dirs = (const char *const *)options->source_dirs;
    ui.charts =
        (const char *const *)(options->set_charts != NULL ? options->set_charts : options->charts);
    return ui.theme != NULL && ui_run(&ui, error);
}
