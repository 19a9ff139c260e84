#include "say.h"

#include <stdio.h>

#include "drilltop/base/text.h"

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
