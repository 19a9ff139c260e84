/* The results of `doctor`: whether one feature works on this machine, and how to make it work. */
#pragma once

#include <glib.h>

typedef enum {
    CHECK_OK,
    CHECK_LIMITED, /* it works, but not fully */
    CHECK_MISSING,
    CHECK_UNTRIED, /* another check has to pass first */
} CheckStatus;

typedef struct {
    const char *name; /* its key in JSON; static */
    CheckStatus status;
    char *detail;
    char *fix; /* a shell command; NULL where none is needed or none would help */
} Check;

/* An empty array of Check that owns their texts. */
GArray *checks_new(void);
void checks_add(GArray *checks, const char *name, CheckStatus status, const char *fix,
                const char *format, ...) G_GNUC_PRINTF(5, 6);
/* Adds a check from a notice's text. If that ends in a sudo or docker command, it is the fix. */
void checks_add_notice(GArray *checks, const char *name, CheckStatus status, const char *text);
