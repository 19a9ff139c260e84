#include "drilltop/capture/import.h"

#include "losses.h"
#include "origin.h"
#include "rates.h"
#include "records.h"

#define SEGMENT_BYTES (UINT64_C(32) << 20)
/* Records are sorted in batches of about this size; if perf marks no rounds, of the larger size. */
#define SORT_BYTES ((size_t)4 << 20)
#define MAX_SORT_BYTES ((size_t)128 << 20)
#define ADVANCE_EVERY_RECORDS 256
#define MAX_COUNTERS (1 << 21)
#define MISC_LOST_SAMPLES_BPF (1 << 15) /* filtered out on purpose */

struct Import {
    PerfFile input;
    Contents contents;
    ImportProgress progress;
    uint64_t samples[WRITER_MAX_PROFILES];
    Losses losses[WRITER_MAX_PROFILES];
    Writer *writer;

    /* While writing. */
    RecordingOrigin origin;
    Dispatch dispatch;
    Rates *rates;
    LossTracker *tracker;
    IdMap reading_ids;
    GArray *readings; /* of uint64_t: the last value of each counter that samples read */
    uint64_t handled;
    uint64_t handled_ns;
};

Import *import_open(const char *path, ImportProgress progress, GError **error)
{
    g_autoptr(Import) import = g_new0(Import, 1);
    import->progress = progress;
    if (!input_open(&import->input, path, progress, error) ||
        !contents_scan(&import->contents, &import->input, progress, error))
        return NULL;
    return g_steal_pointer(&import);
}

void import_free(Import *import)
{
    g_clear_pointer(&import->writer, writer_free);
    contents_clear(&import->contents);
    input_clear(&import->input);
    g_free(import);
}

static void add_gap(const RecordSource *source, G_GNUC_UNUSED const Record *record, const Gap *gap,
                    void *user)
{
    Import *import = user;
    import->losses[source->profile].lost += gap->lost;
    import->losses[source->profile].throttled += gap->throttled;
    dispatch_gap(&import->dispatch, source, gap);
}

static void add_sample(Import *import, const RecordSource *source, const Record *record)
{
    if (source->profile == SOURCE_SIDE_BAND)
        return;
    import->samples[source->profile]++;
    rates_add(import->rates, source->profile, record->time_ns, record->sample.period);
    dispatch_record(&import->dispatch, source, record);
}

/* An inherited counter is read for one thread. */
static uint64_t increase_of(Import *import, uint64_t id, uint32_t thread, uint64_t value)
{
    const uint32_t fresh = import->readings->len + 1;
    if (fresh > MAX_COUNTERS && idmap_find(&import->reading_ids, id, thread) == 0) {
        import->contents.skipped.counts[SKIPPED_READINGS]++;
        return 0;
    }
    const uint32_t index = idmap_intern(&import->reading_ids, id, thread, fresh);
    if (index == fresh)
        g_array_set_size(import->readings, fresh);
    uint64_t *last = &g_array_index(import->readings, uint64_t, index - 1);
    const uint64_t increase = value >= *last ? value - *last : value;
    *last = value;
    return increase;
}

/* As in perf report, each event that has moved gets a sample that weighs as much as it moved. */
static void add_readings(Import *import, const RecordSource *leader, Record *record)
{
    const uint32_t thread = leader->attr.inherit ? (uint32_t)record->tid : 0;
    for (size_t i = 0; i < record->sample.reading_count; i++) {
        uint64_t id, value;
        const PerfEvent *event =
            events_reading(&import->contents.events, &record->sample, i, &id, &value);
        if (event != NULL && (record->sample.period = increase_of(import, id, thread, value)) > 0)
            add_sample(import, &event->source, record);
    }
}

static void handle_sample(Import *import, const RecordSource *source, Record *record)
{
    const struct perf_event_attr *attr = &source->attr;
    if (!(attr->sample_type & PERF_SAMPLE_STACK_USER) || !import->origin.unwinds ||
        attr->sample_regs_user != import->origin.machine.register_mask)
        record->sample.registers = NULL;
    if (events_has_readings(attr))
        add_readings(import, source, record);
    else
        add_sample(import, source, record);
}

