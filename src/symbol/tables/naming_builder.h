/* A Naming under construction, with the storage that it points to. */
#pragma once

#include "drilltop/model/stack.h"
#include "symbol_table.h"

typedef struct {
    Naming naming;
    SourceFrame frames[NAMING_MAX_FRAMES];
    GStringChunk *texts;
    size_t plain_bytes; /* the length of frames[0].function without its suffix */
} NamingBuilder;

void naming_builder_init(NamingBuilder *builder);
void naming_builder_clear(NamingBuilder *builder);

/* Starts a new naming, and frees the strings of the last. */
void naming_reset(NamingBuilder *builder, NameState state);
/* A copy that lasts until the next reset. */
const char *naming_keep(NamingBuilder *builder, const char *text);
/* Says that the address lies in `symbol`, which is shown as `function`. */
void naming_set_function(NamingBuilder *builder, const Symbol *symbol, const char *function);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NamingBuilder, naming_builder_clear)
