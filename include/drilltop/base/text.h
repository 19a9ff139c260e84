/* Makes untrusted names safe to show. Results belong to the caller. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Valid, printable UTF-8. Controls, invisible formatting (such as direction overrides) and invalid
 * bytes become \n, \x1b or \u202e. With `ascii`, so does all else outside ASCII.
 */
char *text_safe(const char *raw, bool ascii);

/* The length of the byte order mark that some editors put at the start of a file, or 0. */
size_t text_mark_bytes(const char *contents);

/* The terminal columns that safe text fills. */
size_t text_width(const char *safe);

/* Safe text cut to at most `width` columns, ending in `ellipsis` where it was cut. */
char *text_cut(const char *safe, size_t width, const char *ellipsis);
