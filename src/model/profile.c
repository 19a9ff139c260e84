#include "drilltop/model/profile.h"

#include <string.h>

const ProfileLabel *profile_label(const Profile *profile, uint32_t index)
{
    return index < PROFILE_MAX_LABELS && profile->labels[index].name != NULL
               ? &profile->labels[index]
               : NULL;
}

const ProfilePart *profile_part(const Profile *profile, uint32_t index)
{
    return index < PROFILE_MAX_PARTS && profile->parts[index].name != NULL ? &profile->parts[index]
                                                                           : NULL;
}

int32_t profile_find_label(const Profile *profile, const char *name)
{
    for (int32_t i = 0; i < PROFILE_MAX_LABELS && profile->labels[i].name != NULL; i++)
        if (strcmp(profile->labels[i].name, name) == 0)
            return i;
    return -1;
}

int32_t profile_find_typed_label(const Profile *profile, const char *name, LabelType type)
{
    const int32_t index = profile_find_label(profile, name);
    return index >= 0 && profile->labels[index].type == type ? index : -1;
}

int32_t profile_add_label(Profile *profile, const ProfileLabel *label)
{
    for (int32_t i = 0; i < PROFILE_MAX_LABELS; i++) {
        if (profile->labels[i].name == NULL)
            profile->labels[i] = *label;
        if (strcmp(profile->labels[i].name, label->name) == 0)
            return i;
    }
    return -1;
}

static void add_part(Profile *profile, const ProfilePart *part)
{
    for (size_t i = 0; i < PROFILE_MAX_PARTS; i++) {
        if (profile->parts[i].name == NULL)
            profile->parts[i] = *part;
        if (strcmp(profile->parts[i].name, part->name) == 0)
            return;
    }
}

void profile_merge(Profile *profile, const Profile *other)
{
    const ProfileLabel *label;
    for (uint32_t i = 0; (label = profile_label(other, i)) != NULL; i++) {
        const int32_t index = profile_add_label(profile, label);
        if (index >= 0 && (label->flags & LABEL_FEW_VALUES) == 0)
            profile->labels[index].flags &= ~(uint32_t)LABEL_FEW_VALUES;
    }
    for (uint32_t i = 0; profile_part(other, i) != NULL; i++)
        add_part(profile, profile_part(other, i));
}

const char *label_type_name(LabelType type)
{
    static const char *const NAMES[] = {"string", "number", "task", "stack"};
    return NAMES[type];
}
