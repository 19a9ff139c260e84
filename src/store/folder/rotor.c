#include "rotor.h"

#include <errno.h>
#include <stdatomic.h>

#include "../format/meta.h"
#include "../format/seal.h"
#include "../format/watermark.h"
#include "../writing/binder.h"
#include "drilltop/store/overwrite.h"
#include "retention.h"

/* The limits are kept by deleting whole files, so a file is a small part of either. */
#define FILES_IN_LIMIT 16
#define MIN_FILE_BYTES (UINT64_C(64) << 10)
#define MAX_FILE_BYTES (UINT64_C(64) << 20)
#define MIN_PERIOD_NS NS_PER_S
#define MAX_PERIOD_NS (3600 * NS_PER_S)
/* A file stays open for its samples' names until the watermark has passed it, up to this many. */
#define MAX_LINGERING 3
#define RETRY_NS (5 * NS_PER_S)

typedef struct {
    Holding *holding;
    ClockPair start;
    uint32_t first_segment;
    uint32_t last_segment;
    uint64_t opened_ns;
    uint64_t end_ns;     /* once the next file has begun */
    uint64_t retired_ns; /* when that was */
    GPtrArray *metas;    /* of its last segment */
    Retention *retention;
    Binder *binder;
    int errnum; /* of the write that failed, after which it takes no more */
} File;

struct Rotor {
    char *path;
    Retention *retention;
    char *run_id;
    char *boot_id;
    uint64_t period_ns;
    uint64_t file_bytes;

