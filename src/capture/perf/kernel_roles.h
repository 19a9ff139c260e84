/* Classifies kernel functions by name, to tell from a stack what a thread was doing or awaiting. */
#pragma once

#include "drilltop/base/idmap.h"
#include "drilltop/symbol/symbolizer.h"

typedef enum {
    KERNEL_ROLE_INTERRUPT = 1 << 0,
    KERNEL_ROLE_KERNEL_THREAD = 1 << 1,
    KERNEL_ROLE_NO_USER_STACK = 1 << 2, /* exit or exec, which tear the address space down */
    KERNEL_ROLE_SCHEDULER = 1 << 3,
    KERNEL_ROLE_DISK_WAIT = 1 << 4,
    KERNEL_ROLE_FILESYSTEM = 1 << 5,
    KERNEL_ROLE_FUTEX = 1 << 6,
    KERNEL_ROLE_LOCK = 1 << 7, /* the kernel's own, or a file's */
} KernelRole;

typedef struct {
    Symbolizer *symbolizer;
    IdMap by_address; /* a cache */
} KernelRoles;

KernelRoles *kernel_roles_new(Symbolizer *symbolizer);
void kernel_roles_free(KernelRoles *roles);

/* The KernelRole bits of a function, or 0. */
uint32_t kernel_roles_of_function(const char *name);

/* The same for the function that holds a kernel address. */
uint32_t kernel_roles_at(KernelRoles *roles, uint64_t address);

/* The roles of all kernel frames in a perf callchain. */
uint32_t kernel_roles_in(KernelRoles *roles, const uint64_t *callchain, size_t length);
