/*
 * A FileLocator lists the processes through which a mapped file can be opened: /proc leads to their
 * deleted files and into their containers. It keeps only pids, because a descriptor of a process's
 * root would keep a container's mounts alive.
 */
#pragma once

#include "drilltop/image/image.h"

#define LOCATOR_MAX_PIDS 8

typedef struct {
    /* The process, then others that probably share its root and may outlive it; 0 ends the list. */
    int32_t pids[LOCATOR_MAX_PIDS];
    AddressRange mapping;  /* in the first of them */
    const char *copy_path; /* where else the file may be, interned; or NULL */
} FileLocator;

/* Tells roots apart, even the same folder in two mount namespaces. */
typedef struct {
    uint64_t mount;
    uint64_t device;
    uint64_t inode;
} RootId;

typedef bool (*FileCheck)(int fd, bool still_mapped, const void *user);

/* Ignores a pid that is there already or does not fit. */
void locator_add(FileLocator *locator, int32_t pid);

/* Whether the first process still has the mapping. */
bool locator_still_maps(const FileLocator *locator);

/* The first file that passes `check`, of all that `path` could mean; or -1. */
int locator_open_mapped(const FileLocator *locator, const char *path, FileCheck check,
                        const void *user);

/* The root of the first process that is still there, or -1. */
int locator_open_root(const FileLocator *locator);

/* The root `wanted`, through any of the processes or our own; or -1. */
int locator_find_root(const FileLocator *locator, RootId wanted);

/* See image_leave_mount. */
void locator_leave_mount(const FileLocator *locator, int fd);

/* Takes FILE_OWN_ROOT too. */
RootId root_id_of(int root_fd);
bool root_id_equal(RootId a, RootId b);
/* Whether the file is on the mount of our own root. Always false before Linux 5.8. */
bool is_on_root_mount(int fd);
