#include "interner.h"

#include <string.h>
#include <xxhash.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/idmap.h"
#include "drilltop/model/secrets.h"

#define CACHED_NODES 128
#define NEAR_BITS 44
#define STACK_COST_BYTES 48
#define ENTRY_COST_BYTES 224
#define MAX_PATH_BYTES 1024
#define MAX_BUILD_ID_BYTES 128

G_STATIC_ASSERT(MAX_TABLE_ENTRIES <= UINT64_C(1) << (64 - NEAR_BITS));

enum {
    MODULES,
    TASKS,
    STRINGS,
    FRAMES,
    STACKS,
    TABLE_COUNT
};

typedef struct {
    IdMap ids;
    uint32_t next_id;
    uint32_t first_pending_id;
    GByteArray *pending;
} InternTable;

/* One frame of the stack that was interned last, counted from its root. */
typedef struct {
    uint64_t module_serial;
    uint64_t address;
    uint32_t parent;
    uint32_t node;
} CachedNode;

struct Interner {
    CachedNode last_stack[CACHED_NODES];
    uint32_t segment;
    InternTable tables[TABLE_COUNT];
    uint64_t text_bytes;
};

Interner *interner_new(uint32_t segment)
{
    const uint32_t first_ids[TABLE_COUNT] = {1, 1, STRING_FIRST, FRAME_FIRST, STACK_FIRST};
    Interner *interner = g_new0(Interner, 1);
    interner->segment = segment;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        interner->tables[i] = (InternTable){{0}, first_ids[i], first_ids[i], g_byte_array_new()};
    return interner;
}

void interner_free(Interner *interner)
{
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        idmap_clear(&interner->tables[i].ids);
        g_byte_array_unref(interner->tables[i].pending);
    }
    g_free(interner);
}

/* True where the key is new, and the caller has to encode its entry. */
static inline bool add_if_new(InternTable *table, uint64_t wide, uint32_t narrow, uint32_t *id)
{
    *id = idmap_intern(&table->ids, wide, narrow, table->next_id);
    if (*id != table->next_id)
        return false;
    table->next_id++;
    return true;
}

static uint32_t intern_module(Interner *interner, const Module *module)
{
    InternTable *table = &interner->tables[MODULES];
    uint32_t id = 0;
    if (add_if_new(table, module->serial, 0, &id)) {
        bytes_put_varint(table->pending, module->kind);
        bytes_put_string(table->pending, module->path, MAX_PATH_BYTES);
        bytes_put_string(table->pending, module->build_id, MAX_BUILD_ID_BYTES);
    }
    return id;
}

static void put_task_name(GByteArray *out, const char *name)
{
    g_autofree char *masked = secrets_mask_name(name != NULL ? name : "");
    bytes_put_string(out, masked, MAX_NAME_BYTES);
}

uint32_t interner_task(Interner *interner, const Task *task)
{
    InternTable *table = &interner->tables[TASKS];
    uint32_t id = 0;
    if (add_if_new(table, task->serial, 0, &id)) {
        bytes_put_varint(table->pending, (uint32_t)task->pid);
        bytes_put_varint(table->pending, (uint32_t)task->tid);
        bytes_put_varint(table->pending, task->start_ns);
        put_task_name(table->pending, task->process_name);
        put_task_name(table->pending, task->thread_name);
        bytes_put_string(table->pending, task->cgroup, MAX_NAME_BYTES);
        bytes_put_string(table->pending, task->user, MAX_NAME_BYTES);
        bytes_put_string(table->pending, task->command, MAX_NAME_BYTES);
        interner->text_bytes += task->command != NULL ? strlen(task->command) : 0;
    }
    return id;
}

uint32_t interner_string(Interner *interner, const char *text)
{
    if (text == NULL || text[0] == '\0')
        return STRING_NONE;
    /* 96 bits of a hash stand for the text, so that it need not be kept. */
    const size_t length = strnlen(text, MAX_NAME_BYTES);
    const XXH128_hash_t hash = XXH3_128bits(text, length);
    InternTable *table = &interner->tables[STRINGS];
    uint32_t id = 0;
    if (add_if_new(table, hash.low64, (uint32_t)hash.high64, &id)) {
        bytes_put_string(table->pending, text, MAX_NAME_BYTES);
        interner->text_bytes += length;
    }
    return id;
}

/* Adds it to `new_frames` if it is new, and then gives true. */
static bool intern_frame(Interner *interner, uint32_t module_id, uint64_t address, NewFrame *frame,
                         GArray **new_frames)
{
    InternTable *frames = &interner->tables[FRAMES];
    if (!add_if_new(frames, address, module_id, &frame->frame))
        return false;
    bytes_put_varint(frames->pending, module_id);
    bytes_put_varint(frames->pending, address);
    if (*new_frames == NULL)
        *new_frames = g_array_new(FALSE, FALSE, sizeof(NewFrame));
    g_array_append_vals(*new_frames, frame, 1);
    return true;
}

