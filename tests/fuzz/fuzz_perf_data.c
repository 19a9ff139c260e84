/* A perf.data file. Whatever is imported has to open as a whole recording with the same samples. */
#include <zstd.h>

#include "capture/import/records.h"
#include "drilltop/base/bytes.h"
#include "drilltop/store/store.h"
#include "fuzz.h"
#include "perf_seeds.h"
#include "sandbox.h"

#define FILE_HEADER_BYTES 104

static void ignore_progress(G_GNUC_UNUSED ImportStage stage, G_GNUC_UNUSED uint64_t done_bytes,
                            G_GNUC_UNUSED uint64_t total_bytes, G_GNUC_UNUSED void *user)
{
}

static void count_samples(const SampleBlock *block, void *count)
{
    *(uint64_t *)count += block->count;
}

static void run(const char *bytes, size_t size_bytes)
{
    static const char kallsyms[] = "ffffffff81000000 T _text\nffffffff81000040 T schedule\n";
    sandbox_set_kernel_file(sandbox_put("kernel", kallsyms, strlen(kallsyms)));
    g_autoptr(GError) error = NULL;
    g_autoptr(Import) import = import_open(sandbox_put("perf.data", bytes, size_bytes),
                                           (ImportProgress){ignore_progress, NULL}, &error);
    fuzz_check_outcome(import != NULL, &error);
    if (import == NULL)
        return;
    Recorder *recorder = recorder_open(sandbox_path("imported"), true, NULL);
    import_write(import, &(SymbolOptions){0}, recorder);
    g_assert_true(recorder_close(recorder, NULL));

    g_autoptr(Store) store = store_open(sandbox_path("imported"), NULL);
    uint64_t given;
    Losses losses;
    for (uint32_t i = 0; import_profile(import, i, &given, &losses) != NULL; i++) {
        uint64_t kept = 0;
        store_scan(store, store_profile(store, i), TIME_RANGE_ALL,
                   &(SampleVisitor){.block = count_samples}, &kept);
        g_assert_cmpuint(kept, ==, given);
    }
    g_assert_true(store_complete(store));
}

static void append(GByteArray *out, const void *bytes, size_t size_bytes)
{
    g_byte_array_append(out, bytes, (guint)size_bytes);
}

static GByteArray *joined_records(void)
{
    g_autoptr(GPtrArray) records = perf_seed_records();
    GByteArray *out = g_byte_array_new();
    for (guint i = 0; i < records->len; i++) {
        const GByteArray *record = records->pdata[i];
        append(out, record->data, record->len);
    }
    perf_seed_put(out, TOOL_FINISHED_ROUND, 0, NULL, 0, NULL);
    return out;
}

static void put_record(GByteArray *out, uint32_t type, const void *body, size_t size_bytes)
{
    bytes_put_uint(out, PAIR(type, (size_bytes + 8) << 16), 8);
    append(out, body, size_bytes);
}

static GBytes *pipe_form(bool compressed)
{
    const struct {
        struct perf_event_attr attr;
        uint64_t id;
    } event = {perf_seed_attr(), PERF_SEED_EVENT_ID};
    GByteArray *out = g_byte_array_new();
    append(out, "PERFILE2\x10\0\0\0\0\0\0\0", 16);
    put_record(out, TOOL_ATTR, &event, sizeof event);
    perf_seed_put(out, TOOL_EVENT_UPDATE, 0, WORDS(2, PERF_SEED_EVENT_ID), "cycles:P");
    /* The architecture, the command line and the date. */
    perf_seed_put(out, TOOL_FEATURE, 0, WORDS(6, PAIR(4, 0x363878)), NULL);
    perf_seed_put(out, TOOL_FEATURE, 0, WORDS(11, PAIR(1, 8)), "perf");
    perf_seed_put(out, TOOL_FEATURE, 0, WORDS(29, 1, 1700000000 * NS_PER_S, NS_PER_S), NULL);
    perf_seed_put(out, TOOL_BUILD_ID, PERF_RECORD_MISC_USER,
                  WORDS(PAIR(-1, 0x0d0c0b0a), 0, 0, PAIR(0, 0x6e69622f)), "/app");

    g_autoptr(GByteArray) records = joined_records();
    uint8_t packed[2048];
    if (compressed)
        put_record(out, TOOL_COMPRESSED, packed,
                   ZSTD_compress(packed, sizeof packed, records->data, records->len, 1));
    else
        append(out, records->data, records->len);
    return g_byte_array_free_to_bytes(out);
}

/* The header, the event's id, the event, the records, and a section with the events' names. */
static GBytes *file_form(void)
{
    const struct {
        struct perf_event_attr attr;
        Section ids;
    } event = {perf_seed_attr(), {FILE_HEADER_BYTES, 8}};
    g_autoptr(GByteArray) records = joined_records();
    const Section events = {FILE_HEADER_BYTES + 8, sizeof event};
    const Section data = {events.offset + events.size_bytes, records->len};
    const uint64_t header[] = {FILE_HEADER_BYTES,
                               sizeof event,
                               events.offset,
                               events.size_bytes,
                               data.offset,
                               data.size_bytes,
                               0,
                               0,
                               1 << 12,
                               0,
                               0,
                               0,
                               PERF_SEED_EVENT_ID};
    const uint64_t names[] = {PAIR(1, 0), PAIR(1, 8), 0x7363, PERF_SEED_EVENT_ID};
    const Section feature = {data.offset + data.size_bytes + sizeof feature, sizeof names};

    GByteArray *out = g_byte_array_new();
    append(out, "PERFILE2", 8);
    append(out, header, sizeof header);
    append(out, &event, sizeof event);
    append(out, records->data, records->len);
    append(out, &feature, sizeof feature);
    append(out, names, sizeof names);
    return g_byte_array_free_to_bytes(out);
}

static void add_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, pipe_form(false));
    g_ptr_array_add(seeds, pipe_form(true));
    g_ptr_array_add(seeds, file_form());
}

const FuzzTarget perf_data_target = {"perf_data", run, add_seeds};
