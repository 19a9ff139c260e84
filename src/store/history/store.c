#include "drilltop/store/store.h"

#include "../format/index.h"
#include "../format/watermark.h"
#include "drilltop/base/cursor.h"
#include "drilltop/base/search.h"
#include "store_state.h"

/* Decoded dictionaries get a quarter of the history's memory. */
#define CACHE_SHARE 4
/* The code of hot functions gets at most an eighth. */
#define CODE_SHARE 8
#define UNLIMITED_CACHE_BYTES (UINT64_C(48) << 20)

static const Notice LATE_DAMAGE = {
    "Parts of the file are damaged, or it has changed or been deleted since it was opened; they "
    "are left out.",
    true};

typedef struct {
    FileExtent extent;
    uint64_t from_ns;
} UncheckedStretch;

static void clear_stretch(gpointer stretch)
{
    chunk_file_unref(((UncheckedStretch *)stretch)->extent.file);
}

static GArray *stretch_list_new(void)
{
    GArray *list = g_array_new(false, false, sizeof(UncheckedStretch));
    g_array_set_clear_func(list, clear_stretch);
    return list;
}

Store *store_new(uint64_t history_bytes)
{
    Store *store = g_new0(Store, 1);
    store->data_limit_bytes = history_bytes - history_bytes / CACHE_SHARE;
    catalog_init(&store->catalog);
    store->series = series_new();
    store->unchecked = stretch_list_new();
    store->code_cache = code_cache_new(history_bytes / CODE_SHARE);
    store->segments =
        segments_new(history_bytes > 0 ? history_bytes / CACHE_SHARE : UNLIMITED_CACHE_BYTES);
    return store;
}

Store *store_snapshot(const Store *store)
{
    Store *copy = g_memdup2(store, sizeof *store);
    catalog_copy(&copy->catalog, &store->catalog);
    copy->series = series_copy(store->series);
    copy->segments = segments_copy(store->segments);
    copy->code_cache = code_cache_copy(store->code_cache);
    copy->unchecked = stretch_list_new();
    return copy;
}

void store_free(Store *store)
{
    catalog_clear(&store->catalog);
    series_free(store->series);
    g_array_unref(store->unchecked);
    segments_free(store->segments);
    code_cache_free(store->code_cache);
    g_free(store);
}

static bool add_meta(Store *store, const Chunk *chunk)
{
    g_autoptr(json_t) meta = meta_decode_chunk(chunk);
    catalog_add_meta(&store->catalog, meta);
    const json_t *metrics = json_object_get(meta, "metrics");
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *descriptor = json_array_get(metrics, i);
        const Metric metric = meta_decode_metric(descriptor);
        series_describe(store->series, (uint32_t)meta_decode_id(descriptor), &metric);
    }
    return meta != NULL;
}

static void note_limit(Store *store, Limit limit)
{
    if (store->passed == LIMIT_NONE)
        store->passed = limit;
}

static void add_damage(Store *store, const Chunk *chunk)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    chunk_decode(chunk, payload);
    Cursor cursor = cursor_over(payload->data, payload->len);
    catalog_add_damage(&store->catalog, cursor_varint(&cursor), chunk_info(chunk)->range.to_ns);
    note_limit(store, (Limit)cursor_varint(&cursor));
}

static void trim(Store *store)
{
    uint64_t end_ns = 0;
    while (store->data_limit_bytes > 0 &&
           store->segments->memory_bytes + store->code_cache->memory_bytes +
                   series_memory_bytes(store->series) >
               store->data_limit_bytes &&
           segments_drop_oldest(store->segments, &end_ns)) {
        store->floor_ns = MAX(store->floor_ns, end_ns);
        series_drop_before(store->series, store->floor_ns);
    }
}

static bool add_data(Store *store, Chunk *chunk)
{
    if (chunk_info(chunk)->kind == CHUNK_METRICS && !pages_add_chunk(store->series->pages, chunk))
        return false;
    store->data = range_union(store->data, chunk_info(chunk)->range);
    if (chunk_info(chunk)->kind == CHUNK_USAGE)
        store->usage_end_ns = MAX(store->usage_end_ns, chunk_info(chunk)->range.to_ns);
    segments_add_chunk(store->segments, chunk);
    trim(store);
    return true;
}

