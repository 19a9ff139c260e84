/* Makes untrusted names safe to show, and compares them. Results belong to the caller. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns "safe" text: valid, printable UTF-8. Control characters, invisible formatting (such as
 * direction overrides) and invalid bytes become escapes such as \x1b or \u202e. With `ascii`, so
 * does everything outside ASCII.
 */
char *text_safe(const char *raw, bool ascii);

/* The length of the byte order mark that some editors put at the start of a file, or 0. */
size_t text_bom_bytes(const char *contents);

/* The terminal columns that safe text fills. */
size_t text_width(const char *safe);

/* Safe text cut to at most `width` columns, ending in `ellipsis` where it was cut. */
char *text_cut(const char *safe, size_t width, const char *ellipsis);

/* The end of safe text that fits in `width` columns. It points into `safe`. */
const char *text_tail(const char *safe, size_t width);

/* These compare what a user typed with a name, as UTF-8 whatever the locale is. */

/* Normalizes text so that letter case, full-width letters and Greek accents do not matter. */
char *text_fold(const char *raw);
/* Whether `part` occurs in `raw`, once both are folded. */
bool text_contains(const char *raw, const char *part);
/* Whether the shell pattern matches. `?` and `[...]` take one character, of however many bytes. */
bool text_matches_glob(const char *raw, const char *pattern);
/* The same, once both are folded. */
bool text_matches_glob_folded(const char *raw, const char *pattern);
