#include "module_names.h"

#include <string.h>

struct ModuleNames {
    GStringChunk *strings;
    GHashTable *paths;  /* from a path, and from "BUILD_ID NAME", to the path that stands for it */
    GHashTable *chosen; /* those paths, by address */
    GHashTable *ends;   /* from each end of them that follows a slash to how many have it */
};

ModuleNames *module_names_new(GStringChunk *strings)
{
    ModuleNames *names = g_new(ModuleNames, 1);
    *names = (ModuleNames){strings, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_hash_table_new(NULL, NULL), g_hash_table_new(g_str_hash, g_str_equal)};
    return names;
}

void module_names_free(ModuleNames *names)
{
    g_hash_table_unref(names->paths);
    g_hash_table_unref(names->chosen);
    g_hash_table_unref(names->ends);
    g_free(names);
}

static guint count_of(const ModuleNames *names, const char *end)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(names->ends, end));
}

const char *module_names_add(ModuleNames *names, const Module *module)
{
    if (module->path[0] != '/' || g_str_has_suffix(module->path, "/"))
        return g_string_chunk_insert_const(names->strings, module_name(module));
    char *path = g_hash_table_lookup(names->paths, module->path);
    if (path != NULL)
        return path;
    g_autofree char *build = g_strconcat(module->build_id, " ", module_name(module), NULL);
    path = g_hash_table_lookup(names->paths, build);
    if (path == NULL) {
        path = g_string_chunk_insert_const(names->strings, module->path);
        g_hash_table_add(names->chosen, path);
        for (char *slash = path; slash != NULL; slash = strchr(slash + 1, '/'))
            g_hash_table_insert(names->ends, slash + 1,
                                GUINT_TO_POINTER(count_of(names, slash + 1) + 1));
    }
    g_hash_table_insert(names->paths, g_strdup(module->path), path);
    if (module->build_id[0] != '\0')
        g_hash_table_insert(names->paths, g_steal_pointer(&build), path);
    return path;
}

const char *module_names_shorten(ModuleNames *names, const char *path)
{
    if (!g_hash_table_contains(names->chosen, path))
        return path;
    for (const char *slash = strrchr(path, '/'); slash != NULL;
         slash = memrchr(path, '/', (size_t)(slash - path)))
        if (count_of(names, slash + 1) == 1)
            return g_string_chunk_insert_const(names->strings, slash + 1);
    return path;
}
