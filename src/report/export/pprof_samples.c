#include "pprof_samples.h"

#include "drilltop/base/compare.h"
#include "drilltop/base/idmap.h"
#include "drilltop/query/processes.h"

typedef struct {
    PprofSamples *samples;
    const Profile *profile;
    GString *scratch;
    IdMap keys; /* see extend_key() */
    IdMap locations, labels, series, threads, nodes;
} PprofBuilder;

static const char *keep(const PprofSamples *samples, const char *raw)
{
    return g_string_chunk_insert_const(samples->strings, raw != NULL ? raw : "");
}

/* Numbers sequences of kept texts: gives the number for `key` followed by `text`. */
static uint32_t extend_key(IdMap *keys, uint32_t key, const char *text)
{
    return idmap_number(keys, (uintptr_t)text, key);
}

/* The id of a key's row in the table. `row` is appended if the key is new. */
static uint32_t intern_row(IdMap *ids, uint64_t wide, uint32_t narrow, GArray *table,
                           const void *row)
{
    const uint32_t id = idmap_number(ids, wide, narrow);
    if (id > table->len)
        g_array_append_vals(table, row, 1);
    return id;
}

static const char *module_path(const Frame *frame)
{
    return frame->naming.module != NULL ? frame->naming.module : frame->module->path;
}

static uint32_t intern_location(PprofBuilder *builder, const Frame *frame, uint32_t module_key)
{
    const PprofSamples *samples = builder->samples;
    /* The name is part of the key because JIT code reuses addresses. */
    const char *name = keep(samples, frame_function_name(frame, 0, builder->scratch));
    const uint32_t id = idmap_number(&builder->locations, frame->address,
                                     extend_key(&builder->keys, module_key, name));
    if (id <= samples->locations->len)
        return id;
    const PprofLocation location = {keep(samples, module_path(frame)),
                                    keep(samples, frame->module->build_id), frame->address,
                                    samples->lines->len + 1, frame_level_count(frame)};
    g_array_append_val(samples->locations, location);
    for (uint32_t level = location.line_count; level-- > 0;) {
        const SourceFrame source = frame_source(frame, level);
        const PprofLine line = {keep(samples, frame_function_name(frame, level, builder->scratch)),
                                keep(samples, source.file), source.line};
        g_array_append_val(samples->lines, line);
    }
    return id;
}

/* Numbers the combinations of labels from 1, in `series`. */
static uint32_t number_series(IdMap *series, IdMap *keys, const PprofThread *thread)
{
    uint32_t key = extend_key(keys, 0, thread->cgroup);
    key = extend_key(keys, extend_key(keys, key, thread->process_name), thread->thread_name);
    return idmap_number(series, thread->labels, key);
}

static uint32_t intern_labels(PprofBuilder *builder, const QuerySample *sample)
{
    const PprofSamples *samples = builder->samples;
    uint32_t list = 0;
    const ProfileLabel *label;
    for (uint32_t i = 0; (label = profile_label(builder->profile, i)) != NULL; i++) {
        const uint64_t value = sample->labels[i];
        if (value == 0 || (label->flags & (LABEL_HIDDEN | LABEL_MANY_VALUES)) != 0)
            continue;
        PprofLabel row = {list, label->name, NULL, value};
        if (label->type != LABEL_NUMBER)
            row.text =
                keep(samples, label_value_text(label, sample->dictionary, value, builder->scratch));
        list = intern_row(&builder->labels, row.text != NULL ? (uintptr_t)row.text : value,
                          extend_key(&builder->keys, list, label->name), samples->labels, &row);
    }
    return list;
}