    File *current; /* NULL before the first and after a failure */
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

Rotor *rotor_open(const char *path, const FolderOptions *options, GError **error)
{
    Retention *retention = retention_open(path, options, error);
    if (retention == NULL)
        return NULL;
    Rotor *rotor = g_new0(Rotor, 1);
    rotor->path = g_strdup(path);
    rotor->retention = retention;
    rotor->run_id = g_uuid_string_random();
    rotor->boot_id = g_strdup(options->boot_id);
    rotor->period_ns = CLAMP(options->max_age_ns / FILES_IN_LIMIT, MIN_PERIOD_NS, MAX_PERIOD_NS);
    rotor->segment = -1;
    rotor->due = true;
    return rotor;
}

static bool write_chunk(Chunk *chunk, void *user)
{
    File *file = user;
    if (file->errnum == 0)
        file->errnum = retention_append(file->retention, file->holding, chunk_bytes(chunk),
                                        chunk_size_bytes(chunk));
    return file->errnum == 0;
}

static int append(File *file, Chunk *chunk)
{
    binder_add(file->binder, chunk);
    return file->errnum;
}

static void release(Rotor *rotor, File *file, bool keep)
{
    const int errnum = retention_close(rotor->retention, file->holding, keep);
    if (errnum != 0)
        rotor->sync_errnum = errnum;
    binder_free(file->binder);
    g_ptr_array_unref(file->metas);
    g_free(file);
}

/* As at the end of a run, the meta is repeated in case the first copy is damaged. */
static void finish(Rotor *rotor, File *file)
{
    g_ptr_array_add(file->metas, chunk_encode_end(file->last_segment, file->end_ns));
    for (guint i = 0; i < file->metas->len && append(file, file->metas->pdata[i]) == 0; i++)
        continue;
    release(rotor, file, true);
}

static void finish_lingering(Rotor *rotor, guint most)
{
    const uint64_t complete_ns = watermark_in_effect(rotor->watermark_ns, rotor->now_ns);
    for (const File *file; (file = g_queue_peek_head(&rotor->lingering)) != NULL &&
                           (rotor->lingering.length > most || file->retired_ns <= complete_ns);)
        finish(rotor, g_queue_pop_head(&rotor->lingering));
}

/* What follows a lost chunk may use ids that it defined, so the file ends there. */
static void give_up(Rotor *rotor, int errnum)
{
    if (rotor->current != NULL) {
        const bool has_head = rotor->current->metas->len > 0 ||
                              rotor->current->last_segment != rotor->current->first_segment;
        release(rotor, g_steal_pointer(&rotor->current), has_head);
    }
    finish_lingering(rotor, 0);
    rotor->trouble = rotor->missed = errnum;
    rotor->retry_ns = rotor->now_ns + RETRY_NS;
    rotor->due = false;
}

static ClockPair find_start(const Rotor *rotor, const json_t *meta)
{
    const Run run = meta_decode_run(json_object_get(meta, "run"));
    const uint64_t start_ns = MAX(rotor->counted_ns, run.start_ns);
    const ClockPair clock = meta_decode_clock(json_array_get(json_object_get(meta, "clocks"), 0));
    return (ClockPair){start_ns, clock_pair_wall_ns(clock, start_ns)};
}

static void begin_file(Rotor *rotor, json_t *meta, uint32_t segment)
{
    if (rotor->current != NULL) {
        rotor->current->end_ns = MAX(rotor->counted_ns, rotor->current->start.time_ns);
        rotor->current->retired_ns = rotor->now_ns;
        g_queue_push_tail(&rotor->lingering, g_steal_pointer(&rotor->current));
    }
    const ClockPair start = find_start(rotor, meta);
    Holding *holding = retention_create(rotor->retention, start.wall_ns);
    if (holding == NULL) {
        give_up(rotor, errno);
        return;
    }
    rotor->now_ns = MAX(rotor->now_ns, start.time_ns);
    rotor->file_bytes = CLAMP(retention_capacity_bytes(rotor->retention) / FILES_IN_LIMIT,
                              MIN_FILE_BYTES, MAX_FILE_BYTES);
    rotor->due = false;
    rotor->current = g_new(File, 1);
    *rotor->current = (File){holding,
                             start,
                             segment,
                             segment,
                             rotor->now_ns,
                             .metas = chunk_list_new(),
                             .retention = rotor->retention,
                             .binder = binder_new(write_chunk, rotor->current)};

    g_autoptr(GByteArray) header = format_file_header();
    const int errnum = retention_append(rotor->retention, holding, header->data, header->len);
    if (errnum != 0)
        give_up(rotor, errnum);
}

/* The file's run starts where the file does, so that it makes sense alone. */
static Chunk *adapt_meta(const Rotor *rotor, json_t *meta, uint32_t segment)
{
    const File *file = rotor->current;
    Run run = meta_decode_run(json_object_get(meta, "run"));
    run.start_ns = file->start.time_ns;
    run.start_wall_ns = file->start.wall_ns;
    json_object_set_new(meta, "run", meta_encode_run(&run));
    const Part part = {file->holding->name, rotor->run_id, rotor->boot_id};
    json_object_set_new(meta, "part", meta_encode_part(&part));
    if (rotor->missed != 0) {
        g_autofree char *text =
            g_strdup_printf("The recording has a gap where it could not be written: %s.",
                            g_strerror(rotor->missed));
        json_array_append_new(json_object_get(meta, "notices"),
                              meta_encode_notice(&(Notice){text, true}));
    }
    return chunk_compress(meta_encode_chunk(meta, segment));
}

static void write_meta(Rotor *rotor, const Chunk *original)
{
    g_autoptr(json_t) meta = meta_decode_chunk(original);
    const uint32_t segment = chunk_label(original)->segment;
    if (segment > rotor->segment && rotor->due)
        begin_file(rotor, meta, segment);
    rotor->segment = segment;
    File *file = rotor->current;
    if (file == NULL)
        return;
    if (segment != file->last_segment)
        g_ptr_array_set_size(file->metas, 0);
    file->last_segment = segment;

    g_autoptr(Chunk) chunk = adapt_meta(rotor, meta, segment);
    const int errnum = append(file, chunk);
    if (errnum != 0) {
        give_up(rotor, errnum);
        return;
    }
    g_ptr_array_add(file->metas, g_steal_pointer(&chunk));
    rotor->trouble = rotor->missed = 0;
}

/*
 * They go to the current file too, where a follower sees them, and where later ones have to go.
 * Returns the chunk for that.
 */
static Chunk *write_late_names(Rotor *rotor, Chunk *names)
{
    const uint32_t segment = chunk_label(names)->segment;
    for (GList *link = rotor->lingering.head; link != NULL; link = link->next) {
        File *file = link->data;
        if (segment < file->first_segment || segment > file->last_segment)
            continue;
        if (append(file, names) == 0)
            return chunk_relabel(names, (ChunkLabel){CHUNK_NAMES, LABEL_REPEATED, segment, {0}});
        g_queue_delete_link(&rotor->lingering, link);
        release(rotor, file, true);
        break;
    }
    return chunk_ref(names);
}

/* A current file that someone has deleted or truncated is given up, and the next begins at once. */
void rotor_check_intact(Rotor *rotor)
{
    const Holding *holding = rotor->current != NULL ? rotor->current->holding : NULL;
    const char *fate = holding != NULL ? overwrite_detect(holding->fd, holding->size_bytes) : NULL;
    if (fate == NULL)
        return;
    g_autofree char *path = g_build_filename(rotor->path, holding->name, NULL);
    if (rotor->loss == NULL)
        rotor->loss = g_strdup_printf(
            "%s was %s during the run, so that part of the recording is lost", path, fate);
    release(rotor, g_steal_pointer(&rotor->current), true);
    rotor->retry_ns = rotor->now_ns;
}

static bool needs_new_file(const Rotor *rotor)
{
    const File *file = rotor->current;
    if (file == NULL)
        return rotor->now_ns >= rotor->retry_ns;
    return file->holding->size_bytes >= rotor->file_bytes ||
           rotor->now_ns - file->opened_ns >= rotor->period_ns;
}

void rotor_write(Rotor *rotor, Chunk *chunk)
{
    rotor_check_intact(rotor);
    const ChunkLabel *label = chunk_label(chunk);
    rotor->now_ns = MAX(rotor->now_ns, label->range.to_ns);
    if (label->kind == CHUNK_METRICS)
        rotor->counted_ns = label->range.to_ns;
    if (label->kind == CHUNK_WATERMARK)
        rotor->watermark_ns = label->range.to_ns;
    g_autoptr(Chunk) copy =
        label->kind == CHUNK_NAMES ? write_late_names(rotor, chunk) : chunk_ref(chunk);

    int errnum = 0;
    if (label->kind == CHUNK_META)
        write_meta(rotor, chunk);
    else if (rotor->current != NULL && (errnum = append(rotor->current, copy)) != 0)
        give_up(rotor, errnum);

    finish_lingering(rotor, MAX_LINGERING);
    if (!rotor->due && needs_new_file(rotor)) {
        rotor->due = true;
        rotor->wants_fresh_start = true;
    }
}

int rotor_close(Rotor *rotor)
{
    finish_lingering(rotor, 0);
    if (rotor->current != NULL)
        release(rotor, rotor->current, true);
    const int errnum = rotor->trouble != 0 ? rotor->trouble : rotor->sync_errnum;
    g_free(rotor->loss);
    g_free(rotor->path);
    retention_free(rotor->retention);
    g_free(rotor->run_id);
    g_free(rotor->boot_id);
    g_free(rotor);
    return errnum;
}

bool rotor_wants_fresh_start(Rotor *rotor)
{
    return atomic_exchange(&rotor->wants_fresh_start, false);
}

const char *rotor_loss(const Rotor *rotor)
{
    return rotor->loss;
}

int rotor_trouble(const Rotor *rotor)
{
    return rotor->trouble;
}

int rotor_folder_fd(const Rotor *rotor)
{
    return retention_folder_fd(rotor->retention);
}
