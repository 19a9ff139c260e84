/* A Naming under construction, with the storage that it points to. */
#pragma once

#include "drilltop/model/stack.h"
#include "table.h"

typedef struct {
    Naming naming;
    SourceFrame frames[NAMING_MAX_FRAMES];
    GStringChunk *texts;
    size_t plain_bytes; /* of the real function's name, before what tells it from its namesakes */
} Answer;

void answer_init(Answer *answer);
void answer_clear(Answer *answer);

/* Forgets the previous answer. */
void answer_reset(Answer *answer, NameState state);
/* A copy that lasts until the next reset. */
const char *answer_keep(Answer *answer, const char *text);
/* Says that the address lies in `symbol`, which is shown as `function`. */
void answer_set_function(Answer *answer, const Symbol *symbol, const char *function);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
