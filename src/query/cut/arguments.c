#include "arguments.h"

#include <stdlib.h>

#include "drilltop/model/secrets.h"

#define MAX_REMEMBERED 16384

struct ArgumentFilter {
    const Store *store;
    ArgumentPolicy wanted;
    GHashTable *sampled_pids;
    GHashTable *masked; /* by the original line, which row after row repeats */
};

/* A scoped run samples only its own processes. The process table's tasks are those with a user. */
static bool note_sampled_pids(const Dictionary *dictionary, void *pids)
{
    for (uint32_t id = 1; id < dictionary_task_count(dictionary); id++) {
        const Task *task = dictionary_task(dictionary, id);
        if (task->user[0] == '\0' && task->command[0] == '\0')
            g_hash_table_add(pids, GINT_TO_POINTER(task->pid));
    }
    return true;
}

ArgumentFilter *argument_filter_new(Store *store, TimeRange range, ArgumentPolicy wanted)
{
    ArgumentFilter *filter = g_new(ArgumentFilter, 1);
    *filter = (ArgumentFilter){store, wanted, g_hash_table_new(NULL, NULL),
                               g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    store_each_dictionary(store, range, &(DictionaryVisitor){note_sampled_pids},
                          filter->sampled_pids);
    return filter;
}

void argument_filter_free(ArgumentFilter *filter)
{
    g_hash_table_unref(filter->sampled_pids);
    g_hash_table_unref(filter->masked);
    g_free(filter);
}

ArgumentPolicy argument_filter_policy(const ArgumentFilter *filter, const Run *run)
{
    if (filter->wanted == ARGUMENTS_ALL || filter->wanted == ARGUMENTS_UNSTATED)
        return run->arguments != ARGUMENTS_UNSTATED ? run->arguments
               : filter->wanted == ARGUMENTS_ALL    ? ARGUMENTS_ALL
                                                    : ARGUMENTS_MASKED;
    return filter->wanted;
}

char *argument_filter_scope(const ArgumentFilter *filter, const Run *run)
{
    const ArgumentPolicy policy = argument_filter_policy(filter, run);
    if (policy == ARGUMENTS_NONE)
        return run_scope_without_arguments(run);
    return policy == run->arguments || policy == ARGUMENTS_ALL ? g_strdup(run->scope)
                                                               : secrets_mask_line(run->scope);
}

/* `list` is such as "12,34". */
static bool lists_pid(const char *list, int32_t pid)
{
    for (char *end = NULL;; list = end + 1) {
        if (strtol(list, &end, 10) == pid)
            return true;
        if (*end != ',')
            return false;
    }
}

/* `typed` is a folder under the usual mount point, or a path from /proc/PID/cgroup. */
static bool contains_cgroup(const char *typed, const char *cgroup)
{
    static const char *const prefixes[] = {"0::", "/sys/fs/cgroup", "/perf_event/", "/unified/"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        typed += g_str_has_prefix(typed, prefixes[i]) ? strlen(prefixes[i]) : 0;
    g_autofree char *parent = g_build_filename("/", typed, "/", NULL);
    g_autofree char *child = g_strconcat(cgroup, "/", NULL);
    return g_str_has_prefix(child, parent);
}

static bool is_in_scope(const ArgumentFilter *filter, const char *scope, const Task *task)
{
    if (g_hash_table_contains(filter->sampled_pids, GINT_TO_POINTER(task->pid)))
        return true;
    if (g_str_has_prefix(scope, "pid "))
        return lists_pid(scope + strlen("pid "), task->pid);
    if (g_str_has_prefix(scope, "cgroup "))
        return contains_cgroup(scope + strlen("cgroup "), task->cgroup);
    return !g_str_has_prefix(scope, "command ") ||
           strcmp(scope + strlen("command "), task->command) == 0;
}

static const char *mask(const ArgumentFilter *filter, const char *line)
{
    char *masked = g_hash_table_lookup(filter->masked, line);
    if (masked != NULL)
        return masked;
    if (g_hash_table_size(filter->masked) == MAX_REMEMBERED)
        g_hash_table_remove_all(filter->masked);
    masked = secrets_mask_line(line);
    g_hash_table_insert(filter->masked, g_strdup(line), masked);
    return masked;
}

const char *argument_filter_command(const ArgumentFilter *filter, const Usage *usage,
                                    const Task *task)
{
    const RunSpan *run_span = store_run_span_at(filter->store, usage->range.from_ns);
    const Run *run = run_span != NULL ? &run_span->run : store_run(filter->store);
    const ArgumentPolicy policy = argument_filter_policy(filter, run);
    if (policy == ARGUMENTS_NONE || task->command[0] == '\0')
        return NULL;
    if (policy == ARGUMENTS_ALL)
        return task->command;
    /* Masking twice changes nothing, and a row near the edge of a run may be its neighbour's. */
    return run->arguments == ARGUMENTS_MASKED || is_in_scope(filter, run->scope, task)
               ? mask(filter, task->command)
               : NULL;
}
