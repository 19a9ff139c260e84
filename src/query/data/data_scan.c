#include "data_scan.h"

#include "../filter/data_reader.h"
#include "../filter/matcher.h"
#include "../scan/scan.h"

struct DataNames {
    GStringChunk *strings;
    GHashTable *things; /* by their bytes, in which strings are interned */
    uint32_t process_count;
};

typedef struct {
    DataSurvey *survey;
    Matcher matcher;
    DataReader reader;
    void (*visit)(const DataSample *visit, void *user);
    void *user;
    GString *scratch;
    /* What the segment's ids have been found to stand for. */
    IdMap ids;
    GArray *known;
} DataScanner;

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

static const void **recall(DataScanner *scanner, uint32_t what, uint64_t id)
{
    const uint32_t row = find_row(&scanner->ids, scanner->known, id, what);
    return &g_array_index(scanner->known, const void *, row);
}

static const DataObject *find_object(DataScanner *scanner, const SampleBlock *block, size_t index)
{
    const void **known =
        recall(scanner, KNOWN_OBJECT, data_read_object_key(&scanner->reader, block, index));
    if (*known != NULL)
        return *known;
    DataNames *names = scanner->survey->names;
    DataObject object = data_read_object(&scanner->reader, block, index, scanner->scratch);
    object.name = keep_text(names, object.name);
    object.module = keep_text(names, object.module);
    const uint64_t key[4] = {KNOWN_OBJECT, (uintptr_t)object.name, (uintptr_t)object.module,
                             object.kind};
    return *known = keep(names, key, &object, sizeof object);
}

static const DataSite *find_site(DataScanner *scanner, uint64_t stack)
{
    const Dictionary *dictionary = scanner->matcher.dictionary;
    const uint32_t id = dictionary_stacks(dictionary)[stack].frame;
    const void **known = recall(scanner, KNOWN_SITE, id);
    if (*known != NULL)
        return *known;
    DataNames *names = scanner->survey->names;
    const Frame *frame = dictionary_frame(dictionary, id);
    const uint32_t level = frame_level_count(frame) - 1;
    DataSite site = {keep_text(names, frame_function_name(frame, level, scanner->scratch)),
                     keep_text(names, frame_module_name(frame)), NULL, frame->address};
    const SourceFrame place = frame_source(frame, level);
    if (place.file != NULL)
        site.line = keep_text(names, line_text(place.file, place.line).text);
    const uint64_t key[4] = {KNOWN_SITE, (uintptr_t)site.function, (uintptr_t)site.module,
                             site.address};
    return *known = keep(names, key, &site, sizeof site);
}

/* An exec gives a process new addresses, and nearly always a new name. */
static const DataProcess *find_process(DataScanner *scanner, const Task *task)
{
    const void **known = recall(scanner, KNOWN_PROCESS, task->serial);
    if (*known != NULL)
        return *known;
    DataNames *names = scanner->survey->names;
    const DataProcess process = {task->pid, task->start_ns, keep_text(names, task->process_name),
                                 names->process_count++};
    const uint64_t key[4] = {KNOWN_PROCESS, (uint64_t)task->pid, task->start_ns,
                             (uintptr_t)process.name};
    return *known = keep(names, key, &process, sizeof process);
}

void data_amount_add(DataAmount *amount, const DataSample *visit)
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
    DataScanner *scanner = user;
    matcher_begin(&scanner->matcher, dictionary);
    data_reader_begin(&scanner->reader, scanner->matcher.query->profile, dictionary);
    idmap_clear(&scanner->ids);
    g_array_set_size(scanner->known, 0);
}

static void scan_block(const SampleBlock *block, void *user)
{
    DataScanner *scanner = user;
    DataSurvey *survey = scanner->survey;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&scanner->matcher, block, i))
            continue;
        const uint64_t address = sample_label(block, scanner->reader.address, i);
        if (address == 0) {
            survey->addressless++;
            continue;
        }
        const Task *task = dictionary_task(scanner->matcher.dictionary, (uint32_t)block->task[i]);
        DataSample visit = {sample_at(block, i), address,
                            data_read_access(&scanner->reader, block, i), .tid = task->tid};
        visit.object = find_object(scanner, block, i);
        visit.site = find_site(scanner, block->stack[i]);
        visit.process = find_process(scanner, task);
        data_amount_add(&survey->total, &visit);
        survey->kinds[visit.access.kind]++;
        scanner->visit(&visit, scanner->user);
    }
}

void data_scan_samples(const DataScan *scan, void (*visit)(const DataSample *visit, void *user),
                       void *user)
{
    DataSurvey *survey = scan->survey;
    survey->total = (DataAmount){0};
    survey->addressless = 0;
    memset(survey->kinds, 0, sizeof survey->kinds);
    const Query *query = scan->query;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autoptr(GArray) known = g_array_new(false, true, sizeof(void *));
    DataScanner scanner = {survey, {query}, {0}, visit, user, scratch, {0}, known};
    const SampleVisitor visitor = {begin_segment, scan_block, NULL};
    query_scan(scan->store, query, &visitor, &scanner);
    data_reader_clear(&scanner.reader);
    matcher_clear(&scanner.matcher);
    idmap_clear(&scanner.ids);
}

uint64_t votes_add(VoteCounts *counts, uint32_t row, uint64_t candidate, uint64_t votes)
{
    if (counts->sums == NULL)
        counts->sums = g_array_new(false, true, sizeof(uint64_t));
    const uint32_t index = find_row(&counts->ids, counts->sums, candidate, row);
    return g_array_index(counts->sums, uint64_t, index) += votes;
}

/* A row's highest count is kept as the votes of the candidate NULL. */
bool votes_take_lead(VoteCounts *counts, uint32_t row, const void *candidate, uint64_t votes)
{
    const uint64_t sum = votes_add(counts, row, (uintptr_t)candidate, votes);
    const uint32_t index = find_row(&counts->ids, counts->sums, 0, row);
    uint64_t *lead = &g_array_index(counts->sums, uint64_t, index);
    *lead = MAX(*lead, sum);
    return sum == *lead;
}

void votes_clear(VoteCounts *counts)
{
    idmap_clear(&counts->ids);
    g_clear_pointer(&counts->sums, g_array_unref);
}
