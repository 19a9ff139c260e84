#include "rollup_dictionary.h"

#include "../format/interner.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/store/names.h"

#define FULL_BYTES memory_share(UINT64_C(32) << 20, 16)

struct RollupDictionary {
    uint32_t id;
    ChunkSink sink;
    void *user;
    uint32_t chunk_count;
    uint32_t stack_count;
    Interner *interner;
    NameBatch *names;
    /* From what makes two of them the same, as GBytes, to their id. */
    GHashTable *modules, *frames, *processes, *threads;
    GByteArray *key;

    /* For the current segment: the rollup dictionary's ids by the segment's, 0 until they are
     * known. */
    const Dictionary *dictionary;
    uint32_t *frame_ids, *stack_ids, *task_ids, *string_ids;
    GHashTable *module_traits;
    uint32_t path[STACK_MAX_DEPTH + 1];
};

/* The resymbolizer judges a module by these, so modules that differ in them stay apart. */
enum {
    MODULE_HAS_LINES = 1,
    MODULE_WAS_READ = 2
};

static GHashTable *id_table_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

RollupDictionary *rollup_dictionary_new(uint32_t segment, ChunkSink sink, void *user)
{
    RollupDictionary *rollup_dictionary = g_new0(RollupDictionary, 1);
    rollup_dictionary->id = segment;
    rollup_dictionary->sink = sink;
    rollup_dictionary->user = user;
    rollup_dictionary->interner = interner_new(segment);
    rollup_dictionary->modules = id_table_new();
    rollup_dictionary->frames = id_table_new();
    rollup_dictionary->processes = id_table_new();
    rollup_dictionary->threads = id_table_new();
    rollup_dictionary->key = g_byte_array_new();
    return rollup_dictionary;
}

void rollup_dictionary_free(RollupDictionary *rollup_dictionary)
{
    interner_free(rollup_dictionary->interner);
    g_hash_table_unref(rollup_dictionary->modules);
    g_hash_table_unref(rollup_dictionary->frames);
    g_hash_table_unref(rollup_dictionary->processes);
    g_hash_table_unref(rollup_dictionary->threads);
    g_byte_array_unref(rollup_dictionary->key);
    g_free(rollup_dictionary);
}

uint32_t rollup_dictionary_id(const RollupDictionary *rollup_dictionary)
{
    return rollup_dictionary->id;
}

bool rollup_dictionary_has_room(const RollupDictionary *rollup_dictionary,
                                const Dictionary *dictionary)
{
    return interner_memory_bytes(rollup_dictionary->interner) < FULL_BYTES &&
           rollup_dictionary->stack_count + dictionary_stack_count(dictionary) <
               MAX_TABLE_ENTRIES &&
           g_hash_table_size(rollup_dictionary->threads) + dictionary_task_count(dictionary) <
               MAX_TABLE_ENTRIES;
}

/* Takes over the chunk, which may be NULL, and sends its payload as one of this kind. */
static void send_as(RollupDictionary *rollup_dictionary, ChunkKind kind, Chunk *taken)
{
    g_autoptr(Chunk) chunk = taken;
    if (chunk == NULL)
        return;
    g_autoptr(Chunk) relabelled = chunk_with_info(
        chunk, (ChunkInfo){.kind = (uint8_t)kind, .segment = rollup_dictionary->id});
    rollup_dictionary->sink(relabelled, rollup_dictionary->user);
    rollup_dictionary->chunk_count++;
}

static void flush(RollupDictionary *rollup_dictionary)
{
    send_as(rollup_dictionary, CHUNK_ROLLUP_DICTIONARY,
            interner_take_chunk(rollup_dictionary->interner));
    if (rollup_dictionary->names != NULL)
        send_as(rollup_dictionary, CHUNK_ROLLUP_DICTIONARY_NAMES,
                name_batch_finish(g_steal_pointer(&rollup_dictionary->names)));
}

/* Looks up `rollup dictionary->key`, and empties it. True where it is new, and has got the next
 * number. */
