#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/base/cursor.h"
#include "drilltop/sampler/record.h"
#include "drilltop/unwind/unwind.h"
#include "sampler/kernel/access.h"

#define MAX_EVENTS 8
#define RING_BYTES (256 * 1024)

typedef struct {
    uint64_t samples[MAX_EVENTS];
    uint64_t with_callchain;
    uint64_t by_type[PERF_RECORD_MAX];
    uint64_t earliest_ns; /* of the samples with an address, and its latency */
    uint64_t earliest_latency;
    uint64_t latency_sum;
    uint64_t with_address;
} Census;

typedef struct {
    struct perf_event_attr attr;
    Cursor ids;
} FileEvent;

static Cursor read_section(Cursor *cursor, const char *file)
{
    const uint64_t offset = cursor_u64(cursor);
    return cursor_over(file + offset, cursor_u64(cursor));
}

static size_t event_of(const FileEvent *events, size_t count, uint64_t id)
{
    for (size_t i = 0; i < count; i++)
        for (Cursor ids = events[i].ids; cursor_left(&ids) > 0;)
            if (cursor_u64(&ids) == id)
                return i;
    return 0;
}

static void count_record(Census *census, size_t event, const Record *record)
{
    census->by_type[record->type]++;
    if (record->type != PERF_RECORD_SAMPLE)
        return;
    census->samples[event]++;
    census->with_callchain += record->sample.callchain_length > 0;
    if (record->sample.address != 0 && record->sample.data_source != 0) {
        if (census->with_address++ == 0 || record->time_ns < census->earliest_ns) {
            census->earliest_ns = record->time_ns;
            census->earliest_latency = record->sample.latency;
        }
        census->latency_sum += record->sample.latency;
    }
}

/* Just enough of perf.data's layout to reach the records of these trusted files. */
static Census take_census(const char *name)
{
    const char *source = g_getenv("DRILLTOP_SOURCE_DIR");
    g_autofree char *path =
        g_build_filename(source != NULL ? source : ".", "../shared/data/perf", name, NULL);
    g_autofree char *file = NULL;
    gsize file_bytes = 0;
    if (!g_file_get_contents(path, &file, &file_bytes, NULL)) {
        print_message("the public capture %s is not here\n", name);
        g_clear_pointer(&path, g_free);
        skip();
    }
    Cursor header = cursor_over(file, file_bytes);
    cursor_take(&header, 16);
    const uint64_t attr_bytes = cursor_u64(&header) - 16;
    Cursor attrs = read_section(&header, file);
    Cursor data = read_section(&header, file);

    FileEvent events[MAX_EVENTS] = {0};
    size_t count = 0;
    for (; cursor_left(&attrs) > 0 && count < MAX_EVENTS; count++) {
        memcpy(&events[count].attr, attrs.at, MIN(attr_bytes, sizeof events->attr));
        cursor_take(&attrs, attr_bytes);
        events[count].ids = read_section(&attrs, file);
    }

    Census census = {0};
    while (cursor_left(&data) > 0) {
        const struct perf_event_header *head = (const void *)data.at;
        cursor_take(&data, head->size);
        if (head->type >= PERF_RECORD_MAX)
            continue; /* perf's own */
        Record record;
        record_decode(&events[0].attr, head, head->size, &record);
        const size_t event = event_of(events, count, record.id);
        assert_true(record_decode(&events[event].attr, head, head->size, &record));
        count_record(&census, event, &record);
    }
    return census;
}

static void captures_from_intel_pmus(void **state G_GNUC_UNUSED)
{
    Census census = take_census("callgraph-3.8.data");
    assert_true(census.samples[0] == 1768 && census.with_callchain == 1768);

    census = take_census("forkexit-3.8.data");
    assert_int_equal(census.samples[0], 10335);
    assert_true(census.by_type[PERF_RECORD_FORK] > 0 && census.by_type[PERF_RECORD_EXIT] > 0);

    census = take_census("throttle-3.8.data");
    assert_true(census.samples[0] == 9036 && census.samples[1] == 5944);
    assert_true(census.by_type[PERF_RECORD_THROTTLE] > 0);

    census = take_census("lost_samples-4.4.data");
    assert_true(census.samples[0] == 97 && census.samples[1] == 80 && census.samples[2] == 14);
    assert_true(census.by_type[PERF_RECORD_LOST_SAMPLES] > 0);

    assert_int_equal(take_census("hybrid_topology.data").samples[0], 7);

    census = take_census("weight_struct.data");
    assert_int_equal(census.with_address, 14);
    assert_int_equal(census.earliest_latency, 225);
    assert_int_equal(census.latency_sum, 1725);
}

/* Every field that a software event can have. */
static struct perf_event_attr full_fault_event(void)
{
    struct perf_event_attr attr = access_dummy_event();
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    attr.sample_period = 1;
    attr.sample_type =
        (PERF_SAMPLE_MAX - 1) & ~(uint64_t)(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX |
                                            PERF_SAMPLE_WEIGHT | PERF_SAMPLE_PHYS_ADDR);
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.sample_regs_user = attr.sample_regs_intr = unwind_register_mask(UNWIND_HOST);
    attr.sample_stack_user = 16384;
    attr.exclude_callchain_kernel = attr.sample_id_all = attr.comm = attr.mmap = attr.mmap2 = true;
    return attr;
}

