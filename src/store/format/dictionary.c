#include "drilltop/store/dictionary.h"

#include "dictionary_decoder.h"
#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "version1.h"

#define ARENA_BLOCK_BYTES 16384
#define MAX_MEMORY_BYTES (UINT64_C(256) << 20)
/* Ids that lost chunks defined get placeholders. This keeps a tiny file from needing many. */
#define MAX_SKIPPED_PER_STORED_BYTE 256

static const Module MISSING_MODULE = {UINT64_MAX, MODULE_UNKNOWN, "[missing]", ""};
static const Module TRUNCATED_MODULE = {UINT64_MAX - 1, MODULE_UNKNOWN, "", ""};
static const Task MISSING_TASK = {UINT64_MAX, 0, 0, 0, "[missing]", "[missing]", "", "", ""};
static const SourceFrame MARKERS[] = {{"[missing]", NULL, 0}, {"[truncated]", NULL, 0}};
static const Frame MARKER_FRAMES[FRAME_FIRST] = {
    [FRAME_MISSING] = {&MISSING_MODULE, 0, {NAME_FOUND, NULL, 0, 0, &MARKERS[0], 1}},
    [FRAME_TRUNCATED] = {&TRUNCATED_MODULE, 0, {NAME_FOUND, NULL, 0, 0, &MARKERS[1], 1}},
};
static const StackNode MARKER_STACKS[STACK_FIRST] = {
    [STACK_TRUNCATED] = {STACK_ROOT, FRAME_TRUNCATED, 1, true},
    [STACK_MISSING] = {STACK_ROOT, FRAME_MISSING, 1},
};

struct Dictionary {
    uint32_t segment;
    GArray *modules; /* of pointers, since frames point at modules */
    GArray *tasks;
    GArray *frames;
    GArray *stacks;
    GArray *strings;
    GPtrArray *allocations; /* an arena for strings, modules and levels */
    uint8_t *spare;
    size_t spare_bytes;
    uint64_t allocated_bytes;
    uint64_t skippable; /* how many more placeholders its chunks' sizes allow */
    Limit passed;       /* the limit that the current chunk has passed */
};

static GArray *table_of(const void *entries, guint entry_bytes, guint count)
{
    return g_array_append_vals(g_array_new(FALSE, FALSE, entry_bytes), entries, count);
}

Dictionary *dictionary_new(uint32_t segment)
{
    const Module *const missing_module = &MISSING_MODULE;
    Dictionary *dictionary = g_new(Dictionary, 1);
    *dictionary = (Dictionary){
        .segment = segment,
        .modules = table_of(&missing_module, sizeof missing_module, 1),
        .tasks = table_of(&MISSING_TASK, sizeof(Task), 1),
        .frames = table_of(MARKER_FRAMES, sizeof(Frame), FRAME_FIRST),
        .stacks = table_of(MARKER_STACKS, sizeof(StackNode), STACK_FIRST),
        .strings = g_array_sized_new(FALSE, FALSE, sizeof(const char *), STRING_FIRST),
        .allocations = g_ptr_array_new_with_free_func(g_free),
    };
    for (uint32_t id = 0; id < STRING_FIRST; id++)
        g_array_append_vals(dictionary->strings, &(const char *){version1_string(id)}, 1);
    return dictionary;
}

void dictionary_free(Dictionary *dictionary)
{
    g_array_unref(dictionary->modules);
    g_array_unref(dictionary->tasks);
    g_array_unref(dictionary->frames);
    g_array_unref(dictionary->stacks);
    g_array_unref(dictionary->strings);
    g_ptr_array_unref(dictionary->allocations);
    g_free(dictionary);
}

static void *keep(Dictionary *dictionary, const void *bytes, size_t size_bytes)
{
    const size_t aligned_bytes = (size_bytes + 7) & ~(size_t)7;
    if (aligned_bytes > dictionary->spare_bytes) {
        dictionary->spare_bytes = MAX(aligned_bytes, ARENA_BLOCK_BYTES);
        dictionary->spare = g_malloc(dictionary->spare_bytes);
        g_ptr_array_add(dictionary->allocations, dictionary->spare);
        dictionary->allocated_bytes += dictionary->spare_bytes;
    }
    void *copy = memcpy(dictionary->spare, bytes, size_bytes);
    dictionary->spare += aligned_bytes;
    dictionary->spare_bytes -= aligned_bytes;
    return copy;
}

