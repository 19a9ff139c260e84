/* Finds the candidates for each kind of value. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    PATHS_NONE,
    PATHS_FILES,
    PATHS_FOLDERS,
} Paths;

typedef struct {
    const char *typed;
    size_t kept_bytes;     /* the length of the part before the candidate: "--metric=cpu.busy," */
    const char *recording; /* the one that the line names, or NULL */
    bool is_live_run;      /* the line has no subcommand */
    Paths paths;
    GPtrArray *lines;
} Completion;

bool completion_is_printable(const char *text);
/* Adds the candidate if it fits what was typed, and is printable. `description` may be NULL. */
void completion_offer(Completion *completion, const char *candidate, const char *description);

/*
 * Offers the values of an option or an operand. It goes by what --help says of them: the option's
 * name (or ""), the value's name, such as FILE, and the text, which may list the choices.
 */
void completion_offer_values(Completion *completion, const char *name, const char *value_name,
                             const char *help);
