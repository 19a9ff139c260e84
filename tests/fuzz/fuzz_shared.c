/*
 * The memory that a command shares with drilltop under --heap and --calls, which the command may
 * scribble on. The first byte chooses the feature. The rest is steps: a region, an offset in it of
 * two bytes, a length of one, and the bytes to write there. A length of 0 has drilltop read.
 */
#include <sys/mman.h>

#include "capture/calls/call_reader.h"
#include "capture/heap/process.h"
#include "capture/sink/namer.h"
#include "drilltop/base/cursor.h"
#include "drilltop/preload/call_tree.h"
#include "drilltop/preload/heap_ring.h"
#include "fuzz.h"
#include "sandbox.h"
#include "store/script.h"

/* Above the kernel's highest, so that a system call on it reaches no process. */
#define PID (1 << 23)
#define MAX_ROUNDS 8
#define MEMORY_BYTES (sizeof(SharedHeader) + MAX(sizeof(CallsArea), sizeof(HeapRing)))
#define FIRST_CODE ((UINT64_C(1) << CODE_MODULE_SHIFT) + 0x400)

typedef enum {
    REGION_HEADER,
    REGION_BODY,
    REGION_NODES,
    REGION_COUNT
} Region;

static const size_t region_offsets[REGION_COUNT] = {
    0, offsetof(SharedHeader, body), offsetof(SharedHeader, body) + offsetof(CallsArea, nodes)};

Task __wrap_server_new_task(PreloadServer *server, const PreloadClient *client, int32_t tid,
                            const char *thread_name);

/* A real server listens on a socket, and numbering tasks is all that the readers ask of it. */
Task __wrap_server_new_task(G_GNUC_UNUSED PreloadServer *server, const PreloadClient *client,
                            int32_t tid, const char *thread_name)
{
    static uint64_t serial;
    return (Task){++serial, client->pid, tid, SCRIPT_START_NS, client->name, thread_name, ""};
}

/* Writes up to the next read, and returns its time. The client ends with the steps. */
static uint64_t scribble(PreloadClient *client, Cursor *steps, uint32_t round)
{
    for (uint8_t size_bytes = 1; size_bytes > 0;) {
        uint8_t *region =
            (uint8_t *)client->shared + region_offsets[cursor_u8(steps) % REGION_COUNT];
        const uint16_t offset = cursor_u16(steps);
        size_bytes = cursor_u8(steps);
        const uint8_t *bytes = cursor_take(steps, size_bytes);
        if (bytes != NULL)
            memcpy(region + offset, bytes, size_bytes);
    }
    if (steps->failed || round == MAX_ROUNDS)
        client->state = CLIENT_ENDED;
    return script_ns(round * 100);
}

static void read_heap(PreloadFrames *frames, PreloadClient *client, Cursor *steps)
{
    const HeapContext context = {NULL, frames, aggregator_new(frames, SCRIPT_START_NS),
                                 freed_blocks_new()};
    HeapProcess *process = heap_process_new(&context, client);
    for (uint32_t round = 1; !heap_process_has_ended(process); round++) {
        const uint64_t now_ns = scribble(client, steps, round);
        heap_process_begin_round(process, now_ns);
        while (heap_process_next_ns(process) != UINT64_MAX)
            heap_process_read(process, UINT64_MAX);
        aggregator_close_slice(context.aggregator, now_ns);
        heap_process_find_block(process, PID, now_ns, 0x5008, &(uint32_t){0});
        if (!heap_process_has_ended(process))
            heap_process_tidy(process);
    }
    heap_process_free(process);
    freed_blocks_free(context.freed);
    aggregator_free(context.aggregator);
}

static void read_calls(PreloadFrames *frames, PreloadClient *client, Cursor *steps)
{
    CallsContext context = {.frames = frames};
    CallReader *reader = call_reader_new(&context, client);
    for (uint32_t round = 1; client->state == CLIENT_RUNS; round++)
        call_reader_read(reader, scribble(client, steps, round));
    call_reader_free(reader);
}

static void clear_module(void *module)
{
    g_clear_pointer(&((ClientModule *)module)->image, image_unref);
}

