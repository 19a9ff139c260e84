#include "drilltop/model/heap.h"

const char *const ENTRY_NAMES[] = {"", "release", "exit", "later release", "peak", "shared peak"};

void profile_add_heap_labels(Profile *profile)
{
    static const ProfileLabel LABELS[] = {
        {SIZE_LABEL, LABEL_NUMBER, LABEL_FEW_VALUES | LABEL_BYTES,
         "block size, rounded up to a power of two"},
        {COHORT_LABEL, LABEL_NUMBER, LABEL_MANY_VALUES, "blocks that were allocated together"},
        {ENTRY_LABEL, LABEL_STRING, LABEL_HIDDEN},
        {PEAK_LABEL, LABEL_NUMBER, LABEL_HIDDEN},
    };
    for (size_t i = 0; i < (profile->total == TOTAL_SUM ? 1 : G_N_ELEMENTS(LABELS)); i++)
        profile_add_label(profile, &LABELS[i]);
}
