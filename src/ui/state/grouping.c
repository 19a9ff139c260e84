#include "grouping.h"

static Grouping by_label(const Profile *profile, const char *name)
{
    const int32_t index = name != NULL ? profile_find_label(profile, name) : -1;
    return index < 0 ? (Grouping){GROUP_FUNCTION}
                     : (Grouping){GROUP_LABEL, profile_label(profile, (uint32_t)index)};
}

void grouping_next(Grouping *grouping, GroupBy last, const Profile *profile)
{
    const char *label = grouping->label != NULL ? grouping->label->name : NULL;
    *grouping = grouping->by < last ? (Grouping){grouping->by + 1}
                                    : by_label(profile, group_next_label(profile, label));
}

void grouping_set_profile(Grouping *grouping, const Profile *profile)
{
    if (grouping->label != NULL)
        *grouping = by_label(profile, grouping->label->name);
}

char *grouping_title(Grouping grouping)
{
    const ProfileLabel *label = grouping.label;
    if (label != NULL && label->description != NULL && label->description[0] != '\0')
        return g_strdup_printf("%s (%s)", label->name, label->description);
    return g_strdup(label != NULL ? label->name : group_name(grouping.by, NULL));
}

char *grouping_value(Grouping grouping, const Hotspot *row)
{
    guint64 bytes = 0;
    if (grouping.label != NULL && (grouping.label->flags & LABEL_BYTES) != 0 &&
        g_ascii_string_to_unsigned(row->name, 10, 0, G_MAXUINT64, &bytes, NULL))
        return g_strdup(unit_format(UNIT_BYTES, (double)bytes, true).text);
    return g_strdup(row->name);
}

char *grouping_step(Grouping grouping, const char *name)
{
    return grouping.label != NULL ? g_strconcat(grouping.label->name, "=", name, NULL)
                                  : g_strdup(name);
}