static bool add_index(Store *store, Chunk *chunk)
{
    const Index *index = index_of(chunk);
    if (index == NULL)
        return false;
    chunk_file_ref(index->stretch.file);
    g_array_append_vals(store->unchecked, &(UncheckedStretch){index->stretch, index->range.from_ns},
                        1);
    store->data = range_union(store->data, index->range);
    for (guint i = 0; i < index->parts->len; i++) {
        const IndexPart *part = &g_array_index(index->parts, IndexPart, i);
        store->usage_end_ns = MAX(store->usage_end_ns, part->usage_end_ns);
        segments_add_part(store->segments, part);
    }
    bool valid = true;
    for (guint i = 0; i < index->pages->len; i++)
        valid &= pages_add_listed(store->series->pages, &g_array_index(index->pages, IndexPage, i));
    return valid;
}

static bool is_any(const ChunkInfo *info G_GNUC_UNUSED, const void *user G_GNUC_UNUSED)
{
    return true;
}

void store_check(Store *store)
{
    for (guint i = 0; i < store->unchecked->len; i++) {
        const UncheckedStretch *stretch = &g_array_index(store->unchecked, UncheckedStretch, i);
        g_autoptr(GPtrArray) chunks = chunk_list_new();
        extent_list(&stretch->extent, is_any, NULL, chunks);
        uint64_t bad_bytes = stretch->extent.size_bytes;
        for (guint j = 0; j < chunks->len; j++)
            bad_bytes -= chunk_intact(chunks->pdata[j]) ? chunk_size_bytes(chunks->pdata[j]) : 0;
        if (bad_bytes > 0)
            catalog_add_damage(&store->catalog, bad_bytes, stretch->from_ns);
    }
    g_array_set_size(store->unchecked, 0);
    catalog_update_problems(&store->catalog,
                            (TimeRange){store->catalog.run.start_ns, store->data.to_ns});
}

void store_add_chunk(Store *store, Chunk *chunk)
{
    const ChunkInfo *info = chunk_info(chunk);
    RunCatalog *catalog = &store->catalog;
    bool valid = true;
    store->series->now_ns = MAX(store->series->now_ns, info->range.to_ns);
    if (info->kind == CHUNK_META) {
        valid = add_meta(store, chunk);
    } else if (info->kind == CHUNK_CODE) {
        code_cache_add(store->code_cache, chunk);
    } else if (info->kind == CHUNK_INDEX) {
        valid = add_index(store, chunk);
    } else if (info->kind >= CHUNK_ROLLUP_DICTIONARY && info->kind <= CHUNK_MERGED_ROLLUP_SEAL) {
        /* A store that drops old segments does without rollups, whose dictionary only grows. */
        if (store->data_limit_bytes == 0)
            segments_add_chunk(store->segments, chunk);
    } else if (info->kind == CHUNK_END) {
        catalog->ended = true;
        store->data.to_ns = MAX(store->data.to_ns, info->range.to_ns);
    } else if (info->kind == CHUNK_WATERMARK) {
        store->watermark_ns = MAX(store->watermark_ns, info->range.to_ns);
    } else if (info->kind == CHUNK_DAMAGE) {
        add_damage(store, chunk);
    } else if (info->kind == CHUNK_CUT) {
        catalog->cut = true;
    } else if (info->kind < CHUNK_END || info->kind == CHUNK_USAGE) {
        valid = add_data(store, chunk);
    }
    if (!valid) {
        catalog_add_damage(catalog, chunk_size_bytes(chunk), store->data.to_ns);
        note_limit(store, chunk_refusal(chunk));
    }
    if (store->series->overflowed)
        note_limit(store, LIMIT_METRIC_IDS);
    if (!catalog->has_run)
        catalog->run.start_ns = store->data.from_ns;
    catalog_update_problems(catalog, (TimeRange){catalog->run.start_ns, store->data.to_ns});
    store->revision++;
}