/*
 * A node's key is its parent with the module and address, so that a known node costs one lookup.
 * Where module and address do not fit into 64 bits, the key has the frame's id in their place.
 */
static uint32_t intern_node(Interner *interner, uint32_t parent, uint32_t module_id,
                            uint64_t address, NewFrame frame, GArray **new_frames)
{
    InternTable *stacks = &interner->tables[STACKS];
    const uint64_t near = address + (UINT64_C(1) << (NEAR_BITS - 1)); /* the kernel's are below 0 */
    const bool fits = near >> NEAR_BITS == 0 && module_id < MAX_TABLE_ENTRIES;
    bool is_new = !fits && intern_frame(interner, module_id, address, &frame, new_frames);
    uint32_t node = 0;
    if (!add_if_new(stacks, fits ? (uint64_t)module_id << NEAR_BITS | near : frame.frame, parent,
                    &node))
        return node;
    if (fits)
        is_new = intern_frame(interner, module_id, address, &frame, new_frames);
    bytes_put_varint(stacks->pending, node - parent);
    bytes_put_varint(stacks->pending, is_new ? 0 : frame.frame);
    return node;
}

uint32_t interner_stack(Interner *interner, const Stack *stack, GArray **new_frames)
{
    uint32_t node =
        stack->truncated || stack->depth > STACK_MAX_DEPTH ? STACK_TRUNCATED : STACK_ROOT;
    const Module *module = NULL;
    uint32_t module_id = 0;

    const uint32_t depth = MIN(stack->depth, STACK_MAX_DEPTH);
    for (uint32_t index = depth; index-- > 0;) {
        const Location *location = &stack->locations[index];
        /* Successive stacks share most callers, so comparing with the last one saves lookups. */
        CachedNode *cached = &interner->last_stack[(depth - 1 - index) % CACHED_NODES];
        if (cached->node == 0 || cached->parent != node || cached->address != location->address ||
            cached->module_serial != location->module->serial) {
            if (module_id == 0 || location->module != module) {
                module = location->module;
                module_id = intern_module(interner, module);
            }
            *cached = (CachedNode){module->serial, location->address, node,
                                   intern_node(interner, node, module_id, location->address,
                                               (NewFrame){stack, index}, new_frames)};
        }
        node = cached->node;
    }
    return node;
}

void interner_add_frame(Interner *interner, const Location *location)
{
    InternTable *frames = &interner->tables[FRAMES];
    bytes_put_varint(frames->pending, intern_module(interner, location->module));
    bytes_put_varint(frames->pending, location->address);
    frames->next_id++;
}

uint32_t interner_call(Interner *interner, uint32_t parent, uint32_t frame)
{
    InternTable *stacks = &interner->tables[STACKS];
    uint32_t node = 0;
    if (add_if_new(stacks, parent, frame, &node)) {
        bytes_put_varint(stacks->pending, node - parent);
        bytes_put_varint(stacks->pending, frame);
    }
    return node;
}

uint64_t interner_memory_bytes(const Interner *interner)
{
    uint64_t size_bytes = interner->text_bytes;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        size_bytes += (uint64_t)interner->tables[i].next_id *
                      (i == STACKS ? STACK_COST_BYTES : ENTRY_COST_BYTES);
    return size_bytes;
}

bool interner_exhausted(const Interner *interner)
{
    /* Every new module or frame brings a new stack node, so those tables cannot fill first. */
    const uint32_t most = PROFILE_MAX_LABELS + 1;
    return interner->tables[STACKS].next_id >= MAX_TABLE_ENTRIES - most * STACK_MAX_DEPTH ||
           interner->tables[TASKS].next_id >= MAX_TABLE_ENTRIES - most ||
           interner->tables[STRINGS].next_id >= MAX_TABLE_ENTRIES - most;
}

static uint32_t pending_bytes(const Interner *interner)
{
    uint32_t size_bytes = 0;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        size_bytes += interner->tables[i].pending->len;
    return size_bytes;
}

bool interner_chunk_full(const Interner *interner)
{
    return pending_bytes(interner) >= FULL_PAYLOAD_BYTES;
}

Chunk *interner_take_chunk(Interner *interner)
{
    if (pending_bytes(interner) == 0)
        return NULL;
    g_autoptr(GByteArray) out = g_byte_array_new();
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        InternTable *table = &interner->tables[i];
        bytes_put_varint(out, table->first_pending_id);
        bytes_put_sized(out, table->pending->data, table->pending->len);
        table->first_pending_id = table->next_id;
        g_byte_array_set_size(table->pending, 0);
    }
    return chunk_encode_plain((ChunkInfo){.kind = CHUNK_DICTIONARY, .segment = interner->segment},
                              out);
}
