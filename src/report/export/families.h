/* Metrics as Prometheus has them: families named in base units, whose series differ by labels. */
#pragma once

#include "drilltop/report/export.h"

typedef struct {
    const Metric *metric;
    char *name;       /* its family's */
    char *help;       /* the same; escaped */
    char *labels;     /* "{key="value",…}", or "" */
    double factor;    /* from the metric's unit to the family's */
    const char *unit; /* NULL for a plain number */
} FamilyMember;

/* A FamilyMember for each metric, those of one family together. No two are the same series. */
GArray *families_list(const Export *export);
/* The export's own labels alone, spelled as a member's, for the caller to free. */
char *families_common_labels(const Export *export);
