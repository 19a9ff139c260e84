#include "unit_index.h"

#include <dwarf.h>

#include "drilltop/base/memory_limit.h"
#include "range_index.h"

/* Many DIEs can share one long list of ranges, so a hostile unit could otherwise fill memory. */
#define MAX_RANGES_BYTES (192 << 20)
#define RANGES_MEMORY_DIVISOR 16

typedef struct {
    Dwarf_Off offset;
    uint32_t caller; /* the id of the call that this one is inlined into; 0 in a real function */
} CallDie;

typedef struct {
    UnitIndex *index;
    Dwarf_Off reached; /* a forged sibling link must not make the walk visit anything twice */
    bool has_scopes;   /* whether the language qualifies names */
} UnitWalk;

static bool is_full(const GArray *ranges)
{
    return ranges->len * sizeof(IndexedRange) >=
           memory_share(MAX_RANGES_BYTES, RANGES_MEMORY_DIVISOR);
}

void die_index_ranges(Dwarf_Die *die, uint64_t base_address, GArray *ranges, uint32_t value)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0;
         !is_full(ranges) && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* Linkers move what they discard to address 0 or 1, where no program has code. */
        if (base_address + start > 1)
            range_index_add(ranges, base_address + start, base_address + end, value);
    }
}

/* Returns the call's id, or 0 where it has no code. */
static uint32_t add_call(UnitIndex *index, Dwarf_Die *die, uint32_t caller)
{
    const uint32_t range_count = index->call_ranges->len;
    die_index_ranges(die, index->base_address, index->call_ranges, index->calls->len + 1);
    if (index->call_ranges->len == range_count)
        return 0;
    const CallDie call = {dwarf_dieoffset(die), caller};
    g_array_append_val(index->calls, call);
    return index->calls->len;
}

static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_subprogram || tag == DW_TAG_module;
}

static bool is_block(int tag)
{
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void walk_children(UnitWalk *walk, Dwarf_Die *parent, uint32_t caller, uint32_t depth)
{
    Dwarf_Die die;
    if (depth >= UNIT_MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        const Dwarf_Off offset = dwarf_dieoffset(&die);
        if (offset <= walk->reached)
            return;
        walk->reached = offset;
        const int tag = dwarf_tag(&die);
        uint32_t call = caller;
        if (tag == DW_TAG_subprogram)
            call = add_call(walk->index, &die, 0);
        else if (tag == DW_TAG_inlined_subroutine && caller != 0)
            call = add_call(walk->index, &die, caller);
        if (is_container(tag) || is_block(tag))
            walk_children(walk, &die, call, depth + 1);
        if (is_container(tag) && walk->has_scopes)
            range_index_add(walk->index->containers, offset + 1, walk->reached + 1, 0);
    } while (dwarf_siblingof(&die, &die) == 0);
}

UnitIndex *unit_index_new(Dwarf_Die *unit, uint64_t base_address)
{
    UnitIndex *index = g_new(UnitIndex, 1);
    *index = (UnitIndex){*unit, base_address, g_array_new(false, false, sizeof(CallDie)),
                         range_index_new(), range_index_new()};
    const int language = dwarf_srclang(unit);
    const bool is_flat = language == DW_LANG_C89 || language == DW_LANG_C99 ||
                         language == DW_LANG_C11 || language == DW_LANG_Go;
    walk_children(&(UnitWalk){.index = index, .has_scopes = !is_flat}, unit, 0, 0);
    range_index_finish(index->call_ranges);
    range_index_finish(index->containers);
    return index;
}

void unit_index_free(UnitIndex *index)
{
    g_array_unref(index->calls);
    g_array_unref(index->call_ranges);
    g_array_unref(index->containers);
    g_free(index);
}

size_t unit_index_size_bytes(const UnitIndex *index)
{
    return index->calls->len * sizeof(CallDie) +
           (index->call_ranges->len + index->containers->len) * sizeof(IndexedRange);
}

bool unit_index_is_full(const UnitIndex *index)
{
    return is_full(index->call_ranges);
}

uint32_t unit_index_calls(const UnitIndex *index, uint64_t address, Dwarf_Die calls[UNIT_MAX_DEPTH],
                          AddressRange *function)
{
    const IndexedRange *range = range_index_find(index->call_ranges, address);
    uint32_t count = 0;
    uint32_t outermost = 0;
    for (uint32_t id = range != NULL ? range->value : 0; id != 0 && count < UNIT_MAX_DEPTH;) {
        const CallDie *call = &g_array_index(index->calls, CallDie, id - 1);
        if (dwarf_offdie(dwarf_cu_getdwarf(index->unit.cu), call->offset, &calls[count++]) == NULL)
            return 0;
        outermost = id;
        id = call->caller;
    }
    while (range != NULL && range->value != outermost)
        range = range_index_outer(index->call_ranges, range, address);
    *function = range != NULL ? (AddressRange){range->start, range->end} : (AddressRange){0};
    return count;
}

bool unit_index_parent(const UnitIndex *index, Dwarf_Die *die, Dwarf_Die *parent)
{
    const IndexedRange *range = range_index_find(index->containers, dwarf_dieoffset(die));
    return range != NULL &&
           dwarf_offdie(dwarf_cu_getdwarf(index->unit.cu), range->start - 1, parent) != NULL;
}
