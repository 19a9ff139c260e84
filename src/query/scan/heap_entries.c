#include "heap_entries.h"

#include "../filter/labels.h"

void entry_reader_begin(EntryReader *reader, const Profile *profile, const Dictionary *dictionary)
{
    reader->profile = profile;
    reader->entry = profile_find_typed_label(profile, ENTRY_LABEL, LABEL_STRING);
    reader->cohort = profile_find_typed_label(profile, COHORT_LABEL, LABEL_NUMBER);
    reader->peak = profile_find_typed_label(profile, PEAK_LABEL, LABEL_NUMBER);
    g_free(reader->entries);
    reader->entries =
        labels_index_strings(dictionary, ENTRY_NAMES, ENTRY_KIND_COUNT, ENTRY_KIND_COUNT);
}

void entry_reader_clear(EntryReader *reader)
{
    g_clear_pointer(&reader->entries, g_free);
}

HeapEntry entry_kind(const EntryReader *reader, const SampleBlock *block, size_t index)
{
    return reader->entries[sample_label(block, reader->entry, index)];
}

CohortKey entry_cohort(const EntryReader *reader, const SampleBlock *block, size_t index)
{
    const RunSpan *run_span = store_run_span_at(reader->store, block->time_ns[index]);
    return (CohortKey){sample_label(block, reader->cohort, index),
                       run_span != NULL ? run_span->number : 0};
}

const Profile *entries_of_cohorts(const Store *store)
{
    const Profile *profile = NULL;
    for (uint32_t i = 0; (profile = store_profile(store, i)) != NULL; i++)
        if (profile->total == TOTAL_NEVER_RELEASED)
            break;
    return profile;
}
