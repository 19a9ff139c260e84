/* The options that name a label, --by and --where, checked against the recording's descriptions. */
#include "printout.h"

#include "../options/values.h"

static void list_labels(const Profile *profile, GPtrArray *names)
{
    const ProfileLabel *label;
    for (uint32_t i = 0; (label = profile_label(profile, i)) != NULL; i++)
        if ((label->flags & LABEL_HIDDEN) == 0 &&
            !g_ptr_array_find_with_equal_func(names, label->name, g_str_equal, NULL))
            g_ptr_array_add(names, (char *)label->name);
}

/* The name as the list spells it, or NULL. */
static const char *find_name(const GPtrArray *names, const char *typed)
{
    for (guint i = 0; i < names->len; i++)
        if (g_ascii_strcasecmp(names->pdata[i], typed) == 0)
            return names->pdata[i];
    return NULL;
}

/* The first of the store's profiles that has the label, or NULL. */
static const Profile *find_owner(const Store *store, const char *typed)
{
    const Profile *profile = NULL;
    for (uint32_t i = 0; (profile = store_profile(store, i)) != NULL; i++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        list_labels(profile, names);
        if (find_name(names, typed) != NULL)
            break;
    }
    return profile;
}

/*
 * Replaces `*name` by the label's own spelling. It looks in the profile or, if that is NULL, in
 * all. `others` are further choices for the message to list, and may be NULL.
 */
static bool choose_label(const Store *store, const Profile *profile, const char *const *others,
                         const char **name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; others != NULL && others[i] != NULL; i++)
        g_ptr_array_add(names, (char *)others[i]);
    for (uint32_t i = 0; store_profile(store, i) != NULL; i++)
        if (profile == NULL || profile == store_profile(store, i))
            list_labels(store_profile(store, i), names);
    if (find_name(names, *name) != NULL) {
        *name = find_name(names, *name);
        return true;
    }
    const Profile *owner = find_owner(store, *name);
    if (owner != NULL && profile != NULL)
        return error_set(error, ERROR_USAGE, "%s has no label '%s', but %s has: add --event %s",
                         profile->name, *name, owner->name, owner->name);
    if (names->len == 0)
        return error_set(error, ERROR_USAGE,
                         "%s has no labels; drilltop info lists those of each profile",
                         profile != NULL ? profile->name : "the recording");
    g_ptr_array_add(names, NULL);
    return value_choose(others != NULL ? "grouping" : "label", *name,
                        (const char *const *)names->pdata, &(uint32_t){0}, error);
}

bool printout_check_labels(const Store *store, const Profile *profile, Filter *filter,
                           GError **error)
{
    for (uint32_t i = 0; i < filter->label_count; i++)
        if (filter->labels[i].is_glob &&
            !choose_label(store, profile, NULL, &filter->labels[i].label, error))
            return false;
    return true;
}

GroupBy printout_group(const char *name)
{
    GroupBy group = GROUP_FUNCTION;
    while (name != NULL && group < GROUP_LABEL &&
           g_ascii_strcasecmp(name, group_name(group, NULL)) != 0)
        group++;
    return group;
}

bool printout_choose_group_label(Printout *printout, GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (GroupBy each = 0; each < GROUP_LABEL; each++)
        g_ptr_array_add(groups, (char *)group_name(each, NULL));
    for (size_t i = 0; printout->other_groups != NULL && printout->other_groups[i] != NULL; i++)
        g_ptr_array_add(groups, (char *)printout->other_groups[i]);
    g_ptr_array_add(groups, NULL);
    Query *query = &printout->window.query;
    query->group_label = printout->options->by;
    return choose_label(printout->window.store, query->profile, (const char *const *)groups->pdata,
                        &query->group_label, error);
}
