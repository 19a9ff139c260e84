#include "contents.h"

#include "drilltop/base/error.h"
#include "records.h"
#include "sections.h"

/* perf dates its summaries of time off the CPU later than this, to sort them last. */
#define LATEST_NS (UINT64_C(1) << 61)
#define MAX_KERNEL_MODULES 8192

bool contents_has_time(const Record *record)
{
    return record->time_ns != 0 && record->time_ns < LATEST_NS;
}

/* As kallsyms has it: "/lib/modules/6.1/snd-hda.ko.xz" is "[snd_hda]". */
static char *module_label(const char *path)
{
    if (path[0] == '[')
        return g_strdup(path);
    const char *name = basename(path);
    return g_strdelimit(g_strdup_printf("[%.*s]", (int)strcspn(name, "."), name), "-", '_');
}

static void note_kernel_map(Contents *contents, const MapRecord *map)
{
    if (g_str_has_prefix(map->path, KERNEL_PATH)) {
        g_free(contents->kernel_anchor);
        contents->kernel_anchor = g_strdup(map->path + strlen(KERNEL_PATH));
        contents->kernel_anchor_address = map->file_offset;
        if (map->build_id_bytes > 0)
            sections_add_build_id(contents, KERNEL_PATH, map->build_id, map->build_id_bytes);
    } else if (strpbrk(map->path, "/[") == map->path &&
               contents->kernel_modules->len < MAX_KERNEL_MODULES) {
        const KernelModule module = {{map->start, map->start + map->size_bytes},
                                     module_label(map->path)};
        g_array_append_val(contents->kernel_modules, module);
    }
}

static void note_sample(Contents *contents, PerfEvent *event, const Record *record)
{
    contents->samples++;
    event->samples++;
    contents->skipped.counts[SKIPPED_TIME] += !contents_has_time(record);
    if (!events_has_readings(&event->source.attr))
        return;
    for (size_t i = 0; i < record->sample.reading_count; i++) {
        uint64_t id, value;
        PerfEvent *member = events_reading(&contents->events, &record->sample, i, &id, &value);
        if (member != NULL && member != event)
            member->samples++;
    }
}

static void note_record(Contents *contents, const struct perf_event_header *header)
{
    skipped_note(&contents->skipped, header);
    if (header->type >= TOOL_ATTR) {
        sections_note_record(contents, header);
        return;
    }
    Record record;
    RecordSource *source = events_decode(&contents->events, header, &record);
    if (source == NULL) {
        contents->skipped.counts[SKIPPED_MALFORMED]++;
        return;
    }
    if (record.type == PERF_RECORD_SAMPLE)
        note_sample(contents, (PerfEvent *)source, &record);
    if ((record.type == PERF_RECORD_SAMPLE || record.type == PERF_RECORD_EXIT) &&
        contents_has_time(&record))
        contents->span =
            range_union(contents->span, (TimeRange){record.time_ns, record.time_ns + 1});
    if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
        (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        note_kernel_map(contents, &record.map);
}

static void clear_module(void *module)
{
    g_free(((KernelModule *)module)->name);
}

static bool refuse_empty(const Contents *contents, const PerfFile *input, GError **error)
{
    g_autoptr(GPtrArray) reasons = skipped_describe(&contents->skipped, &contents->events);
    g_ptr_array_add(reasons, NULL);
    g_autofree char *joined = g_strjoinv(" ", (char **)reasons->pdata);
    return error_set(error, ERROR_FAILED, "%s holds no samples. %s", input->name,
                     reasons->len > 1 ? joined : "Record for longer, or with a higher -F.");
}

bool contents_scan(Contents *contents, const PerfFile *input, ImportProgress progress,
                   GError **error)
{
    *contents = (Contents){
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .kernel_modules = g_array_new(false, false, sizeof(KernelModule)),
    };
    g_array_set_clear_func(contents->kernel_modules, clear_module);
    events_init(&contents->events);
    if (!sections_read(contents, input) && contents->excess == NULL)
        return error_set(error, ERROR_FAILED, "%s is damaged in its list of events", input->name);
    if (contents->is_directory_part)
        return error_set(error, ERROR_FAILED,
                         "%s is one part of a directory from perf record --threads; import reads "
                         "one file: record without that option",
                         input->name);

    g_autoptr(Records) records = records_new(input, progress, IMPORT_SCANNING);
    for (const struct perf_event_header *header;
         contents->excess == NULL && (header = records_next(records)) != NULL;)
        note_record(contents, header);
    const char *excess = contents->excess != NULL ? contents->excess : records_excess(records);
    if (excess != NULL)
        return error_set(error, ERROR_FAILED, "%s has %s, which is past import's limit",
                         input->name, excess);
    contents->skipped.early_end = records_describe_end(records);
    sections_read_tracing_data(contents, input, records_tracing_data(records));
    events_choose_profiles(&contents->events);
    /* A recording keeps whole microseconds. */
    contents->span.from_ns -= contents->span.from_ns % NS_PER_US;
    contents->span.to_ns = MAX(contents->span.to_ns, 1);
    return contents->samples > 0 || refuse_empty(contents, input, error);
}

void contents_clear(Contents *contents)
{
    if (contents->build_ids == NULL)
        return;
    events_clear(&contents->events);
    g_free(contents->skipped.early_end);
    g_free(contents->host);
    g_free(contents->release);
    g_free(contents->arch);
    g_free(contents->command);
    g_hash_table_unref(contents->build_ids);
    g_free(contents->kernel_anchor);
    g_array_unref(contents->kernel_modules);
}
