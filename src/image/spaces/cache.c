#include "cache.h"

#include "drilltop/base/clock.h"
#include "drilltop/base/memory_limit.h"

#include <inttypes.h>

#define CLOSE_AFTER_ROUNDS 5
#define RETIRE_AFTER_ROUNDS 90
#define MAX_IDLE_IMAGES 256
#define MAX_KEYS 16384
/* Copies in memory let a short-lived program be unwound and named after its mount has gone. */
#define MAX_COPIES_BYTES (16 << 20)
#define COPIES_MEMORY_DIVISOR 16
#define COPY_IDLE_NS (60 * NS_PER_S)
/* The naming thread gets this long to read a file that was deleted as soon as we had opened it. */
#define DELETED_GRACE_NS (200 * NS_PER_MS)

struct ImageCache {
    GPtrArray *images;  /* oldest first */
    GHashTable *by_key; /* several keys lead to one image */
};

static void retire(void *data)
{
    Image *image = data;
    image->retired = true;
    image_unref(image);
}

ImageCache *cache_new(void)
{
    ImageCache *cache = g_new(ImageCache, 1);
    cache->images = g_ptr_array_new_with_free_func(retire);
    cache->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return cache;
}

void cache_free(ImageCache *cache)
{
    g_hash_table_unref(cache->by_key);
    g_ptr_array_unref(cache->images);
    g_free(cache);
}

void cache_adopt(ImageCache *cache, Image *image)
{
    g_ptr_array_add(cache->images, image);
}

static char *identity_key(const char *kind, const char *path, const FileIdentity *identity)
{
    return g_strdup_printf("%s %" PRIx64 " %" PRIx64 " %s %s", kind, identity->device,
                           identity->inode, identity->build_id != NULL ? identity->build_id : "",
                           path);
}

/* The size tells a stripped file from its original, which has the same build id. */
static char *contents_key(const char *path, const ElfFile *file)
{
    const FileStamp stamp = stamp_of(file->fd);
    g_autofree char *build_id = elf_file_build_id(file);
    if (*build_id != '\0')
        return g_strdup_printf("built %s %" PRIx64 " %s", build_id, stamp.size_bytes, path);
    return g_strdup_printf("stamp %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRId64 " %s", stamp.device,
                           stamp.inode, stamp.size_bytes, stamp.modified_ns, path);
}

static void remember(ImageCache *cache, const char *key, Image *image)
{
    g_hash_table_insert(cache->by_key, g_strdup(key), image);
}

static uint64_t copies_limit_bytes(void)
{
    return memory_share(MAX_COPIES_BYTES, COPIES_MEMORY_DIVISOR);
}

/*
 * If the descriptors (or the copies in memory) exceed their limit, closes the least recently used
 * one and returns true.
 */
static bool close_one_if_full(ImageCache *cache, bool of_copies)
{
    Image *stalest = NULL;
    uint64_t stalest_ns = UINT64_MAX;
    uint64_t total = 0;
    for (guint i = 0; i < cache->images->len; i++) {
        Image *image = cache->images->pdata[i];
        if (image->closed || (of_copies && !image->is_copy))
            continue;
        total += of_copies ? image->stamp.size_bytes : 1;
        const uint64_t used_ns = image->used_ns;
        if (used_ns < stalest_ns) {
            stalest = image;
            stalest_ns = used_ns;
        }
    }
    const bool full = total > (of_copies ? copies_limit_bytes() : CACHE_MAX_DESCRIPTORS);
    if (full)
        image_close(stalest);
    return full;
}

static void keep_copy(ImageCache *cache, Image *image, int fd)
{
    image_keep_copy(image, fd, copies_limit_bytes() / 2);
    while (close_one_if_full(cache, true))
        continue;
}

/*
 * A file is copied to memory only once. Otherwise the copies on a busy host would keep evicting
 * each other.
 */
static Image *image_for_file(ImageCache *cache, const char *path, const ElfFile *file,
                             const FileLocator *locator)
{
    g_autofree char *key = contents_key(path, file);
    Image *image = g_hash_table_lookup(cache->by_key, key);
    if (image != NULL && image_is_intact(image))
        return image;
    const bool is_new = image == NULL || image->idle_rounds > CLOSE_AFTER_ROUNDS;
    if (image != NULL) {
        image_set_file(image, file->fd);
    } else {
        image = image_new_elf(MODULE_FILE, path, file);
        image->contents_key = g_strdup(key);
        cache_adopt(cache, image);
        remember(cache, key, image);
    }
    image_set_locator(image, locator);
    if (is_new && image->closed)
        keep_copy(cache, image, file->fd);
    close_one_if_full(cache, false);
    return image;
}

