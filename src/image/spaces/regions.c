#include "drilltop/image/regions.h"

#include <string.h>

#include "../files/proc_maps.h"
#include "drilltop/base/clock.h"
#include "space.h"

/* perf reports no munmap, so stale regions pile up. Past this many, the list is emptied. */
#define MAX_REGIONS 16384
/* Reading /proc may use 1/READING_COST_RATIO of the time, in bursts of up to READING_BURST_NS. */
#define READING_COST_RATIO 200
#define READING_BURST_NS (40 * NS_PER_MS)
#define MAX_GUARD_BYTES (UINT64_C(128) << 10)
#define RED_ZONE_BYTES 128
/* How far from the program the kernel may put its break. */
#define BREAK_SPREAD_BYTES (UINT64_C(1) << 30)

typedef struct {
    AddressRange range;
    uint64_t learned_ns;
    char *path; /* a GRefString, for a file */
    ObjectKind kind;
} Region;

static void clear_region(void *region)
{
    g_clear_pointer(&((Region *)region)->path, g_ref_string_release);
}

static GArray *regions_of(Space *space)
{
    if (space->regions == NULL) {
        space->regions = g_array_new(false, false, sizeof(Region));
        g_array_set_clear_func(space->regions, clear_region);
    }
    return space->regions;
}

static Region copy_region(const Region *region)
{
    Region copy = *region;
    if (copy.path != NULL)
        copy.path = g_ref_string_acquire(copy.path);
    return copy;
}

static GArray *own_regions(Space *space)
{
    if (!space->shares_regions)
        return regions_of(space);
    g_autoptr(GArray) shared = g_steal_pointer(&space->regions);
    space->shares_regions = false;
    GArray *regions = g_array_set_size(regions_of(space), shared->len);
    for (guint i = 0; i < shared->len; i++)
        g_array_index(regions, Region, i) = copy_region(&g_array_index(shared, Region, i));
    return regions;
}

static Region region_of(const MapEvent *event, uint64_t learned_ns)
{
    Region region = {{event->start, event->start + event->size_bytes}, learned_ns};
    const BackingKind backing = backing_kind_of(event);
    if (strcmp(event->path, "[heap]") == 0)
        region.kind = OBJECT_HEAP;
    else if (g_str_has_prefix(event->path, "[stack"))
        region.kind = OBJECT_STACK;
    else if (backing == BACKING_ANONYMOUS)
        region.kind = OBJECT_ANONYMOUS;
    else
        region.kind = backing == BACKING_FILE ? OBJECT_FILE : OBJECT_KERNEL;
    if (region.kind == OBJECT_FILE)
        region.path = backing_path_of(event);
    return region;
}

/*
 * Newer kernels call the first piece of the program break anonymous. It is known by its place: next
 * above the program and its .bss, with nothing else near. `index` is where it would go.
 */
static bool begins_the_break(const GArray *regions, guint index, AddressRange range)
{
    const Region *all = (const void *)regions->data;
    if (index < 2 || index == regions->len || all[0].path == NULL ||
        all[index].range.start < range.end + BREAK_SPREAD_BYTES ||
        range.start > all[index - 1].range.end + BREAK_SPREAD_BYTES)
        return false;
    const Region *below = &all[index - 1];
    if (below->kind == OBJECT_ANONYMOUS && below[-1].range.end == below->range.start)
        below--;
    return below->path == all[0].path && below->range.end < range.start;
}

static void add_region(Space *space, const MapEvent *event, uint64_t learned_ns)
{
    if (event->start + event->size_bytes <= event->start)
        return;
    GArray *regions = own_regions(space);
    if (regions->len >= MAX_REGIONS)
        g_array_set_size(regions, 0);
    Region added = region_of(event, learned_ns);
    const guint first = ranges_first_ending_after(regions, added.range.start);
    if (added.kind == OBJECT_ANONYMOUS && begins_the_break(regions, first, added.range))
        added.kind = OBJECT_HEAP;
    Region pieces[3];
    guint count = 0;
    guint after = first;
    while (after < regions->len &&
           g_array_index(regions, Region, after).range.start < added.range.end)
        after++;
    const Region *all = (const void *)regions->data;
    if (after > first && all[first].range.start < added.range.start) {
        pieces[count] = copy_region(&all[first]);
        pieces[count++].range.end = added.range.start;
    }
    pieces[count++] = added;
    if (after > first && all[after - 1].range.end > added.range.end) {
        pieces[count] = copy_region(&all[after - 1]);
        pieces[count++].range.start = added.range.end;
    }
    g_array_remove_range(regions, first, after - first);
    g_array_insert_vals(regions, first, pieces, count);
    space_enforce_limits(space);
}

