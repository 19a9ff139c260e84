/* The kernel of a capture that was made elsewhere or earlier. */
#pragma once

#include "drilltop/image/image.h"

typedef struct {
    AddressRange range;
    char *name; /* "[ext4]" */
} KernelModule;

typedef struct {
    const char *kallsyms_path; /* of the same build; NULL where there is none */
    uint64_t shift;            /* from the capture's addresses to that list's, modulo 2^64 */
    bool same_boot;            /* so the list holds for modules too */
    const KernelModule *modules;
    size_t module_count;
} RecordedKernel;