/*
 * Whether the cached image is still the file that was mapped. While we hold an inode open, its
 * number cannot go to another file. Otherwise the image is valid only for mappings made before we
 * last opened it.
 */
static bool is_still_valid_for(Image *image, const FileIdentity *identity)
{
    const bool same_inode = (uint32_t)image->stamp.inode == (uint32_t)identity->inode &&
                            !identity_predates(identity, image->stamp);
    if (identity->build_id != NULL)
        return image_is_intact(image);
    if (image->closed || image->is_copy)
        return same_inode && identity->mapped_ns != 0 && identity->mapped_ns <= image->opened_ns;
    return same_inode && image_is_intact(image);
}

Image *cache_open(ImageCache *cache, const char *path, const FileIdentity *identity,
                  const FileLocator *locator)
{
    g_autofree char *key = identity_key("mapped", path, identity);
    Image *image = g_hash_table_lookup(cache->by_key, key);
    if (image == NULL || !is_still_valid_for(image, identity)) {
        g_autoptr(ElfFile) file =
            elf_file_new(locator_open_mapped(locator, path, identity_matches, identity));
        if (file == NULL)
            return NULL;
        image = image_for_file(cache, path, file, locator);
        image->opened_ns = clock_now_ns();
        remember(cache, key, image);
    }
    image->locator_pid = locator->pids[0];
    image_set_locator(image, locator);
    return image;
}

Image *cache_unreadable(ImageCache *cache, const char *path, const FileIdentity *identity)
{
    g_autofree char *key = identity_key("unreadable", path, identity);
    Image *image = g_hash_table_lookup(cache->by_key, key);
    if (image == NULL) {
        const char *build_id = identity->build_id != NULL ? identity->build_id : "";
        image = image_new_bare(MODULE_FILE, path, build_id);
        cache_adopt(cache, image);
        remember(cache, key, image);
    }
    return image;
}

static gboolean leads_to_retired(G_GNUC_UNUSED void *key, void *image, G_GNUC_UNUSED void *user)
{
    return image_is_retired(image);
}

/*
 * Containers that come and go keep giving new inodes to one image, and so new "mapped" keys. Those
 * only save opening the file, so they can be dropped.
 */
static gboolean is_shortcut(void *key, G_GNUC_UNUSED void *image, G_GNUC_UNUSED void *user)
{
    return g_str_has_prefix(key, "mapped ");
}

static void release_contents(ImageCache *cache, Image *image)
{
    const uint64_t now_ns = clock_now_ns();
    if (image->is_copy && now_ns > image->used_ns + COPY_IDLE_NS)
        image_close(image);
    else if (now_ns > image->opened_ns + DELETED_GRACE_NS && image_holds_deleted_file(image))
        keep_copy(cache, image, image->fd);
}

void cache_tidy(ImageCache *cache)
{
    g_autoptr(GPtrArray) retired = g_ptr_array_new_with_free_func(retire);
    uint32_t idle_count = 0;
    for (guint i = cache->images->len; i-- > 0;) {
        Image *image = cache->images->pdata[i];
        release_contents(cache, image);
        image->idle_rounds = image->mapping_count > 0 ? 0 : image->idle_rounds + 1;
        if (image->idle_rounds == 0)
            continue;
        image->retired = image->module.kind == MODULE_JIT ||
                         image->idle_rounds > RETIRE_AFTER_ROUNDS || ++idle_count > MAX_IDLE_IMAGES;
        if (image->retired || image->idle_rounds > CLOSE_AFTER_ROUNDS)
            image_close(image);
        if (image->retired)
            g_ptr_array_add(retired, g_ptr_array_steal_index(cache->images, i));
    }
    if (retired->len > 0)
        g_hash_table_foreach_remove(cache->by_key, leads_to_retired, NULL);
    if (g_hash_table_size(cache->by_key) > MAX_KEYS)
        g_hash_table_foreach_remove(cache->by_key, is_shortcut, NULL);
}
