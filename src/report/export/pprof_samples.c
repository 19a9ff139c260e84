#include "pprof_samples.h"

#include "drilltop/base/idmap.h"
#include "drilltop/query/processes.h"
#include "drilltop/query/select.h"

typedef struct {
    PprofSamples *samples;
    const Profile *profile;
    GString *scratch;
    IdMap mappings, functions, symbols, locations, label_keys, labels, thread_names[2], threads,
        nodes;
} Collector;

static uint32_t intern_string(const PprofSamples *samples, const char *raw)
{
    gpointer known;
    if (g_hash_table_lookup_extended(samples->string_ids, raw, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const uint32_t id = samples->strings->len;
    g_ptr_array_add(samples->strings, g_strdup(raw));
    g_hash_table_insert(samples->string_ids, samples->strings->pdata[id], GUINT_TO_POINTER(id));
    return id;
}

/* Gives the key an id, counting from 1. */
static uint32_t intern_key(IdMap *map, uint64_t wide, uint32_t narrow)
{
    return idmap_intern(map, wide, narrow, map->count + 1);
}

/* The same, and appends `row` to the table if the key is new. */
static uint32_t intern_row(IdMap *map, uint64_t wide, uint32_t narrow, GArray *table,
                           const void *row)
{
    const uint32_t id = intern_key(map, wide, narrow);
    if (id > table->len)
        g_array_append_vals(table, row, 1);
    return id;
}

static uint32_t intern_mapping(Collector *collector, const Frame *frame)
{
    const PprofSamples *samples = collector->samples;
    const char *renamed = frame->naming.module;
    PprofMapping mapping = {
        intern_string(samples, renamed != NULL ? renamed : frame->module->path)};
    mapping.build_id = intern_string(samples, frame->module->build_id);
    return intern_row(&collector->mappings, mapping.path, mapping.build_id, samples->mappings,
                      &mapping);
}

static void add_line(Collector *collector, const Frame *frame, uint32_t level)
{
    const PprofSamples *samples = collector->samples;
    const SourceFrame *source =
        level < frame->naming.frame_count ? &frame->naming.frames[level] : &(SourceFrame){0};
    PprofFunction function = {
        intern_string(samples, frame_function_name(frame, level, collector->scratch))};
    function.file = intern_string(samples, source->file != NULL ? source->file : "");
    const PprofLine line = {intern_row(&collector->functions, function.name, function.file,
                                       samples->functions, &function),
                            source->line};
    g_array_append_val(samples->lines, line);
}

static uint32_t intern_location(Collector *collector, const Frame *frame, uint32_t mapping)
{
    const PprofSamples *samples = collector->samples;
    /* The name is part of the key because JIT code reuses addresses. */
    const uint32_t name = intern_string(samples, frame_function_name(frame, 0, collector->scratch));
    const uint32_t symbol = intern_key(&collector->symbols, name, mapping);
    const uint32_t id = intern_key(&collector->locations, frame->address, symbol);
    if (id > samples->locations->len) {
        const PprofLocation location = {mapping, frame->address, samples->lines->len + 1,
                                        frame_level_count(frame)};
        g_array_append_val(samples->locations, location);
        for (uint32_t level = location.line_count; level-- > 0;)
            add_line(collector, frame, level);
    }
    return id;
}

/* Numbers the combinations of text labels. `maps` is a pair of them. */
static uint32_t intern_names(IdMap maps[static 2], const PprofThread *thread)
{
    const uint32_t rest = intern_key(&maps[0], thread->cgroup, thread->labels);
    return intern_key(&maps[1], (uint64_t)thread->process_name << 32 | thread->thread_name, rest);
}

static uint32_t intern_labels(Collector *collector, const QuerySample *sample)
{
    const PprofSamples *samples = collector->samples;
    uint32_t list = 0;
    const ProfileLabel *label;
    for (uint32_t i = 0; (label = profile_label(collector->profile, i)) != NULL; i++) {
        const uint64_t value = sample->labels[i];
        if (value == 0 || (label->flags & (LABEL_HIDDEN | LABEL_MANY_VALUES)) != 0)
            continue;
        PprofLabel row = {list, intern_string(samples, label->name)};
        if (label->type == LABEL_NUMBER)
            row.number = value;
        else
            row.text = intern_string(
                samples, label_value_text(label, sample->dictionary, value, collector->scratch));
        list = intern_row(&collector->labels, row.text + row.number,
                          intern_key(&collector->label_keys, list, i), samples->labels, &row);
    }
    return list;
}

static uint32_t intern_thread(Collector *collector, const QuerySample *sample)
{
    const PprofSamples *samples = collector->samples;
    const Task *task = sample->sample.task;
    PprofThread thread = {
        .labels = intern_labels(collector, sample), .pid = task->pid, .tid = task->tid};
    thread.process_name = intern_string(samples, task->process_name);
    thread.thread_name = intern_string(samples, task->thread_name);
    thread.cgroup = intern_string(samples, task->cgroup);
    const uint32_t id =
        intern_key(&collector->threads, (uint64_t)task->pid << 32 | (uint32_t)task->tid,
                   intern_names(collector->thread_names, &thread));
    if (id > samples->threads->len) {
        g_autofree char *unit = cgroup_unit_name(task->cgroup);
        thread.unit = intern_string(samples, unit);
        g_array_append_val(samples->threads, thread);
    }
    return id;
}

static uint32_t intern_node(Collector *collector, uint32_t parent, uint32_t location)
{
    return intern_row(&collector->nodes, parent, location, collector->samples->nodes,
                      &(PprofNode){parent, location});
}

static void add_sample(const QuerySample *sample, void *user)
{
    Collector *collector = user;
    const uint32_t thread = intern_thread(collector, sample);
    uint32_t id = intern_node(collector, 0, thread);
    const Frame *caller = NULL;
    uint32_t mapping = 0;
    for (uint32_t i = sample->depth; i-- > 0;) {
        const Frame *frame = sample->frames[i];
        if (caller == NULL || caller->module != frame->module ||
            caller->naming.module != frame->naming.module)
            mapping = intern_mapping(collector, frame);
        id = intern_node(collector, id, intern_location(collector, frame, mapping));
        caller = frame;
    }
    PprofNode *node = PPROF_ROW(collector->samples->nodes, PprofNode, id);
    node->samples++;
    node->weight += sample->sample.weight;
    PPROF_ROW(collector->samples->threads, PprofThread, thread)->weight += sample->sample.weight;
}

PprofSamples *pprof_samples_new(const Window *window)
{
    PprofSamples *samples = g_new(PprofSamples, 1);
    *samples = (PprofSamples){
        .strings = g_ptr_array_new_with_free_func(g_free),
        .string_ids = g_hash_table_new(g_str_hash, g_str_equal),
        .mappings = g_array_new(false, false, sizeof(PprofMapping)),
        .functions = g_array_new(false, false, sizeof(PprofFunction)),
        .lines = g_array_new(false, false, sizeof(PprofLine)),
        .locations = g_array_new(false, false, sizeof(PprofLocation)),
        .labels = g_array_new(false, false, sizeof(PprofLabel)),
        .threads = g_array_new(false, false, sizeof(PprofThread)),
        .nodes = g_array_new(false, false, sizeof(PprofNode)),
    };
    intern_string(samples, "");
    g_autoptr(GString) scratch = g_string_new(NULL);
    Collector collector = {samples, window->query.profile, scratch};
    query_each_sample(window->store, &window->query, add_sample, &collector);
    IdMap *maps[] = {&collector.mappings,        &collector.functions,
                     &collector.symbols,         &collector.locations,
                     &collector.label_keys,      &collector.labels,
                     &collector.thread_names[0], &collector.thread_names[1],
                     &collector.threads,         &collector.nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        idmap_clear(maps[i]);
    return samples;
}

void pprof_samples_free(PprofSamples *samples)
{
    g_hash_table_unref(samples->string_ids);
    g_ptr_array_unref(samples->strings);
    GArray *tables[] = {samples->mappings, samples->functions, samples->lines, samples->locations,
                        samples->labels,   samples->threads,   samples->nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_free(samples);
}

static gint heaviest_first(gconstpointer a, gconstpointer b)
{
    const uint64_t left = (*(const PprofThread *const *)a)->weight;
    const uint64_t right = (*(const PprofThread *const *)b)->weight;
    return (left < right) - (left > right);
}

void pprof_samples_limit_series(PprofSamples *samples, uint32_t most)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (uint32_t id = 1; id <= samples->threads->len; id++)
        g_ptr_array_add(threads, PPROF_ROW(samples->threads, PprofThread, id));
    g_ptr_array_sort(threads, heaviest_first);
    IdMap maps[4] = {0};
    for (guint i = 0; i < threads->len; i++) {
        PprofThread *thread = threads->pdata[i];
        if (intern_names(&maps[0], thread) <= most)
            continue;
        thread->thread_name = thread->labels = 0;
        if (intern_names(&maps[2], thread) <= most)
            continue;
        thread->process_name = intern_string(samples, "[others]");
        thread->cgroup = thread->unit = 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        idmap_clear(&maps[i]);
}
