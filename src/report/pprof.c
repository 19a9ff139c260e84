/*
 * pprof's gzipped profile.proto. Protocol buffers let a message's fields come in any order, so each
 * string, mapping, function and location is written when it is first met.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/text.h"
#include "drilltop/query/explain.h"
#include "drilltop/query/processes.h"
#include "exporters.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LOCATION_LINE = 4,
};

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define BUFFER_BYTES 65536

/* Stacks form a tree whose roots are threads. */
typedef struct {
    uint32_t parent;   /* 0 for a thread */
    uint32_t location; /* or the thread's index */
    uint64_t samples;
    uint64_t weight;
} Node;

typedef struct {
    uint32_t process_name;
    uint32_t thread_name;
    uint32_t cgroup;
    uint32_t unit;
    int32_t pid;
    int32_t tid;
} Thread;

typedef struct {
    FILE *file;
    z_stream gzip;
    GByteArray *pending; /* fields of the profile that are yet to be compressed */
    GString *scratch;
    GHashTable *strings;
    IdMap mappings, functions, symbols, locations, thread_names, thread_ids, node_ids;
    GByteArray *labels; /* the fields that every sample has */
    GArray *threads;
    GArray *nodes; /* ids start at 1 */
} Pprof;

static void put_number(GByteArray *out, uint32_t field, uint64_t value)
{
    bytes_put_varint(out, field << 3);
    bytes_put_varint(out, value);
}

static void put_bytes(GByteArray *out, uint32_t field, const void *bytes, size_t size_bytes)
{
    bytes_put_varint(out, field << 3 | 2);
    bytes_put_sized(out, bytes, size_bytes);
}

/* A message whose fields 1, 2, 3… are these numbers. Zero is what an absent field means. */
static GByteArray *message_of(const uint64_t *values, uint32_t count)
{
    GByteArray *message = g_byte_array_new();
    for (uint32_t i = 0; i < count; i++)
        if (values[i] != 0)
            put_number(message, i + 1, values[i]);
    return message;
}

#define MESSAGE(...) \
    message_of((const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__})))

/* Frees the message. */
static void put_message(GByteArray *out, uint32_t field, GByteArray *message)
{
    put_bytes(out, field, message->data, message->len);
    g_byte_array_unref(message);
}

static void compress_pending(Pprof *pprof, int flush)
{
    if (flush == Z_NO_FLUSH && pprof->pending->len < BUFFER_BYTES)
        return;
    pprof->gzip.next_in = pprof->pending->data;
    pprof->gzip.avail_in = pprof->pending->len;
    do {
        uint8_t packed[BUFFER_BYTES];
        pprof->gzip.next_out = packed;
        pprof->gzip.avail_out = sizeof packed;
        deflate(&pprof->gzip, flush);
        fwrite(packed, 1, sizeof packed - pprof->gzip.avail_out, pprof->file);
    } while (pprof->gzip.avail_out == 0);
    g_byte_array_set_size(pprof->pending, 0);
}

