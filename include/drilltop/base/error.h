/*
 * Error reporting, the one convention that every module follows. (base/ holds small helpers that
 * know nothing of profiling. Any module may use them, and they use no other module.)
 *
 * A function that can fail takes a GError ** last, and returns false or NULL. The message names the
 * cause and, where there is one, the fix. Only cli prints it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define DRILLTOP_ERROR (g_quark_from_static_string("drilltop"))

typedef enum {
    ERROR_FAILED, /* exit status 1 */
    ERROR_USAGE,  /* the user asked for something that makes no sense: exit status 2 */
} ErrorCode;

/* These return false, so that a caller can write `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* An ERROR_FAILED that ends in ": " and the text of `errnum`. */
bool error_set_errno(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
