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
    /* Each maps a key, the fields that identify an entry, to the entry's id. */
    GHashTable *modules, *frames, *processes, *threads;
    GByteArray *key;

    /* These map the current segment's ids to ours, or to 0 until an id is first asked for. */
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
    RollupDictionary *builder = g_new0(RollupDictionary, 1);
    builder->id = segment;
    builder->sink = sink;
    builder->user = user;
    builder->interner = interner_new(segment);
    builder->modules = id_table_new();
    builder->frames = id_table_new();
    builder->processes = id_table_new();
    builder->threads = id_table_new();
    builder->key = g_byte_array_new();
    return builder;
}

void rollup_dictionary_free(RollupDictionary *builder)
{
    interner_free(builder->interner);
    g_hash_table_unref(builder->modules);
    g_hash_table_unref(builder->frames);
    g_hash_table_unref(builder->processes);
    g_hash_table_unref(builder->threads);
    g_byte_array_unref(builder->key);
    g_free(builder);
}

bool rollup_dictionary_has_room(const RollupDictionary *builder, const Dictionary *dictionary)
{
    return interner_memory_bytes(builder->interner) < FULL_BYTES &&
           builder->stack_count + dictionary_stack_count(dictionary) < MAX_TABLE_ENTRIES &&
           g_hash_table_size(builder->threads) + dictionary_task_count(dictionary) <
               MAX_TABLE_ENTRIES;
}

/* Takes over the chunk, which may be NULL, and sends its payload as one of this kind. */
static void send_as(RollupDictionary *builder, ChunkKind kind, Chunk *taken)
{
    g_autoptr(Chunk) chunk = taken;
    if (chunk == NULL)
        return;
    g_autoptr(Chunk) retagged =
        chunk_with_info(chunk, (ChunkInfo){.kind = (uint8_t)kind, .segment = builder->id});
    builder->sink(retagged, builder->user);
    builder->chunk_count++;
}

static void flush(RollupDictionary *builder)
{
    send_as(builder, CHUNK_ROLLUP_DICTIONARY, interner_take_chunk(builder->interner));
    if (builder->names != NULL)
        send_as(builder, CHUNK_ROLLUP_DICTIONARY_NAMES,
                name_batch_finish(g_steal_pointer(&builder->names)));
}

/* Looks up `builder->key`, and empties it. True if it is new, and has got the next number. */
static bool number_key(RollupDictionary *builder, GHashTable *table, uint32_t first,
                       uint32_t *number)
{
    GBytes *key = g_bytes_new(builder->key->data, builder->key->len);
    g_byte_array_set_size(builder->key, 0);
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*number != 0) {
        g_bytes_unref(key);
        return false;
    }
    *number = first + g_hash_table_size(table);
    g_hash_table_insert(table, key, GUINT_TO_POINTER(*number));
    return true;
}

static void put_text(RollupDictionary *builder, const char *text)
{
    bytes_put_string(builder->key, text, MAX_NAME_BYTES);
}

static Module find_module(RollupDictionary *builder, const Module *module)
{
    bytes_put_varint(builder->key, module->kind);
    bytes_put_varint(builder->key,
                     GPOINTER_TO_UINT(g_hash_table_lookup(builder->module_traits, module)));
    put_text(builder, module->path);
    put_text(builder, module->build_id);
    uint32_t number = 0;
    number_key(builder, builder->modules, 1, &number);
    return (Module){number, module->kind, module->path, module->build_id};
}

static void add_name(RollupDictionary *builder, uint32_t frame, Naming naming)
{
    SourceFrame levels[NAMING_MAX_FRAMES];
    for (uint32_t i = 0; i < naming.frame_count; i++)
        levels[i] = (SourceFrame){naming.frames[i].function, naming.frames[i].file, 0};
    naming.frames = levels;
    if (builder->names == NULL)
        builder->names = name_batch_new(builder->id);
    if (!name_batch_add(builder->names, frame, &naming))
        flush(builder);
}

static uint32_t find_frame(RollupDictionary *builder, uint32_t id)
{
    if (id < FRAME_FIRST || builder->frame_ids[id] != 0)
        return id < FRAME_FIRST ? id : builder->frame_ids[id];
    const Frame *frame = dictionary_frame(builder->dictionary, id);
    const Naming *naming = &frame->naming;
    const Module module = find_module(builder, frame->module);
    bytes_put_varint(builder->key, module.serial);
    bytes_put_varint(builder->key, naming->state);
    bytes_put_varint(builder->key, naming_has_line(naming));
    bytes_put_varint(builder->key, naming->frame_count);
    put_text(builder, naming->module);
    for (uint32_t i = 0; i < naming->frame_count; i++)
        put_text(builder, naming->frames[i].function);
    if (naming->frame_count == 0)
        bytes_put_varint(builder->key,
                         naming->function_size != 0 ? naming->function_start : frame->address);

    if (number_key(builder, builder->frames, FRAME_FIRST, &builder->frame_ids[id])) {
        interner_add_frame(builder->interner, &(Location){&module, frame->address});
        add_name(builder, builder->frame_ids[id], *naming);
    }
    return builder->frame_ids[id];
}