static void refuse(Dictionary *dictionary, Cursor *cursor, Limit limit)
{
    dictionary->passed = limit;
    cursor_fail(cursor);
}

static const char *read_string(Dictionary *dictionary, Cursor *cursor)
{
    const char *text = cursor_string(cursor);
    const size_t length = strlen(text);
    if (length > MAX_NAME_BYTES)
        refuse(dictionary, cursor, LIMIT_STRING);
    return length == 0 || cursor->failed ? "" : keep(dictionary, text, length + 1);
}

/* A cursor over one table's entries. Ids that lost chunks defined become copies of `hole`. */
static Cursor open_table(Dictionary *dictionary, Cursor *payload, GArray *table, const void *hole)
{
    const uint64_t first_id = cursor_varint(payload);
    Cursor entries = cursor_slice(payload, cursor_varint(payload));
    if (first_id < table->len)
        cursor_fail(&entries);
    else if (first_id > MAX_TABLE_ENTRIES)
        refuse(dictionary, &entries, LIMIT_ENTRIES);
    else if (first_id - table->len > dictionary->skippable)
        refuse(dictionary, &entries, LIMIT_SKIPPED);
    else
        dictionary->skippable -= first_id - table->len;
    while (!entries.failed && table->len < first_id)
        g_array_append_vals(table, hole, 1);
    return entries;
}

static bool more_entries(Dictionary *dictionary, Cursor *entries, const GArray *table)
{
    if (cursor_left(entries) > 0 && table->len >= MAX_TABLE_ENTRIES)
        refuse(dictionary, entries, LIMIT_ENTRIES);
    return cursor_left(entries) > 0;
}

static uint64_t next_serial(const Dictionary *dictionary, const GArray *table)
{
    return (uint64_t)dictionary->segment << 32 | table->len;
}

static bool read_modules(Dictionary *dictionary, Cursor *payload)
{
    const Module *const missing = &MISSING_MODULE;
    Cursor entries = open_table(dictionary, payload, dictionary->modules, &missing);
    while (more_entries(dictionary, &entries, dictionary->modules)) {
        const uint64_t kind = cursor_varint(&entries);
        Module module = {.serial = next_serial(dictionary, dictionary->modules),
                         .kind = kind <= MODULE_JIT ? (ModuleKind)kind : MODULE_UNKNOWN};
        module.path = read_string(dictionary, &entries);
        module.build_id = read_string(dictionary, &entries);
        const Module *kept = keep(dictionary, &module, sizeof module);
        g_array_append_val(dictionary->modules, kept);
    }
    return !entries.failed;
}

static bool read_tasks(Dictionary *dictionary, Cursor *payload, const Placement *placement)
{
    Cursor entries = open_table(dictionary, payload, dictionary->tasks, &MISSING_TASK);
    while (more_entries(dictionary, &entries, dictionary->tasks)) {
        Task task = {.serial = next_serial(dictionary, dictionary->tasks)};
        task.pid = (int32_t)cursor_varint(&entries);
        task.tid = (int32_t)cursor_varint(&entries);
        task.start_ns = cursor_varint(&entries);
        if (placement != NULL && task.start_ns != 0)
            task.start_ns = MAX(placement_time_ns(placement, task.start_ns), 1);
        task.process_name = read_string(dictionary, &entries);
        task.thread_name = read_string(dictionary, &entries);
        task.cgroup = read_string(dictionary, &entries);
        task.user = read_string(dictionary, &entries);
        task.command = read_string(dictionary, &entries);
        g_array_append_val(dictionary->tasks, task);
    }
    return !entries.failed;
}

static bool read_frames(Dictionary *dictionary, Cursor *payload, uint32_t *first_id)
{
    const GArray *modules = dictionary->modules;
    Cursor entries =
        open_table(dictionary, payload, dictionary->frames, &MARKER_FRAMES[FRAME_MISSING]);
    *first_id = dictionary->frames->len;
    while (more_entries(dictionary, &entries, dictionary->frames)) {
        const uint64_t module = cursor_varint(&entries);
        const Frame frame = {
            .module = g_array_index(modules, const Module *, module < modules->len ? module : 0),
            .address = cursor_varint(&entries),
        };
        g_array_append_val(dictionary->frames, frame);
    }
    return !entries.failed;
}

