#include "drilltop/query/side_columns.h"

#include <math.h>

#include "drilltop/query/ratio.h"
#include "drilltop/query/select.h"

/* One profile's rows. The first is the query's own, and has no tally here. */
typedef struct {
    const Profile *profile;
    const ProfilePart *part;
    Tally *tally;
    GHashTable *amounts; /* row key → SelfWeight */
} SideProfile;

typedef struct {
    uint64_t weight;
    uint64_t samples;
} SelfWeight;

typedef struct {
    SideColumn shown;
    Ratio ratio; /* `above` alone, for a profile's weight */
} SideColumnSource;

struct SideColumns {
    GroupBy group;
    GArray *sides;
    GArray *columns;
    GStringChunk *keys;
};

static SideProfile *side_at(const SideColumns *beside, size_t index)
{
    return &g_array_index(beside->sides, SideProfile, index);
}

/* Identifies a row across tallies. A thread goes by its ids, since its name can change. */
static char *row_key(const Hotspot *row, GroupBy group)
{
    const Task *task = row->task;
    if (group == GROUP_LINE && row->function->place.function != NULL)
        return g_strjoin("\n", row->name, row->function->place.function, row->module, NULL);
    if (!hotspot_is_task(row, group))
        return g_strdup_printf("%zu %s%s", strlen(row->name), row->name, row->module);
    return g_strdup_printf("%d %d %" G_GUINT64_FORMAT " %s", task->pid,
                           group != GROUP_PROCESS ? task->tid : 0, task->start_ns,
                           task->process_name);
}

static void add_side(SideColumns *beside, const Query *query, Tally *tally, const GArray *rows)
{
    const SideProfile side = {query->profile, query->part, tally,
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        const SelfWeight own = {row->self, row->samples};
        g_hash_table_insert(side.amounts, row_key(row, beside->group), g_memdup2(&own, sizeof own));
    }
    g_array_append_val(beside->sides, side);
}

static void add_other(SideColumns *beside, Store *store, Query query, GArray *rows)
{
    Tally *tally = tally_new_by(store, &query, beside->group);
    g_autoptr(GArray) own_rows = hotspots_list(tally, beside->group);
    for (guint i = 0; i < own_rows->len; i++) {
        Hotspot row = g_array_index(own_rows, Hotspot, i);
        g_autofree char *key = row_key(&row, beside->group);
        GHashTable *listed = side_at(beside, 0)->amounts;
        if (row.self == 0 || g_hash_table_contains(listed, key))
            continue;
        g_hash_table_insert(listed, g_steal_pointer(&key), g_new0(SelfWeight, 1));
        row.self = row.total = row.samples = 0;
        row.variance = 0;
        g_array_append_val(rows, row);
    }
    add_side(beside, &query, tally, own_rows);
}

static void add_columns(SideColumns *beside)
{
    const guint count = beside->sides->len;
    g_autofree RatioTerm *terms = g_new(RatioTerm, count);
    for (guint i = 0; i < count; i++)
        terms[i] =
            (RatioTerm){side_at(beside, i)->profile->source, side_at(beside, i)->profile->unit};
    for (guint i = 0; i < count; i++) {
        const Profile *profile = side_at(beside, i)->profile;
        const ProfilePart *part = side_at(beside, i)->part;
        const char *name = part != NULL ? part->name : profile->name;
        g_autofree char *own_key = g_strconcat("self:", name, NULL);
        SideColumnSource column = {{name, g_string_chunk_insert(beside->keys, own_key),
                                    profile->unit, profile, side_at(beside, i)->tally, part},
                                   {.above = i}};
        if (i > 0)
            g_array_append_val(beside->columns, column);
        if (!ratio_find(terms, count, i, &column.ratio))
            continue;
        g_autofree char *key =
            g_strdup_printf("ratio:%s/%s", side_at(beside, column.ratio.above)->profile->name,
                            side_at(beside, column.ratio.below)->profile->name);
        column.shown = (SideColumn){column.ratio.name, g_string_chunk_insert(beside->keys, key),
                                    column.ratio.unit, NULL, NULL};
        g_array_append_val(beside->columns, column);
    }
}

SideColumns *side_columns_new(Store *store, const Query *query, const char *const *others,
                              GroupBy group, GArray *rows)
{
    SideColumns *beside = g_new(SideColumns, 1);
    *beside =
        (SideColumns){group, g_array_new(false, false, sizeof(SideProfile)),
                      g_array_new(false, false, sizeof(SideColumnSource)), g_string_chunk_new(256)};
    add_side(beside, query, NULL, rows);
    Query other = *query;
    other.part = NULL;
    for (uint32_t i = 0;
         others != NULL ? others[i] != NULL && query_select(&other, store, others[i])
                        : (other.profile = store_profile(store, i)) != NULL;
         i++)
        if (others != NULL || other.profile != query->profile)
            add_other(beside, store, other, rows);
    add_columns(beside);
    return beside;
}

void side_columns_free(SideColumns *beside)
{
    for (guint i = 0; i < beside->sides->len; i++) {
        g_clear_pointer(&side_at(beside, i)->tally, tally_free);
        g_hash_table_unref(side_at(beside, i)->amounts);
    }
    g_array_unref(beside->sides);
    g_array_unref(beside->columns);
    g_string_chunk_free(beside->keys);
    g_free(beside);
}

const SideColumn *side_column(const SideColumns *beside, size_t index)
{
    return index < beside->columns->len
               ? &g_array_index(beside->columns, SideColumnSource, index).shown
               : NULL;
}

static SelfWeight self_of(const SideColumns *beside, size_t side, const char *key)
{
    const SelfWeight *own = g_hash_table_lookup(side_at(beside, side)->amounts, key);
    return own != NULL ? *own : (SelfWeight){0};
}

double side_column_value(const SideColumns *beside, const Hotspot *row, size_t column)
{
    const SideColumnSource *found = &g_array_index(beside->columns, SideColumnSource, column);
    g_autofree char *key = row_key(row, beside->group);
    const SelfWeight above = self_of(beside, found->ratio.above, key);
    if (found->shown.profile != NULL)
        return (double)above.weight;
    const SelfWeight below = self_of(beside, found->ratio.below, key);
    return MIN(above.samples, below.samples) >= RATIO_MIN_SAMPLES
               ? found->ratio.factor * (double)above.weight / (double)below.weight
               : NAN;
}
