/* Errors are GErrors whose message names the cause and, where there is one, the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define DRILLTOP_ERROR (error_quark())

typedef enum {
    ERROR_FAILED, /* exit status 1 */
    ERROR_USAGE,  /* the user asked for something that makes no sense: exit status 2 */
} ErrorCode;

GQuark error_quark(void);

/* These return false, so that a caller can write `return error_set(...)`. */
bool error_set(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* An ERROR_FAILED that ends in ": " and the text of `errnum`. */
bool error_set_errno(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
