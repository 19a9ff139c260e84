/* What `doctor` finds out: whether one thing works on this machine, and what would make it work. */
#pragma once

#include <glib.h>

typedef enum {
    CHECK_OK,
    CHECK_LIMITED, /* it works, with less than it could give */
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
/* A run's own words for it. The fix is the command that they end in, if they do. */
void checks_add_notice(GArray *checks, const char *name, CheckStatus status, const char *text);
