#include "space.h"

#include "../files/proc_maps.h"
#include "drilltop/base/search.h"

#include <stdlib.h>
#include <string.h>

#define DELETED_SUFFIX " (deleted)"
/* Twice what a kernel allows by default. */
#define MAX_MAPPINGS (1 << 17)
#define MAX_COUNTED (1 << 23)
/* Shifting this many mappings costs less than keeping spare room at the front of the array. */
#define FEW_MAPPINGS 64
#define SMALLEST_HUGE_PAGE_BYTES (2 << 20)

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

/* Whether it is the kind of memory that a process copies its code to; see remapped.c. */
static bool may_hold_copied_code(const MapEvent *event)
{
    const BackingKind kind = backing_kind_of(event);
    return kind == BACKING_ANONYMOUS ||
           (kind == BACKING_FILE &&
            (g_str_has_prefix(event->path, "/memfd:") ||
             g_str_has_suffix(event->path, "(deleted)") ||
             (event->start | event->size_bytes) % SMALLEST_HUGE_PAGE_BYTES == 0));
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
    backing_forget_origins(backing);
    g_free(backing->identity.build_id);
    g_ref_string_release(backing->path);
}

static void release_backing(void *backing)
{
    if (backing != NULL)
        g_rc_box_release_full(backing, clear_backing);
}

void backing_forget_origins(Backing *backing)
{
    for (size_t i = 0; i < G_N_ELEMENTS(backing->origins); i++)
        g_clear_pointer(&backing->origins[i], release_backing);
}

/* The same part of the same file, not yet opened. */
static Backing *backing_copy(const Backing *original)
{
    Backing *backing = g_rc_box_new(Backing);
    *backing = (Backing){BACKING_FILE, g_ref_string_acquire(original->path), original->identity,
                         original->file_offset, original->range};
    backing->identity.build_id = g_strdup(original->identity.build_id);
    return backing;
}

