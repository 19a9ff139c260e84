/*
 * Work is done in two steps, so that compression holds up no collector. Under `lock`, data is added
 * to buffers, and a flush encodes those into uncompressed chunks in the outbox. The thread that
 * flushed then takes `delivery_lock`, compresses the chunks and gives them to the sink. Only one
 * thread delivers at a time, so chunks reach the sink in the order of the outbox.
 */
#include "drilltop/store/writer.h"

#include <stdatomic.h>

#include "../format/code_chunk.h"
#include "../format/interner.h"
#include "../format/rows.h"
#include "../format/usage_rows.h"
#include "drilltop/base/lock.h"
#include "drilltop/store/names.h"
#include "run_meta.h"

#define SEGMENT_NS (600 * NS_PER_S)
/* Each watermark costs a chunk's header, so a new one is written only after this much progress. */
#define WATERMARK_STEP_NS NS_PER_S
#define MIN_SEGMENT_BYTES (UINT64_C(64) << 10)

static const Notice DROPPED = {"The screen, disk or pipe fell too far behind, so some stretches of "
                               "time were dropped and show as gaps.",
                               true};

typedef struct {
    Profile profile; /* its strings belong to the writer's JSON */
    Rows samples;
    Rows losses;
} ProfileBuffers;

struct Writer {
    /* Held while chunks are compressed and given to the sink, and taken before `lock`. */
    GMutex delivery_lock;
    ChunkSink sink;
    void *user;

    GMutex lock;   /* for all that follows */
    GQueue outbox; /* chunks that are yet to be compressed and delivered, in order */
    bool dropped;  /* the sink refused a chunk of this segment */

    RunMeta meta;
    atomic_bool wants_fresh_start;
    uint32_t fresh_starts;
    uint32_t segment;
    uint64_t segment_limit_bytes;
    uint64_t segment_sent_bytes;
    uint64_t segment_start_ns;
    uint64_t latest_ns; /* where the newest data that was sent ends */

    GArray *progress_ns; /* of uint64_t: each collector's last report */
    uint64_t start_ns;
    uint64_t named_ns;
    uint64_t watermark_ns; /* the last that was sent, or 0 */

    ReadingEncoder *readings;
    bool has_readings;
    Interner *interner;
    GHashTable *name_batches; /* by segment: names can come after their segment has ended */
    ProfileBuffers buffers[WRITER_MAX_PROFILES];
    Rows usage;
};

static void discard_batch(gpointer batch)
{
    chunk_unref(name_batch_finish(batch));
}

Writer *writer_new(const Run *run, uint64_t segment_bytes, ChunkSink sink, void *user)
{
    Writer *writer = g_new0(Writer, 1);
    g_mutex_init(&writer->lock);
    g_mutex_init(&writer->delivery_lock);
    writer->sink = sink;
    writer->user = user;
    run_meta_init(&writer->meta, run);
    writer->segment_limit_bytes = MAX(segment_bytes, MIN_SEGMENT_BYTES);
    writer->segment_start_ns = writer->latest_ns = run->start_ns;
    writer->progress_ns = g_array_new(false, false, sizeof(uint64_t));
    writer->start_ns = writer->named_ns = run->start_ns;
    writer->readings = readings_new();
    writer->interner = interner_new(0);
    writer->name_batches = g_hash_table_new_full(NULL, NULL, NULL, discard_batch);
    return writer;
}

void writer_free(Writer *writer)
{
    for (size_t i = 0; i < WRITER_MAX_PROFILES; i++) {
        rows_clear(&writer->buffers[i].samples);
        rows_clear(&writer->buffers[i].losses);
    }
    rows_clear(&writer->usage);
    g_hash_table_unref(writer->name_batches);
    interner_free(writer->interner);
    readings_free(writer->readings);
    g_array_unref(writer->progress_ns);
    run_meta_clear(&writer->meta);
    g_mutex_clear(&writer->lock);
    g_mutex_clear(&writer->delivery_lock);
    g_free(writer);
}

/* Takes over the chunk, which may be NULL, and puts it into the outbox. */
static void send(Writer *writer, Chunk *chunk)
{
    if (chunk == NULL)
        return;
    writer->latest_ns = MAX(writer->latest_ns, chunk_info(chunk)->range.to_ns);
    g_queue_push_tail(&writer->outbox, chunk);
}

static void send_meta(Writer *writer)
{
    for (Chunk *chunk;
         (chunk = run_meta_take_chunk(&writer->meta, writer->readings, writer->segment)) != NULL;)
        send(writer, chunk);
}

