#include "answer.h"

void answer_init(Answer *answer)
{
    answer->texts = g_string_chunk_new(512);
    answer_reset(answer, NAME_PENDING);
}

void answer_clear(Answer *answer)
{
    g_string_chunk_free(answer->texts);
}

void answer_reset(Answer *answer, NameState state)
{
    g_string_chunk_clear(answer->texts);
    answer->naming = (Naming){.state = state, .frames = answer->frames};
}

const char *answer_keep(Answer *answer, const char *text)
{
    return text != NULL ? g_string_chunk_insert(answer->texts, text) : NULL;
}

void answer_set_function(Answer *answer, const Symbol *symbol, const char *function)
{
    answer->frames[0] = (SourceFrame){.function = answer_keep(answer, function)};
    answer->plain_bytes = strlen(function);
    answer->naming.state = NAME_FOUND;
    answer->naming.function_start = symbol->start;
    answer->naming.function_size = symbol->size_bytes;
    answer->naming.frame_count = 1;
}