static bool number_key(RollupDictionary *rollup_dictionary, GHashTable *table, uint32_t first,
                       uint32_t *number)
{
    GBytes *key = g_bytes_new(rollup_dictionary->key->data, rollup_dictionary->key->len);
    g_byte_array_set_size(rollup_dictionary->key, 0);
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*number != 0) {
        g_bytes_unref(key);
        return false;
    }
    *number = first + g_hash_table_size(table);
    g_hash_table_insert(table, key, GUINT_TO_POINTER(*number));
    return true;
}

static void put_text(RollupDictionary *rollup_dictionary, const char *text)
{
    bytes_put_string(rollup_dictionary->key, text, MAX_NAME_BYTES);
}

static Module find_module(RollupDictionary *rollup_dictionary, const Module *module)
{
    bytes_put_varint(rollup_dictionary->key, module->kind);
    bytes_put_varint(rollup_dictionary->key, GPOINTER_TO_UINT(g_hash_table_lookup(
                                                 rollup_dictionary->module_traits, module)));
    put_text(rollup_dictionary, module->path);
    put_text(rollup_dictionary, module->build_id);
    uint32_t number = 0;
    number_key(rollup_dictionary, rollup_dictionary->modules, 1, &number);
    return (Module){number, module->kind, module->path, module->build_id};
}

static void add_name(RollupDictionary *rollup_dictionary, uint32_t frame, Naming naming)
{
    SourceFrame levels[NAMING_MAX_FRAMES];
    for (uint32_t i = 0; i < naming.frame_count; i++)
        levels[i] = (SourceFrame){naming.frames[i].function, naming.frames[i].file, 0};
    naming.frames = levels;
    if (rollup_dictionary->names == NULL)
        rollup_dictionary->names = name_batch_new(rollup_dictionary->id);
    if (!name_batch_add(rollup_dictionary->names, frame, &naming))
        flush(rollup_dictionary);
}

static uint32_t find_frame(RollupDictionary *rollup_dictionary, uint32_t id)
{
    if (id < FRAME_FIRST || rollup_dictionary->frame_ids[id] != 0)
        return id < FRAME_FIRST ? id : rollup_dictionary->frame_ids[id];
    const Frame *frame = dictionary_frame(rollup_dictionary->dictionary, id);
    const Naming *naming = &frame->naming;
    const Module module = find_module(rollup_dictionary, frame->module);
    bytes_put_varint(rollup_dictionary->key, module.serial);
    bytes_put_varint(rollup_dictionary->key, naming->state);
    bytes_put_varint(rollup_dictionary->key, naming_has_line(naming));
    bytes_put_varint(rollup_dictionary->key, naming->frame_count);
    put_text(rollup_dictionary, naming->module);
    for (uint32_t i = 0; i < naming->frame_count; i++)
        put_text(rollup_dictionary, naming->frames[i].function);
    if (naming->frame_count == 0)
        bytes_put_varint(rollup_dictionary->key,
                         naming->function_size != 0 ? naming->function_start : frame->address);

    if (number_key(rollup_dictionary, rollup_dictionary->frames, FRAME_FIRST,
                   &rollup_dictionary->frame_ids[id])) {
        interner_add_frame(rollup_dictionary->interner, &(Location){&module, frame->address});
        add_name(rollup_dictionary, rollup_dictionary->frame_ids[id], *naming);
    }
    return rollup_dictionary->frame_ids[id];
}

uint32_t rollup_dictionary_stack(RollupDictionary *rollup_dictionary, uint32_t stack)
{
    const StackNode *nodes = dictionary_stacks(rollup_dictionary->dictionary);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && rollup_dictionary->stack_ids[stack] == 0;
         stack = nodes[stack].parent)
        rollup_dictionary->path[depth++] = stack;
    uint32_t node = rollup_dictionary->stack_ids[stack];
    while (depth-- > 0) {
        stack = rollup_dictionary->path[depth];
        const uint32_t frame = find_frame(rollup_dictionary, nodes[stack].frame);
        node = frame == FRAME_MISSING ? STACK_MISSING
                                      : interner_call(rollup_dictionary->interner, node, frame);
        rollup_dictionary->stack_ids[stack] = node;
        rollup_dictionary->stack_count = MAX(rollup_dictionary->stack_count, node + 1);
        if (interner_chunk_full(rollup_dictionary->interner))
            flush(rollup_dictionary);
    }
    return node;
}

