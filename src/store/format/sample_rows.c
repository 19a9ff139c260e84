#include "sample_rows.h"

#include "version1.h"

static void replace_unknown_ids(Rows *rows, uint32_t column, uint64_t limit, uint64_t missing)
{
    if (!rows_have(rows, column))
        return;
    uint64_t *ids = rows_edit(rows, column);
    const uint32_t count = rows->count;
    for (uint32_t i = 0; i < count; i++) {
        if (G_UNLIKELY(ids[i] >= limit))
            ids[i] = missing;
    }
}

static void check_ids(Rows *rows, uint32_t column, LabelType type, const Dictionary *dictionary)
{
    if (type == LABEL_STRING)
        replace_unknown_ids(rows, column, dictionary_string_count(dictionary), STRING_MISSING);
    else if (type == LABEL_TASK)
        replace_unknown_ids(rows, column, dictionary_task_count(dictionary), 0);
    else if (type == LABEL_STACK)
        replace_unknown_ids(rows, column, dictionary_stack_count(dictionary), STACK_MISSING);
}

SampleBlock sample_rows_resolve(Rows *rows, const Chunk *chunk, const Profile *profile,
                                const Dictionary *dictionary)
{
    if (chunk_info(chunk)->version_1)
        version1_upgrade_rows(rows, profile, dictionary);
    check_ids(rows, COLUMN_STACK, LABEL_STACK, dictionary);
    check_ids(rows, COLUMN_TASK, LABEL_TASK, dictionary);
    for (uint32_t i = 0; profile_label(profile, i) != NULL; i++)
        check_ids(rows, COLUMN_FIRST_LABEL + i, profile->labels[i].type, dictionary);

    const uint64_t *const *columns = rows->columns;
    const bool rolled_up = chunk_kind_is_rollup(chunk_info(chunk)->kind);
    SampleBlock block = {
        .count = rows->count,
        .time_ns = columns[COLUMN_TIME],
        .weight = columns[COLUMN_WEIGHT],
        .stack = columns[COLUMN_STACK],
        .task = columns[COLUMN_TASK],
        .cpu = columns[COLUMN_CPU],
        .thinned = columns[COLUMN_FLAGS],
        .span_ns = columns[COLUMN_SPAN],
        .samples = rolled_up ? columns[COLUMN_SAMPLES] : NULL,
        .spread = columns[COLUMN_SPREAD],
    };
    memcpy(block.labels, &columns[COLUMN_FIRST_LABEL], sizeof block.labels);
    return block;
}