static void run(const char *bytes, size_t size_bytes)
{
    Cursor steps = cursor_over(bytes, size_bytes);
    const bool calls = cursor_u8(&steps) % 2 != 0;
    PreloadClient client = {
        .shared =
            mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .pid = PID,
        .name = "app",
        .modules = g_array_new(false, true, sizeof(ClientModule)),
    };
    g_assert_true(client.shared != MAP_FAILED);
    g_array_set_clear_func(client.modules, clear_module);
    g_autoptr(Script) script = script_new(0, 0);
    Namer *namer = namer_start(symbolizer_new(&(SymbolOptions){0}), script->writer);
    PreloadFrames *frames =
        frames_new(script->writer, namer, calls ? FRAMES_AT_ENTRY : FRAMES_ANYWHERE);

    (calls ? read_calls : read_heap)(frames, &client, &steps);

    g_array_unref(client.modules);
    frames_free(frames);
    namer_stop(namer, 0);
    munmap(client.shared, MEMORY_BYTES);
    writer_finish(script->writer, script_ns(MAX_ROUNDS * 100));
    g_assert_true(store_complete(script->store));
}

static void add_step(GByteArray *seed, Region region, size_t offset, const void *bytes,
                     size_t size_bytes)
{
    const uint8_t head[] = {(uint8_t)region, (uint8_t)offset, (uint8_t)(offset >> 8),
                            (uint8_t)size_bytes};
    g_byte_array_append(seed, head, sizeof head);
    g_byte_array_append(seed, bytes, (guint)size_bytes);
}

static GByteArray *start_seed(bool calls)
{
    const SharedModule module = {.size_bytes = 0x2000,
                                 .build_id_bytes = 4,
                                 .build_id = {1, 2, 3, 4},
                                 .path = SANDBOX_SPECIMEN};
    GByteArray *seed = g_byte_array_append(g_byte_array_new(), &(uint8_t){calls}, 1);
    add_step(seed, REGION_HEADER, offsetof(SharedHeader, modules), &module,
             offsetof(SharedModule, path) + sizeof SANDBOX_SPECIMEN);
    return seed;
}

static GBytes *heap_seed(void)
{
    const uint32_t tid = 7 << 8;
    const HeapSlot slots[] = {
        {1, tid | HEAP_TRACE, {.trace = {9, 2, 0, "worker"}}},
        {0, 0, {.codes = {FIRST_CODE, 0x7000}}},
        {3, tid | HEAP_ALLOCATE, {.block = {script_ns(1), 0x5000, 64, 9}}},
        {4, tid | HEAP_ALLOCATE, {.block = {script_ns(2), 0x6000, 4096, 9}}},
        {5, tid | HEAP_FREE, {.block = {script_ns(150), 0x5000}}},
    };
    GByteArray *seed = start_seed(false);
    add_step(seed, REGION_BODY, offsetof(HeapRing, slots), slots, sizeof slots);
    for (uint64_t head = 4; head <= G_N_ELEMENTS(slots); head++) {
        add_step(seed, REGION_BODY, offsetof(HeapRing, head), &head, sizeof head);
        add_step(seed, REGION_BODY, 0, NULL, 0);
    }
    return g_byte_array_free_to_bytes(seed);
}

static GBytes *calls_seed(void)
{
    static const CallsThread thread = {CALLS_THREAD_RUNS, 7, 1, 3, SCRIPT_START_NS,
                                       .name = "worker"};
    static const CallsNode nodes[] = {
        {.thread = 1},
        {.calls = 1, .self_ns = 500, .code = FIRST_CODE, .parent = 1, .thread = 1},
        {.calls = 20, .self_ns = 900, .code = 0x7000, .parent = 2, .thread = 1},
    };
    const uint32_t last_node_and_thread[] = {G_N_ELEMENTS(nodes), 1};
    GByteArray *seed = start_seed(true);
    add_step(seed, REGION_BODY, 0, last_node_and_thread, sizeof last_node_and_thread);
    add_step(seed, REGION_BODY, offsetof(CallsArea, threads[1]), &thread, sizeof thread);
    add_step(seed, REGION_NODES, sizeof nodes[0], nodes, sizeof nodes);
    add_step(seed, REGION_BODY, 0, NULL, 0);
    return g_byte_array_free_to_bytes(seed);
}

static void add_seeds(GPtrArray *seeds)
{
    g_ptr_array_add(seeds, heap_seed());
    g_ptr_array_add(seeds, calls_seed());
}

const FuzzTarget shared_target = {"shared", run, add_seeds};