/* Most of a dictionary is this table, so it is sized once and filled in place. */
static bool read_stacks(Dictionary *dictionary, Cursor *payload, uint32_t next_frame)
{
    GArray *stacks = dictionary->stacks;
    Cursor entries = open_table(dictionary, payload, stacks, &MARKER_STACKS[STACK_MISSING]);
    uint32_t id = stacks->len;
    const uint32_t most = (uint32_t)MIN(id + cursor_left(&entries) / 2, MAX_TABLE_ENTRIES);
    StackNode *nodes = &g_array_index(g_array_set_size(stacks, most), StackNode, 0);

    for (; cursor_left(&entries) > 0; id++) {
        const uint64_t distance = cursor_varint(&entries);
        const uint64_t code = cursor_varint(&entries);
        const uint64_t frame = code == 0 ? next_frame++ : code;
        if (id == MAX_TABLE_ENTRIES)
            refuse(dictionary, &entries, LIMIT_ENTRIES);
        else if (id == most || distance == 0 || distance > id || frame >= dictionary->frames->len)
            cursor_fail(&entries);
        /* The marker at the root of a truncated stack comes on top of the limit on depth. */
        else if (nodes[id - distance].depth > STACK_MAX_DEPTH)
            refuse(dictionary, &entries, LIMIT_DEPTH);
        if (entries.failed)
            break;
        const StackNode caller = nodes[id - distance];
        nodes[id] = (StackNode){(id - distance) % MAX_TABLE_ENTRIES, frame % MAX_TABLE_ENTRIES,
                                (caller.depth + 1U) % (2 * STACK_MAX_DEPTH),
                                frame == FRAME_TRUNCATED || caller.truncated};
    }
    g_array_set_size(stacks, id);
    return !entries.failed;
}

static bool read_strings(Dictionary *dictionary, Cursor *payload)
{
    Cursor entries = open_table(dictionary, payload, dictionary->strings, &MISSING_MODULE.path);
    while (more_entries(dictionary, &entries, dictionary->strings))
        g_array_append_vals(dictionary->strings, &(const char *){read_string(dictionary, &entries)},
                            1);
    return !entries.failed;
}

/* Version 1 has no table of strings. It stored the name of a file as the path of a module. */
static bool list_module_paths(Dictionary *dictionary)
{
    for (guint id = dictionary->strings->len - STRING_FIRST; id < dictionary->modules->len; id++)
        g_array_append_val(dictionary->strings,
                           g_array_index(dictionary->modules, const Module *, id)->path);
    return true;
}

static bool read_tables(Dictionary *dictionary, Cursor *payload, const Chunk *chunk,
                        bool only_tasks)
{
    uint32_t first_frame = 0;
    return read_modules(dictionary, payload) &&
           read_tasks(dictionary, payload, chunk_placement(chunk)) &&
           (chunk_info(chunk)->version_1 ? list_module_paths(dictionary)
                                         : read_strings(dictionary, payload)) &&
           (only_tasks || (read_frames(dictionary, payload, &first_frame) &&
                           read_stacks(dictionary, payload, first_frame)));
}

typedef struct {
    Dictionary *dictionary;
    Cursor strings, entries, ranges, levels, lines;
    GPtrArray *seen;
} NameSections;

static const char *read_name(NameSections *in, Cursor *codes)
{
    const uint64_t code = cursor_varint(codes);
    if (code == 0)
        return NULL;
    if (code == 1)
        g_ptr_array_add(in->seen, (gpointer)read_string(in->dictionary, &in->strings));
    const uint64_t index = code == 1 ? in->seen->len - 1 : code - 2;
    if (index >= in->seen->len) {
        cursor_fail(codes);
        return NULL;
    }
    return g_ptr_array_index(in->seen, index);
}

