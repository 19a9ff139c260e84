#include "say.h"

#include <stdio.h>
#include <sys/stat.h>

#include "drilltop/base/text.h"
#include "drilltop/base/units.h"

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_debug("said: %s", raw);
    g_autofree char *safe = text_safe(raw, false);
    fprintf(stderr, "drilltop: %s\n", safe);
}

char *say_file(const char *path)
{
    if (strcmp(path, "-") == 0)
        return g_strdup("standard output");
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return g_strdup(path);
    return g_strdup_printf("%s (%s)", path,
                           unit_format(UNIT_BYTES, (double)status.st_size, true).text);
}
