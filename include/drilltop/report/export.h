/* A window's stacks in the formats of other tools. Failed writes are left as in report.h. */
#pragma once

#include <stdio.h>

#include "drilltop/report/window.h"

typedef struct {
    const char *name;
    const char *alias;  /* another name that people know it by */
    const char *suffix; /* of a file in this format */
    bool binary;
    void (*write)(FILE *file, const Window *window);
} Exporter;

/* The first is the default. NULL past the last. */
const Exporter *exporter_at(uint32_t index);
