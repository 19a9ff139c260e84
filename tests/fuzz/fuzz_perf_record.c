/* An event's layout, then one record as it would come out of a ring. */
#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/sampler/batch.h"
#include "fuzz.h"
#include "perf_seeds.h"

static struct perf_event_attr take_layout(Cursor *cursor)
{
    struct perf_event_attr attr = {0};
    attr.sample_type = cursor_u32(cursor);
    attr.branch_sample_type = cursor_u32(cursor);
    attr.sample_regs_user = cursor_u32(cursor);
    attr.sample_regs_intr = cursor_u8(cursor);
    attr.read_format = cursor_u8(cursor);
    attr.sample_period = cursor_u8(cursor);
    attr.sample_id_all = cursor_u8(cursor) != 0;
    return attr;
}

/* Comparing also reads all that a sample points to, so that ASan sees what lies outside it. */
static void compare_bytes(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    g_assert_true(a_bytes == b_bytes && (a_bytes == 0 || memcmp(a, b, a_bytes) == 0));
}

static void compare_samples(const SampleRecord *a, const SampleRecord *b, uint64_t register_mask)
{
    const size_t word_bytes = sizeof(uint64_t);
    g_assert_true(a->ip == b->ip && a->period == b->period && a->address == b->address &&
                  a->latency == b->latency && a->data_source == b->data_source &&
                  a->cgroup_id == b->cgroup_id);
    compare_bytes(a->stack, a->stack_bytes, b->stack, b->stack_bytes);
    compare_bytes(a->raw, a->raw_bytes, b->raw, b->raw_bytes);
    compare_bytes(a->callchain, a->callchain_length * word_bytes, b->callchain,
                  b->callchain_length * word_bytes);
    compare_bytes(a->readings, a->reading_count * a->reading_words * word_bytes, b->readings,
                  b->reading_count * b->reading_words * word_bytes);
    const size_t register_bytes =
        a->registers != NULL ? (size_t)__builtin_popcountll(register_mask) * word_bytes : 0;
    compare_bytes(a->registers, register_bytes, b->registers, register_bytes);
}

static void compare(const RecordSource *source, const Record *copy, G_GNUC_UNUSED const Gap *gap,
                    void *user)
{
    const Record *original = g_steal_pointer((const Record **)user);
    g_assert_true(copy->type == original->type && copy->pid == original->pid &&
                  copy->cpu == original->cpu && copy->id == original->id);
    if (copy->type == PERF_RECORD_SAMPLE)
        compare_samples(&original->sample, &copy->sample, source->attr.sample_regs_user);
    else if (copy->type == PERF_RECORD_MMAP || copy->type == PERF_RECORD_MMAP2)
        g_assert_cmpstr(original->map.path, ==, copy->map.path);
    else if (copy->type == PERF_RECORD_COMM)
        g_assert_cmpstr(original->comm, ==, copy->comm);
}

/* What decodes has to come out of a batch, which compacts it, with the same values. */
static void run(const char *bytes, size_t size_bytes)
{
    Cursor cursor = cursor_over(bytes, size_bytes);
    const RecordSource source = {.attr = take_layout(&cursor)};
    g_autofree void *aligned = g_memdup2(cursor.at, cursor_left(&cursor));
    Record record;
    if (!record_decode(&source.attr, aligned, cursor_left(&cursor), &record))
        return;
    g_autoptr(Batch) batch = batch_new();
    batch_add_record(batch, &source, aligned, &record);
    const Record *awaited = &record;
    batch_replay(batch, compare, &awaited);
    g_assert_null(awaited);
}

static void add_seeds(GPtrArray *seeds)
{
    const struct perf_event_attr attr = perf_seed_attr();
    g_autoptr(GPtrArray) records = perf_seed_records();
    for (guint i = 0; i < records->len; i++) {
        const GByteArray *record = records->pdata[i];
        GByteArray *seed = g_byte_array_new();
        bytes_put_uint(seed, attr.sample_type, 4);
        bytes_put_uint(seed, attr.branch_sample_type, 4);
        bytes_put_uint(seed, attr.sample_regs_user, 4);
        bytes_put_uint(seed, attr.sample_regs_intr, 1);
        bytes_put_uint(seed, attr.read_format, 1);
        bytes_put_uint(seed, attr.sample_period, 1);
        bytes_put_uint(seed, attr.sample_id_all, 1);
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(
                                   g_byte_array_append(seed, record->data, record->len)));
    }
}

const FuzzTarget perf_record_target = {"perf_record", run, add_seeds};
