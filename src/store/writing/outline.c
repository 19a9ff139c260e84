#include "outline.h"

#include "../format/interner.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/memory_limit.h"
#include "drilltop/store/names.h"

#define FULL_BYTES memory_share(UINT64_C(32) << 20, 16)

struct Outline {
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

    /* For the current segment: the outline's ids by the segment's, 0 until they are known. */
    const Dictionary *dictionary;
    uint32_t *frame_ids, *stack_ids, *task_ids, *string_ids;
    GHashTable *module_traits;
    uint32_t path[STACK_MAX_DEPTH + 1];
};

/* The renamer judges a module by these, so modules that differ in them stay apart. */
enum {
    MODULE_HAS_LINES = 1,
    MODULE_WAS_READ = 2
};

static GHashTable *id_table_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

Outline *outline_new(uint32_t segment, ChunkSink sink, void *user)
{
    Outline *outline = g_new0(Outline, 1);
    outline->id = segment;
    outline->sink = sink;
    outline->user = user;
    outline->interner = interner_new(segment);
    outline->modules = id_table_new();
    outline->frames = id_table_new();
    outline->processes = id_table_new();
    outline->threads = id_table_new();
    outline->key = g_byte_array_new();
    return outline;
}

void outline_free(Outline *outline)
{
    interner_free(outline->interner);
    g_hash_table_unref(outline->modules);
    g_hash_table_unref(outline->frames);
    g_hash_table_unref(outline->processes);
    g_hash_table_unref(outline->threads);
    g_byte_array_unref(outline->key);
    g_free(outline);
}

uint32_t outline_id(const Outline *outline)
{
    return outline->id;
}

bool outline_has_room(const Outline *outline, const Dictionary *dictionary)
{
    return interner_memory_bytes(outline->interner) < FULL_BYTES &&
           outline->stack_count + dictionary_stack_count(dictionary) < MAX_TABLE_ENTRIES &&
           g_hash_table_size(outline->threads) + dictionary_task_count(dictionary) <
               MAX_TABLE_ENTRIES;
}

/* Takes over the chunk, which may be NULL, and sends its payload as one of this kind. */
static void send_as(Outline *outline, ChunkKind kind, Chunk *taken)
{
    g_autoptr(Chunk) chunk = taken;
    if (chunk == NULL)
        return;
    g_autoptr(Chunk) relabelled =
        chunk_relabel(chunk, (ChunkLabel){.kind = (uint8_t)kind, .segment = outline->id});
    outline->sink(relabelled, outline->user);
    outline->chunk_count++;
}

static void flush(Outline *outline)
{
    send_as(outline, CHUNK_OUTLINE, interner_take_chunk(outline->interner));
    if (outline->names != NULL)
        send_as(outline, CHUNK_OUTLINE_NAMES, name_batch_finish(g_steal_pointer(&outline->names)));
}

/* Looks up `outline->key`, and empties it. True where it is new, and has got the next number. */
static bool number_key(Outline *outline, GHashTable *table, uint32_t first, uint32_t *number)
{
    GBytes *key = g_bytes_new(outline->key->data, outline->key->len);
    g_byte_array_set_size(outline->key, 0);
    *number = GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    if (*number != 0) {
        g_bytes_unref(key);
        return false;
    }
    *number = first + g_hash_table_size(table);
    g_hash_table_insert(table, key, GUINT_TO_POINTER(*number));
    return true;
}

static void put_text(Outline *outline, const char *text)
{
    bytes_put_string(outline->key, text, MAX_NAME_BYTES);
}

static Module find_module(Outline *outline, const Module *module)
{
    bytes_put_varint(outline->key, module->kind);
    bytes_put_varint(outline->key,
                     GPOINTER_TO_UINT(g_hash_table_lookup(outline->module_traits, module)));
    put_text(outline, module->path);
    put_text(outline, module->build_id);
    uint32_t number = 0;
    number_key(outline, outline->modules, 1, &number);
    return (Module){number, module->kind, module->path, module->build_id};
}

static void add_name(Outline *outline, uint32_t frame, Naming naming)
{
    SourceFrame levels[NAMING_MAX_FRAMES];
    for (uint32_t i = 0; i < naming.frame_count; i++)
        levels[i] = (SourceFrame){naming.frames[i].function, naming.frames[i].file, 0};
    naming.frames = levels;
    if (outline->names == NULL)
        outline->names = name_batch_new(outline->id);
    if (!name_batch_add(outline->names, frame, &naming))
        flush(outline);
}