static void handle_side_band(Import *import, const RecordSource *source, Record *record)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        const uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
        if (mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN)
            return;
        record->type = PERF_RECORD_MMAP2;
        origin_identify(&import->origin, &import->contents, &record->map);
    }
    dispatch_record(&import->dispatch, source, record);
}

/* Events share rings, so an event without a profile may report the others' losses. */
static const RecordSource *charged_source(const Import *import, const RecordSource *source)
{
    const PerfEvent *event;
    for (uint32_t i = 0; source->profile == SOURCE_SIDE_BAND &&
                         (event = events_at(&import->contents.events, i)) != NULL;
         i++)
        if (event->source.profile == 0)
            return &event->source;
    return source;
}

static void handle_record(const RecordSource *source, const Record *original,
                          G_GNUC_UNUSED const Gap *gap, void *user)
{
    Import *import = user;
    const TimeRange span = import->contents.span;
    Record record = *original;
    record.time_ns = CLAMP(record.time_ns, span.from_ns, span.to_ns - 1);
    if (record.time_ns + NS_PER_MS < import->handled_ns)
        import->contents.skipped.counts[SKIPPED_ORDER]++;
    import->handled_ns = MAX(import->handled_ns, record.time_ns);

    if (source->profile != SOURCE_SIDE_BAND)
        losses_note(import->tracker, source, &record);
    else if (record.type == PERF_RECORD_LOST)
        losses_note(import->tracker, charged_source(import, source), &record);
    if (record.type == PERF_RECORD_SAMPLE)
        handle_sample(import, source, &record);
    else
        handle_side_band(import, source, &record);
    if (++import->handled % ADVANCE_EVERY_RECORDS == 0)
        dispatch_advance(&import->dispatch, import->handled_ns);
}

/* Returns the record's time, which is `latest_ns` where it ought to have one and has none. */
static uint64_t queue_record(Import *import, Batch *batch, const struct perf_event_header *header,
                             uint64_t latest_ns)
{
    Record record;
    const RecordSource *source = events_decode(&import->contents.events, header, &record);
    if (source == NULL)
        return latest_ns;
    if (record.type == PERF_RECORD_LOST_SAMPLES && (record.misc & MISC_LOST_SAMPLES_BPF))
        return latest_ns;
    if (record.type == PERF_RECORD_LOST_SAMPLES && record.time_ns == 0) {
        losses_note_total(import->tracker, charged_source(import, source), record.lost);
        return latest_ns;
    }
    const bool made_up =
        record.time_ns == 0 && record.type != PERF_RECORD_SAMPLE && source->attr.sample_id_all;
    if (!made_up && !contents_has_time(&record))
        record.time_ns = latest_ns;
    batch_add_record(batch, source, header, &record);
    return record.time_ns;
}

/* In a *round*, perf empties every ring once. No later record is older than the round before. */
static void convert(Import *import, const Recorder *recorder)
{
    g_autoptr(Records) records = records_new(&import->input, import->progress, IMPORT_CONVERTING);
    g_autoptr(Batch) batch = batch_new();
    uint64_t latest_ns = 0;
    uint64_t last_round_ns = 0;
    size_t sort_at_bytes = SORT_BYTES;
    for (const struct perf_event_header *header;
         recorder_failure(recorder) == NULL && (header = records_next(records)) != NULL;) {
        if (header->type < TOOL_ATTR) {
            const uint64_t time_ns = queue_record(import, batch, header, latest_ns);
            latest_ns = MAX(latest_ns, time_ns);
        } else if (header->type == TOOL_FINISHED_ROUND) {
            if (batch_size_bytes(batch) >= sort_at_bytes) {
                batch_release(batch, last_round_ns, MAX_SORT_BYTES, handle_record, import);
                sort_at_bytes = MAX(SORT_BYTES, batch_size_bytes(batch) / 2 * 3);
            }
            last_round_ns = latest_ns;
        }
        if (batch_size_bytes(batch) >= MAX_SORT_BYTES)
            batch_release(batch, 0, MAX_SORT_BYTES / 2, handle_record, import);
    }
    batch_replay(batch, handle_record, import);
}

