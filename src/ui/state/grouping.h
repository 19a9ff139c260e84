/* How a table of hotspots or of changes groups its rows: in a built-in way, or by a label. */
#pragma once

#include "drilltop/query/hotspots.h"

typedef struct {
    GroupBy by;
    const ProfileLabel *label; /* for GROUP_LABEL; else NULL */
} Grouping;

/* Steps through the built-in groupings up to `last`, and then through the profile's labels. */
void grouping_next(Grouping *grouping, GroupBy last, const Profile *profile);
/* Call it when the profile may have changed. One that lacks the label is grouped by function. */
void grouping_set_profile(Grouping *grouping, const Profile *profile);

/* The caller frees these three. The heading over the names: "module", "size (block size...)". */
char *grouping_title(Grouping grouping);
/* The row's name, with a number of bytes written as "4.00 KiB". */
char *grouping_value(Grouping grouping, const Hotspot *row);
/* The step in the trail for narrowing to a row of this name: "size=4.00 KiB". */
char *grouping_step(Grouping grouping, const char *name);
