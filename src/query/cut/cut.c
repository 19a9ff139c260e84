#include "drilltop/query/cut.h"

#include "../filter/matcher.h"
#include "drilltop/base/error.h"
#include "drilltop/base/suggest.h"
#include "drilltop/query/save.h"

#define CGROUP_PREFIX "cgroup."

typedef struct {
    const Cut *cut;
    Filter filter;       /* the cut's `comm` and `cgroup` */
    GHashTable *cgroups; /* of the chosen tasks, spelled as in metrics' names */
    GHashTable *names;   /* of the other processes */
} CutSelection;

static bool has_task(const Task *task, void *user)
{
    const CutSelection *selection = user;
    const Cut *cut = selection->cut;
    bool listed = cut->pid_count == 0;
    for (size_t i = 0; i < cut->pid_count; i++)
        listed = listed || cut->pids[i] == task->pid;
    return listed && matcher_task_fits(&selection->filter, task);
}

/* A cgroup's name tells which other services and containers the machine runs. */
static bool has_metric(const Metric *metric, void *user)
{
    if (!g_str_has_prefix(metric->name, CGROUP_PREFIX))
        return true;
    g_autofree char *path = g_strdup(metric->name + strlen(CGROUP_PREFIX));
    char *end =
        g_str_has_suffix(path, ".throttled") ? strrchr(path, '.') : g_strrstr(path, ".pressure.");
    if (end != NULL)
        *end = '\0';
    return g_hash_table_contains(((const CutSelection *)user)->cgroups, path);
}

static void note_task(G_GNUC_UNUSED const Usage *usage, const Task *task, void *user)
{
    const CutSelection *selection = user;
    const bool below_root = task->cgroup[0] == '/' && task->cgroup[1] != '\0';
    if (has_task(task, user))
        g_hash_table_add(selection->cgroups, g_strdup(task->cgroup + below_root));
    else
        g_hash_table_add(selection->names, g_strdup(task->process_name));
}

static bool note_tasks(const Dictionary *dictionary, void *user)
{
    for (uint32_t id = 1; id < dictionary_task_count(dictionary); id++)
        note_task(NULL, dictionary_task(dictionary, id), user);
    return true;
}

static char *describe_selection(const Cut *cut)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < cut->pid_count; i++)
        g_string_append_printf(text, "%s%d", i == 0 ? " pid " : ",", cut->pids[i]);
    if (cut->comm != NULL)
        g_string_append_printf(text, " comm %s", cut->comm);
    if (cut->cgroup != NULL)
        g_string_append_printf(text, " cgroup %s", cut->cgroup);
    return g_strchug(g_string_free(text, false));
}

/* NULL where the cut tests no label. */
static char *describe_labels(const Cut *cut)
{
    if (cut->label_count == 0)
        return NULL;
    GString *text = g_string_new("Cut to the samples with");
    for (uint32_t i = 0; i < cut->label_count; i++)
        g_string_append_printf(text, " %s=%s", cut->labels[i].label, cut->labels[i].text);
    return g_string_free(g_string_append_c(text, '.'), false);
}

static bool refuse_selection(const CutSelection *selection, const char *scope, GError **error)
{
    g_autofree const char **names = (void *)g_hash_table_get_keys_as_array(selection->names, NULL);
    const char *comm = selection->cut->comm;
    g_autofree char *hint = comm != NULL ? suggest_names(comm, names) : g_strdup("");
    return error_set(error, ERROR_USAGE, "the window has no process with %s%s", scope,
                     hint[0] != '\0' ? hint : "; drilltop processes lists them");
}

/* The warnings themselves may name other processes, but that there were some must not be lost. */
static char *describe_warnings(const Store *store)
{
    uint32_t count = 0;
    for (uint32_t i = 0; store_notice(store, i) != NULL; i++)
        count += store_notice(store, i)->warning;
    return count == 0 ? NULL
                      : g_strdup_printf("The source of this cut had %u warning%s, left out since "
                                        "warnings can name other processes.",
                                        count, count == 1 ? "" : "s");
}

bool cut_save(Store *store, const Cut *cut, const char *path, bool overwrite, GError **error)
{
    Excerpt excerpt = {cut->window, .arguments = cut->arguments, .labels = cut->labels,
                       .label_count = cut->label_count};
    g_autofree char *tests = describe_labels(cut);
    g_autofree char *scope = describe_selection(cut);
    excerpt.notices = &(Notice){tests, false};
    excerpt.notice_count = tests != NULL;
    if (scope[0] == '\0')
        return store_save_excerpt(store, &excerpt, path, overwrite, error);

    g_autoptr(GHashTable) cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    CutSelection selection = {cut, FILTER_NONE, cgroups, names};
    selection.filter.comm = cut->comm;
    selection.filter.cgroup = cut->cgroup;
    store_each_dictionary(store, cut->window, &(DictionaryVisitor){note_tasks}, &selection);
    store_each_usage(store, cut->window, note_task, &selection);
    if (g_hash_table_size(cgroups) == 0)
        return refuse_selection(&selection, scope, error);

    g_autofree char *about = g_strdup_printf(
        "Cut to %s. Counters and lost samples are still those of the whole machine.", scope);
    g_autofree char *warnings = describe_warnings(store);
    Notice notices[3] = {{about, false}};
    excerpt.notice_count = 1;
    if (tests != NULL)
        notices[excerpt.notice_count++] = (Notice){tests, false};
    if (warnings != NULL)
        notices[excerpt.notice_count++] = (Notice){warnings, true};
    const Subset subset = {has_task, has_metric, &selection, scope};
    excerpt.subset = &subset;
    excerpt.notices = notices;
    return store_save_excerpt(store, &excerpt, path, overwrite, error);
}
