/*
 * What the shells' completion scripts in data/ ask: `drilltop __complete INDEX WORD...`. The words
 * follow the program's name and are still quoted; INDEX, from 1, is the one under the cursor.
 *
 * The first line of the answer is "PATHS<TAB>TYPED". PATHS is what the shell should add by itself:
 * files, folders or none. TYPED is the word without its quoting. Each further line is
 * "WORD<TAB>DESCRIPTION", for a word that starts with TYPED. No line holds a control character, but
 * a word may hold anything else, and the script has to quote it.
 */
#pragma once

#include "../options/options.h"

#define COMPLETION_COMMAND "__complete"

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

/* `arguments` are INDEX and the words, then NULL. */
void completion_print(char *const *arguments);

/* Adds the candidate if it fits what was typed, and is printable. `description` may be NULL. */
void completion_offer(Completion *completion, const char *candidate, const char *description);

/*
 * Offers the values of an option or an operand. It goes by what --help says of them: the option's
 * name (or ""), the value's name, such as FILE, and the text, which may list the choices.
 */
void completion_offer_values(Completion *completion, const char *name, const char *value_name,
                             const char *help);
