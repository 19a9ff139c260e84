#include "space.h"

#include "drilltop/base/search.h"
#include "proc_maps.h"

#include <stdlib.h>
#include <string.h>

#define DELETED_SUFFIX " (deleted)"
/* Twice what a kernel allows by default. */
#define MAX_MAPPINGS (1 << 17)
#define MAX_COUNTED (1 << 23)

BackingKind backing_kind_of(const MapEvent *event)
{
    static const char *const anonymous[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                            "[anon",  "[heap]",    "[stack"};
    /* A 32-bit process has another vDSO than ours. */
    if (strcmp(event->path, "[vdso]") == 0 && event->start > UINT32_MAX)
        return BACKING_VDSO;
    for (size_t i = 0; i < G_N_ELEMENTS(anonymous); i++) {
        if (g_str_has_prefix(event->path, anonymous[i]))
            return BACKING_ANONYMOUS;
    }
    if (event->path[0] == '\0')
        return BACKING_ANONYMOUS;
    return event->path[0] == '[' ? BACKING_OPAQUE : BACKING_FILE;
}

char *backing_path_of(const MapEvent *event)
{
    g_autofree char *path = g_strdup(event->path);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    return g_ref_string_new_intern(path);
}

static Backing *backing_new(const MapEvent *event)
{
    Backing *backing = g_rc_box_new(Backing);
    *backing = (Backing){
        .kind = backing_kind_of(event),
        .path = backing_path_of(event),
        .identity = identity_of_event(event),
        .file_offset = event->file_offset,
        .range = {event->start, event->start + event->size_bytes},
    };
    return backing;
}

static void clear_backing(void *data)
{
    Backing *backing = data;
    if (backing->image != NULL)
        backing->image->mapping_count--;
    identity_clear(&backing->identity);
    g_ref_string_release(backing->path);
}

static void clear_mapping(void *data)
{
    g_rc_box_release_full(((Mapping *)data)->backing, clear_backing);
}

static GArray *mappings_new(void)
{
    GArray *mappings = g_array_new(false, false, sizeof(Mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    return mappings;
}

Space *space_new(Spaces *spaces, int32_t pid)
{
    Space *space = g_new(Space, 1);
    *space = (Space){
        .spaces = spaces,
        .pid = pid,
        .proc_id = pid,
        .mappings = mappings_new(),
        .losses = spaces->losses,
    };
    return space;
}

void space_free(Space *space)
{
    if (space->jit != NULL)
        space->jit->mapping_count--;
    space->spaces->counted -= space->counted;
    g_array_unref(space->mappings);
    g_clear_pointer(&space->regions, g_array_unref);
    g_free(space->jitdump_path);
    g_free(space);
}

guint ranges_first_ending_after(const GArray *ranges, uint64_t address)
{
    const size_t element_bytes = g_array_get_element_size((GArray *)ranges);
    return SEARCH_FIRST(i, 0, ranges->len,
                        ((const AddressRange *)(ranges->data + i * element_bytes))->end > address);
}

/* Unmaps the range, and returns the index at which a mapping of it belongs. */
static guint make_room(Space *space, AddressRange range)
{
    guint first = ranges_first_ending_after(space->mappings, range.start);
    if (first < space->mappings->len && mapping_at(space, first)->range.start < range.start) {
        Mapping *cut = mapping_at(space, first);
        const Mapping head = {{cut->range.start, range.start}, g_rc_box_acquire(cut->backing)};
        cut->range.start = range.start;
        g_array_insert_vals(space->mappings, first++, &head, 1);
    }
    const guint after = ranges_first_ending_after(space->mappings, range.end);
    if (after < space->mappings->len && mapping_at(space, after)->range.start < range.end)
        mapping_at(space, after)->range.start = range.end;
    g_array_remove_range(space->mappings, first, after - first);
    return first;
}

static void recount(Space *space)
{
    space->spaces->counted -= space->counted;
    space->counted = space->mappings->len + (space->regions != NULL ? space->regions->len : 0);
    space->spaces->counted += space->counted;
}

void space_enforce_limits(Space *space)
{
    if (space->spaces->recorded == NULL)
        return;
    recount(space);
    if (space->mappings->len <= MAX_MAPPINGS && space->spaces->counted <= MAX_COUNTED)
        return;
    g_array_unref(space->mappings);
    space->mappings = mappings_new();
    g_clear_pointer(&space->regions, g_array_unref);
    space->shares_regions = false;
    recount(space);
    (*space->spaces->recorded->overflows)++;
}

static void notice_jitdump(Space *space, const char *path)
{
    const char *name = strrchr(path, '/');
    if (name == NULL || !g_str_has_prefix(name, "/jit-") || !g_str_has_suffix(name, ".dump"))
        return;
    g_free(space->jitdump_path);
    space->jitdump_path = g_strdup(path);
    if (space->jit != NULL)
        image_set_jitdump(space->jit, path);
}

void space_map(Space *space, const MapEvent *event)
{
    if (event->start + event->size_bytes <= event->start)
        return;
    Backing *backing = backing_new(event);
    if (space->spaces->recorded != NULL)
        backing->identity.mapped_ns += space->spaces->recorded->clock_offset_ns;
    const Mapping mapping = {backing->range, backing};
    notice_jitdump(space, backing->path);
    g_array_insert_vals(space->mappings, make_room(space, mapping.range), &mapping, 1);
    space_enforce_limits(space);
}

void space_inherit(Space *space, Space *parent)
{
    space->parent_pid = parent->pid;
    /* Only a capture's are counted. Copying just to drop the copy would make its forks slow. */
    if (space->spaces->counted + parent->counted > MAX_COUNTED) {
        (*space->spaces->recorded->overflows)++;
        return;
    }
    g_array_append_vals(space->mappings, parent->mappings->data, parent->mappings->len);
    for (guint i = 0; i < space->mappings->len; i++)
        (void)g_rc_box_acquire(mapping_at(space, i)->backing);
    space_inherit_regions(space, parent);
    space_enforce_limits(space);
}

static void map_listed(const MapEvent *event, bool executable, void *space)
{
    if (executable)
        space_map(space, event);
}

static bool load_through_threads(Space *space)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", space->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    /* The first thread, which has been tried, and then two others are enough to tell. */
    for (int tries = 0; threads != NULL && tries < 3; tries++) {
        const char *name = g_dir_read_name(threads);
        if (name == NULL)
            break;
        const int32_t tid = (int32_t)strtol(name, NULL, 10);
        if (tid != space->pid && proc_maps_read(tid, map_listed, space)) {
            space->proc_id = tid;
            return true;
        }
    }
    return false;
}

void space_load(Space *space)
{
    if (space->spaces->recorded != NULL)
        return;
    GArray *before = space->mappings;
    space->mappings = mappings_new();
    space->losses = space->spaces->losses;
    if (proc_maps_read(space->pid, map_listed, space) || load_through_threads(space)) {
        g_array_unref(before);
    } else {
        g_array_unref(space->mappings);
        space->mappings = before;
    }
}
