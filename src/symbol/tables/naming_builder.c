#include "naming_builder.h"

void naming_builder_init(NamingBuilder *builder)
{
    builder->texts = g_string_chunk_new(512);
    naming_reset(builder, NAME_PENDING);
}

void naming_builder_clear(NamingBuilder *builder)
{
    g_string_chunk_free(builder->texts);
}

void naming_reset(NamingBuilder *builder, NameState state)
{
    g_string_chunk_clear(builder->texts);
    builder->naming = (Naming){.state = state, .frames = builder->frames};
}

const char *naming_keep(NamingBuilder *builder, const char *text)
{
    return text != NULL ? g_string_chunk_insert(builder->texts, text) : NULL;
}

void naming_set_function(NamingBuilder *builder, const Symbol *symbol, const char *function)
{
    builder->frames[0] = (SourceFrame){.function = naming_keep(builder, function)};
    builder->plain_bytes = strlen(function);
    builder->naming.state = NAME_FOUND;
    builder->naming.function_start = symbol->start;
    builder->naming.function_size = symbol->size_bytes;
    builder->naming.frame_count = 1;
}
