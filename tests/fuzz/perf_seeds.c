#include "perf_seeds.h"

#include "drilltop/base/bytes.h"
#include "drilltop/base/clock.h"
#include "sandbox.h"

#define TASK PAIR(7, 7)
#define CODE UINT64_C(0x7f0000000000)
#define STACK UINT64_C(0x7ffc00000000)
#define KERNEL UINT64_C(0xffffffff81000000)
#define USER_MODE PERF_RECORD_MISC_USER
#define KERNEL_MODE PERF_RECORD_MISC_KERNEL
/* The bytes of the specimen's build id; see meson.build. */
#define BUILD_ID_BYTES 4
#define BUILD_ID 0x04030201

struct perf_event_attr perf_seed_attr(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .sample_period = 100,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
                       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_CGROUP,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
        .sample_regs_user = 7 << 6, /* x86's bp, sp and ip */
        .sample_id_all = true,
    };
}

static void set_size(GByteArray *out, guint start)
{
    const uint16_t size_bytes = (uint16_t)(out->len - start);
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size_bytes, 2);
}

static void put_words(GByteArray *out, const uint64_t *words, size_t word_count)
{
    for (size_t i = 0; i < word_count; i++)
        bytes_put_uint(out, words[i], 8);
}

void perf_seed_put(GByteArray *out, uint32_t type, uint16_t misc, const uint64_t *words,
                   size_t word_count, const char *text)
{
    const guint start = out->len;
    bytes_put_uint(out, PAIR(type, misc), 8);
    put_words(out, words, word_count);
    if (text != NULL)
        bytes_put_string(out, text, SIZE_MAX);
    bytes_put_uint(out, 0, (start - out->len) % 8);
    set_size(out, start);
}

static uint64_t next_time_ns(const GPtrArray *records)
{
    return NS_PER_S + records->len * NS_PER_MS;
}

static void add_side_band(GPtrArray *records, uint32_t type, uint16_t misc, const uint64_t *words,
                          size_t word_count, const char *text)
{
    GByteArray *record = g_byte_array_new();
    perf_seed_put(record, type, misc, words, word_count, text);
    put_words(record, WORDS(TASK, next_time_ns(records), 0, PERF_SEED_EVENT_ID));
    set_size(record, 0);
    g_ptr_array_add(records, record);
}

static void add_sample(GPtrArray *records, uint16_t mode, uint64_t ip)
{
    GByteArray *record = g_byte_array_new();
    perf_seed_put(record, PERF_RECORD_SAMPLE, mode,
                  WORDS(PERF_SEED_EVENT_ID, ip, TASK, next_time_ns(records), CODE + 0x2000, 0),
                  NULL);
    put_words(record, WORDS(1, records->len * 100, PERF_SEED_EVENT_ID));
    put_words(record, WORDS(4, (uint64_t)PERF_CONTEXT_KERNEL, KERNEL + 0x44,
                            (uint64_t)PERF_CONTEXT_USER, CODE + 0x400));
    put_words(record, WORDS(PERF_SAMPLE_REGS_ABI_64, STACK + 8, STACK, CODE + 0x400));
    put_words(record, WORDS(32, CODE + 0x420, STACK + 24, CODE + 0x440, 0, 24));
    put_words(record,
              WORDS(40, PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, L2) | PERF_MEM_S(LVL, HIT), 5));
    set_size(record, 0);
    g_ptr_array_add(records, record);
}

GPtrArray *perf_seed_records(void)
{
    GPtrArray *records = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    add_side_band(records, PERF_RECORD_MMAP, KERNEL_MODE,
                  WORDS(UINT64_MAX, KERNEL, 1 << 20, KERNEL), "[kernel.kallsyms]_text");
    add_side_band(records, PERF_RECORD_MMAP, KERNEL_MODE,
                  WORDS(UINT64_MAX, KERNEL + (1 << 24), 4096, 0), "/lib/snd-hda.ko");
    add_side_band(records, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(TASK), "app");
    add_side_band(records, PERF_RECORD_MMAP2, USER_MODE | PERF_RECORD_MISC_MMAP_BUILD_ID,
                  WORDS(TASK, CODE, 0x1000, 0, PAIR(BUILD_ID_BYTES, BUILD_ID), 0, 0, 5),
                  SANDBOX_SPECIMEN);
    add_side_band(records, PERF_RECORD_MMAP2, USER_MODE | PERF_RECORD_MISC_MMAP_DATA,
                  WORDS(TASK, CODE + 0x2000, 0x1000, 0, 0, 0, 0, 3), "//anon");
    add_side_band(records, PERF_RECORD_CGROUP, 0, WORDS(5), "/web");
    add_side_band(records, PERF_RECORD_KSYMBOL, 0, WORDS(KERNEL + (1 << 25), 64), "bpf_prog_a");
    add_sample(records, USER_MODE, CODE + 0x400);
    add_side_band(records, PERF_RECORD_FORK, 0,
                  WORDS(PAIR(8, 7), PAIR(8, 7), next_time_ns(records)), NULL);
    add_side_band(records, PERF_RECORD_THROTTLE, 0,
                  WORDS(next_time_ns(records), PERF_SEED_EVENT_ID, 0), NULL);
    add_side_band(records, PERF_RECORD_LOST, 0, WORDS(PERF_SEED_EVENT_ID, 3), NULL);
    add_sample(records, KERNEL_MODE, KERNEL + 0x44);
    add_side_band(records, PERF_RECORD_EXIT, 0,
                  WORDS(PAIR(7, 1), PAIR(7, 1), next_time_ns(records)), NULL);
    return records;
}
