#include "drilltop/base/error.h"

#include <errno.h>

bool error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, DRILLTOP_ERROR, (gint)code, message);
    return false;
}

bool error_set_errno(GError **error, int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_FAILED, "%s: %s%s", message, g_strerror(errnum),
                     errnum == EMFILE ? "; allow more with ulimit -n" : "");
}
