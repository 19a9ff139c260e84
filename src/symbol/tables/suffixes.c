#include "suffixes.h"

#include <stdbool.h>
#include <string.h>

typedef enum {
    BY_NAME,
    BY_PARAMETERS,
    BY_FILE,
    BY_PLACE,
} SortDepth;

static void definition_clear(void *data)
{
    Definition *definition = data;
    g_free(definition->name);
    g_free(definition->parameters);
    g_free(definition->file);
}

GArray *definitions_new(void)
{
    GArray *definitions = g_array_new(false, false, sizeof(Definition));
    g_array_set_clear_func(definitions, definition_clear);
    return definitions;
}

static size_t common_tail_bytes(const char *a, const char *b)
{
    const size_t a_bytes = strlen(a);
    const size_t b_bytes = strlen(b);
    size_t count = 0;
    while (count < MIN(a_bytes, b_bytes) && a[a_bytes - 1 - count] == b[b_bytes - 1 - count])
        count++;
    return count;
}

/* Compares from the end, so that the paths which end most alike become neighbours. */
static int compare_files(const char *a, const char *b)
{
    if (a == NULL || b == NULL)
        return (a != NULL) - (b != NULL);
    const size_t common = common_tail_bytes(a, b);
    const size_t a_left = strlen(a) - common;
    const size_t b_left = strlen(b) - common;
    return (a_left > 0 ? (uint8_t)a[a_left - 1] : 0) - (b_left > 0 ? (uint8_t)b[b_left - 1] : 0);
}

static int compare_to_depth(const Definition *a, const Definition *b, SortDepth depth)
{
    int order = strcmp(a->name, b->name);
    if (order == 0 && depth >= BY_PARAMETERS)
        order = g_strcmp0(a->parameters, b->parameters);
    if (order == 0 && depth >= BY_FILE)
        order = compare_files(a->file, b->file);
    if (order == 0 && depth >= BY_PLACE)
        order = (a->place > b->place) - (a->place < b->place);
    return order;
}

static int compare_definitions(const void *a, const void *b)
{
    return compare_to_depth(a, b, BY_PLACE);
}

/* A stretch of the sorted array whose members agree down to some depth. */
typedef struct {
    const Definition *first;
    const Definition *last;
} DefinitionRun;

static DefinitionRun run_from(const Definition *first, const Definition *end, SortDepth depth)
{
    const Definition *last = first;
    while (last + 1 < end && compare_to_depth(first, last + 1, depth) == 0)
        last++;
    return (DefinitionRun){first, last};
}

static bool varies(DefinitionRun run, SortDepth depth)
{
    return compare_to_depth(run.first, run.last, depth) != 0;
}

/* The file's name, with as many folders as set it apart from the other files in `rivals`. */
static const char *short_path(DefinitionRun own, DefinitionRun rivals)
{
    const char *path = own.first->file;
    size_t common = 0;
    if (own.first > rivals.first && own.first[-1].file != NULL)
        common = common_tail_bytes(path, own.first[-1].file);
    if (own.last < rivals.last)
        common = MAX(common, common_tail_bytes(path, own.last[1].file));
    const char *slash = memrchr(path, '/', strlen(path) - common);
    return slash != NULL ? slash + 1 : path;
}

void definitions_disambiguate(GArray *definitions, GHashTable *suffixes)
{
    if (definitions->len == 0)
        return;
    g_array_sort(definitions, compare_definitions);
    Definition *all = &g_array_index(definitions, Definition, 0);
    const Definition *end = all + definitions->len;
    DefinitionRun runs[BY_PLACE + 1] = {0};
    uint32_t number = 0;
    for (Definition *at = all; at < end; at++) {
        for (SortDepth depth = BY_NAME; depth <= BY_PLACE; depth++)
            if (at == all || at > runs[depth].last)
                runs[depth] = run_from(at, end, depth);
        number = (at == runs[BY_FILE].first ? 0 : number) + (at == runs[BY_PLACE].first);

        GString *suffix = g_string_new(NULL);
        if (at->parameters != NULL && varies(runs[BY_NAME], BY_PARAMETERS))
            g_string_append(suffix, at->parameters);
        if (at->file != NULL && varies(runs[BY_PARAMETERS], BY_FILE))
            g_string_append_printf(suffix, " (%s)", short_path(runs[BY_FILE], runs[BY_PARAMETERS]));
        if (varies(runs[BY_FILE], BY_PLACE) && (at->place != 0 || at->file != NULL))
            g_string_append_printf(suffix, " #%u", number);
        char *text = g_string_free(suffix, suffix->len == 0);
        if (text != NULL)
            g_hash_table_insert(suffixes, GSIZE_TO_POINTER(at->key), text);
    }
}