/* Unknown processes are skipped here, since adding one would cost a read of /proc. */
void spaces_map_data(Spaces *spaces, int32_t pid, const MapEvent *event)
{
    Space *space = spaces->recorded != NULL
                       ? spaces_find(spaces, pid)
                       : g_hash_table_lookup(spaces->by_pid, GINT_TO_POINTER(pid));
    if (space != NULL)
        add_region(space, event, event->time_ns);
}

void spaces_lost_data(Spaces *spaces, uint64_t until_ns)
{
    spaces->data_lost_until_ns = MAX(spaces->data_lost_until_ns, until_ns);
}

static void add_listed(const MapEvent *event, bool executable G_GNUC_UNUSED, void *user)
{
    Space *space = user;
    add_region(space, event, space->regions_read_ns);
}

/* What /proc no longer lists stays, since samples are handled later than they happen. */
static bool read_regions(Space *space, uint64_t time_ns)
{
    Spaces *spaces = space->spaces;
    const uint64_t began_ns = clock_now_ns();
    if (spaces->recorded != NULL || space->regions_read_ns >= time_ns ||
        spaces->reading_paid_ns > began_ns + READING_BURST_NS * READING_COST_RATIO)
        return false;
    space->regions_read_ns = began_ns;
    const uint64_t cpu_ns = clock_thread_cpu_ns();
    proc_maps_read(space->proc_id, add_listed, space);
    spaces->reading_paid_ns = MAX(spaces->reading_paid_ns, began_ns) +
                              (clock_thread_cpu_ns() - cpu_ns) * READING_COST_RATIO;
    return true;
}

/* NULL where there is none, or where it may have been replaced while records were lost. */
static const Region *find_region(Space *space, uint64_t time_ns, uint64_t address)
{
    const GArray *regions = regions_of(space);
    const guint index = ranges_first_ending_after(regions, address);
    if (index == regions->len)
        return NULL;
    const Region *region = &g_array_index(regions, Region, index);
    const bool current = region->kind == OBJECT_HEAP || region->kind == OBJECT_STACK ||
                         region->learned_ns >= MIN(time_ns, space->spaces->data_lost_until_ns);
    return current && region->range.start <= address ? region : NULL;
}

/* The code next to the address tells where its file's other segments are, .bss included. */
static bool find_in_elf(Space *space, uint64_t address, const Region *region, DataPlace *place)
{
    const guint next = ranges_first_ending_after(space->mappings, address);
    for (guint i = next > space->spare ? next - 1 : next; i <= next && i < space->mappings->len;
         i++) {
        const Mapping *code = &g_array_index(space->mappings, Mapping, i);
        if (code->backing->kind != BACKING_FILE ||
            (region != NULL && region->path != NULL && region->path != code->backing->path))
            continue;
        const ImageAddress start = space_locate(space, code->range.start);
        const uint64_t own = start.address + (address - code->range.start);
        const ElfPart part = layout_part_at(&start.image->layout, own);
        const bool replaced = region != NULL && region->path == NULL && part != ELF_ZEROED;
        if (part == ELF_OUTSIDE || replaced)
            continue;
        *place = part == ELF_CODE ? (DataPlace){OBJECT_FILE, .path = code->backing->path}
                                  : (DataPlace){OBJECT_GLOBAL, start.image, own};
        return true;
    }
    return false;
}

/* A thread's stack is anonymous memory above a guard; a goroutine's is somewhere in its heap. */
static bool is_thread_stack(const Space *space, const Region *region, uint64_t stack_pointer)
{
    if (region->kind != OBJECT_ANONYMOUS || !address_range_holds(region->range, stack_pointer) ||
        region == (const void *)space->regions->data)
        return false;
    const AddressRange below = region[-1].range;
    return below.end == region->range.start && region[-1].kind == OBJECT_ANONYMOUS &&
           below.end - below.start <= MAX_GUARD_BYTES;
}

DataPlace spaces_locate_data(Spaces *spaces, int32_t pid, uint64_t time_ns, uint64_t address,
                             uint64_t stack_pointer)
{
    /* The kernel may tell of a stack's growth only after the fault that causes it. */
    if (stack_pointer != 0 && address >= stack_pointer - RED_ZONE_BYTES &&
        address >> DATA_PAGE_SHIFT <= stack_pointer >> DATA_PAGE_SHIFT)
        return (DataPlace){OBJECT_STACK};
    Space *space = spaces_find(spaces, pid);
    const Region *region = find_region(space, time_ns, address);
    DataPlace place;
    if (find_in_elf(space, address, region, &place))
        return place;
    if (region == NULL && read_regions(space, time_ns))
        region = find_region(space, time_ns, address);
    if (region == NULL)
        return (DataPlace){OBJECT_UNKNOWN};
    if (is_thread_stack(space, region, stack_pointer))
        return (DataPlace){OBJECT_STACK};
    return (DataPlace){region->kind, .path = region->path};
}
