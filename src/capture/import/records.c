#include "records.h"

#include <zstd.h>

#include "drilltop/base/cursor.h"
#include "drilltop/image/file.h"
#include "drilltop/sampler/record.h"

#define BUFFER_BYTES ((size_t)256 << 10)
#define REPORT_EVERY_BYTES (UINT64_C(16) << 20)
/*
 * Limits on decompression, against a zip bomb. Real files stay below them: even an idle thread's
 * sample has a time of its own, which takes several compressed bytes.
 */
#define FREE_PACKED_BYTES (UINT64_C(32) << 10)
#define MAX_BYTES_PER_PACKED_BYTE 8192
#define MAX_RECORDS_PER_PACKED_BYTE 16
#define HEADER_BYTES sizeof(struct perf_event_header)

typedef struct {
    size_t from;
    size_t to;
    uint8_t bytes[BUFFER_BYTES];
} Buffer;

struct Records {
    Section tracing_data;
    const PerfFile *input;
    ImportProgress progress;
    ImportStage stage;
    uint64_t unreported_bytes;
    uint64_t offset; /* of the next record in the file */
    uint64_t end;
    bool damaged;
    /* All compressed records make one zstd stream, and a record inside may straddle two of them. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* points into `stored` */
    bool unpacking;
    uint64_t packed_bytes; /* so far, and what has come of them */
    uint64_t unpacked_bytes;
    uint64_t unpacked_records;
    Buffer stored;
    Buffer unpacked;
    uint64_t record[RECORD_MAX_BYTES / sizeof(uint64_t) + 1];
};

Records *records_new(const PerfFile *input, ImportProgress progress, ImportStage stage)
{
    Records *records = g_new0(Records, 1);
    records->input = input;
    records->progress = progress;
    records->stage = stage;
    records->offset = input->data.offset;
    records->end = MIN(input->data.offset + input->data.size_bytes, input->size_bytes);
    records->zstd = ZSTD_createDStream();
    progress.report(stage, 0, records->end, progress.user);
    return records;
}

void records_free(Records *records)
{
    ZSTD_freeDStream(records->zstd);
    g_free(records);
}

static size_t held_bytes(const Buffer *buffer)
{
    return buffer->to - buffer->from;
}

static void make_room(Buffer *buffer)
{
    memmove(buffer->bytes, buffer->bytes + buffer->from, held_bytes(buffer));
    buffer->to -= buffer->from;
    buffer->from = 0;
}

/* Takes the buffer's first record, if it is all there. */
static bool take_record(Records *records, Buffer *buffer, Cursor *whole)
{
    struct perf_event_header header;
    if (held_bytes(buffer) < sizeof header)
        return false;
    memcpy(&header, buffer->bytes + buffer->from, sizeof header);
    if (header.size < sizeof header)
        records->damaged = true;
    if (records->damaged || header.size > held_bytes(buffer))
        return false;
    *whole = cursor_over(buffer->bytes + buffer->from, header.size);
    buffer->from += header.size;
    return true;
}

static void read_more(Records *records)
{
    Buffer *buffer = &records->stored;
    make_room(buffer);
    const uint64_t offset = records->offset + buffer->to;
    const size_t size_bytes = MIN(BUFFER_BYTES - buffer->to, records->end - offset);
    if (file_read_at(records->input->fd, buffer->bytes + buffer->to, size_bytes, offset))
        buffer->to += size_bytes;
    else
        records->damaged = true;
}

static void unpack_more(Records *records)
{
    Buffer *buffer = &records->unpacked;
    make_room(buffer);
    ZSTD_outBuffer out = {buffer->bytes, BUFFER_BYTES, buffer->to};
    if (ZSTD_isError(ZSTD_decompressStream(records->zstd, &out, &records->packed)))
        records->damaged = true;
    buffer->to = out.pos;
    records->unpacking = records->packed.pos < records->packed.size || out.pos == out.size;
}