uint32_t rollup_dictionary_stack(RollupDictionary *builder, uint32_t stack)
{
    const StackNode *nodes = dictionary_stacks(builder->dictionary);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && builder->stack_ids[stack] == 0; stack = nodes[stack].parent)
        builder->path[depth++] = stack;
    uint32_t node = builder->stack_ids[stack];
    while (depth-- > 0) {
        stack = builder->path[depth];
        const uint32_t frame = find_frame(builder, nodes[stack].frame);
        node =
            frame == FRAME_MISSING ? STACK_MISSING : interner_call(builder->interner, node, frame);
        builder->stack_ids[stack] = node;
        builder->stack_count = MAX(builder->stack_count, node + 1);
        if (interner_chunk_full(builder->interner))
            flush(builder);
    }
    return node;
}

uint32_t rollup_dictionary_task(RollupDictionary *builder, uint32_t id)
{
    if (builder->task_ids[id] != 0)
        return builder->task_ids[id];
    Task task = *dictionary_task(builder->dictionary, id);
    task.user = task.command = "";
    bytes_put_varint(builder->key, (uint32_t)task.pid);
    bytes_put_varint(builder->key, task.start_ns);
    put_text(builder, task.process_name);
    put_text(builder, task.cgroup);
    g_autoptr(GBytes) process = g_bytes_new(builder->key->data, builder->key->len);

    /* Each name that its threads have is listed, since filters go by those too. */
    put_text(builder, task.thread_name);
    uint32_t thread = 0;
    if (number_key(builder, builder->threads, 1, &thread)) {
        task.serial = thread;
        interner_task(builder->interner, &task);
        if (interner_chunk_full(builder->interner))
            flush(builder);
    }
    if (!g_hash_table_contains(builder->processes, process))
        g_hash_table_insert(builder->processes, g_bytes_ref(process), GUINT_TO_POINTER(thread));
    return builder->task_ids[id] =
               GPOINTER_TO_UINT(g_hash_table_lookup(builder->processes, process));
}

uint32_t rollup_dictionary_string(RollupDictionary *builder, uint32_t id)
{
    if (id != STRING_NONE && builder->string_ids[id] == 0) {
        builder->string_ids[id] =
            interner_string(builder->interner, dictionary_string(builder->dictionary, id));
        if (interner_chunk_full(builder->interner))
            flush(builder);
    }
    return builder->string_ids[id];
}

void rollup_dictionary_begin(RollupDictionary *builder, const Dictionary *dictionary)
{
    builder->dictionary = dictionary;
    builder->frame_ids = g_new0(uint32_t, dictionary_frame_count(dictionary));
    builder->task_ids = g_new0(uint32_t, dictionary_task_count(dictionary));
    builder->string_ids = g_new0(uint32_t, dictionary_string_count(dictionary));
    builder->stack_ids = g_new0(uint32_t, dictionary_stack_count(dictionary));
    builder->stack_ids[STACK_TRUNCATED] = STACK_TRUNCATED;
    builder->stack_ids[STACK_MISSING] = STACK_MISSING;

    builder->module_traits = g_hash_table_new(NULL, NULL);
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        const guint traits =
            GPOINTER_TO_UINT(g_hash_table_lookup(builder->module_traits, frame->module)) |
            (naming_has_line(&frame->naming) ? MODULE_HAS_LINES : 0) |
            (naming_was_looked_up(&frame->naming) ? MODULE_WAS_READ : 0);
        g_hash_table_insert(builder->module_traits, (void *)frame->module,
                            GUINT_TO_POINTER(traits));
    }
}

Seal rollup_dictionary_end(RollupDictionary *builder)
{
    flush(builder);
    g_clear_pointer(&builder->frame_ids, g_free);
    g_clear_pointer(&builder->task_ids, g_free);
    g_clear_pointer(&builder->string_ids, g_free);
    g_clear_pointer(&builder->stack_ids, g_free);
    g_clear_pointer(&builder->module_traits, g_hash_table_unref);
    return (Seal){builder->id, builder->chunk_count};
}
