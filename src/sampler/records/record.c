#include "drilltop/sampler/record.h"

#include "drilltop/base/cursor.h"

/* PERF_SAMPLE_BRANCH_COUNTERS, which is newer than the oldest headers that we build with. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
#define BUILD_ID_MAX_BYTES 20

#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static uint64_t count_bits(uint64_t bits)
{
    return (uint64_t)__builtin_popcountll(bits);
}

static uint64_t optional_u64(Cursor *cursor, uint64_t present)
{
    return present != 0 ? cursor_u64(cursor) : 0;
}

/* Skips `count` items of `words_each` words, and returns the first. */
static const uint64_t *take_words(Cursor *cursor, uint64_t count, uint64_t words_each)
{
    if (count > RECORD_MAX_BYTES || (uintptr_t)cursor->at % sizeof(uint64_t) != 0) {
        cursor_fail(cursor);
        return NULL;
    }
    return (const void *)cursor_take(cursor, count * words_each * sizeof(uint64_t));
}

static void read_task(Cursor *cursor, Record *record)
{
    record->pid = (int32_t)cursor_u32(cursor);
    record->tid = (int32_t)cursor_u32(cursor);
}

/* ID, STREAM_ID and CPU, which follow each other in samples and in trailers. */
static void read_origin(Cursor *cursor, uint64_t fields, Record *record)
{
    if (fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(cursor);
    optional_u64(cursor, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)cursor_u64(cursor);
}

static void read_counts(Cursor *cursor, uint64_t format, SampleRecord *sample)
{
    sample->reading_count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    const uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if ((format & (times | PERF_FORMAT_GROUP)) == times) {
        Cursor ahead = *cursor;
        cursor_u64(&ahead);
        sample->enabled_ns = cursor_u64(&ahead);
        sample->running_ns = cursor_u64(&ahead);
    }
    take_words(cursor, count_bits(format & times), 1);
    sample->reading_words = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    sample->readings = take_words(cursor, sample->reading_count, sample->reading_words);
}

static void skip_branches(Cursor *cursor, uint64_t branch_type)
{
    const uint64_t count = cursor_u64(cursor);
    optional_u64(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    take_words(cursor, count, branch_type & BRANCH_COUNTERS ? 4 : 3);
}

static const uint64_t *read_registers(Cursor *cursor, uint64_t mask, uint64_t *abi)
{
    *abi = cursor_u64(cursor);
    return *abi == PERF_SAMPLE_REGS_ABI_NONE ? NULL : take_words(cursor, count_bits(mask), 1);
}

static void read_stack(Cursor *cursor, SampleRecord *sample)
{
    const uint64_t reserved_bytes = cursor_u64(cursor);
    if (reserved_bytes == 0)
        return;
    sample->stack = cursor_take(cursor, reserved_bytes);
    sample->stack_bytes = cursor_u64(cursor);
    if (sample->stack_bytes > reserved_bytes || reserved_bytes % sizeof(uint64_t) != 0)
        cursor_fail(cursor);
}

/* The order is that of the kernel's perf_output_sample(); the header's comment differs from it. */
static void read_sample_end(Cursor *cursor, const struct perf_event_attr *attr,
                            SampleRecord *sample)
{
    const uint64_t fields = attr->sample_type;
    sample->latency = optional_u64(cursor, fields & PERF_SAMPLE_WEIGHT_TYPE);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->latency &= UINT32_MAX;
    sample->data_source = optional_u64(cursor, fields & PERF_SAMPLE_DATA_SRC);
    optional_u64(cursor, fields & PERF_SAMPLE_TRANSACTION);
    if (fields & PERF_SAMPLE_REGS_INTR) {
        uint64_t abi;
        read_registers(cursor, attr->sample_regs_intr, &abi);
    }
    optional_u64(cursor, fields & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup_id = optional_u64(cursor, fields & PERF_SAMPLE_CGROUP);
    optional_u64(cursor, fields & PERF_SAMPLE_DATA_PAGE_SIZE);
    optional_u64(cursor, fields & PERF_SAMPLE_CODE_PAGE_SIZE);
    cursor_take(cursor, optional_u64(cursor, fields & PERF_SAMPLE_AUX));
}

static void read_sample(Cursor *cursor, const struct perf_event_attr *attr, Record *record)
{
    const uint64_t fields = attr->sample_type;
    SampleRecord *sample = &record->sample;
    record->id = optional_u64(cursor, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional_u64(cursor, fields & PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID)
        read_task(cursor, record);
    record->time_ns = optional_u64(cursor, fields & PERF_SAMPLE_TIME);
    sample->address = optional_u64(cursor, fields & PERF_SAMPLE_ADDR);
    read_origin(cursor, fields, record);
    if (fields & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(cursor);
    else
        sample->period = attr->freq || attr->sample_period == 0 ? 1 : attr->sample_period;
    if (fields & PERF_SAMPLE_READ)
        read_counts(cursor, attr->read_format, sample);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        sample->callchain_length = cursor_u64(cursor);
        sample->callchain = take_words(cursor, sample->callchain_length, 1);
    }
    if (fields & PERF_SAMPLE_RAW) {
        sample->raw_bytes = cursor_u32(cursor);
        sample->raw = cursor_take(cursor, sample->raw_bytes);
    }
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, attr->branch_sample_type);
    if (fields & PERF_SAMPLE_REGS_USER)
        sample->registers = read_registers(cursor, attr->sample_regs_user, &sample->register_abi);
    if (fields & PERF_SAMPLE_STACK_USER)
        read_stack(cursor, sample);
    read_sample_end(cursor, attr, sample);
}

/* Reads the fields that sample_id_all appends, and takes them off the end of `body`. */
static void read_trailer(Cursor *body, uint64_t fields, Record *record)
{
    const size_t size_bytes = count_bits(fields & TRAILER_FIELDS) * sizeof(uint64_t);
    if (size_bytes > cursor_left(body)) {
        cursor_fail(body);
        return;
    }
    body->end -= size_bytes;
    Cursor trailer = cursor_over(body->end, size_bytes);
    if (fields & PERF_SAMPLE_TID)
        read_task(&trailer, record);
    record->time_ns = optional_u64(&trailer, fields & PERF_SAMPLE_TIME);
    read_origin(&trailer, fields, record);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(&trailer);
}

static void read_file_identity(Cursor *cursor, uint16_t misc, MapRecord *map)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        map->build_id_bytes = cursor_u32(cursor) & UINT8_MAX;
        map->build_id = cursor_take(cursor, BUILD_ID_MAX_BYTES);
        if (map->build_id_bytes > BUILD_ID_MAX_BYTES)
            cursor_fail(cursor);
    } else {
        map->device_major = cursor_u32(cursor);
        map->device_minor = cursor_u32(cursor);
        map->inode = cursor_u64(cursor);
        map->inode_generation = cursor_u64(cursor);
    }
}

static void read_map(Cursor *cursor, Record *record)
{
    read_task(cursor, record);
    record->map.start = cursor_u64(cursor);
    record->map.size_bytes = cursor_u64(cursor);
    record->map.file_offset = cursor_u64(cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(cursor, record->misc, &record->map);
        cursor_u64(cursor); /* protection and flags */
    }
    record->map.path = cursor_string(cursor);
}

static void read_fork_or_exit(Cursor *cursor, Record *record)
{
    record->pid = (int32_t)cursor_u32(cursor);
    record->parent.pid = (int32_t)cursor_u32(cursor);
    record->tid = (int32_t)cursor_u32(cursor);
    record->parent.tid = (int32_t)cursor_u32(cursor);
    record->time_ns = cursor_u64(cursor);
}

static void read_side_band(Cursor *cursor, Record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_map(cursor, record);
        break;
    case PERF_RECORD_COMM:
        read_task(cursor, record);
        record->comm = cursor_string(cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_fork_or_exit(cursor, record);
        break;
    case PERF_RECORD_LOST:
        record->id = cursor_u64(cursor);
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        record->time_ns = cursor_u64(cursor);
        record->id = cursor_u64(cursor);
        break;
    case PERF_RECORD_CGROUP:
        record->cgroup.id = cursor_u64(cursor);
        record->cgroup.path = cursor_string(cursor);
        break;
    case PERF_RECORD_KSYMBOL:
        record->kernel_symbol.start = cursor_u64(cursor);
        record->kernel_symbol.size_bytes = cursor_u32(cursor);
        cursor_u16(cursor); /* its type */
        record->kernel_symbol.removed = cursor_u16(cursor) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
        record->kernel_symbol.name = cursor_string(cursor);
        break;
    default:
        break;
    }
}

bool record_decode(const struct perf_event_attr *attr, const void *bytes, size_t size_bytes,
                   Record *record)
{
    memset(record, 0, sizeof *record);
    record->pid = record->tid = -1;
    record->cpu = UINT32_MAX;

    Cursor whole = cursor_over(bytes, size_bytes);
    record->type = cursor_u32(&whole);
    record->misc = cursor_u16(&whole);
    /* A size smaller than the header wraps around, and so fails. */
    Cursor body = cursor_slice(&whole, cursor_u16(&whole) - sizeof(struct perf_event_header));
    if (record->type == PERF_RECORD_SAMPLE) {
        read_sample(&body, attr, record);
    } else {
        if (attr->sample_id_all)
            read_trailer(&body, attr->sample_type, record);
        read_side_band(&body, record);
    }
    return !body.failed;
}

size_t record_compact(const void *bytes, const Record *decoded, void *copy)
{
    const size_t size_bytes = ((const struct perf_event_header *)bytes)->size;
    if (decoded->type != PERF_RECORD_SAMPLE || decoded->sample.stack == NULL) {
        memcpy(copy, bytes, size_bytes);
        return size_bytes;
    }
    const uint8_t *from = bytes;
    uint8_t *to = copy;
    const size_t stack_at = (size_t)(decoded->sample.stack - from);
    uint64_t reserved_bytes;
    memcpy(&reserved_bytes, from + stack_at - sizeof reserved_bytes, sizeof reserved_bytes);
    /* Never zero, which would mean that no dyn_size follows. */
    const uint64_t kept_bytes =
        decoded->sample.stack_bytes == 0 ? 8 : (decoded->sample.stack_bytes + 7) & ~UINT64_C(7);
    const size_t rest_bytes = size_bytes - stack_at - reserved_bytes;

    memcpy(to, from, stack_at + kept_bytes);
    memcpy(to + stack_at - sizeof kept_bytes, &kept_bytes, sizeof kept_bytes);
    memcpy(to + stack_at + kept_bytes, from + stack_at + reserved_bytes, rest_bytes);
    const size_t copy_bytes = stack_at + kept_bytes + rest_bytes;
    ((struct perf_event_header *)copy)->size = (uint16_t)copy_bytes;
    return copy_bytes;
}
