#include "rotation.h"

#include <errno.h>
#include <stdatomic.h>

#include "../format/meta.h"
#include "../format/seal.h"
#include "../format/watermark.h"
#include "../indexing/index_writer.h"
#include "drilltop/store/overwrite.h"
#include "retention.h"

/* The limits are kept by deleting whole files, so a file is a small part of either. */
#define FILES_IN_LIMIT 16
#define MIN_FILE_BYTES (UINT64_C(64) << 10)
#define MAX_FILE_BYTES (UINT64_C(64) << 20)
#define MIN_PERIOD_NS NS_PER_S
#define MAX_PERIOD_NS (3600 * NS_PER_S)
/* At most this many files linger, waiting for the watermark to pass them. */
#define MAX_LINGERING 3
#define RETRY_NS (5 * NS_PER_S)

typedef struct {
    RetainedFile *retained;
    ClockPair start;
    uint32_t first_segment;
    uint32_t last_segment;
    uint64_t opened_ns;
    uint64_t end_ns;     /* once the next file has begun */
    uint64_t retired_ns; /* when that was */
    GPtrArray *metas;    /* of its last segment */
    Retention *retention;
    IndexWriter *index_writer;
    int errnum; /* of the write that failed, after which it takes no more */
} RotatedFile;

struct Rotation {
    char *path;
    Retention *retention;
    char *run_id;
    char *boot_id;
    uint64_t period_ns;
    uint64_t file_bytes;

    RotatedFile *current; /* NULL before the first and after a failure */
    GQueue lingering;
    uint64_t now_ns;     /* the latest time that any chunk has reached */
    uint64_t counted_ns; /* the same for metrics, which is where files meet */
    uint64_t watermark_ns;
    int64_t segment; /* the latest that has begun */
    bool due;        /* the next segment starts a file */
    uint64_t retry_ns;
    int missed; /* why chunks have been dropped since the last file, as an errno */
    atomic_bool wants_fresh_start;
    atomic_int trouble;
    char *_Atomic loss;
    int sync_errnum; /* of the latest file that could not be synced or closed */
};

Rotation *rotation_open(const char *path, const FolderOptions *options, GError **error)
{
    Retention *retention = retention_open(path, options, error);
    if (retention == NULL)
        return NULL;
    Rotation *rotation = g_new0(Rotation, 1);
    rotation->path = g_strdup(path);
    rotation->retention = retention;
    rotation->run_id = g_uuid_string_random();
    rotation->boot_id = g_strdup(options->boot_id);
    rotation->period_ns = CLAMP(options->max_age_ns / FILES_IN_LIMIT, MIN_PERIOD_NS, MAX_PERIOD_NS);
    rotation->segment = -1;
    rotation->due = true;
    return rotation;
}

static bool write_chunk(Chunk *chunk, void *user)
{
    RotatedFile *file = user;
    if (file->errnum == 0)
        file->errnum = retention_append(file->retention, file->retained, chunk_bytes(chunk),
                                        chunk_size_bytes(chunk));
    return file->errnum == 0;
}

static int append(RotatedFile *file, Chunk *chunk)
{
    index_writer_add(file->index_writer, chunk);
    return file->errnum;
}

static void release(Rotation *rotation, RotatedFile *file, bool keep)
{
    const int errnum = retention_close(rotation->retention, file->retained, keep);
    if (errnum != 0)
        rotation->sync_errnum = errnum;
    index_writer_free(file->index_writer);
    g_ptr_array_unref(file->metas);
    g_free(file);
}

/* As at the end of a run, the meta is repeated in case the first copy is damaged. */
static void finish(Rotation *rotation, RotatedFile *file)
{
    g_ptr_array_add(file->metas, chunk_encode_marker(CHUNK_END, file->last_segment, file->end_ns));
    for (guint i = 0; i < file->metas->len && append(file, file->metas->pdata[i]) == 0; i++)
        continue;
    release(rotation, file, true);
}

static void finish_lingering(Rotation *rotation, guint most)
{
    const uint64_t complete_ns = watermark_in_effect(rotation->watermark_ns, rotation->now_ns);
    for (const RotatedFile *file;
         (file = g_queue_peek_head(&rotation->lingering)) != NULL &&
         (rotation->lingering.length > most || file->retired_ns <= complete_ns);)
        finish(rotation, g_queue_pop_head(&rotation->lingering));
}

