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
    (void)options, (void)ui;
    return error_set(error, ERROR_FAILED, "the screen is not built yet; use --headless");
}
