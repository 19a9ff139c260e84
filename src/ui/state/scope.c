#include "scope.h"

Scope scope_narrow(const Scope *scope, const Filter *filter, const char *step)
{
    g_autofree char *trail = g_strconcat(scope->trail != NULL ? scope->trail : "", "\n", NULL);
    g_autofree char *one_line = g_strdelimit(g_strdup(step), "\n", ' ');
    g_autofree char *longer = g_strconcat(trail, one_line, NULL);
    Scope narrow = {scope->profile, scope->window, *filter, g_intern_string(longer)};
    const char **strings[] = {
        &narrow.filter.process, &narrow.filter.comm,     &narrow.filter.cgroup,
        &narrow.filter.module,  &narrow.filter.function, &narrow.filter.function_module,
        &narrow.filter.line,    &narrow.filter.object,   &narrow.filter.object_module};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_intern_string(*strings[i]);
    for (LabelFilter *test = narrow.filter.labels;
         test < narrow.filter.labels + filter->label_count; test++) {
        test->label = g_intern_string(test->label);
        test->text = g_intern_string(test->text);
    }
    return narrow;
}

Query scope_query(const Scope *scope, const Store *store)
{
    Query query = {store_find_profile(store, NULL), scope->window, scope->filter};
    query_select(&query, store, scope->profile);
    return query;
}

static bool same_labels(const Filter *a, const Filter *b)
{
    for (uint32_t i = 0; i < a->label_count && a->label_count == b->label_count; i++)
        if (!label_filter_equal(&a->labels[i], &b->labels[i]))
            return false;
    return a->label_count == b->label_count;
}

static bool same_filter(const Filter *a, const Filter *b)
{
    return same_labels(a, b) && a->pid == b->pid && a->tid == b->tid && a->cpu == b->cpu &&
           a->process_start_ns == b->process_start_ns && a->process == b->process &&
           a->comm == b->comm && a->cgroup == b->cgroup && a->module == b->module &&
           a->line == b->line && a->code_start == b->code_start && a->code_end == b->code_end &&
           a->object == b->object && a->object_module == b->object_module &&
           a->function == b->function && a->function_module == b->function_module;
}

bool scope_same_samples(const Scope *a, const Scope *b)
{
    return a->profile == b->profile && same_filter(&a->filter, &b->filter);
}

bool scope_same_window_and_filter(const Scope *a, const Scope *b)
{
    return a->window.from_ns == b->window.from_ns && a->window.to_ns == b->window.to_ns &&
           same_filter(&a->filter, &b->filter);
}

const char *scope_last_step(const Scope *scope)
{
    return scope->trail != NULL ? strrchr(scope->trail, '\n') + 1 : NULL;
}
