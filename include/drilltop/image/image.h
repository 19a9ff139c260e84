/*
 * The image module says which file's code lies at an address, and reads that file. The unwinder and
 * the symbolizer both work from it.
 *
 * - An image is something that holds code: an ELF file, the vDSO, the kernel, one process's JIT
 *   memory, or nothing known. All processes that map a file share its image.
 * - A space is the address space of one process (spaces.h). It turns a run-time address into an
 *   image and an address in that image, which is the same in every process.
 * - A notice is a line for the user about a limit that an image has reached.
 *
 * The files belong to other processes, so they are untrusted, and may be deleted, replaced or
 * inside a container. An open file would also keep its mount from being unmounted. That is why most
 * images keep no descriptor, and open their file again when it is needed.
 *
 * Images are reference counted, and any thread may call these functions. A thread that wants libelf
 * or libdw opens a handle of its own with image_open_elf.
 */
#pragma once

#include "drilltop/image/file.h"
#include "drilltop/model/stack.h"

typedef struct Image Image;

/* From `start` up to, but not including, `end`. */
typedef struct {
    uint64_t start;
    uint64_t end;
} AddressRange;

static inline bool address_range_holds(AddressRange range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

/* Finds files that can stand in for a mapped one. Both functions may be NULL, or return NULL. */
typedef struct {
    ElfFile *(*find_debug_file)(Image *image, void *user);
    /* The path of another copy of the binary that was at `path`, for the caller to free. */
    char *(*find_binary)(const char *path, const char *build_id, void *user);
    void *user;
} FileSearch;

/* For MODULE_KERNEL, MODULE_UNKNOWN, and MODULE_VDSO, which is this process's own. */
Image *image_new(ModuleKind kind);

/*
 * The file at `path` here and now, for naming a recording afterwards. NULL unless it is an ELF file
 * with that build id; NULL or "" accepts any.
 */
Image *image_new_from_path(const char *path, const char *build_id);

/*
 * The debug file of `owner`, found at `path` here or in its container, as an image that keeps no
 * descriptor.
 */
Image *image_new_debug_file(Image *owner, const char *path, const ElfFile *file);

Image *image_ref(Image *image);
void image_unref(Image *image);

/* GHashTable functions under which images of one file, from different Spaces, are one key. */
guint image_contents_hash(const void *image);
gboolean image_contents_equal(const void *image, const void *other);

/* Constant, and alive as long as the image. Serials are unique in this process. */
const Module *image_module(const Image *image);

/* False for a file that could not be read, whose addresses are therefore file offsets. */
bool image_is_elf(const Image *image);

/*
 * The very file that was mapped, even if it has been deleted or replaced since, or the vDSO. NULL
 * for other kinds and once the file is out of reach. Free it soon: it keeps the file's mount busy.
 */
ElfFile *image_open_elf(Image *image);

/* The string at that offset in the file, cut to fit; "" once the file is gone or has changed. */
void image_read_string(Image *image, uint64_t offset, char *text, size_t size_bytes);

/*
 * Most images keep no descriptor, and open their file for each read. Between these two calls, which
 * nest, the calling thread opens each file only once. Keep that time short.
 */
void image_begin_reads(void);
void image_end_reads(void);

/*
 * Counts the reads that failed because the file could not be opened. If it grows during a lookup,
 * do not cache the result.
 */
uint32_t image_missed_reads(const Image *image);

/* Leaves a notice, unless an earlier one has not been taken yet. */
void image_add_notice(Image *image, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The notice, for the caller to free, or NULL. It begins with the module's name. */
char *image_take_notice(Image *image);

/*
 * file_open_regular under the root of a process that mapped the image, for debug files inside a
 * container. -1 where that root is our own.
 */
int image_open_in_container(Image *image, const char *path);

/*
 * Call it before a long read. It moves the descriptor of a large file to a private clone of its
 * mount, so that the mount itself can be unmounted meanwhile. The mount may be in our namespace, or
 * in that of a process that mapped `image`, which may be NULL. Without root nothing changes.
 */
void image_leave_mount(Image *image, int fd);

/* Whether the address is in a segment of the file that is not executable. */
bool image_holds_data(const Image *image, uint64_t address);

/* The function around an address according to the unwind tables, which stripping leaves. */
bool image_function_range(Image *image, uint64_t address, AddressRange *range);

/* The same from Go's function table (1.18 on), with its name, which belongs to the caller. */
char *image_go_function(Image *image, uint64_t address, AddressRange *range);

/*
 * For MODULE_JIT: a descriptor of the process's /tmp/perf-PID.map, or of the jit-PID.dump that it
 * has mapped; else -1. They look under its root, use the pid of its own namespace, and refuse a
 * file that neither its user nor root owns or that is older than the process. Either file may
 * appear later, so ask again.
 */
int image_open_perf_map(Image *image);
int image_open_jitdump(Image *image);

/* For MODULE_JIT, once its addresses have been reused: later samples get a new image. */
void image_renew(Image *image);
/*
 * For MODULE_JIT: other code has taken the address, so the name stored for it is wrong. Until the
 * image is renewed, samples there get a stand-in image, which image_is_replaced_code recognises.
 */
void image_mark_reused(Image *image, uint64_t address);
bool image_is_replaced_code(const Image *image);

/* Whether no address space maps the image any more: what is cached for it can go. */
bool image_is_retired(const Image *image);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_unref)