uint32_t rollup_dictionary_task(RollupDictionary *rollup_dictionary, uint32_t id)
{
    if (rollup_dictionary->task_ids[id] != 0)
        return rollup_dictionary->task_ids[id];
    Task task = *dictionary_task(rollup_dictionary->dictionary, id);
    task.user = task.command = "";
    bytes_put_varint(rollup_dictionary->key, (uint32_t)task.pid);
    bytes_put_varint(rollup_dictionary->key, task.start_ns);
    put_text(rollup_dictionary, task.process_name);
    put_text(rollup_dictionary, task.cgroup);
    g_autoptr(GBytes) process =
        g_bytes_new(rollup_dictionary->key->data, rollup_dictionary->key->len);

    /* Each name that its threads have is listed, since filters go by those too. */
    put_text(rollup_dictionary, task.thread_name);
    uint32_t thread = 0;
    if (number_key(rollup_dictionary, rollup_dictionary->threads, 1, &thread)) {
        task.serial = thread;
        interner_task(rollup_dictionary->interner, &task);
        if (interner_chunk_full(rollup_dictionary->interner))
            flush(rollup_dictionary);
    }
    if (!g_hash_table_contains(rollup_dictionary->processes, process))
        g_hash_table_insert(rollup_dictionary->processes, g_bytes_ref(process),
                            GUINT_TO_POINTER(thread));
    return rollup_dictionary->task_ids[id] =
               GPOINTER_TO_UINT(g_hash_table_lookup(rollup_dictionary->processes, process));
}

uint32_t rollup_dictionary_string(RollupDictionary *rollup_dictionary, uint32_t id)
{
    if (id != STRING_NONE && rollup_dictionary->string_ids[id] == 0) {
        rollup_dictionary->string_ids[id] = interner_string(
            rollup_dictionary->interner, dictionary_string(rollup_dictionary->dictionary, id));
        if (interner_chunk_full(rollup_dictionary->interner))
            flush(rollup_dictionary);
    }
    return rollup_dictionary->string_ids[id];
}

void rollup_dictionary_begin(RollupDictionary *rollup_dictionary, const Dictionary *dictionary)
{
    rollup_dictionary->dictionary = dictionary;
    rollup_dictionary->frame_ids = g_new0(uint32_t, dictionary_frame_count(dictionary));
    rollup_dictionary->task_ids = g_new0(uint32_t, dictionary_task_count(dictionary));
    rollup_dictionary->string_ids = g_new0(uint32_t, dictionary_string_count(dictionary));
    rollup_dictionary->stack_ids = g_new0(uint32_t, dictionary_stack_count(dictionary));
    rollup_dictionary->stack_ids[STACK_TRUNCATED] = STACK_TRUNCATED;
    rollup_dictionary->stack_ids[STACK_MISSING] = STACK_MISSING;

    rollup_dictionary->module_traits = g_hash_table_new(NULL, NULL);
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        const guint traits =
            GPOINTER_TO_UINT(g_hash_table_lookup(rollup_dictionary->module_traits, frame->module)) |
            (naming_has_line(&frame->naming) ? MODULE_HAS_LINES : 0) |
            (naming_was_looked_up(&frame->naming) ? MODULE_WAS_READ : 0);
        g_hash_table_insert(rollup_dictionary->module_traits, (void *)frame->module,
                            GUINT_TO_POINTER(traits));
    }
}

uint32_t rollup_dictionary_end(RollupDictionary *rollup_dictionary)
{
    flush(rollup_dictionary);
    g_clear_pointer(&rollup_dictionary->frame_ids, g_free);
    g_clear_pointer(&rollup_dictionary->task_ids, g_free);
    g_clear_pointer(&rollup_dictionary->string_ids, g_free);
    g_clear_pointer(&rollup_dictionary->stack_ids, g_free);
    g_clear_pointer(&rollup_dictionary->module_traits, g_hash_table_unref);
    return rollup_dictionary->chunk_count;
}
