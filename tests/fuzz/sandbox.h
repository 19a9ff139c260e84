/*
 * The files that drilltop can see while a target runs. Inputs name paths, and no run may depend on
 * or touch the machine that it is on, so the linker sends drilltop's calls that open files here.
 */
#pragma once

#include <stddef.h>

/* Where the library that is built from specimen.c appears. */
#define SANDBOX_SPECIMEN "/lib/libspecimen.so"

/* From here on, only the files below exist. */
void sandbox_enter(void);
void sandbox_leave(void);

/* The path of a file in a temporary folder that is removed at exit. It is never freed. */
const char *sandbox_path(const char *name);
/* Writes that file in place, with the folders above it, and returns its path. */
const char *sandbox_put(const char *name, const void *bytes, size_t size_bytes);
/* Until the target returns, every path under /proc and /sys leads to this file. */
void sandbox_set_kernel_file(const char *path);
