#include "targets.h"

#include <stdlib.h>

#include "../preload/program.h"
#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"
#include "drilltop/base/text.h"
#include "drilltop/symbol/entries.h"

typedef struct {
    GArray *targets;
    const char *pattern;
    Image *image;
    bool matched;
    char *indirect;    /* the name of an IFUNC that matched */
    GHashTable *names; /* of all others, for suggestions */
} TargetSearch;

static void add_path(GPtrArray *files, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    Image *image = real != NULL ? image_new_from_path(real, NULL) : NULL;
    if (image != NULL)
        g_ptr_array_add(files, image);
}

/* Only the program's own loader knows which libraries it will get. It runs none of their code. */
void targets_add_program(GPtrArray *files, const char *program)
{
    g_autofree char *path = NULL;
    g_autoptr(ElfFile) file = program_open(program, &path);
    g_autofree char *real = file != NULL ? realpath(path, NULL) : NULL;
    if (real == NULL)
        return;
    add_path(files, real);
    g_autofree char *loader = program_loader(file);
    g_autofree char *listing = NULL;
    if (loader == NULL ||
        !g_spawn_sync(NULL, (char *[]){loader, (char[]){"--list"}, real, NULL}, NULL,
                      G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL, NULL))
        return;
    g_autoptr(GPtrArray) libraries = program_listed_libraries(listing);
    for (guint i = 0; i < libraries->len; i++)
        add_path(files, libraries->pdata[i]);
}

void targets_add_process(GPtrArray *files, Spaces *spaces, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    spaces_load(spaces, pid);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const uint64_t start = g_ascii_strtoull(*line, NULL, 16);
        Image *image = space_locate(spaces_find(spaces, pid), start).image;
        if (image_module(image)->kind == MODULE_FILE && !g_ptr_array_find(files, image, NULL))
            g_ptr_array_add(files, image_ref(image));
    }
}

static void clear_target(void *data)
{
    CountTarget *target = data;
    image_unref(target->image);
    g_free(target->name);
}

static bool is_same_file(const Image *a, const Image *b)
{
    return strcmp(image_module(a)->path, image_module(b)->path) == 0 &&
           strcmp(image_module(a)->build_id, image_module(b)->build_id) == 0;
}

/* An exact name always matches, even if it holds characters that are special in a glob. */
static bool matches(const char *pattern, const FunctionEntry *entry)
{
    return strcmp(pattern, entry->name) == 0 || strcmp(pattern, entry->symbol) == 0 ||
           text_matches_glob(entry->name, pattern);
}

static void visit_function(const FunctionEntry *entry, void *user)
{
    TargetSearch *search = user;
    if (!matches(search->pattern, entry)) {
        g_hash_table_add(search->names, g_strdup(entry->name));
        return;
    }
    if (entry->indirect) {
        if (search->indirect == NULL)
            search->indirect = g_strdup(entry->name);
        return;
    }
    search->matched = true;
    for (guint i = 0; i < search->targets->len; i++) {
        const CountTarget *known = &g_array_index(search->targets, CountTarget, i);
        if (known->address == entry->address && is_same_file(known->image, search->image))
            return;
    }
    if (search->targets->len > TARGETS_MAX)
        return;
    const CountTarget target = {image_ref(search->image), entry->address, g_strdup(entry->name)};
    g_array_append_val(search->targets, target);
}

static bool check_matches(const TargetSearch *search, const GPtrArray *files, Sink *sink,
                          GError **error)
{
    const char *pattern = search->pattern;
    if (search->targets->len > TARGETS_MAX)
        return error_set(error, ERROR_USAGE,
                         "--count takes at most %d functions, and '%s' goes past that; narrow it, "
                         "as in ./FILE:GLOB, or use --calls",
                         TARGETS_MAX, pattern);
    if (search->indirect != NULL) {
        g_autofree char *text = g_strdup_printf(
            "--count cannot count %s: it is an IFUNC, whose symbol only chooses a variant for this "
            "CPU; count the variant that the `cpu` profile shows, which takes the library's debug "
            "symbols",
            search->indirect);
        /* An older symbol version may match too, and its count would be mistaken for the total. */
        if (!search->matched || strcmp(search->indirect, pattern) == 0)
            return error_set(error, ERROR_FAILED, "%s", text);
        sink_warn(sink, "%s", text);
    }
    if (search->matched)
        return true;
    if (files->len == 0)
        return error_set(error, ERROR_FAILED,
                         "--count finds no program or library to look for '%s' in; check the "
                         "command, the pid or the path",
                         pattern);
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(search->names, NULL);
    g_autofree char *hint = suggest_names(pattern, names);
    return error_set(error, ERROR_FAILED, "there is no function '%s' in %s%s%s", pattern,
                     image_module(files->pdata[0])->path, files->len > 1 ? " or its libraries" : "",
                     hint[0] != '\0' ? hint
                                     : "; it may be inlined, or stripped (see --debug-dir); for "
                                       "one in a plugin or a child, write /path/to/FILE:FUNCTION");
}

static bool add_pattern(GArray *targets, const char *typed, const GPtrArray *files,
                        const SymbolOptions *symbols, Sink *sink, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(typed));
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) named = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
    TargetSearch search = {.targets = targets, .pattern = text, .names = names};
    char *colon = strchr(text, ':');
    if (colon != NULL && colon[1] != ':' && memchr(text, '/', (size_t)(colon - text)) != NULL) {
        *colon = '\0';
        add_path(named, text);
        files = named;
        search.pattern = colon + 1;
    }
    for (guint i = 0; i < files->len; i++) {
        search.image = files->pdata[i];
        entries_visit(search.image, symbols, visit_function, &search);
    }
    const bool found = check_matches(&search, files, sink, error);
    g_free(search.indirect);
    return found;
}

GArray *targets_find(const char *const *patterns, const GPtrArray *files,
                     const SymbolOptions *symbols, Sink *sink, GError **error)
{
    g_autoptr(GArray) targets = g_array_new(false, false, sizeof(CountTarget));
    g_array_set_clear_func(targets, clear_target);
    for (; *patterns != NULL; patterns++)
        if (!add_pattern(targets, *patterns, files, symbols, sink, error))
            return NULL;
    return g_steal_pointer(&targets);
}