static void clear_mapping(void *data)
{
    release_backing(((Mapping *)data)->backing);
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

/*
 * The kernel maps from the top down, and /proc lists from the bottom up. To keep both orders fast,
 * this shifts whichever side of `index` is shorter. Returns the mapping's final index.
 */
static guint insert(Space *space, guint index, Mapping mapping)
{
    GArray *mappings = space->mappings;
    const guint below = index - space->spare;
    if (mappings->len - index <= below + FEW_MAPPINGS) {
        g_array_insert_val(mappings, index, mapping);
        return index;
    }
    if (space->spare == 0) {
        space->spare = mappings->len / 2;
        g_autofree Mapping *blanks = g_new0(Mapping, space->spare);
        g_array_prepend_vals(mappings, blanks, space->spare);
    }
    Mapping *first = mapping_at(space, --space->spare);
    memmove(first, first + 1, below * sizeof *first);
    first[below] = mapping;
    return space->spare + below;
}

/* Inserts the mapping, cutting away whatever it overlaps. */
static void overlay(Space *space, Mapping mapping)
{
    const AddressRange range = mapping.range;
    guint first = ranges_first_ending_after(space->mappings, range.start);
    if (first < space->mappings->len && mapping_at(space, first)->range.start < range.start) {
        Mapping *cut = mapping_at(space, first);
        const Mapping head = {{cut->range.start, range.start}, g_rc_box_acquire(cut->backing)};
        cut->range.start = range.start;
        first = insert(space, first, head) + 1;
    }
    const guint after = ranges_first_ending_after(space->mappings, range.end);
    if (after < space->mappings->len && mapping_at(space, after)->range.start < range.end)
        mapping_at(space, after)->range.start = range.end;
    if (after == first) {
        insert(space, first, mapping);
        return;
    }
    clear_mapping(mapping_at(space, first));
    *mapping_at(space, first) = mapping;
    if (after > first + 1)
        g_array_remove_range(space->mappings, first + 1, after - first - 1);
}

static void recount(Space *space)
{
    space->spaces->counted -= space->counted;
    space->counted = mapping_count(space) + (space->regions != NULL ? space->regions->len : 0);
    space->spaces->counted += space->counted;
}

void space_enforce_limits(Space *space)
{
    if (space->spaces->recorded == NULL)
        return;
    recount(space);
    if (mapping_count(space) <= MAX_MAPPINGS && space->spaces->counted <= MAX_COUNTED)
        return;
    g_array_unref(space->mappings);
    space->mappings = mappings_new();
    space->spare = 0;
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

/* A copy replaces the file's own mapping, or an earlier state of the copy. */
static void inherit_origins(const Space *space, Backing *backing)
{
    const guint index = ranges_first_ending_after(space->mappings, backing->range.start);
    if (index == space->mappings->len ||
        mapping_at(space, index)->range.start >= backing->range.end)
        return;
    const Backing *replaced = mapping_at(space, index)->backing;
    const bool is_same_file = replaced->path == backing->path;
    if (replaced->kind == BACKING_FILE && !is_same_file) {
        backing->origins[0] = backing_copy(replaced);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(backing->origins); i++)
        if (replaced->origins[i] != NULL)
            backing->origins[i] = g_rc_box_acquire(replaced->origins[i]);
}

void space_map_original(Space *space, const Backing *origin, AddressRange range,
                        uint64_t displacement)
{
    Backing *backing = backing_copy(origin);
    backing->image = origin->image;
    backing->image->mapping_count++;
    backing->displacement = displacement;
    overlay(space, (Mapping){range, backing});
}

static Backing *add_mapping(Space *space, const MapEvent *event)
{
    if (event->start + event->size_bytes <= event->start)
        return NULL;
    Backing *backing = backing_new(event);
    if (space->spaces->recorded != NULL)
        backing->identity.mapped_ns += space->spaces->recorded->clock_offset_ns;
    else if (may_hold_copied_code(event))
        inherit_origins(space, backing);
    notice_jitdump(space, backing->path);
    overlay(space, (Mapping){backing->range, backing});
    return backing;
}

void space_map(Space *space, const MapEvent *event)
{
    add_mapping(space, event);
    space_enforce_limits(space);
}

void space_inherit(Space *space, Space *parent)
{
    space->parent_pid = parent->pid;
    /*
     * Only an import has this limit. It is checked first, since copying only to drop the copy would
     * make forks slow.
     */
    if (space->spaces->counted + parent->counted > MAX_COUNTED) {
        (*space->spaces->recorded->overflows)++;
        return;
    }
    if (mapping_count(parent) > 0)
        g_array_append_vals(space->mappings, mapping_at(parent, parent->spare),
                            mapping_count(parent));
    for (guint i = 0; i < space->mappings->len; i++)
        (void)g_rc_box_acquire(mapping_at(space, i)->backing);
    /* Most children exec or exit before they map anything, so regions are copied on write. */
    if (parent->regions != NULL) {
        space->regions = g_array_ref(parent->regions);
        space->shares_regions = parent->shares_regions = true;
    }
    space_enforce_limits(space);
}

/*
 * The state while /proc/PID/maps is read. The rest of a file stays mapped around a copy of its
 * code, so the nearest file on each side of a possible copy is noted as its origin.
 */
typedef struct {
    Space *space;
    Backing *file;     /* the latest that was listed */
    GPtrArray *copies; /* the possible ones since then */
} MapsReader;

static void map_listed(const MapEvent *event, bool executable, void *user)
{
    MapsReader *reader = user;
    Backing *backing = executable ? add_mapping(reader->space, event) : NULL;
    if (backing != NULL && may_hold_copied_code(event)) {
        backing->listed = true;
        backing_forget_origins(backing);
        backing->origins[1] = reader->file != NULL ? g_rc_box_acquire(reader->file) : NULL;
        g_ptr_array_add(reader->copies, g_rc_box_acquire(backing));
    } else if (backing_kind_of(event) == BACKING_FILE) {
        release_backing(reader->file);
        reader->file = backing_new(event);
        for (guint i = 0; i < reader->copies->len; i++)
            ((Backing *)reader->copies->pdata[i])->origins[0] = g_rc_box_acquire(reader->file);
        g_ptr_array_set_size(reader->copies, 0);
    }
}

static bool read_maps(Space *space, int32_t id)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(release_backing);
    MapsReader reader = {space, NULL, copies};
    const bool any = proc_maps_read(id, map_listed, &reader);
    release_backing(reader.file);
    return any;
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
        if (tid != space->pid && read_maps(space, tid)) {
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
    const guint spare_before = space->spare;
    space->mappings = mappings_new();
    space->spare = 0;
    space->losses = space->spaces->losses;
    if (read_maps(space, space->pid) || load_through_threads(space)) {
        g_array_unref(before);
    } else {
        g_array_unref(space->mappings);
        space->mappings = before;
        space->spare = spare_before;
    }
}
