#include "labels.h"

#include <inttypes.h>

uint8_t *labels_index_strings(const Dictionary *dictionary, const char *const *names, size_t count,
                              uint8_t unknown)
{
    uint8_t *indexes = g_new(uint8_t, dictionary_string_count(dictionary));
    for (uint32_t id = 0; id < dictionary_string_count(dictionary); id++) {
        indexes[id] = unknown;
        for (size_t i = 0; i < count; i++)
            if (strcmp(names[i], dictionary_string(dictionary, id)) == 0)
                indexes[id] = (uint8_t)i;
    }
    return indexes;
}

const char *label_value_text(const ProfileLabel *label, const Dictionary *dictionary,
                             uint64_t value, GString *scratch)
{
    if (value == 0)
        return NO_LABEL_VALUE;
    if (label->type == LABEL_STRING)
        return dictionary_string(dictionary, value);
    if (label->type == LABEL_TASK)
        return dictionary_task(dictionary, (uint32_t)value)->thread_name;
    if (label->type == LABEL_STACK) {
        const Frame *leaf =
            dictionary_frame(dictionary, dictionary_stacks(dictionary)[value].frame);
        return frame_function_name(leaf, frame_level_count(leaf) - 1, scratch);
    }
    g_string_printf(scratch, (label->flags & LABEL_HEX) != 0 ? "0x%" PRIx64 : "%" PRIu64, value);
    return scratch->str;
}

bool label_is_rolled_up(const Profile *profile, const char *name)
{
    const int32_t label = name != NULL ? profile_find_label(profile, name) : -1;
    return label < 0 || (profile->labels[label].flags & LABEL_FEW_VALUES) != 0;
}

void filter_add_label(Filter *filter, LabelFilter test)
{
    for (uint32_t i = 0; i < filter->label_count; i++)
        if (label_filter_equal(&filter->labels[i], &test))
            return;
    filter->label_count = MIN(filter->label_count + 1, FILTER_MAX_LABELS);
    filter->labels[filter->label_count - 1] = test;
}

bool label_filter_equal(const LabelFilter *a, const LabelFilter *b)
{
    return strcmp(a->label, b->label) == 0 && g_strcmp0(a->text, b->text) == 0 &&
           a->is_glob == b->is_glob && a->from == b->from && a->to == b->to && a->tid == b->tid;
}
