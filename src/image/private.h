/* The inside of an Image, for the files of this module. */
#pragma once

#include "files/identity.h"
#include "files/layout.h"
#include "files/locator.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef struct ImageTables ImageTables;

/* Whose perf map and jitdump belong to a JIT image. */
typedef struct {
    int32_t inner_pid; /* in its own namespace; 0 where unknown */
    uid_t owner;
    RootId root;
    int64_t started_wall_ns; /* 0 where unknown */
} JitProcess;

struct Image {
    /* Constant once the image is shared. */
    Module module;
    bool is_elf;
    bool is_replaced_code;
    ElfLayout layout;
    JitProcess jit;
    char *contents_key; /* NULL unless a cache opened it */

    atomic_bool retired;
    atomic_bool outdated; /* see image_renew */
    atomic_bool closed;   /* fd < 0, for asking without the lock */
    atomic_uint missed_reads;
    _Atomic uint64_t used_ns; /* when its file was last opened or read */

    GMutex lock; /* for the next seven */
    int fd;
    bool is_copy; /* `fd` is a copy in memory; `stamp` is still the file's */
    char *notice;
    FileStamp stamp;
    FileLocator locator;
    char *jitdump_path;
    GHashTable *reused; /* a set of addresses, or NULL */

    GMutex tables_lock;  /* for the next two; take it before `lock` */
    ImageTables *tables; /* NULL until tables/ is first asked about the image */
    void (*free_tables)(ImageTables *tables);

    /* For the thread that owns the address spaces. */
    uint32_t mapping_count;
    uint32_t idle_rounds;
    uint64_t opened_ns;  /* when a mapping was last found to be this file */
    int32_t locator_pid; /* the first process of `locator` */
};

/* An image with no file behind it. */
Image *image_new_bare(ModuleKind kind, const char *path, const char *build_id);
Image *image_new_elf(ModuleKind kind, const char *path, const ElfFile *file);
Image *image_new_jit(const FileLocator *locator);

/*
 * Notes that the caller's `fd` has the image's contents. It keeps a duplicate only if that blocks
 * no unmount.
 */
void image_set_file(Image *image, int fd);
/* Reads from a copy of `fd` in memory from now on, or is closed if the file is larger than that. */
void image_keep_copy(Image *image, int fd, uint64_t max_bytes);
void image_close(Image *image);
/* Whether our descriptor may be all that keeps the file's space in use. */
bool image_holds_deleted_file(Image *image);
void image_set_locator(Image *image, const FileLocator *locator);
void image_set_jitdump(Image *image, const char *path);
bool image_is_reused(Image *image, uint64_t address);
FileLocator image_locator(Image *image);

/* Whether it has a descriptor, and the file still holds what it did. */
bool image_is_intact(Image *image);
bool image_read_file(Image *image, void *bytes, size_t size_bytes, uint64_t offset);