static bool read_naming(NameSections *in, Naming *naming)
{
    const uint64_t state = cursor_varint(&in->entries);
    naming->state = state <= NAME_UNMATCHED ? (NameState)state : NAME_PENDING;
    naming->module = read_name(in, &in->entries);
    const uint64_t count = cursor_varint(&in->entries);
    naming->function_size = cursor_varint(&in->ranges);
    naming->function_start = naming->function_size != 0 ? cursor_varint(&in->ranges) : 0;
    if (count > NAMING_MAX_FRAMES) {
        in->dictionary->passed = LIMIT_LEVELS;
        return false;
    }

    SourceFrame levels[NAMING_MAX_FRAMES];
    for (uint64_t i = 0; i < count; i++) {
        const char *function = read_name(in, &in->levels);
        levels[i].function = function != NULL ? function : "";
        levels[i].file = read_name(in, &in->levels);
        levels[i].line = (uint32_t)cursor_varint(&in->lines);
    }
    naming->frame_count = (uint32_t)count;
    naming->frames = count > 0 ? keep(in->dictionary, levels, count * sizeof *levels) : NULL;
    return !(in->strings.failed || in->entries.failed || in->ranges.failed || in->levels.failed ||
             in->lines.failed);
}

static bool read_names(Dictionary *dictionary, Cursor *payload)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    NameSections in = {.dictionary = dictionary, .seen = seen};
    Cursor *const sections[] = {&in.strings, &in.entries, &in.ranges, &in.levels, &in.lines};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        *sections[i] = cursor_slice(payload, cursor_varint(payload));

    for (uint64_t id = 0; cursor_left(&in.entries) > 0;) {
        id += zigzag_decode(cursor_varint(&in.entries));
        Naming naming;
        if (!read_naming(&in, &naming))
            return false;
        if (id >= FRAME_FIRST && id < dictionary->frames->len)
            g_array_index(dictionary->frames, Frame, id).naming = naming;
    }
    return !payload->failed;
}

bool dictionary_add_chunk(Dictionary *dictionary, const Chunk *chunk, bool only_tasks)
{
    if (dictionary_memory_bytes(dictionary) > MAX_MEMORY_BYTES)
        return chunk_refuse(chunk, LIMIT_DICTIONARY);
    dictionary->skippable += MAX_SKIPPED_PER_STORED_BYTE * chunk_size_bytes(chunk);
    dictionary->passed = LIMIT_NONE;
    const uint8_t kind = chunk_info(chunk)->kind;
    const bool names = kind == CHUNK_NAMES || kind == CHUNK_ROLLUP_DICTIONARY_NAMES;
    if (names && only_tasks)
        return true;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (!chunk_decode(chunk, bytes))
        return false;
    Cursor payload = cursor_over(bytes->data, bytes->len);
    const bool valid = names ? read_names(dictionary, &payload)
                             : read_tables(dictionary, &payload, chunk, only_tasks);
    return valid || chunk_refuse(chunk, dictionary->passed);
}

uint64_t dictionary_memory_bytes(const Dictionary *dictionary)
{
    return dictionary->allocated_bytes + dictionary->tasks->len * sizeof(Task) +
           dictionary->frames->len * sizeof(Frame) + dictionary->stacks->len * sizeof(StackNode) +
           dictionary->strings->len * sizeof(const char *);
}

uint32_t dictionary_segment(const Dictionary *dictionary)
{
    return dictionary->segment;
}

uint32_t dictionary_task_count(const Dictionary *dictionary)
{
    return dictionary->tasks->len;
}

uint32_t dictionary_frame_count(const Dictionary *dictionary)
{
    return dictionary->frames->len;
}

uint32_t dictionary_stack_count(const Dictionary *dictionary)
{
    return dictionary->stacks->len;
}

const Task *dictionary_task(const Dictionary *dictionary, uint32_t task)
{
    return &g_array_index(dictionary->tasks, Task, task);
}

const Frame *dictionary_frame(const Dictionary *dictionary, uint32_t frame)
{
    return &g_array_index(dictionary->frames, Frame, frame);
}

const StackNode *dictionary_stacks(const Dictionary *dictionary)
{
    return &g_array_index(dictionary->stacks, StackNode, 0);
}

uint32_t dictionary_string_count(const Dictionary *dictionary)
{
    return dictionary->strings->len;
}

const char *dictionary_string(const Dictionary *dictionary, uint64_t string)
{
    return g_array_index(dictionary->strings, const char *, string);
}
