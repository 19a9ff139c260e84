/*
 * Makes the images of ELF files and reads them, without getting in their owners' way. An open file
 * makes umount fail, so a descriptor is kept only on our own root mount, which cannot be unmounted
 * while we run. Any other file is read from a copy in memory, or is opened again for each use.
 */
#include "private.h"

#include "drilltop/base/clock.h"
#include "drilltop/base/lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_REOPENED 8

typedef struct {
    Image *image;
    int fd; /* -1 where the file is out of reach */
} ReopenedFile;

/* The files that this thread has opened since image_begin_reads. */
static _Thread_local struct {
    uint32_t depth;
    uint32_t count;
    ReopenedFile files[MAX_REOPENED];
} reads;

static void set_fd(Image *image, int fd, bool is_copy)
{
    LOCK_SCOPE(&image->lock);
    if (image->fd >= 0)
        close(image->fd);
    image->fd = fd;
    image->closed = fd < 0;
    image->is_copy = is_copy && fd >= 0;
    image->used_ns = clock_now_ns();
}

void image_close(Image *image)
{
    set_fd(image, -1, false);
}

void image_set_file(Image *image, int fd)
{
    const bool keeps = image->module.kind == MODULE_VDSO || is_on_root_mount(fd);
    set_fd(image, keeps ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1, false);
    LOCK_SCOPE(&image->lock);
    image->stamp = stamp_of(fd);
}

Image *image_new_elf(ModuleKind kind, const char *path, const ElfFile *file)
{
    g_autofree char *build_id = elf_file_build_id(file);
    Image *image = image_new_bare(kind, path, build_id);
    image->is_elf = true;
    layout_read(&image->layout, file);
    if (image->layout.segment_count == LAYOUT_MAX_SEGMENTS)
        image_add_notice(image, "code beyond its first %d segments has no names",
                         LAYOUT_MAX_SEGMENTS);
    image_set_file(image, file->fd);
    return image;
}

/* A copy in a memory file lets the vDSO be read like any other image. */
static ElfFile *open_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (header == NULL)
        return NULL;
    const size_t size_bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    const int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, header, size_bytes) != (ssize_t)size_bytes) {
        close(fd);
        return NULL;
    }
    return elf_file_new(fd);
}

Image *image_new(ModuleKind kind)
{
    if (kind != MODULE_VDSO)
        return image_new_bare(kind, kind == MODULE_KERNEL ? "[kernel]" : "[unknown]", "");
    g_autoptr(ElfFile) file = open_own_vdso();
    return file != NULL ? image_new_elf(kind, "[vdso]", file) : image_new_bare(kind, "[vdso]", "");
}

Image *image_new_from_path(const char *path, const char *build_id)
{
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(FILE_OWN_ROOT, path));
    if (file == NULL)
        return NULL;
    g_autoptr(Image) image = image_new_elf(MODULE_FILE, path, file);
    if (build_id != NULL && *build_id != '\0' && strcmp(build_id, image->module.build_id) != 0)
        return NULL;
    return g_steal_pointer(&image);
}

Image *image_new_debug_file(Image *owner, const char *path, const ElfFile *file)
{
    Image *image = image_new_elf(MODULE_FILE, path, file);
    image_close(image);
    image->locator = image_locator(owner);
    return image;
}

void image_leave_mount(Image *image, int fd)
{
    const FileLocator locator = image != NULL ? image_locator(image) : (FileLocator){0};
    locator_leave_mount(&locator, fd);
}

/* The copy keeps the file's time, which source files are compared with. */
static int copy_to_memory(Image *image, int fd, uint64_t max_bytes)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size > max_bytes)
        return -1;
    image_leave_mount(image, fd);
    const int copy_fd = memfd_create("image", MFD_CLOEXEC);
    off_t offset = 0;
    if (copy_fd < 0 ||
        (sendfile(copy_fd, fd, &offset, (size_t)status.st_size) == status.st_size &&
         futimens(copy_fd, (struct timespec[]){status.st_atim, status.st_mtim}) == 0))
        return copy_fd;
    close(copy_fd);
    return -1;
}

