#include "drilltop/model/data.h"

const char *const ACCESS_NAMES[] = {"other", "fault", "load", "store"};
const char *const LEVEL_NAMES[] = {"unknown",     "L1",  "fill buffer", "L2",     "L3",
                                   "other cache", "RAM", "remote RAM",  "device", "missed"};
const char *const REGION_NAMES[] = {"unknown", "global", "heap", "block",
                                    "stack",   "file",   "anon", "kernel"};

void profile_add_data_labels(Profile *profile, bool with_cache)
{
    static const ProfileLabel LABELS[] = {
        {REGION_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "the kind of memory that was touched"},
        {OBJECT_LABEL, LABEL_STACK, 0, "the global variable, or who allocated the heap block"},
        {FILE_LABEL, LABEL_STRING, 0, "the mapped file"},
        {ADDRESS_LABEL, LABEL_NUMBER, LABEL_MANY_VALUES | LABEL_HEX, "the data's address"},
        {ACCESS_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "fault, load or store"},
        {LEVEL_LABEL, LABEL_STRING, LABEL_FEW_VALUES, "the cache or memory that had the data"},
        {LATENCY_LABEL, LABEL_NUMBER, LABEL_MANY_VALUES, "the cycles that the access took"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(LABELS) - (with_cache ? 0 : 2); i++)
        profile_add_label(profile, &LABELS[i]);
}
