/* Puts the code of hot functions into the recording; docs/internals/methods.md says which those
 * are. */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/symbolizer.h"

/* How often each address was sampled in a stretch of time. One thread fills it for another. */
typedef struct Census Census;

Census *census_new(void);
void census_free(Census *census);
void census_add(Census *census, uint32_t profile, const Stack *stack);
/* Whether it is time to hand it over. */
bool census_due(const Census *census, uint64_t now_ns);

typedef struct HotCode HotCode;

/* For the thread that owns the symbolizer. Both must outlive it. */
HotCode *hot_code_new(Symbolizer *symbolizer, Writer *writer);
void hot_code_free(HotCode *hot_code);
/* Notes the functions that are hot in the census. */
void hot_code_review(HotCode *hot_code, const Census *census);
bool hot_code_has_work(const HotCode *hot_code);
/* Writes one of those functions. */
void hot_code_work(HotCode *hot_code);
