#include "scope.h"

Scope scope_narrow(const Scope *scope, const Filter *filter, const char *step)
{
    g_autofree char *trail = g_strconcat(scope->trail != NULL ? scope->trail : "", "\n", NULL);
    g_autofree char *one_line = g_strdelimit(g_strdup(step), "\n", ' ');
    g_autofree char *longer = g_strconcat(trail, one_line, NULL);
    Scope narrow = {scope->profile, scope->window, *filter, g_intern_string(longer)};
    const char **strings[] = {
        &narrow.filter.process, &narrow.filter.comm,        &narrow.filter.cgroup,
        &narrow.filter.module,  &narrow.filter.function,    &narrow.filter.function_module,
        &narrow.filter.line,    &narrow.filter.data.object, &narrow.filter.data.module};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        *strings[i] = g_intern_string(*strings[i]);
    return narrow;
}

Query scope_query(const Scope *scope, const Store *store)
{
    Query query = {store_find_profile(store, NULL), scope->window, scope->filter};
    query_select(&query, store, scope->profile);
    return query;
}

static bool same_data(const DataFilter *a, const DataFilter *b)
{
    return a->object == b->object && a->module == b->module && a->start == b->start &&
           a->end == b->end && a->from_cycles == b->from_cycles && a->to_cycles == b->to_cycles &&
           a->levels == b->levels;
}

static bool same_filter(const Filter *a, const Filter *b)
{
    return same_data(&a->data, &b->data) && a->pid == b->pid && a->tid == b->tid &&
           a->cpu == b->cpu && a->process_start_ns == b->process_start_ns &&
           a->process == b->process && a->comm == b->comm && a->cgroup == b->cgroup &&
           a->module == b->module && a->line == b->line && a->code_start == b->code_start &&
           a->code_end == b->code_end && a->with_flags == b->with_flags &&
           a->without_flags == b->without_flags && a->function == b->function &&
           a->function_module == b->function_module;
}

bool scope_same_samples(const Scope *a, const Scope *b)
{
    return a->profile == b->profile && same_filter(&a->filter, &b->filter);
}

bool scope_same_stretch(const Scope *a, const Scope *b)
{
    return a->window.from_ns == b->window.from_ns && a->window.to_ns == b->window.to_ns &&
           same_filter(&a->filter, &b->filter);
}

const char *scope_last_step(const Scope *scope)
{
    return scope->trail != NULL ? strrchr(scope->trail, '\n') + 1 : NULL;
}
