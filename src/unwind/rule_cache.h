/* Remembers rules by image and address, in a few megabytes at most. */
#pragma once

#include "arch.h"

#define RULE_CACHE_MAX_ROWS (1 << 17)

typedef struct RuleCache RuleCache;

/* Borrows `search`, with which it finds the unwind tables of debug files. */
RuleCache *rule_cache_new(const FileSearch *search);
void rule_cache_free(RuleCache *cache);

/* Never NULL. Valid until the next call. */
const Rule *rule_cache_find(RuleCache *cache, const Arch *arch, CodeSite site);