void image_keep_copy(Image *image, int fd, uint64_t max_bytes)
{
    set_fd(image, copy_to_memory(image, fd, max_bytes), true);
}

bool image_holds_deleted_file(Image *image)
{
    LOCK_SCOPE(&image->lock);
    struct stat status;
    return image->fd >= 0 && !image->is_copy && fstat(image->fd, &status) == 0 &&
           status.st_nlink == 0 && !locator_still_maps(&image->locator);
}

static bool has_same_contents(int fd, G_GNUC_UNUSED bool still_mapped, const void *user)
{
    const Image *image = user;
    const FileStamp stamp = stamp_of(fd);
    return stamp_equal(stamp, image->stamp) ||
           (stamp.size_bytes == image->stamp.size_bytes && *image->module.build_id != '\0' &&
            identity_has_build_id(fd, image->module.build_id));
}

/* With the lock held. */
static bool is_intact(const Image *image)
{
    return image->fd >= 0 && (image->is_copy || has_same_contents(image->fd, false, image));
}

bool image_is_intact(Image *image)
{
    LOCK_SCOPE(&image->lock);
    return is_intact(image);
}

/* With the lock held. The descriptor is the caller's. */
static int reopen(const Image *image)
{
    if (!image->is_elf)
        return -1;
    return locator_open_mapped(&image->locator, image->module.path, has_same_contents, image);
}

static void close_reopened(void)
{
    for (; reads.count > 0; reads.count--) {
        const ReopenedFile *file = &reads.files[reads.count - 1];
        if (file->fd >= 0)
            close(file->fd);
        image_unref(file->image);
    }
}

/* A long read is likely to follow, during which this thread should keep no mount busy. */
ElfFile *image_open_elf(Image *image)
{
    close_reopened();
    g_mutex_lock(&image->lock);
    const bool is_kept = is_intact(image);
    const int fd = is_kept ? fcntl(image->fd, F_DUPFD_CLOEXEC, 0) : reopen(image);
    g_mutex_unlock(&image->lock);
    image->missed_reads += fd < 0 && image->is_elf;
    if (!is_kept)
        image_leave_mount(image, fd);
    return elf_file_new(fd);
}

uint32_t image_missed_reads(const Image *image)
{
    return image->missed_reads;
}

void image_begin_reads(void)
{
    reads.depth++;
}

void image_end_reads(void)
{
    if (--reads.depth == 0)
        close_reopened();
}

/* Borrowed until image_end_reads or the next call. */
static int reopened_fd(Image *image)
{
    for (uint32_t i = 0; i < reads.count; i++) {
        if (reads.files[i].image == image)
            return reads.files[i].fd;
    }
    if (reads.count == MAX_REOPENED)
        close_reopened();
    LOCK_SCOPE(&image->lock);
    reads.files[reads.count] = (ReopenedFile){image_ref(image), reopen(image)};
    return reads.files[reads.count++].fd;
}

bool image_read_file(Image *image, void *bytes, size_t size_bytes, uint64_t offset)
{
    {
        LOCK_SCOPE(&image->lock);
        image->used_ns = clock_now_ns();
        if (image->fd >= 0)
            return file_read_at(image->fd, bytes, size_bytes, offset);
    }
    image_begin_reads();
    const int fd = reopened_fd(image);
    const bool done = fd >= 0 && file_read_at(fd, bytes, size_bytes, offset);
    image_end_reads();
    image->missed_reads += fd < 0 && image->is_elf;
    return done;
}

void image_read_string(Image *image, uint64_t offset, char *text, size_t size_bytes)
{
    g_mutex_lock(&image->lock);
    const uint64_t file_bytes = image->stamp.size_bytes;
    const bool has_changed = image->fd >= 0 && !is_intact(image);
    g_mutex_unlock(&image->lock);
    const size_t length = offset < file_bytes ? MIN(size_bytes - 1, file_bytes - offset) : 0;
    text[!has_changed && image_read_file(image, text, length, offset) ? length : 0] = '\0';
}