static uint32_t find_frame(Outline *outline, uint32_t id)
{
    if (id < FRAME_FIRST || outline->frame_ids[id] != 0)
        return id < FRAME_FIRST ? id : outline->frame_ids[id];
    const Frame *frame = dictionary_frame(outline->dictionary, id);
    const Naming *naming = &frame->naming;
    const Module module = find_module(outline, frame->module);
    bytes_put_varint(outline->key, module.serial);
    bytes_put_varint(outline->key, naming->state);
    bytes_put_varint(outline->key, naming_has_line(naming));
    bytes_put_varint(outline->key, naming->frame_count);
    put_text(outline, naming->module);
    for (uint32_t i = 0; i < naming->frame_count; i++)
        put_text(outline, naming->frames[i].function);
    if (naming->frame_count == 0)
        bytes_put_varint(outline->key,
                         naming->function_size != 0 ? naming->function_start : frame->address);

    if (number_key(outline, outline->frames, FRAME_FIRST, &outline->frame_ids[id])) {
        interner_add_frame(outline->interner, &(Location){&module, frame->address});
        add_name(outline, outline->frame_ids[id], *naming);
    }
    return outline->frame_ids[id];
}

uint32_t outline_stack(Outline *outline, uint32_t stack)
{
    const StackNode *nodes = dictionary_stacks(outline->dictionary);
    uint32_t depth = 0;
    for (; stack != STACK_ROOT && outline->stack_ids[stack] == 0; stack = nodes[stack].parent)
        outline->path[depth++] = stack;
    uint32_t node = outline->stack_ids[stack];
    while (depth-- > 0) {
        stack = outline->path[depth];
        const uint32_t frame = find_frame(outline, nodes[stack].frame);
        node =
            frame == FRAME_MISSING ? STACK_MISSING : interner_call(outline->interner, node, frame);
        outline->stack_ids[stack] = node;
        outline->stack_count = MAX(outline->stack_count, node + 1);
        if (interner_chunk_full(outline->interner))
            flush(outline);
    }
    return node;
}

uint32_t outline_task(Outline *outline, uint32_t id)
{
    if (outline->task_ids[id] != 0)
        return outline->task_ids[id];
    Task task = *dictionary_task(outline->dictionary, id);
    task.user = task.command = "";
    bytes_put_varint(outline->key, (uint32_t)task.pid);
    bytes_put_varint(outline->key, task.start_ns);
    put_text(outline, task.process_name);
    put_text(outline, task.cgroup);
    g_autoptr(GBytes) process = g_bytes_new(outline->key->data, outline->key->len);

    /* Each name that its threads have is listed, since filters go by those too. */
    put_text(outline, task.thread_name);
    uint32_t thread = 0;
    if (number_key(outline, outline->threads, 1, &thread)) {
        task.serial = thread;
        interner_task(outline->interner, &task);
        if (interner_chunk_full(outline->interner))
            flush(outline);
    }
    if (!g_hash_table_contains(outline->processes, process))
        g_hash_table_insert(outline->processes, g_bytes_ref(process), GUINT_TO_POINTER(thread));
    return outline->task_ids[id] =
               GPOINTER_TO_UINT(g_hash_table_lookup(outline->processes, process));
}

uint32_t outline_string(Outline *outline, uint32_t id)
{
    if (id != STRING_NONE && outline->string_ids[id] == 0) {
        outline->string_ids[id] =
            interner_string(outline->interner, dictionary_string(outline->dictionary, id));
        if (interner_chunk_full(outline->interner))
            flush(outline);
    }
    return outline->string_ids[id];
}

void outline_begin(Outline *outline, const Dictionary *dictionary)
{
    outline->dictionary = dictionary;
    outline->frame_ids = g_new0(uint32_t, dictionary_frame_count(dictionary));
    outline->task_ids = g_new0(uint32_t, dictionary_task_count(dictionary));
    outline->string_ids = g_new0(uint32_t, dictionary_string_count(dictionary));
    outline->stack_ids = g_new0(uint32_t, dictionary_stack_count(dictionary));
    outline->stack_ids[STACK_TRUNCATED] = STACK_TRUNCATED;
    outline->stack_ids[STACK_MISSING] = STACK_MISSING;

    outline->module_traits = g_hash_table_new(NULL, NULL);
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        const guint traits =
            GPOINTER_TO_UINT(g_hash_table_lookup(outline->module_traits, frame->module)) |
            (naming_has_line(&frame->naming) ? MODULE_HAS_LINES : 0) |
            (naming_was_looked_up(&frame->naming) ? MODULE_WAS_READ : 0);
        g_hash_table_insert(outline->module_traits, (void *)frame->module,
                            GUINT_TO_POINTER(traits));
    }
}

uint32_t outline_end(Outline *outline)
{
    flush(outline);
    g_clear_pointer(&outline->frame_ids, g_free);
    g_clear_pointer(&outline->task_ids, g_free);
    g_clear_pointer(&outline->string_ids, g_free);
    g_clear_pointer(&outline->stack_ids, g_free);
    g_clear_pointer(&outline->module_traits, g_hash_table_unref);
    return outline->chunk_count;
}