static uint32_t intern_thread(PprofBuilder *builder, const QuerySample *sample)
{
    const PprofSamples *samples = builder->samples;
    const Task *task = sample->sample.task;
    PprofThread thread = {keep(samples, task->process_name),
                          keep(samples, task->thread_name),
                          keep(samples, task->cgroup),
                          NULL,
                          intern_labels(builder, sample),
                          task->pid,
                          task->tid};
    const uint32_t id =
        idmap_number(&builder->threads, (uint64_t)task->pid << 32 | (uint32_t)task->tid,
                     number_series(&builder->series, &builder->keys, &thread));
    if (id > samples->threads->len) {
        g_autofree char *unit = cgroup_unit_name(task->cgroup);
        thread.unit = keep(samples, unit);
        g_array_append_val(samples->threads, thread);
    }
    return id;
}

static uint32_t intern_node(PprofBuilder *builder, uint32_t parent, uint32_t location)
{
    return intern_row(&builder->nodes, parent, location, builder->samples->nodes,
                      &(PprofNode){parent, location});
}

static void add_sample(const QuerySample *sample, void *user)
{
    PprofBuilder *builder = user;
    const PprofSamples *samples = builder->samples;
    const uint32_t thread = intern_thread(builder, sample);
    uint32_t id = intern_node(builder, 0, thread);
    const Frame *caller = NULL;
    uint32_t module_key = 0;
    for (uint32_t i = sample->depth; i-- > 0;) {
        const Frame *frame = sample->frames[i];
        if (caller == NULL || caller->module != frame->module ||
            caller->naming.module != frame->naming.module) {
            module_key = extend_key(&builder->keys, 0, keep(samples, module_path(frame)));
            module_key =
                extend_key(&builder->keys, module_key, keep(samples, frame->module->build_id));
        }
        id = intern_node(builder, id, intern_location(builder, frame, module_key));
        caller = frame;
    }
    PprofNode *node = PPROF_ROW(samples->nodes, PprofNode, id);
    node->samples++;
    node->weight += sample->sample.weight;
    PPROF_ROW(samples->threads, PprofThread, thread)->weight += sample->sample.weight;
}

PprofSamples *pprof_samples_new(const Window *window)
{
    PprofSamples *samples = g_new(PprofSamples, 1);
    *samples = (PprofSamples){
        .strings = g_string_chunk_new(16384),
        .lines = g_array_new(false, false, sizeof(PprofLine)),
        .locations = g_array_new(false, false, sizeof(PprofLocation)),
        .labels = g_array_new(false, false, sizeof(PprofLabel)),
        .threads = g_array_new(false, false, sizeof(PprofThread)),
        .nodes = g_array_new(false, false, sizeof(PprofNode)),
    };
    g_autoptr(GString) scratch = g_string_new(NULL);
    PprofBuilder builder = {samples, window->query.profile, scratch};
    query_each_sample(window->store, &window->query, add_sample, &builder);
    IdMap *maps[] = {&builder.keys,   &builder.locations, &builder.labels,
                     &builder.series, &builder.threads,   &builder.nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        idmap_clear(maps[i]);
    return samples;
}

void pprof_samples_free(PprofSamples *samples)
{
    g_string_chunk_free(samples->strings);
    GArray *tables[] = {samples->lines, samples->locations, samples->labels, samples->threads,
                        samples->nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_free(samples);
}

DEFINE_DESCENDING(heaviest_first, PprofThread *, item->weight)

void pprof_samples_limit_series(PprofSamples *samples, uint32_t most)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (uint32_t id = 1; id <= samples->threads->len; id++)
        g_ptr_array_add(threads, PPROF_ROW(samples->threads, PprofThread, id));
    g_ptr_array_sort(threads, heaviest_first);
    g_auto(IdMap) keys = {0};
    g_auto(IdMap) whole = {0};
    g_auto(IdMap) reduced = {0};
    for (guint i = 0; i < threads->len; i++) {
        PprofThread *thread = threads->pdata[i];
        if (number_series(&whole, &keys, thread) <= most)
            continue;
        thread->thread_name = keep(samples, "");
        thread->labels = 0;
        if (number_series(&reduced, &keys, thread) <= most)
            continue;
        thread->process_name = "[others]";
        thread->cgroup = thread->unit = "";
    }
}
