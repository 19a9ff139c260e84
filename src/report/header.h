/* The parts that several reports share. */
#pragma once

#include "document.h"

/* Which stretch of the recording a report covers, and whether the recording is whole. */
void header_put_range(Document *document, const Store *store, TimeRange range);
/* The same, with the profile's totals, samples and losses. */
void header_put_window(Document *document, const Window *window);
void header_put_notices(Document *document, const Store *store);

/* How many of `count` rows the output has room for. */
size_t rows_allowed(const Output *output, size_t count);
/* Says how many rows were left out, if any, and which options bring them back. */
void rows_put_omitted(Document *document, uint64_t omitted, const char *cure);
/* The same for a second table, which needs a key of its own. */
void rows_put_omitted_as(Document *document, const char *key, uint64_t omitted, const char *cure);
/* What text puts after a function's name: " [inlined]", " [recursive]", both or nothing. */
const char *function_marks(const Function *function);
