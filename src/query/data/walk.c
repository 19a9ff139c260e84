#include "walk.h"

#include "../filter/data_reader.h"
#include "../filter/matcher.h"
#include "../scan/scan.h"

typedef struct {
    DataProcess process;
    uint32_t number;
} NumberedProcess;

struct DataNames {
    GStringChunk *strings;
    GHashTable *things; /* by their bytes, in which strings are interned */
    uint32_t process_count;
};

typedef struct {
    DataSurvey *survey;
    Matcher matcher;
    DataReader *reader;
    void (*visit)(const Visit *visit, void *user);
    void *user;
    GString *scratch;
    /* What the segment's ids have been found to stand for. */
    IdMap ids;
    GArray *known;
} Walker;

enum {
    KNOWN_OBJECT,
    KNOWN_SITE,
    KNOWN_PROCESS
};

DataNames *data_names_new(void)
{
    DataNames *names = g_new0(DataNames, 1);
    names->strings = g_string_chunk_new(4096);
    names->things =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    return names;
}

void data_names_free(DataNames *names)
{
    g_string_chunk_free(names->strings);
    g_hash_table_unref(names->things);
    g_free(names);
}

static const char *keep_text(DataNames *names, const char *text)
{
    return g_string_chunk_insert_const(names->strings, text);
}

/* The first thing that was kept under this key. */
static const void *keep(DataNames *names, const uint64_t key[static 4], const void *thing,
                        size_t size_bytes)
{
    g_autoptr(GBytes) bytes = g_bytes_new(key, 4 * sizeof *key);
    void *kept = g_hash_table_lookup(names->things, bytes);
    if (kept == NULL) {
        kept = g_memdup2(thing, size_bytes);
        g_hash_table_insert(names->things, g_steal_pointer(&bytes), kept);
    }
    return kept;
}

static const void **recall(Walker *walker, uint32_t what, uint64_t id)
{
    const uint32_t row = walk_row(&walker->ids, walker->known, id, what);
    return &g_array_index(walker->known, const void *, row);
}

static const DataObject *find_object(Walker *walker, const SampleBlock *block, size_t index)
{
    const void **known =
        recall(walker, KNOWN_OBJECT, data_read_object_key(walker->reader, block, index));
    if (*known != NULL)
        return *known;
    DataNames *names = walker->survey->names;
    DataObject object = data_read_object(walker->reader, block, index, walker->scratch);
    object.name = keep_text(names, object.name);
    object.module = keep_text(names, object.module);
    const uint64_t key[4] = {KNOWN_OBJECT, (uintptr_t)object.name, (uintptr_t)object.module,
                             object.kind};
    return *known = keep(names, key, &object, sizeof object);
}

static const DataSite *find_site(Walker *walker, uint64_t stack)
{
    const Dictionary *dictionary = walker->matcher.dictionary;
    const uint32_t id = dictionary_stacks(dictionary)[stack].frame;
    const void **known = recall(walker, KNOWN_SITE, id);
    if (*known != NULL)
        return *known;
    DataNames *names = walker->survey->names;
    const Frame *frame = dictionary_frame(dictionary, id);
    const uint32_t level = frame_level_count(frame) - 1;
    DataSite site = {keep_text(names, frame_function_name(frame, level, walker->scratch)),
                     keep_text(names, frame_module_name(frame)), NULL, frame->address};
    const SourceFrame *place = frame->naming.frame_count > 0 ? &frame->naming.frames[level] : NULL;
    if (place != NULL && place->file != NULL)
        site.line = keep_text(names, line_text(place->file, place->line).text);
    const uint64_t key[4] = {KNOWN_SITE, (uintptr_t)site.function, (uintptr_t)site.module,
                             site.address};
    return *known = keep(names, key, &site, sizeof site);
}

/* An exec gives a process new addresses, and nearly always a new name. */
static const DataProcess *find_process(Walker *walker, const Task *task)
{
    const void **known = recall(walker, KNOWN_PROCESS, task->serial);
    if (*known != NULL)
        return *known;
    DataNames *names = walker->survey->names;
    const NumberedProcess numbered = {
        {task->pid, task->start_ns, keep_text(names, task->process_name)}, names->process_count++};
    const uint64_t key[4] = {KNOWN_PROCESS, (uint64_t)task->pid, task->start_ns,
                             (uintptr_t)numbered.process.name};
    return *known = keep(names, key, &numbered, sizeof numbered);
}

uint32_t process_number(const DataProcess *process)
{
    return ((const NumberedProcess *)process)->number;
}

void amount_add(DataAmount *amount, const Visit *visit)
{
    const Sample *sample = &visit->sample;
    amount->weight += sample->weight;
    amount->samples++;
    if (visit->access.latency_cycles == 0)
        return;
    amount->timed_weight += sample->weight;
    amount->cycles += (double)sample->weight * visit->access.latency_cycles;
}

static void begin_segment(const Dictionary *dictionary, void *user)
{
    Walker *walker = user;
    matcher_begin(&walker->matcher, dictionary);
    g_clear_pointer(&walker->reader, data_reader_free);
    walker->reader = data_reader_new(walker->matcher.query->profile, dictionary);
    idmap_clear(&walker->ids);
    g_array_set_size(walker->known, 0);
}

static void walk_block(const SampleBlock *block, void *user)
{
    Walker *walker = user;
    DataSurvey *survey = walker->survey;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&walker->matcher, block, i))
            continue;
        const uint64_t address = data_read_address(walker->reader, block, i);
        if (address == 0) {
            survey->addressless++;
            continue;
        }
        const Task *task = dictionary_task(walker->matcher.dictionary, (uint32_t)block->task[i]);
        Visit visit = {sample_at(block, i), address, data_read_access(walker->reader, block, i),
                       .tid = task->tid};
        visit.object = find_object(walker, block, i);
        visit.site = find_site(walker, block->stack[i]);
        visit.process = find_process(walker, task);
        amount_add(&survey->total, &visit);
        survey->kinds[visit.access.kind]++;
        walker->visit(&visit, walker->user);
    }
}

void walk_samples(const Walk *walk, void (*visit)(const Visit *visit, void *user), void *user)
{
    DataSurvey *survey = walk->survey;
    survey->total = (DataAmount){0};
    survey->addressless = 0;
    memset(survey->kinds, 0, sizeof survey->kinds);
    const Query *query = walk->query;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) known = g_array_new(false, true, sizeof(void *));
    Walker walker = {survey, {query}, NULL, visit, user, scratch, {0}, known};
    const SampleVisitor visitor = {begin_segment, walk_block, NULL};
    query_scan(walk->store, query, &visitor, &walker);
    g_clear_pointer(&walker.reader, data_reader_free);
    matcher_clear(&walker.matcher);
    idmap_clear(&walker.ids);
}

uint64_t ballot_add(Ballot *ballot, uint32_t row, uint64_t candidate, uint64_t votes)
{
    if (ballot->sums == NULL)
        ballot->sums = g_array_new(false, true, sizeof(uint64_t));
    const uint32_t index = walk_row(&ballot->ids, ballot->sums, candidate, row);
    return g_array_index(ballot->sums, uint64_t, index) += votes;
}

void ballot_clear(Ballot *ballot)
{
    idmap_clear(&ballot->ids);
    g_clear_pointer(&ballot->sums, g_array_unref);
}
