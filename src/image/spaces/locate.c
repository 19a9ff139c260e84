/* Finds the image at an address of a process, and opens its file on first use. */
#include "space.h"

#define MAX_MISSES 64

static FileLocator recorded_locator(const Spaces *spaces, const Backing *backing)
{
    const char *build_id = backing->identity.build_id;
    if (build_id == NULL)
        return (FileLocator){0};
    g_autofree char *path = spaces_cached_path(spaces, build_id, "elf");
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        const FileSearch *search = &spaces->search;
        g_free(path);
        path = search->find_binary != NULL
                   ? search->find_binary(backing->path, build_id, search->user)
                   : NULL;
    }
    return (FileLocator){.copy_path = g_intern_string(path)};
}

static FileLocator locator_of(const Space *space, AddressRange mapping)
{
    FileLocator locator = {.pids = {space->proc_id}, .mapping = mapping};
    for (size_t i = 1; i < LOCATOR_MAX_PIDS && space != NULL && space->parent_pid > 0; i++) {
        locator_add(&locator, space->parent_pid);
        space = g_hash_table_lookup(space->spaces->by_pid, GINT_TO_POINTER(space->parent_pid));
    }
    return locator;
}

/*
 * Other processes that map files from the same device. A command that was started in a container
 * from outside has no ancestor in there, but one of these may share its root.
 */
static FileLocator neighbours_of(const Space *space, uint64_t device)
{
    FileLocator locator = {.pids = {space->proc_id}};
    GHashTableIter others;
    g_hash_table_iter_init(&others, space->spaces->by_pid);
    void *value;
    while (locator.pids[LOCATOR_MAX_PIDS - 1] == 0 &&
           g_hash_table_iter_next(&others, NULL, &value)) {
        const Space *other = value;
        if (mapping_count(other) > 0 && other->gone_rounds == 0 && !other->thread_exited &&
            mapping_at(other, other->spare)->backing->identity.device == device)
            locator_add(&locator, other->proc_id);
    }
    return locator;
}

static void open_backing(Space *space, const Mapping *mapping)
{
    Backing *backing = mapping->backing;
    ImageCache *cache = space->spaces->cache;
    const bool recorded = space->spaces->recorded != NULL;
    FileLocator locator =
        recorded ? recorded_locator(space->spaces, backing) : locator_of(space, mapping->range);
    Image *image = cache_open(cache, backing->path, &backing->identity, &locator);
    if (image == NULL && backing->identity.device != 0 && !recorded) {
        locator = neighbours_of(space, backing->identity.device);
        image = cache_open(cache, backing->path, &backing->identity, &locator);
    }
    /* Runtimes that never make a page both writable and executable map a memory file twice. */
    if (image == NULL && g_str_has_prefix(backing->path, "/memfd:")) {
        backing->kind = BACKING_ANONYMOUS;
        return;
    }
    backing->image =
        image != NULL ? image : cache_unreadable(cache, backing->path, &backing->identity);
    backing->image->mapping_count++;
    backing->displacement = backing->file_offset - backing->range.start +
                            layout_displacement(&backing->image->layout, backing->file_offset,
                                                backing->range.end - backing->range.start);
}

static Image *jit_of(Space *space)
{
    if (space->jit != NULL && space->jit->outdated) {
        space->jit->mapping_count--;
        space->jit = NULL;
    }
    if (space->jit == NULL) {
        const FileLocator locator = locator_of(space, (AddressRange){0});
        space->jit = space->spaces->recorded != NULL ? image_new_bare(MODULE_JIT, "[jit]", "")
                                                     : image_new_jit(&locator);
        space->jit->mapping_count++;
        image_set_jitdump(space->jit, space->jitdump_path);
        cache_adopt(space->spaces->cache, space->jit);
    }
    return space->jit;
}

/* If the address lies in a copy of a file's code, maps that file there instead. */
static bool restore_original(Space *space, const Mapping *mapping, uint64_t address)
{
    Backing *copy = mapping->backing;
    /* A file with sections of its own was loaded as it is. */
    const bool is_own = copy->image != NULL && copy->image->layout.text.size_bytes > 0;
    for (size_t i = 0; i < G_N_ELEMENTS(copy->origins) && !is_own; i++) {
        Backing *origin = copy->origins[i];
        if (origin != NULL && origin->kind == BACKING_FILE && origin->image == NULL)
            open_backing(space, &(Mapping){origin->range, origin});
        AddressRange segment;
        uint64_t displacement = 0;
        if (origin == NULL || origin->image == NULL ||
            !remapped_from(space, copy, origin, address, &segment, &displacement))
            continue;
        const AddressRange both = {MAX(segment.start, mapping->range.start),
                                   MIN(segment.end, mapping->range.end)};
        space_map_original(space, origin, both, displacement);
        return true;
    }
    /* The kernel can merge a copy with generated code beside it, so one miss does not settle it. */
    if (is_own || ++copy->misses >= MAX_MISSES)
        backing_forget_origins(copy);
    return false;
}

ImageAddress space_locate(Space *space, uint64_t address)
{
    const guint index = ranges_first_ending_after(space->mappings, address);
    if (index == space->mappings->len || mapping_at(space, index)->range.start > address)
        return (ImageAddress){space->spaces->unknown, address, {0}};
    const Mapping *mapping = mapping_at(space, index);
    const Backing *backing = mapping->backing;
    if (backing->kind == BACKING_FILE && backing->image == NULL)
        open_backing(space, mapping);
    if ((backing->origins[0] != NULL || backing->origins[1] != NULL) &&
        restore_original(space, mapping, address))
        return space_locate(space, address);
    if (backing->kind == BACKING_ANONYMOUS) {
        Image *jit = jit_of(space);
        return (ImageAddress){image_is_reused(jit, address) ? space->spaces->replaced_jit : jit,
                              address, mapping->range};
    }
    if (backing->kind != BACKING_FILE) {
        Image *image = backing->kind == BACKING_VDSO ? space->spaces->vdso : space->spaces->opaque;
        return (ImageAddress){image, address - backing->range.start, mapping->range};
    }
    /* An image without a descriptor reopens its file through a process, so give it a live one. */
    if (backing->image->is_elf && backing->image->closed && space->spaces->recorded == NULL &&
        backing->image->locator_pid != space->proc_id) {
        backing->image->locator_pid = space->proc_id;
        const FileLocator locator = locator_of(space, mapping->range);
        image_set_locator(backing->image, &locator);
    }
    return (ImageAddress){backing->image, address + backing->displacement, mapping->range};
}