static void check_compact_copy(const struct perf_event_attr *attr, const void *bytes,
                               const Record *record)
{
    g_autofree void *copy = g_malloc(RECORD_MAX_BYTES);
    Record again;
    assert_true(record_decode(attr, copy, record_compact(bytes, record, copy), &again));
    assert_int_equal(again.sample.stack_bytes, record->sample.stack_bytes);
    assert_memory_equal(again.sample.stack, record->sample.stack, record->sample.stack_bytes);
    assert_int_equal(again.sample.cgroup_id, record->sample.cgroup_id);
}

/* Exact-size heap copies let the address sanitizer catch any read past the end. */
static void check_damaged_copies(const struct perf_event_attr *attr,
                                 const struct perf_event_header *header)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree void *compacted = g_malloc(header->size);
    for (int round = 0; round < 500; round++) {
        g_autofree uint8_t *copy = g_memdup2(header, header->size);
        for (int i = 0; i < 4; i++)
            copy[g_rand_int_range(random, 0, MIN(header->size, 512))] = (uint8_t)g_rand_int(random);
        Record record;
        if (record_decode(attr, copy, header->size, &record))
            assert_true(record_compact(copy, &record, compacted) <= header->size);
    }
    /* A sample is decoded to its last word, so any cut has to be noticed. */
    for (uint16_t size = 0; header->type == PERF_RECORD_SAMPLE && size < header->size; size += 8) {
        g_autofree struct perf_event_header *cut = g_memdup2(header, MAX(size, sizeof *header));
        cut->size = size;
        Record record;
        assert_false(record_decode(attr, cut, size, &record));
    }
}

static void records_of_this_kernel(void **state G_GNUC_UNUSED)
{
    const struct perf_event_attr attr = full_fault_event();
    const size_t page_bytes = (size_t)getpagesize();
    const uint64_t before_ns = clock_now_ns();
    const int fd = access_open_event(&attr, TARGET_THREAD(0), ANY_CPU);
    if (fd < 0) {
        print_message("this kernel or user cannot open the event\n");
        skip();
    }
    struct perf_event_mmap_page *ring =
        mmap(NULL, RING_BYTES + page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(ring, MAP_FAILED);
    volatile char *page = mmap(NULL, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[8] = 1;
    prctl(PR_SET_NAME, "a) R\n(b");
    const uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);

    int found = 0;
    for (uint64_t at = 0; at < head;) {
        const struct perf_event_header *header = (void *)((char *)ring + page_bytes + at);
        at += header->size;
        Record record;
        assert_true(record_decode(&attr, header, header->size, &record));
        assert_true(record.pid == getpid() && record.tid == gettid());
        assert_in_range(record.time_ns, before_ns, clock_now_ns());
        if (record.type == PERF_RECORD_SAMPLE && record.sample.address == (uintptr_t)&page[8]) {
            assert_int_equal(record.sample.callchain[0], (uint64_t)PERF_CONTEXT_USER);
            assert_int_equal(record.sample.callchain[1], record.sample.ip);
            assert_int_equal(record.sample.register_abi, PERF_SAMPLE_REGS_ABI_64);
            assert_in_range(record.sample.stack_bytes, 8, attr.sample_stack_user);
            assert_true(record.sample.period == 1 && record.sample.cgroup_id != 0);
            check_compact_copy(&attr, header, &record);
        } else if (record.type == PERF_RECORD_MMAP2 && record.map.start == (uintptr_t)page) {
            assert_string_equal(record.map.path, "//anon");
        } else if (record.type == PERF_RECORD_COMM) {
            assert_string_equal(record.comm, "a) R\n(b");
        } else {
            continue;
        }
        found++;
        check_damaged_copies(&attr, header);
    }
    assert_int_equal(found, 3);
    munmap(ring, RING_BYTES + page_bytes);
    close(fd);
}

/* The fields that need hardware, laid out as in <linux/perf_event.h>. */
static void branches_and_aux_are_skipped(void **state G_GNUC_UNUSED)
{
    const struct perf_event_attr attr = {
        .sample_period = 7,
        .sample_type = PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_PHYS_ADDR |
                       PERF_SAMPLE_CGROUP | PERF_SAMPLE_AUX,
        .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX,
    };
    const struct {
        struct perf_event_header header;
        uint64_t words[13];
    } bytes = {{PERF_RECORD_SAMPLE, 0, sizeof bytes}, {2, 0, 1, 1, 1, 2, 2, 2, 300, 0, 41, 8, 0}};
    Record record;
    assert_true(record_decode(&attr, &bytes, sizeof bytes, &record));
    assert_true(record.sample.latency == 300 && record.sample.cgroup_id == 41);
    assert_true(record.sample.period == 7 && record.pid == -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(captures_from_intel_pmus),
        cmocka_unit_test(records_of_this_kernel),
        cmocka_unit_test(branches_and_aux_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