static gboolean send_batch(gpointer segment G_GNUC_UNUSED, gpointer batch, gpointer writer)
{
    send(writer, name_batch_finish(batch));
    return TRUE;
}

static void send_rows(Writer *writer, Rows *rows, ChunkKind kind, size_t profile)
{
    if (rows->count > 0)
        send(writer,
             rows_encode(rows, (ChunkInfo){(uint8_t)kind, (uint8_t)profile, writer->segment}));
}

/* Each chunk follows those that it refers to, so a file that is cut anywhere makes sense. */
static void send_all(Writer *writer)
{
    send_meta(writer);
    send(writer, interner_take_chunk(writer->interner));
    g_hash_table_foreach_steal(writer->name_batches, send_batch, writer);
    for (size_t i = 0; i < json_array_size(writer->meta.profiles); i++) {
        send_rows(writer, &writer->buffers[i].samples, CHUNK_SAMPLES, i);
        send_rows(writer, &writer->buffers[i].losses, CHUNK_LOSSES, i);
    }
    if (writer->usage.count > 0)
        send(writer, usage_rows_encode(&writer->usage, writer->segment));
    send(writer, readings_take_chunk(writer->readings, writer->segment));
}

static uint64_t collected_ns(const Writer *writer)
{
    uint64_t earliest_ns = writer->progress_ns->len > 0 ? UINT64_MAX : 0;
    for (guint i = 0; i < writer->progress_ns->len; i++)
        earliest_ns = MIN(earliest_ns, g_array_index(writer->progress_ns, uint64_t, i));
    return earliest_ns;
}

static void send_watermark(Writer *writer, uint64_t time_ns)
{
    send(writer, chunk_encode_marker(CHUNK_WATERMARK, writer->segment, time_ns));
    writer->watermark_ns = time_ns;
}

/* Call it when all that was added has been sent. */
static void advance_watermark(Writer *writer)
{
    const uint64_t time_ns = MIN(collected_ns(writer), MIN(writer->named_ns, writer->latest_ns));
    if (time_ns >= writer->watermark_ns + WATERMARK_STEP_NS)
        send_watermark(writer, time_ns - time_ns % NS_PER_US); /* as samples' times are */
}

static void repeat_meta(Writer *writer)
{
    readings_resend_descriptors(writer->readings);
    writer->meta.profiles_sent = 0;
    writer->meta.changed = true;
}

static bool segment_full(const Writer *writer)
{
    return interner_exhausted(writer->interner) ||
           writer->segment_sent_bytes + interner_memory_bytes(writer->interner) >
               writer->segment_limit_bytes;
}

static void flush(Writer *writer)
{
    send_all(writer);
    advance_watermark(writer);
    const bool afresh = atomic_exchange(&writer->wants_fresh_start, false);
    writer->fresh_starts += afresh;
    /* A dropped chunk may have defined ids, so what follows gets a dictionary of its own. */
    if (!afresh && !writer->dropped && !segment_full(writer) &&
        writer->latest_ns - writer->segment_start_ns < SEGMENT_NS)
        return;
    if (writer->dropped)
        run_meta_add_notice(&writer->meta, &DROPPED);
    interner_free(writer->interner);
    writer->interner = interner_new(++writer->segment);
    writer->segment_sent_bytes = 0;
    writer->segment_start_ns = writer->latest_ns;
    writer->dropped = false;
    repeat_meta(writer);
}

/* Empties the outbox. Call it with both locks held. It lets go of `lock` for the slow steps. */
static void deliver(Writer *writer)
{
    for (Chunk *chunk; (chunk = g_queue_pop_head(&writer->outbox)) != NULL; chunk_unref(chunk)) {
        g_mutex_unlock(&writer->lock);
        chunk = chunk_compress(chunk);
        const bool taken = writer->sink(chunk, writer->user);
        g_mutex_lock(&writer->lock);
        writer->dropped |= !taken;
        if (chunk_info(chunk)->segment == writer->segment)
            writer->segment_sent_bytes += chunk_memory_bytes(chunk);
    }
}

/* Releases `lock`. A thread that has flushed then delivers, while the others go on adding. */
static void unlock(Writer *writer, bool flushed)
{
    g_mutex_unlock(&writer->lock);
    if (!flushed)
        return;
    LOCK_SCOPE(&writer->delivery_lock);
    g_mutex_lock(&writer->lock);
    deliver(writer);
    /* Only delivery shows the chunks' sizes, a drop, or the sink's wish for a new segment. */
    if (writer->dropped || writer->wants_fresh_start || segment_full(writer)) {
        flush(writer);
        deliver(writer);
    }
    g_mutex_unlock(&writer->lock);
}