uint64_t store_revision(const Store *store)
{
    return store->revision;
}

void store_set_interrupt(Store *store, bool (*check)(void *user), void *user)
{
    store->segments->interrupt = check;
    store->segments->interrupt_user = user;
}

bool store_interrupted(const Store *store)
{
    return segments_interrupted(store->segments);
}

const Run *store_run(const Store *store)
{
    return &store->catalog.run;
}

const RunSpan *store_run_span(const Store *store, uint32_t index)
{
    const GArray *spans = store->catalog.run_spans.list;
    return index < spans->len ? &g_array_index(spans, RunSpan, index) : NULL;
}

const RunSpan *store_run_span_at(const Store *store, uint64_t time_ns)
{
    const guint last = MAX(store->catalog.run_spans.list->len, 1) - 1;
    return store_run_span(store,
                          SEARCH_FIRST(i, 0, last, store_run_span(store, i)->end_ns > time_ns));
}

TimeRange store_span(const Store *store)
{
    const uint64_t from_ns = MAX(store->catalog.run.start_ns, store->floor_ns);
    return (TimeRange){from_ns, MAX(from_ns, store->data.to_ns)};
}

uint64_t store_watermark_ns(const Store *store)
{
    const uint64_t end_ns = store_span(store).to_ns;
    return MIN(watermark_in_effect(store->watermark_ns, end_ns), end_ns);
}

static ReadError find_read_error(const Store *store)
{
    const ReadError parts[] = {store->segments->read_error, pages_read_error(store->series->pages),
                               store->code_cache->read_error};
    ReadError all = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        all.failed |= parts[i].failed;
        all.passed = all.passed != LIMIT_NONE ? all.passed : parts[i].passed;
    }
    return all;
}

bool store_complete(const Store *store)
{
    return store->catalog.ended && store->catalog.problem_count == 0 &&
           store->passed == LIMIT_NONE && !find_read_error(store).failed;
}

const Notice *store_notice(const Store *store, uint32_t index)
{
    const RunCatalog *catalog = &store->catalog;
    if (index < catalog->notice_count)
        return &catalog->notices[index];
    index -= catalog->notice_count;
    if (index < catalog->problem_count)
        return &catalog->problems[index];
    index -= catalog->problem_count;
    if (store->passed != LIMIT_NONE && index-- == 0)
        return limit_notice(store->passed);
    const ReadError read_error = find_read_error(store);
    if (read_error.failed && index-- == 0)
        return read_error.passed != LIMIT_NONE ? limit_notice(read_error.passed) : &LATE_DAMAGE;
    return index == 0 ? pages_damage_notice(store->series->pages, catalog->run.start_ns) : NULL;
}

int64_t store_wall_ns(const Store *store, uint64_t time_ns)
{
    return catalog_wall_ns(&store->catalog, time_ns);
}

uint64_t store_time_at_wall(const Store *store, int64_t wall_ns)
{
    return catalog_time_at_wall(&store->catalog, wall_ns);
}

const Profile *store_profile(const Store *store, uint32_t index)
{
    return index < store->catalog.profile_count ? &store->catalog.profiles[index] : NULL;
}

const Profile *store_find_profile(const Store *store, const char *name)
{
    for (uint32_t i = 0; i < store->catalog.profile_count; i++) {
        const Profile *profile = &store->catalog.profiles[i];
        if (name != NULL ? strcmp(profile->name, name) == 0
                         : (profile->traits & PROFILE_ON_CPU) != 0)
            return profile;
    }
    return name == NULL ? store_profile(store, 0) : NULL;
}

uint64_t store_usage_end_ns(const Store *store)
{
    return store->usage_end_ns;
}

Code *store_find_code(Store *store, const Module *module, uint64_t start)
{
    return code_cache_find_code(store->code_cache, module, start);
}

bool store_find_stamp(Store *store, const Module *module, const char *path, SourceStamp *stamp)
{
    return code_cache_find_stamp(store->code_cache, module, path, stamp);
}
