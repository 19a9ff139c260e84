/*
 * pprof's gzipped profile.proto. Protocol buffers let a message's fields come in any order, so each
 * string, mapping, function and location is written when a sample first needs it.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/idmap.h"
#include "drilltop/base/text.h"
#include "drilltop/query/select.h"
#include "exporters.h"
#include "pprof_samples.h"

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

/*
 * Pyroscope's defaults, from its pkg/validation/limits.go. It takes profiles of 4 MiB uncompressed,
 * but its rate limiter never lets more than 2 MiB through at once, upload labels included. A
 * tenant may have 5,000 series, which its hosts share.
 */
#define SERVER_MAX_SAMPLES 16000
#define SERVER_MAX_BYTES 1990000
#define SERVER_MAX_DEPTH 1000
#define SERVER_MAX_LABEL_BYTES 2048
#define NAMED_SERIES 500

typedef struct {
    uint32_t samples;
    uint32_t bytes; /* uncompressed */
    uint32_t depth;
} PprofLimits;

/* One file. It has ids of its own, since Parca wants them to count up from 1. */
typedef struct {
    const Export *export;
    const PprofSamples *samples;
    GByteArray *message;
    GHashTable *strings;
    IdMap mappings, functions, locations;
    GByteArray *labels; /* the fields that every sample has */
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

static GBytes *compress_message(const GByteArray *message)
{
    z_stream gzip = {.next_in = message->data, .avail_in = message->len};
    if (deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    gzip.avail_out = (uInt)deflateBound(&gzip, message->len);
    uint8_t *packed = gzip.next_out = g_malloc(gzip.avail_out);
    deflate(&gzip, Z_FINISH);
    const size_t size_bytes = gzip.total_out;
    deflateEnd(&gzip);
    return g_bytes_new_take(g_realloc(packed, size_bytes), size_bytes);
}

static uint32_t put_string(const Pprof *pprof, const char *raw)
{
    gpointer known;
    if (g_hash_table_lookup_extended(pprof->strings, raw, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const uint32_t id = g_hash_table_size(pprof->strings);
    g_hash_table_insert(pprof->strings, g_strdup(raw), GUINT_TO_POINTER(id));
    g_autofree char *safe = text_safe(raw, false);
    put_bytes(pprof->message, PROFILE_STRING, safe, strlen(safe));
    return id;
}

/* Gives the key its id in this file. Returns true if it is new, and so has yet to be written. */
static bool assign_id(IdMap *map, uint32_t first, uint32_t second, uint32_t *id)
{
    const uint32_t fresh_id = map->count + 1;
    *id = idmap_intern(map, first, second, fresh_id);
    return *id == fresh_id;
}

static uint32_t put_mapping(Pprof *pprof, const PprofLocation *location)
{
    const uint32_t path = put_string(pprof, location->path);
    const uint32_t build_id = put_string(pprof, location->build_id);
    uint32_t id;
    /* The four flags say that all names are here, so that pprof looks for no binary. */
    if (assign_id(&pprof->mappings, path, build_id, &id))
        put_message(pprof->message, PROFILE_MAPPING,
                    MESSAGE(id, 0, UINT64_MAX, 0, path, build_id, true, true, true, true));
    return id;
}

static uint32_t put_function(Pprof *pprof, const PprofLine *line)
{
    const uint32_t name = put_string(pprof, line->function);
    const uint32_t file = put_string(pprof, line->file);
    uint32_t id;
    /* With no system name, pprof leaves a C++ name as it is. */
    if (assign_id(&pprof->functions, name, file, &id))
        put_message(pprof->message, PROFILE_FUNCTION, MESSAGE(id, name, 0, file));
    return id;
}

static uint32_t put_location(Pprof *pprof, uint32_t row)
{
    uint32_t id;
    if (!assign_id(&pprof->locations, row, 0, &id))
        return id;
    const PprofLocation *location = PPROF_ROW(pprof->samples->locations, PprofLocation, row);
    const uint32_t mapping = put_mapping(pprof, location);
    GByteArray *message = MESSAGE(id, mapping, location->address);
    const PprofLine *lines = PPROF_ROW(pprof->samples->lines, PprofLine, location->first_line);
    for (const PprofLine *line = lines; line < lines + location->line_count; line++) {
        const uint32_t function = put_function(pprof, line);
        put_message(message, LOCATION_LINE, MESSAGE(function, line->number));
    }
    put_message(pprof->message, PROFILE_LOCATION, message);
    return id;
}

/* The format cannot tell an empty text or a zero from no value, so those are left out. */
static void put_label(const Pprof *pprof, GByteArray *sample, const char *key, const char *text,
                      int64_t number)
{
    if (text[0] == '\0' && number <= 0)
        return;
    const uint32_t key_id = put_string(pprof, key);
    const uint32_t text_id = put_string(pprof, text);
    put_message(sample, SAMPLE_LABEL, MESSAGE(key_id, text_id, (uint64_t)number));
}

/* A path or a function's name can be too long for a label, once its odd bytes are spelled out. */
static void put_path_label(const Pprof *pprof, GByteArray *sample, const char *key,
                           const char *path)
{
    g_autofree char *safe = text_safe(path, false);
    g_autofree char *start = g_strndup(path, SERVER_MAX_LABEL_BYTES / strlen("\\xff"));
    put_label(pprof, sample, key, strlen(safe) > SERVER_MAX_LABEL_BYTES ? start : path, 0);
}

/* One that --label gives to every sample takes the place of the profile's of that name. */
static void put_profile_label(const Pprof *pprof, GByteArray *sample, const PprofLabel *label)
{
    g_autofree char *key = export_identifier(label->key);
    for (guint i = 0; i < pprof->export->labels->len; i++)
        if (strcmp(g_array_index(pprof->export->labels, ExportLabel, i).key, key) == 0)
            return;
    if (label->text != NULL)
        put_path_label(pprof, sample, key, label->text);
    else
        put_label(pprof, sample, key, "", (int64_t)label->number);
}

static const PprofNode *parent_of(const Pprof *pprof, const PprofNode *node)
{
    return PPROF_ROW(pprof->samples->nodes, PprofNode, node->parent);
}

static void put_sample(Pprof *pprof, const PprofNode *node, uint32_t max_depth)
{
    GByteArray *sample = g_byte_array_new();
    put_number(sample, SAMPLE_VALUE, node->samples);
    put_number(sample, SAMPLE_VALUE, node->weight);
    uint32_t depth = 0;
    for (const PprofNode *at = node; at->parent != 0; at = parent_of(pprof, at))
        depth++;
    /* Too deep a stack loses its middle. Pyroscope would drop the leaf, and with it self time. */
    for (uint32_t i = 0; i < depth; i++, node = parent_of(pprof, node))
        if (i < max_depth / 2 || depth - i <= max_depth / 2)
            put_number(sample, SAMPLE_LOCATION, put_location(pprof, node->location));

    const PprofThread *thread = PPROF_ROW(pprof->samples->threads, PprofThread, node->location);
    put_label(pprof, sample, "process", thread->process_name, 0);
    put_label(pprof, sample, "thread", thread->thread_name, 0);
    put_path_label(pprof, sample, "cgroup", thread->cgroup);
    put_label(pprof, sample, "unit", thread->unit, 0);
    /* As numbers, these do not make a series of each process in a server. */
    put_label(pprof, sample, "pid", "", thread->pid);
    put_label(pprof, sample, "tid", "", thread->tid);
    for (uint32_t id = thread->labels; id != 0;
         id = PPROF_ROW(pprof->samples->labels, PprofLabel, id)->next)
        put_profile_label(pprof, sample, PPROF_ROW(pprof->samples->labels, PprofLabel, id));
    g_byte_array_append(sample, pprof->labels->data, pprof->labels->len);
    put_message(pprof->message, PROFILE_SAMPLE, sample);
}

static void put_value_type(const Pprof *pprof, uint32_t field, const char *type, Unit unit)
{
    /* Servers put it into their query language, and Pyroscope refuses one with a hyphen. */
    g_autofree char *identifier = export_identifier(type);
    const uint32_t type_id = put_string(pprof, identifier);
    const uint32_t unit_id = put_string(pprof, unit == UNIT_NANOSECONDS ? "nanoseconds"
                                               : unit == UNIT_BYTES     ? "bytes"
                                               : unit == UNIT_CYCLES    ? "cycles"
                                                                        : "count");
    put_message(pprof->message, field, MESSAGE(type_id, unit_id));
}

static void put_header(const Pprof *pprof, const Window *window)
{
    const Profile *profile = window->query.profile;
    const TallyTotals *totals = tally_totals(window->tally);
    g_autofree char *comment = window_describe_samples(window);

    put_string(pprof, "");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", UNIT_COUNT);
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, query_name(&window->query), profile->unit);
    put_value_type(pprof, PROFILE_PERIOD_TYPE, query_name(&window->query), profile->unit);
    put_number(pprof->message, PROFILE_PERIOD, MAX(totals->weight / MAX(totals->samples, 1), 1));
    put_number(pprof->message, PROFILE_COMMENT, put_string(pprof, comment));
}

/* How much of the window the files so far cover. */
typedef struct {
    uint32_t nodes;
    uint64_t weight;
    uint64_t duration_ns;
} PprofProgress;

/*
 * The files of a window follow each other in time, each as long as its share of the weight. So
 * durations add up, rates are the window's, and no server takes one file for a copy of another.
 */
static void put_time(const Pprof *pprof, const Window *window, PprofProgress *done)
{
    const TimeRange range = range_intersect(window->query.window, store_span(window->store));
    const double share = (double)done->weight / (double)MAX(tally_totals(window->tally)->weight, 1);
    const uint64_t end_ns = done->nodes == pprof->samples->nodes->len
                                ? range_length_ns(range)
                                : (uint64_t)(share * (double)range_length_ns(range));
    const bool is_only = done->duration_ns == 0 && done->nodes == pprof->samples->nodes->len;
    const uint64_t duration_ns =
        is_only ? end_ns : MAX(end_ns, done->duration_ns + NS_PER_MS) - done->duration_ns;
    put_number(pprof->message, PROFILE_TIME_NANOS,
               (uint64_t)store_wall_ns(window->store, range.from_ns) + done->duration_ns);
    put_number(pprof->message, PROFILE_DURATION_NANOS, duration_ns);
    done->duration_ns += duration_ns;
}

/* Encodes the next samples, as many as fit but at least one. */
static GBytes *encode_file(const Export *export, const PprofSamples *samples, PprofLimits limits,
                           PprofProgress *done)
{
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_autoptr(GByteArray) labels = g_byte_array_new();
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Pprof pprof = {export, samples, message, strings, .labels = labels};
    put_header(&pprof, export->window);
    for (guint i = 0; i < export->labels->len; i++) {
        const ExportLabel *label = &g_array_index(export->labels, ExportLabel, i);
        put_label(&pprof, labels, label->key, label->value, 0);
    }
    for (uint32_t count = 0; done->nodes < samples->nodes->len; done->nodes++) {
        const PprofNode *node = PPROF_ROW(samples->nodes, PprofNode, done->nodes + 1);
        if (node->samples == 0)
            continue;
        const guint size_before = message->len;
        put_sample(&pprof, node, limits.depth);
        if (++count > limits.samples || (count > 1 && message->len > limits.bytes)) {
            g_byte_array_set_size(message, size_before);
            break;
        }
        done->weight += node->weight;
    }
    put_time(&pprof, export->window, done);
    idmap_clear(&pprof.mappings);
    idmap_clear(&pprof.functions);
    idmap_clear(&pprof.locations);
    return compress_message(message);
}

void pprof_write(FILE *file, const Export *export)
{
    g_autoptr(PprofSamples) samples = pprof_samples_new(export->window);
    g_autoptr(GBytes) bytes = encode_file(
        export, samples, (PprofLimits){UINT32_MAX, UINT32_MAX, UINT32_MAX}, &(PprofProgress){0});
    fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), file);
}

GPtrArray *pprof_split(const Export *export)
{
    g_autoptr(PprofSamples) samples = pprof_samples_new(export->window);
    pprof_samples_limit_series(samples, NAMED_SERIES);
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    const PprofLimits limits = {SERVER_MAX_SAMPLES, SERVER_MAX_BYTES, SERVER_MAX_DEPTH};
    PprofProgress done = {0};
    do {
        g_ptr_array_add(parts, encode_file(export, samples, limits, &done));
    } while (done.nodes < samples->nodes->len);
    return parts;
}