/* What follows a lost chunk may use ids that it defined, so the file ends there. */
static void give_up(Rotation *rotation, int errnum)
{
    if (rotation->current != NULL) {
        const bool has_head = rotation->current->metas->len > 0 ||
                              rotation->current->last_segment != rotation->current->first_segment;
        release(rotation, g_steal_pointer(&rotation->current), has_head);
    }
    finish_lingering(rotation, 0);
    rotation->trouble = rotation->missed = errnum;
    rotation->retry_ns = rotation->now_ns + RETRY_NS;
    rotation->due = false;
}

static ClockPair find_start(const Rotation *rotation, const json_t *meta)
{
    const Run run = meta_decode_run(json_object_get(meta, "run"));
    const uint64_t start_ns = MAX(rotation->counted_ns, run.start_ns);
    const ClockPair clock = meta_decode_clock(json_array_get(json_object_get(meta, "clocks"), 0));
    return (ClockPair){start_ns, clock_pair_wall_ns(clock, start_ns)};
}

static void begin_file(Rotation *rotation, json_t *meta, uint32_t segment)
{
    if (rotation->current != NULL) {
        rotation->current->end_ns = MAX(rotation->counted_ns, rotation->current->start.time_ns);
        rotation->current->retired_ns = rotation->now_ns;
        g_queue_push_tail(&rotation->lingering, g_steal_pointer(&rotation->current));
    }
    const ClockPair start = find_start(rotation, meta);
    RetainedFile *retained = retention_create(rotation->retention, start.wall_ns);
    if (retained == NULL) {
        give_up(rotation, errno);
        return;
    }
    rotation->now_ns = MAX(rotation->now_ns, start.time_ns);
    rotation->file_bytes = CLAMP(retention_capacity_bytes(rotation->retention) / FILES_IN_LIMIT,
                                 MIN_FILE_BYTES, MAX_FILE_BYTES);
    rotation->due = false;
    rotation->current = g_new(RotatedFile, 1);
    *rotation->current =
        (RotatedFile){retained,
                      start,
                      segment,
                      segment,
                      rotation->now_ns,
                      .metas = chunk_list_new(),
                      .retention = rotation->retention,
                      .index_writer = index_writer_new(write_chunk, rotation->current)};

    g_autoptr(GByteArray) header = format_file_header();
    const int errnum = retention_append(rotation->retention, retained, header->data, header->len);
    if (errnum != 0)
        give_up(rotation, errnum);
}

/* The file's run starts where the file does, so that it makes sense alone. */
static Chunk *adapt_meta(const Rotation *rotation, json_t *meta, uint32_t segment)
{
    const RotatedFile *file = rotation->current;
    Run run = meta_decode_run(json_object_get(meta, "run"));
    run.start_ns = file->start.time_ns;
    run.start_wall_ns = file->start.wall_ns;
    json_object_set_new(meta, "run", meta_encode_run(&run));
    const FolderPart part = {file->retained->name, rotation->run_id, rotation->boot_id};
    json_object_set_new(meta, "part", meta_encode_part(&part));
    if (rotation->missed != 0) {
        g_autofree char *text =
            g_strdup_printf("The recording has a gap where it could not be written: %s.",
                            g_strerror(rotation->missed));
        json_array_append_new(json_object_get(meta, "notices"),
                              meta_encode_notice(&(Notice){text, true}));
    }
    return chunk_compress(meta_encode_chunk(meta, segment));
}

static void write_meta(Rotation *rotation, const Chunk *original)
{
    g_autoptr(json_t) meta = meta_decode_chunk(original);
    const uint32_t segment = chunk_info(original)->segment;
    if (segment > rotation->segment && rotation->due)
        begin_file(rotation, meta, segment);
    rotation->segment = segment;
    RotatedFile *file = rotation->current;
    if (file == NULL)
        return;
    if (segment != file->last_segment)
        g_ptr_array_set_size(file->metas, 0);
    file->last_segment = segment;

    g_autoptr(Chunk) chunk = adapt_meta(rotation, meta, segment);
    const int errnum = append(file, chunk);
    if (errnum != 0) {
        give_up(rotation, errnum);
        return;
    }
    g_ptr_array_add(file->metas, g_steal_pointer(&chunk));
    rotation->trouble = rotation->missed = 0;
}