static void unlock_flushing_if(Writer *writer, bool due)
{
    if (due)
        flush(writer);
    unlock(writer, due);
}

void writer_flush(Writer *writer)
{
    g_mutex_lock(&writer->lock);
    unlock_flushing_if(writer, true);
}

uint32_t writer_add_collector(Writer *writer)
{
    LOCK_SCOPE(&writer->lock);
    g_array_append_val(writer->progress_ns, writer->start_ns);
    return writer->progress_ns->len - 1;
}

void writer_report_progress(Writer *writer, uint32_t collector, uint64_t time_ns)
{
    LOCK_SCOPE(&writer->lock);
    g_array_index(writer->progress_ns, uint64_t, collector) = MAX(time_ns, writer->start_ns);
}

uint64_t writer_collected_ns(Writer *writer)
{
    LOCK_SCOPE(&writer->lock);
    return collected_ns(writer);
}

void writer_report_named(Writer *writer, uint64_t time_ns)
{
    LOCK_SCOPE(&writer->lock);
    writer->named_ns = MAX(time_ns, writer->start_ns);
}

void writer_start_afresh(Writer *writer)
{
    writer->wants_fresh_start = true;
}

uint32_t writer_fresh_starts(Writer *writer)
{
    LOCK_SCOPE(&writer->lock);
    return writer->fresh_starts;
}

/* It starts no segment, since that could begin a folder's next file with nothing to put in it. */
void writer_finish(Writer *writer, uint64_t end_ns)
{
    LOCK_SCOPE(&writer->delivery_lock);
    g_mutex_lock(&writer->lock);
    send_all(writer);
    deliver(writer);
    if (writer->dropped)
        run_meta_add_notice(&writer->meta, &DROPPED);
    if (writer->progress_ns->len > 0)
        send_watermark(writer, end_ns);
    /* A second copy, so that damage to the first chunk does not leave the rest nameless. */
    repeat_meta(writer);
    send_meta(writer);
    send(writer, chunk_encode_marker(CHUNK_END, writer->segment, end_ns));
    deliver(writer);
    g_mutex_unlock(&writer->lock);
}

uint32_t writer_add_profile(Writer *writer, const Profile *profile)
{
    g_debug("profile %s: from %s, at %u Hz", profile->name, profile->source, profile->frequency_hz);
    LOCK_SCOPE(&writer->lock);
    const uint32_t id = (uint32_t)json_array_size(writer->meta.profiles);
    g_assert(id < WRITER_MAX_PROFILES);
    json_array_append_new(writer->meta.profiles, meta_encode_profile(id, profile));
    writer->buffers[id].profile = meta_decode_profile(json_array_get(writer->meta.profiles, id));
    writer->meta.changed = true;
    return id;
}

void writer_add_notice(Writer *writer, const Notice *notice)
{
    LOCK_SCOPE(&writer->lock);
    run_meta_add_notice(&writer->meta, notice);
}

bool writer_notice(Writer *writer, uint32_t index, Notice *notice)
{
    LOCK_SCOPE(&writer->lock);
    const json_t *json = json_array_get(writer->meta.notices, index);
    if (json != NULL)
        *notice = meta_decode_notice(json);
    return json != NULL;
}

void writer_set_clock(Writer *writer, uint64_t time_ns, int64_t wall_ns)
{
    LOCK_SCOPE(&writer->lock);
    run_meta_set_clock(&writer->meta, (ClockPair){time_ns, wall_ns});
}

void writer_add_readings(Writer *writer, TimeRange interval, const Reading *readings, size_t count)
{
    g_mutex_lock(&writer->lock);
    const bool has_room = readings_add(writer->readings, interval, readings, count);
    const ReadingCounts counts = readings_take_counts(writer->readings);
    /* A store frees memory by whole segments, so new metrics count towards a segment's size. */
    if (writer->has_readings)
        writer->segment_sent_bytes += counts.added * METRIC_MEMORY_BYTES;
    writer->has_readings = true;
    if (counts.refused > 0)
        run_meta_add_notice(&writer->meta,
                            &(Notice){"There were more than 65,536 metrics at one time, so the "
                                      "newest were not recorded until others had gone.",
                                      true});
    unlock_flushing_if(writer, !has_room);
}

static bool is_full(const Writer *writer, const Rows *rows)
{
    return rows->count == MAX_CHUNK_ROWS || interner_chunk_full(writer->interner) ||
           segment_full(writer);
}