static const char *or_unknown(const char *text)
{
    return text != NULL ? text : "unknown";
}

static Run describe_run(const Import *import)
{
    const Contents *contents = &import->contents;
    return (Run){
        .host = or_unknown(contents->host),
        .kernel = or_unknown(contents->release),
        .arch = or_unknown(contents->arch),
        .scope = contents->command != NULL ? contents->command : "perf record",
        .arguments = ARGUMENTS_MASKED,
        .cpu_count = contents->cpu_count,
        .interval_ns = rates_choose_interval(contents->span, contents->samples),
        .start_ns = contents->span.from_ns,
        .start_wall_ns = CLAMP((int64_t)(contents->span.from_ns + import->origin.wall_offset_ns), 0,
                               INT64_MAX / 4),
    };
}

static void add_notices(Import *import)
{
    const Events *events = &import->contents.events;
    g_autoptr(GPtrArray) texts = skipped_describe(&import->contents.skipped, events);
    for (guint i = 0; i < texts->len; i++)
        writer_add_notice(import->writer, &(Notice){texts->pdata[i], true});
    const uint64_t fields = charged_source(import, &events->bare)->attr.sample_type;
    if ((fields & PERF_SAMPLE_STACK_USER) && !import->origin.unwinds)
        writer_add_notice(import->writer,
                          &(Notice){"Stack dumps are unwound only for x86 and arm64.", true});
    if (!(fields & PERF_SAMPLE_CALLCHAIN))
        writer_add_notice(import->writer,
                          &(Notice){"The samples have no call stacks; perf record takes them with "
                                    "-g or --call-graph dwarf.",
                                    false});
    for (uint32_t i = 1; i < events->profile_count; i++) {
        const Profile *profile = &events->profiles[i];
        if (events->profiles[0].unit != UNIT_CYCLES || profile->unit != UNIT_CYCLES ||
            import->samples[i] == 0)
            continue;
        g_autofree char *text = g_strdup_printf("The cpu profile holds only %s; %s is a profile of "
                                                "its own.",
                                                events->profiles[0].source, profile->name);
        writer_add_notice(import->writer, &(Notice){text, false});
    }
}

void import_write(Import *import, const SymbolOptions *symbols, Recorder *recorder)
{
    const Events *events = &import->contents.events;
    origin_init(&import->origin, &import->contents, &import->input);
    import->origin.machine.files.overflows = &import->contents.skipped.counts[SKIPPED_MAPPINGS];
    const Run run = describe_run(import);
    import->writer = writer_new(&run, SEGMENT_BYTES, recorder_push_waiting, recorder);
    Pipeline *pipeline = pipeline_new_recorded(&import->origin.machine, symbols, import->writer);
    for (uint32_t i = 0; i < events->profile_count; i++)
        pipeline_add_profile(pipeline, &events->profiles[i]);
    pipeline_subscribe(pipeline, &import->dispatch);
    import->rates = rates_new(&run, events->profiles, events->profile_count, import->writer);
    import->tracker = losses_new(add_gap, import);
    import->readings = g_array_new(false, true, sizeof(uint64_t));

    convert(import, recorder);
    losses_finish(import->tracker, import->contents.span.to_ns);
    const uint64_t end_ns = rates_finish(import->rates, import->contents.span.to_ns);
    add_notices(import);
    pipeline_free(pipeline);
    writer_finish(import->writer, end_ns);

    g_array_unref(import->readings);
    idmap_clear(&import->reading_ids);
    losses_free(import->tracker);
    rates_free(import->rates);
    origin_clear(&import->origin);
}

bool import_notice(const Import *import, uint32_t index, Notice *notice)
{
    return writer_notice(import->writer, index, notice);
}

const Profile *import_profile(const Import *import, uint32_t index, uint64_t *samples,
                              Losses *losses)
{
    if (index >= import->contents.events.profile_count)
        return NULL;
    *samples = import->samples[index];
    *losses = import->losses[index];
    return &import->contents.events.profiles[index];
}
