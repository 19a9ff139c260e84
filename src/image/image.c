/* What every kind of image has: its lifetime, its module and its notices. */
#include "private.h"

#include "drilltop/base/lock.h"

#include <unistd.h>

Image *image_new_bare(ModuleKind kind, const char *path, const char *build_id)
{
    /* Images of several owners can meet in one writer, so the count is the process's. */
    static atomic_uint_fast64_t last_serial;
    Image *image = g_atomic_rc_box_new0(Image);
    image->module = (Module){++last_serial, kind, g_strdup(path), g_strdup(build_id), image};
    image->fd = -1;
    image->closed = true;
    g_mutex_init(&image->lock);
    g_mutex_init(&image->tables_lock);
    return image;
}

guint image_contents_hash(const void *image)
{
    const char *key = ((const Image *)image)->contents_key;
    return key != NULL ? g_str_hash(key) : g_direct_hash(image);
}

gboolean image_contents_equal(const void *image, const void *other)
{
    const char *key = ((const Image *)image)->contents_key;
    return image == other ||
           (key != NULL && g_strcmp0(key, ((const Image *)other)->contents_key) == 0);
}

Image *image_ref(Image *image)
{
    return g_atomic_rc_box_acquire(image);
}

static void clear_image(void *data)
{
    Image *image = data;
    if (image->fd >= 0)
        close(image->fd);
    if (image->tables != NULL)
        image->free_tables(image->tables);
    g_free(image->notice);
    g_free(image->contents_key);
    g_free(image->jitdump_path);
    g_clear_pointer(&image->reused, g_hash_table_unref);
    g_free((char *)image->module.path);
    g_free((char *)image->module.build_id);
    g_mutex_clear(&image->lock);
    g_mutex_clear(&image->tables_lock);
}

void image_unref(Image *image)
{
    if (image != NULL)
        g_atomic_rc_box_release_full(image, clear_image);
}

const Module *image_module(const Image *image)
{
    return &image->module;
}

bool image_is_elf(const Image *image)
{
    return image->is_elf;
}

bool image_is_retired(const Image *image)
{
    return image->retired;
}

void image_set_locator(Image *image, const FileLocator *locator)
{
    LOCK_SCOPE(&image->lock);
    image->locator = *locator;
}

FileLocator image_locator(Image *image)
{
    LOCK_SCOPE(&image->lock);
    return image->locator;
}

void image_add_notice(Image *image, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    LOCK_SCOPE(&image->lock);
    if (image->notice == NULL)
        image->notice = g_strdup_printf("%s: %s", module_name(&image->module), text);
}

char *image_take_notice(Image *image)
{
    LOCK_SCOPE(&image->lock);
    return g_steal_pointer(&image->notice);
}

int image_open_in_container(Image *image, const char *path)
{
    const FileLocator locator = image_locator(image);
    const int root_fd = locator_open_root(&locator);
    if (root_fd < 0)
        return -1;
    const bool is_ours = root_id_equal(root_id_of(root_fd), root_id_of(FILE_OWN_ROOT));
    const int fd = is_ours ? -1 : file_open_regular(root_fd, path);
    close(root_fd);
    return fd;
}

bool image_holds_data(const Image *image, uint64_t address)
{
    const ElfSegment *segment = layout_segment_at(&image->layout, address);
    return segment != NULL && !segment->executable;
}