static uint64_t intern_label(Interner *interner, LabelType type, const SampleLabel *label,
                             GArray **new_frames)
{
    switch (type) {
    case LABEL_STRING:
        return interner_string(interner, label->string);
    case LABEL_TASK:
        return label->task != NULL ? interner_task(interner, label->task) : 0;
    case LABEL_STACK:
        return label->stack != NULL ? interner_stack(interner, label->stack, new_frames) : 0;
    default:
        return label->number;
    }
}

void writer_add_sample(Writer *writer, uint32_t profile, const Sample *sample,
                       NewFrameFunc on_new_frame, void *user)
{
    g_autoptr(GArray) new_frames = NULL;
    g_mutex_lock(&writer->lock);
    const uint32_t segment = writer->segment;
    uint64_t row[COLUMN_COUNT] = {
        [COLUMN_TIME] = sample->time_ns - sample->time_ns % NS_PER_US,
        [COLUMN_WEIGHT] = sample->weight,
        [COLUMN_STACK] = interner_stack(writer->interner, &sample->stack, &new_frames),
        [COLUMN_TASK] = interner_task(writer->interner, sample->task),
        [COLUMN_CPU] = sample->cpu,
        [COLUMN_FLAGS] = sample->thinned,
        [COLUMN_SPAN] = sample->span_ns - sample->span_ns % NS_PER_US,
    };
    const Profile *description = &writer->buffers[profile].profile;
    for (uint32_t i = 0; i < sample->label_count; i++) {
        const int32_t index = profile_find_label(description, sample->labels[i].name);
        if (index >= 0)
            row[COLUMN_FIRST_LABEL + index] = intern_label(
                writer->interner, description->labels[index].type, &sample->labels[i], &new_frames);
    }
    Rows *rows = &writer->buffers[profile].samples;
    rows_append(rows, row);
    unlock_flushing_if(writer, is_full(writer, rows));

    for (guint i = 0; new_frames != NULL && on_new_frame != NULL && i < new_frames->len; i++) {
        const NewFrame *found = &g_array_index(new_frames, NewFrame, i);
        on_new_frame((FrameRef){segment, found->frame}, found->stack, found->index, user);
    }
}

void writer_add_losses(Writer *writer, uint32_t profile, uint64_t time_ns, Losses losses)
{
    g_debug("profile %u: %" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT " skipped", profile,
            losses.lost, losses.throttled);
    g_mutex_lock(&writer->lock);
    const uint64_t row[COLUMN_COUNT] = {
        [COLUMN_TIME] = time_ns,
        [COLUMN_LOST] = losses.lost,
        [COLUMN_THROTTLED] = losses.throttled,
    };
    Rows *rows = &writer->buffers[profile].losses;
    rows_append(rows, row);
    unlock_flushing_if(writer, rows->count == MAX_CHUNK_ROWS);
}

void writer_name_frame(Writer *writer, FrameRef frame, const Naming *naming)
{
    g_mutex_lock(&writer->lock);
    NameBatch *batch = g_hash_table_lookup(writer->name_batches, GUINT_TO_POINTER(frame.segment));
    if (batch == NULL) {
        batch = name_batch_new(frame.segment);
        g_hash_table_insert(writer->name_batches, GUINT_TO_POINTER(frame.segment), batch);
    }
    unlock_flushing_if(writer, !name_batch_add(batch, frame.frame, naming));
}

size_t writer_add_code(Writer *writer, const Code *code)
{
    g_autoptr(Chunk) chunk = code_encode(code);
    if (chunk == NULL)
        return 0;
    LOCK_SCOPE(&writer->delivery_lock);
    g_mutex_lock(&writer->lock);
    send_meta(writer);
    deliver(writer);
    g_mutex_unlock(&writer->lock);
    return writer->sink(chunk, writer->user) ? chunk_size_bytes(chunk) : 0;
}

void writer_add_usage(Writer *writer, const Usage *usage, const Task *task)
{
    g_mutex_lock(&writer->lock);
    /* A keyframe starts a chunk, so that a reader finds it by the chunk's header. */
    const bool starts_chunk = (usage->flags & USAGE_KEYFRAME) != 0 && writer->usage.count > 0;
    if (starts_chunk)
        flush(writer);
    usage_rows_append(&writer->usage, usage, interner_task(writer->interner, task));
    const bool full = is_full(writer, &writer->usage);
    if (full)
        flush(writer);
    unlock(writer, starts_chunk || full);
}

uint32_t writer_segment(Writer *writer)
{
    LOCK_SCOPE(&writer->lock);
    return writer->segment;
}
