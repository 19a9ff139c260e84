/* Copies the machine code of hot functions into the recording, for use without the binaries. */
#pragma once

#include "drilltop/store/writer.h"
#include "drilltop/symbol/symbolizer.h"

/* How often each address was sampled lately. A sink fills it, and then gives it to the namer. */
typedef struct AddressCounts AddressCounts;

AddressCounts *address_counts_new(void);
void address_counts_free(AddressCounts *sampled);
void address_counts_add(AddressCounts *sampled, uint32_t profile, const Stack *stack);
/* Whether it is time to hand it over. */
bool address_counts_due(const AddressCounts *sampled, uint64_t now_ns);

typedef struct HotCode HotCode;

/* For the thread that owns the symbolizer. Both must outlive it. */
HotCode *hot_code_new(Symbolizer *symbolizer, Writer *writer);
void hot_code_free(HotCode *hot_code);
/* Queues the functions that are hot by these counts. */
void hot_code_review(HotCode *hot_code, const AddressCounts *sampled);
bool hot_code_has_work(const HotCode *hot_code);
/* Writes one of those functions. */
void hot_code_work(HotCode *hot_code);