static void begin_unpacking(Records *records, uint32_t type, Cursor body)
{
    if (type == TOOL_COMPRESSED2)
        body = cursor_slice(&body, cursor_u64(&body));
    records->damaged = body.failed;
    records->packed = (ZSTD_inBuffer){body.at, cursor_left(&body), 0};
    records->unpacking = cursor_left(&body) > 0;
    records->packed_bytes += cursor_left(&body);
}

/* Two types are followed by data that their header does not count. */
static void skip_payload(Records *records, uint32_t type, Cursor body)
{
    if (type != TOOL_AUXTRACE && type != TOOL_TRACING_DATA)
        return;
    const uint64_t size_bytes = type == TOOL_AUXTRACE ? cursor_u64(&body) : cursor_u32(&body);
    if (size_bytes > records->end - records->offset) {
        records->damaged = true;
        return;
    }
    if (type == TOOL_TRACING_DATA)
        records->tracing_data = (Section){records->offset, size_bytes};
    records->offset += size_bytes;
    records->stored.from += MIN(size_bytes, held_bytes(&records->stored));
}

static const struct perf_event_header *hand_over(Records *records, Cursor whole)
{
    records->unreported_bytes += cursor_left(&whole);
    if (records->unreported_bytes >= REPORT_EVERY_BYTES) {
        records->unreported_bytes = 0;
        records->progress.report(records->stage, records->offset, records->end,
                                 records->progress.user);
    }
    return memcpy(records->record, whole.at, cursor_left(&whole));
}

const struct perf_event_header *records_next(Records *records)
{
    for (Cursor whole; !records->damaged;) {
        if (take_record(records, &records->unpacked, &whole)) {
            records->unpacked_records++;
            records->unpacked_bytes += cursor_left(&whole);
            return records_excess(records) == NULL ? hand_over(records, whole) : NULL;
        }
        if (records->unpacking) {
            unpack_more(records);
            continue;
        }
        if (held_bytes(&records->stored) < RECORD_MAX_BYTES)
            read_more(records);
        if (!take_record(records, &records->stored, &whole))
            break;
        records->offset += cursor_left(&whole);
        Cursor body = whole;
        const uint32_t type = (uint32_t)cursor_uint(&body, HEADER_BYTES);
        if (type != TOOL_COMPRESSED && type != TOOL_COMPRESSED2) {
            skip_payload(records, type, body);
            return hand_over(records, whole);
        }
        begin_unpacking(records, type, body);
    }
    return NULL;
}

Section records_tracing_data(const Records *records)
{
    return records->tracing_data;
}

const char *records_excess(const Records *records)
{
    const uint64_t allowed = FREE_PACKED_BYTES + records->packed_bytes;
    if (records->unpacked_bytes > allowed * MAX_BYTES_PER_PACKED_BYTE)
        return "more than 8 KiB of records for each compressed byte";
    if (records->unpacked_records > allowed * MAX_RECORDS_PER_PACKED_BYTE)
        return "more than 16 records for each compressed byte";
    return NULL;
}

char *records_describe_end(const Records *records)
{
    const PerfFile *input = records->input;
    const uint64_t declared_end = input->data.offset + input->data.size_bytes;
    const ShortText at = unit_format_exact(records->offset);
    const ShortText rest = unit_format_exact(declared_end - records->offset);
    if (records->damaged)
        return g_strdup_printf(
            "is damaged at byte %s, so its last %s bytes of records are left out", at.text,
            rest.text);
    if (declared_end > input->size_bytes)
        return g_strdup_printf("is cut off after byte %s: its last %s bytes of records are "
                               "missing, and so are its build ids",
                               at.text, rest.text);
    if (input->unfinished)
        return g_strdup("was never finished by perf: its tail and its build ids are missing");
    if (records->offset < declared_end || held_bytes(&records->unpacked) > 0)
        return g_strdup_printf("is cut off inside a record after byte %s: its tail is missing",
                               at.text);
    return NULL;
}
