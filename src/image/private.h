/* The inside of an Image, for the files of this module. */
#pragma once

#include "holder.h"
#include "identity.h"
#include "layout.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef struct FrameTable FrameTable;
typedef struct GoTable GoTable;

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
    Layout layout;
    JitProcess jit;
    char *contents_key; /* NULL unless a cache opened it */

    atomic_bool retired;
    atomic_bool outdated;
    atomic_bool closed; /* fd < 0, for asking without the lock */

    GMutex lock; /* for the next five */
    int fd;
    FileStamp stamp;
    Holder holder;
    char *jitdump_path;
    uint64_t used_ns;

    GMutex tables_lock; /* for the next three, which are read when first needed; taken first */
    FrameTable *eh_frame;
    FrameTable *debug_frame;
    GoTable *go_table;

    /* For the thread that owns the address spaces. */
    uint32_t mapping_count;
    uint32_t idle_rounds;
};

/* An image with no file behind it. */
Image *image_new_bare(ModuleKind kind, const char *path, const char *build_id);
Image *image_new_elf(ModuleKind kind, const char *path, const ElfFile *file);
Image *image_new_jit(const Holder *holder);

/* Takes over `fd`, another descriptor of the same contents, in place of its own; -1 closes. */
void image_set_fd(Image *image, int fd);
void image_set_holder(Image *image, const Holder *holder);
void image_set_jitdump(Image *image, const char *path);
Holder image_holder(Image *image);
uint64_t image_used_ns(Image *image);

/* Whether it has a descriptor, and the file still holds what it did. */
bool image_is_intact(Image *image);
bool image_read_file(Image *image, void *bytes, size_t size_bytes, uint64_t offset);
