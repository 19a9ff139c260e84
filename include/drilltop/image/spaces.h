/*
 * The address spaces of all processes. One thread owns them and feeds them perf's records in time
 * order, so they show the mappings as of the record being handled, even for a process that has
 * since exited.
 *
 * A space lists a process's executable mappings; regions.h adds its data mappings. A mapping's
 * displacement is what to add to a run-time address to get the address in its image. A file is
 * opened when an address first falls in it, and is shared between processes through a cache with a
 * bounded number of descriptors. A round is one call of spaces_tidy.
 */
#pragma once

#include "drilltop/image/image.h"

typedef struct Spaces Spaces;
typedef struct Space Space;

/* What PERF_RECORD_MMAP2 says. It holds either a build id or the device and inode. */
typedef struct {
    uint64_t time_ns; /* 0 where unknown */
    uint64_t start;
    uint64_t size_bytes;
    uint64_t file_offset;
    const char *path; /* as the kernel spells it: "//anon", "[vdso]", "/bin/x (deleted)" */
    uint32_t device_major;
    uint32_t device_minor;
    uint64_t inode;
    uint64_t inode_generation; /* 0 where unknown */
    const uint8_t *build_id;
    size_t build_id_bytes; /* 0 where there is none */
} MapEvent;

/* The image that a run-time address falls in, and the address within that image. */
typedef struct {
    Image *image; /* never NULL; borrowed until spaces_tidy */
    uint64_t address;
    AddressRange mapping; /* run-time addresses that share this image and displacement */
} ImageAddress;

/* Where to find the files of an imported capture, which was made elsewhere or earlier. */
typedef struct {
    const char *cache_folder;  /* perf's, with copies of files by build id */
    const char *vdso_build_id; /* NULL where unknown */
    bool has_own_vdso;         /* it was made under the kernel that runs here */
    uint64_t clock_offset_ns;  /* from its times to CLOCK_MONOTONIC, modulo 2^64 */
    uint64_t *overflows;       /* counts the times that a process loses its mappings to a limit */
} RecordedFiles;

typedef bool (*ProcessCheck)(int32_t pid, void *user);

Spaces *spaces_new(void);
/* These never look at this machine's processes: `runs` says which remain. It borrows `files`. */
Spaces *spaces_new_recorded(const RecordedFiles *files, ProcessCheck runs, void *user);
void spaces_free(Spaces *spaces);
/* Without this, only the files that were mapped are read. */
void spaces_set_search(Spaces *spaces, FileSearch search);
const FileSearch *spaces_search(const Spaces *spaces);

/*
 * Reads /proc/PID/maps now. Call it, after enabling events, for processes that already run. Any
 * other unknown process is read when first met, by which time it may be gone.
 */
void spaces_load(Spaces *spaces, int32_t pid);

/* PERF_RECORD_FORK. A new thread, whose pid is its parent's, changes nothing. */
void spaces_fork(Spaces *spaces, int32_t pid, int32_t parent_pid);
/* PERF_RECORD_COMM with PERF_RECORD_MISC_COMM_EXEC. */
void spaces_exec(Spaces *spaces, int32_t pid);
/* An executable mapping, which replaces whatever it overlaps. */
void spaces_map(Spaces *spaces, int32_t pid, const MapEvent *event);
/* PERF_RECORD_EXIT of any thread. The space stays until the whole process has gone. */
void spaces_exit(Spaces *spaces, int32_t pid);
/* Records were lost, so each process that still runs is read again when next met. */
void spaces_lost(Spaces *spaces);

/* Call about once a second. Frees dead processes, unused images and idle descriptors. */
void spaces_tidy(Spaces *spaces);

/* Never NULL; borrowed until the next spaces_ call. */
Space *spaces_find(Spaces *spaces, int32_t pid);
ImageAddress space_locate(Space *space, uint64_t address);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spaces, spaces_free)
