/* Names in the kernel, its modules and its BPF programs. Any thread may ask for them. */
#pragma once

#include "drilltop/symbol/recorded.h"
#include "tables/naming_builder.h"

typedef struct KernelNames KernelNames;

/* `proc` is the folder that holds kallsyms and modules. Neither is read until a name is wanted. */
KernelNames *kernel_names_new(const char *proc);
void kernel_names_free(KernelNames *kernel);
/* Whether names were left out for lack of memory. */
bool kernel_names_are_incomplete(KernelNames *kernel);
/* Before any name is wanted: names are for that kernel instead. It borrows `recorded`. */
void kernel_names_set_recorded(KernelNames *kernel, const RecordedKernel *recorded);

/* Code that the kernel has generated since kallsyms was read. */
void kernel_names_add(KernelNames *kernel, uint64_t start, uint32_t size_bytes, const char *name);

void kernel_names_find(KernelNames *kernel, uint64_t address, uint64_t now_ns,
                       NamingBuilder *builder);
/* The address `offset` into a function of that name that is long enough, or 0. */
uint64_t kernel_names_address(KernelNames *kernel, const char *function, uint64_t offset,
                              uint64_t now_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelNames, kernel_names_free)