static uint32_t intern_string(Pprof *pprof, const char *raw)
{
    gpointer known;
    if (g_hash_table_lookup_extended(pprof->strings, raw, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const uint32_t id = g_hash_table_size(pprof->strings);
    g_hash_table_insert(pprof->strings, g_strdup(raw), GUINT_TO_POINTER(id));
    g_autofree char *safe = text_safe(raw, false);
    put_bytes(pprof->pending, PROFILE_STRING, safe, strlen(safe));
    return id;
}

/* Gives the key an id, counting from 1. True if the key is new. */
static bool intern_key(IdMap *map, uint64_t wide, uint32_t narrow, uint32_t *id)
{
    const uint32_t fresh_id = map->count + 1;
    *id = idmap_intern(map, wide, narrow, fresh_id);
    return *id == fresh_id;
}

static uint32_t intern_mapping(Pprof *pprof, const Frame *frame)
{
    const char *renamed = frame->naming.module;
    const uint32_t path = intern_string(pprof, renamed != NULL ? renamed : frame->module->path);
    const uint32_t build_id = intern_string(pprof, frame->module->build_id);
    uint32_t id;
    /* The four flags say that all names are here, so that pprof looks for no binary. */
    if (intern_key(&pprof->mappings, path, build_id, &id))
        put_message(pprof->pending, PROFILE_MAPPING,
                    MESSAGE(id, 0, UINT64_MAX, 0, path, build_id, true, true, true, true));
    return id;
}

static GByteArray *line_message(Pprof *pprof, const Frame *frame, uint32_t level)
{
    const SourceFrame *source =
        level < frame->naming.frame_count ? &frame->naming.frames[level] : &(SourceFrame){0};
    const uint32_t name = intern_string(pprof, frame_function_name(frame, level, pprof->scratch));
    const uint32_t file = intern_string(pprof, source->file != NULL ? source->file : "");
    uint32_t function;
    /* With no system name, pprof leaves a C++ name as it is. */
    if (intern_key(&pprof->functions, name, file, &function))
        put_message(pprof->pending, PROFILE_FUNCTION, MESSAGE(function, name, 0, file));
    return MESSAGE(function, source->line);
}

static uint32_t intern_location(Pprof *pprof, const Frame *frame, uint32_t mapping)
{
    /* The name is part of the key because JIT code reuses addresses. */
    const uint32_t name = intern_string(pprof, frame_function_name(frame, 0, pprof->scratch));
    uint32_t symbol;
    uint32_t id;
    intern_key(&pprof->symbols, name, mapping, &symbol);
    if (intern_key(&pprof->locations, frame->address, symbol, &id)) {
        GByteArray *location = MESSAGE(id, mapping, frame->address);
        for (uint32_t level = frame_level_count(frame); level-- > 0;)
            put_message(location, LOCATION_LINE, line_message(pprof, frame, level));
        put_message(pprof->pending, PROFILE_LOCATION, location);
    }
    return id;
}

static uint32_t intern_thread(Pprof *pprof, const Task *task)
{
    Thread thread = {.pid = task->pid, .tid = task->tid};
    thread.process_name = intern_string(pprof, task->process_name);
    thread.thread_name = intern_string(pprof, task->thread_name);
    thread.cgroup = intern_string(pprof, task->cgroup);
    uint32_t names;
    uint32_t id;
    intern_key(&pprof->thread_names, (uint64_t)thread.process_name << 32 | thread.thread_name,
               thread.cgroup, &names);
    if (intern_key(&pprof->thread_ids, (uint64_t)task->pid << 32 | (uint32_t)task->tid, names,
                   &id)) {
        g_autofree char *unit = cgroup_unit_name(task->cgroup);
        thread.unit = intern_string(pprof, unit);
        g_array_append_val(pprof->threads, thread);
    }
    return id - 1;
}

static Node *node_at(const Pprof *pprof, uint32_t id)
{
    return &g_array_index(pprof->nodes, Node, id - 1);
}

static uint32_t intern_node(Pprof *pprof, uint32_t parent, uint32_t location)
{
    const Node node = {.parent = parent, .location = location};
    uint32_t id;
    if (intern_key(&pprof->node_ids, parent, location, &id))
        g_array_append_val(pprof->nodes, node);
    return id;
}

static void add_sample(const QuerySample *sample, void *user)
{
    Pprof *pprof = user;
    uint32_t node = intern_node(pprof, 0, intern_thread(pprof, sample->task));
    const Frame *caller = NULL;
    uint32_t mapping = 0;
    for (uint32_t i = sample->depth; i-- > 0;) {
        const Frame *frame = sample->frames[i];
        if (caller == NULL || caller->module != frame->module ||
            caller->naming.module != frame->naming.module)
            mapping = intern_mapping(pprof, frame);
        node = intern_node(pprof, node, intern_location(pprof, frame, mapping));
        caller = frame;
    }
    node_at(pprof, node)->samples++;
    node_at(pprof, node)->weight += sample->sample.weight;
    compress_pending(pprof, Z_NO_FLUSH);
}

/* The format cannot tell an empty text or a zero from no value, so those are left out. */
static void put_label(Pprof *pprof, GByteArray *sample, const char *key, uint32_t text,
                      int32_t number)
{
    if (text != 0 || number > 0)
        put_message(sample, SAMPLE_LABEL,
                    MESSAGE(intern_string(pprof, key), text, (uint64_t)number));
}

static void put_sample(Pprof *pprof, const Node *node)
{
    GByteArray *sample = g_byte_array_new();
    put_number(sample, SAMPLE_VALUE, node->samples);
    put_number(sample, SAMPLE_VALUE, node->weight);
    for (; node->parent != 0; node = node_at(pprof, node->parent))
        put_number(sample, SAMPLE_LOCATION, node->location);

    const Thread *thread = &g_array_index(pprof->threads, Thread, node->location);
    put_label(pprof, sample, "process", thread->process_name, 0);
    put_label(pprof, sample, "thread", thread->thread_name, 0);
    put_label(pprof, sample, "cgroup", thread->cgroup, 0);
    put_label(pprof, sample, "unit", thread->unit, 0);
    /* As numbers, these do not make a series of each process in a server. */
    put_label(pprof, sample, "pid", 0, thread->pid);
    put_label(pprof, sample, "tid", 0, thread->tid);
    g_byte_array_append(sample, pprof->labels->data, pprof->labels->len);
    put_message(pprof->pending, PROFILE_SAMPLE, sample);
    compress_pending(pprof, Z_NO_FLUSH);
}

static void put_value_type(Pprof *pprof, uint32_t field, const char *type, Unit unit)
{
    /* Servers put it into their query language, and Pyroscope refuses one with a hyphen. */
    g_autofree char *identifier = export_identifier(type);
    const uint32_t type_id = intern_string(pprof, identifier);
    const uint32_t unit_id = intern_string(pprof, unit == UNIT_NANOSECONDS ? "nanoseconds"
                                                  : unit == UNIT_BYTES     ? "bytes"
                                                  : unit == UNIT_CYCLES    ? "cycles"
                                                                           : "count");
    put_message(pprof->pending, field, MESSAGE(type_id, unit_id));
}

static void put_header(Pprof *pprof, const Window *window)
{
    const Profile *profile = window->query.profile;
    const TallyTotals *totals = tally_totals(window->tally);
    const TimeRange range = range_intersect(window->query.window, store_span(window->store));
    g_autofree char *comment = window_describe_samples(window);

    intern_string(pprof, "");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", UNIT_COUNT);
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, query_name(&window->query), profile->unit);
    put_value_type(pprof, PROFILE_PERIOD_TYPE, query_name(&window->query), profile->unit);
    put_number(pprof->pending, PROFILE_PERIOD, MAX(totals->weight / MAX(totals->samples, 1), 1));
    put_number(pprof->pending, PROFILE_TIME_NANOS,
               (uint64_t)store_wall_ns(window->store, range.from_ns));
    put_number(pprof->pending, PROFILE_DURATION_NANOS, range_length_ns(range));
    put_number(pprof->pending, PROFILE_COMMENT, intern_string(pprof, comment));
}

void pprof_write(FILE *file, const Export *export)
{
    const Window *window = export->window;
    g_autoptr(GByteArray) pending = g_byte_array_new();
    g_autoptr(GByteArray) labels = g_byte_array_new();
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(Thread));
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(Node));
    Pprof pprof = {.file = file,
                   .pending = pending,
                   .scratch = scratch,
                   .strings = strings,
                   .labels = labels,
                   .threads = threads,
                   .nodes = nodes};
    if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");

    put_header(&pprof, window);
    for (guint i = 0; i < export->labels->len; i++) {
        const ExportLabel *label = &g_array_index(export->labels, ExportLabel, i);
        put_label(&pprof, labels, label->key, intern_string(&pprof, label->value), 0);
    }
    query_each_sample(window->store, &window->query, add_sample, &pprof);
    for (uint32_t id = 1; id <= nodes->len; id++)
        if (node_at(&pprof, id)->samples > 0)
            put_sample(&pprof, node_at(&pprof, id));
    compress_pending(&pprof, Z_FINISH);

    deflateEnd(&pprof.gzip);
    IdMap *maps[] = {&pprof.mappings,     &pprof.functions,  &pprof.symbols, &pprof.locations,
                     &pprof.thread_names, &pprof.thread_ids, &pprof.node_ids};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        idmap_clear(maps[i]);
}