/*
 * Writes names to the lingering file that has their segment. They also go to the current file,
 * where a follower sees them. Returns the chunk to write there.
 */
static Chunk *write_late_names(Rotation *rotation, Chunk *names)
{
    const uint32_t segment = chunk_info(names)->segment;
    for (GList *link = rotation->lingering.head; link != NULL; link = link->next) {
        RotatedFile *file = link->data;
        if (segment < file->first_segment || segment > file->last_segment)
            continue;
        if (append(file, names) == 0)
            return chunk_with_info(names,
                                   (ChunkInfo){CHUNK_NAMES, CHUNK_REPEATS_NAMES, segment, {0}});
        g_queue_delete_link(&rotation->lingering, link);
        release(rotation, file, true);
        break;
    }
    return chunk_ref(names);
}

/* A current file that someone has deleted or truncated is given up, and the next begins at once. */
void rotation_check_intact(Rotation *rotation)
{
    const RetainedFile *retained = rotation->current != NULL ? rotation->current->retained : NULL;
    const char *fate =
        retained != NULL ? overwrite_detect(retained->fd, retained->size_bytes) : NULL;
    if (fate == NULL)
        return;
    g_autofree char *path = g_build_filename(rotation->path, retained->name, NULL);
    if (rotation->loss == NULL)
        rotation->loss = g_strdup_printf(
            "%s was %s during the run, so that part of the recording is lost", path, fate);
    release(rotation, g_steal_pointer(&rotation->current), true);
    rotation->retry_ns = rotation->now_ns;
}

static bool needs_new_file(const Rotation *rotation)
{
    const RotatedFile *file = rotation->current;
    if (file == NULL)
        return rotation->now_ns >= rotation->retry_ns;
    return file->retained->size_bytes >= rotation->file_bytes ||
           rotation->now_ns - file->opened_ns >= rotation->period_ns;
}

void rotation_write(Rotation *rotation, Chunk *chunk)
{
    rotation_check_intact(rotation);
    const ChunkInfo *info = chunk_info(chunk);
    rotation->now_ns = MAX(rotation->now_ns, info->range.to_ns);
    if (info->kind == CHUNK_METRICS)
        rotation->counted_ns = info->range.to_ns;
    if (info->kind == CHUNK_WATERMARK)
        rotation->watermark_ns = info->range.to_ns;
    g_autoptr(Chunk) copy =
        info->kind == CHUNK_NAMES ? write_late_names(rotation, chunk) : chunk_ref(chunk);

    int errnum = 0;
    if (info->kind == CHUNK_META)
        write_meta(rotation, chunk);
    else if (rotation->current != NULL && (errnum = append(rotation->current, copy)) != 0)
        give_up(rotation, errnum);

    finish_lingering(rotation, MAX_LINGERING);
    if (!rotation->due && needs_new_file(rotation)) {
        rotation->due = true;
        rotation->wants_fresh_start = true;
    }
}

int rotation_close(Rotation *rotation)
{
    finish_lingering(rotation, 0);
    if (rotation->current != NULL)
        release(rotation, rotation->current, true);
    const int errnum = rotation->trouble != 0 ? rotation->trouble : rotation->sync_errnum;
    g_free(rotation->loss);
    g_free(rotation->path);
    retention_free(rotation->retention);
    g_free(rotation->run_id);
    g_free(rotation->boot_id);
    g_free(rotation);
    return errnum;
}

bool rotation_wants_fresh_start(Rotation *rotation)
{
    return atomic_exchange(&rotation->wants_fresh_start, false);
}

const char *rotation_loss(const Rotation *rotation)
{
    return rotation->loss;
}

int rotation_trouble(const Rotation *rotation)
{
    return rotation->trouble;
}

int rotation_folder_fd(const Rotation *rotation)
{
    return retention_folder_fd(rotation->retention);
}
