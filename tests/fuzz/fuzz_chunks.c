/*
 * A recording behind its checksums and its compression. The first byte chooses what is done with
 * it. Each chunk is then the chunk magic, a label and a plain payload, and ends where the next
 * begins, so that a mutation can change its length.
 */
#include <fcntl.h>
#include <jansson.h>
#include <unistd.h>

#include "drilltop/base/bytes.h"
#include "drilltop/base/cursor.h"
#include "drilltop/query/save.h"
#include "fuzz.h"
#include "recording_seed.h"
#include "sandbox.h"
#include "store/format/format.h"
#include "store/reading/skim.h"
#include "ui/stage.h"

/* Drill into the next spike, visit each view there, and compare it with what came before. */
#define KEYS "-n\n\t\t\t\t\t\t\t\t\n\033\033d"

/* Added to the kind of a chunk that is not of format version 1. */
#define VERSION_2 128U

static const char *const commands[] = {
    "info FILE",
    "info FILE --format json",
    "counters FILE",
    "counters FILE --metric * --format json",
    "processes FILE --from 1",
    "processes FILE --by cgroup --format json",
    "report FILE --event all",
    "report FILE --by line --from 400.002 --to -30s --format json",
    "report FILE --by thread --event blocked --format csv",
    "report FILE --by cpu --function work --comm a*",
    "report FILE --event heap.peak --format json",
    "report FILE --event blocked --by peer --where reason=d* --format json",
    "report FILE --event blocked --by origin --where peer=a*",
    "report FILE --event faults --by object --where address=0x4*",
    "report FILE --event heap.live --by size",
    "export FILE --event blocked --format pprof",
    "cut FILE --force --where size=64",
    "callgraph FILE --by-process",
    "callgraph FILE --bottom-up --format json",
    "callgraph FILE --callers work",
    "annotate FILE work",
    "annotate FILE work --format json",
    "annotate FILE work --format dot",
    "loops FILE",
    "addresses FILE app",
    "memory FILE",
    "memory FILE --show strides",
    "memory FILE --show latency --format json",
    "memory FILE --show heat-map",
    "memory FILE --show working-set",
    "spikes FILE",
    "diff FILE --from -300s --format json",
    "diff FILE FILE --format svg",
    "heap FILE",
    "export FILE --format folded",
    "export FILE --format pprof",
    "export FILE --format perf-script",
    "export FILE --format svg",
    "export FILE --format openmetrics",
    "cut FILE --force --from 300 --comm app",
    /* From here on, FILE is a folder with a file for each run. */
    "info FILE --format json",
    "report FILE --event all --from 500",
    "processes FILE",
    "counters FILE --metric *",
};

/* So many of the first also get a seed with an index, and so many of the last take a folder. */
#define INDEXED_COMMANDS 8
#define FOLDER_COMMANDS 4

static const char *const folder_files[] = {"00000001-2023-11-14T221320Z.drill",
                                           "00000002-2023-11-14T231320Z.drill"};

enum {
    ACTION_FIRST_ON_FOLDER = G_N_ELEMENTS(commands) - FOLDER_COMMANDS,
    ACTION_SAVE = G_N_ELEMENTS(commands),
    ACTION_SCREEN,
    ACTION_COUNT,
};

static Cursor take_to_magic(Cursor *input)
{
    const uint8_t *magic = memmem(input->at, cursor_left(input), CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
    const Cursor before = cursor_slice(input, (size_t)((magic ? magic : input->end) - input->at));
    cursor_take(input, CHUNK_MAGIC_BYTES);
    return before;
}

/* Takes the chunks up to the first that ends a recording. */
static const char *write_recording(const char *name, Cursor *input)
{
    g_autoptr(GByteArray) file = format_file_header();
    for (bool ended = false; !ended && cursor_left(input) > 0;) {
        Cursor piece = take_to_magic(input);
        const uint8_t kind = cursor_u8(&piece);
        ChunkInfo label = {.kind = kind % VERSION_2, .version_1 = kind < VERSION_2};
        label.profile = cursor_u8(&piece);
        label.segment = (uint32_t)cursor_varint(&piece);
        label.range.from_ns = cursor_varint(&piece);
        label.range.to_ns = label.range.from_ns + cursor_varint(&piece);
        const GByteArray payload = {(uint8_t *)piece.at, (guint)cursor_left(&piece)};
        g_autoptr(Chunk) chunk = chunk_encode(label, &payload);
        g_byte_array_append(file, chunk_bytes(chunk), (guint)chunk_size_bytes(chunk));
        ended = label.kind == CHUNK_END;
    }
    return sandbox_put(name, file->data, file->len);
}

static bool takes_folder(size_t action)
{
    return action >= ACTION_FIRST_ON_FOLDER && action < ACTION_SAVE;
}

static const char *write_input(size_t action, Cursor input)
{
    take_to_magic(&input);
    if (!takes_folder(action))
        return write_recording("recording", &input);
    for (size_t i = 0; i < G_N_ELEMENTS(folder_files); i++) {
        g_autofree char *name = g_build_filename("folder", folder_files[i], NULL);
        write_recording(name, &input);
    }
    return sandbox_path("folder");
}

/* Whatever the names hold, JSON stays valid and text holds nothing that a terminal would obey. */
static bool print(const char *command, const char *path)
{
    unlink(sandbox_path("output")); /* -o does not replace the recording that a cut left there */
    g_autofree char *line = g_strconcat(command, " -o ", sandbox_path("output"), NULL);
    unlink(sandbox_path("output"));
    if (!fuzz_command(line, path))
        return false;
    g_autofree char *output = NULL;
    gsize size_bytes;
    g_assert_true(g_file_get_contents(sandbox_path("output"), &output, &size_bytes, NULL));
    if (strstr(command, "json") != NULL) {
        json_t *json = json_loadb(output, size_bytes, JSON_DECODE_INT_AS_REAL, NULL);
        g_assert_nonnull(json);
        json_decref(json);
    } else if (strstr(command, "pprof") == NULL && !g_str_has_prefix(command, "cut")) {
        g_assert_true(g_utf8_validate_len(output, size_bytes, NULL));
        g_assert_null(strchr(output, '\033'));
    }
    return true;
}

static void show(Store *store)
{
    g_autoptr(Stage) stage = stage_new(80, 24);
    stage->options.store = store;
    stage_type(stage, KEYS);
    stage_text(stage);
}

static void run(const char *bytes, size_t size_bytes)
{
    Cursor input = cursor_over(bytes, size_bytes);
    const size_t action = cursor_u8(&input) % ACTION_COUNT;
    const char *path = write_input(action, input);
    if (action < G_N_ELEMENTS(commands)) {
        print(commands[action], path);
        return;
    }
    g_autoptr(Store) store = store_open(path, NULL);
    if (action == ACTION_SAVE)
        store_save(store, TIME_RANGE_ALL, sandbox_path("saved"), true, NULL);
    else
        show(store);
}

/* A meta chunk's JSON gets the key that a folder's files have. */
static void add_part(GByteArray *json, const char *name)
{
    g_autofree char *part =
        g_strdup_printf(",\"part\":{\"name\":\"%s\",\"run\":\"%.8s\"}}", name, name);
    g_byte_array_append(g_byte_array_set_size(json, json->len - 1), (const uint8_t *)part,
                        (guint)strlen(part));
}

/* `whole` keeps the meta chunks that repeat the first. They draw mutations, but an index counts
 * them. */
static void put_chunks(GByteArray *out, GBytes *recording, bool whole, const char *folder_file)
{
    Cursor file = cursor_over(g_bytes_get_data(recording, NULL), g_bytes_get_size(recording));
    g_autoptr(GByteArray) payload = g_byte_array_new();
    uint32_t metas = 0;
    for (cursor_take(&file, FILE_HEADER_BYTES); cursor_left(&file) > 0;) {
        g_autoptr(Chunk) chunk = chunk_adopt(cursor_take(&file, chunk_measure(file.at)), NULL, 0);
        g_assert_true(chunk_decode(chunk, payload));
        const ChunkInfo *label = chunk_info(chunk);
        if (label->kind == CHUNK_META && metas++ > 0 && !whole)
            continue;
        if (label->kind == CHUNK_META && folder_file != NULL)
            add_part(payload, folder_file);
        g_byte_array_append(out, (const uint8_t *)CHUNK_MAGIC, CHUNK_MAGIC_BYTES);
        bytes_put_uint(out, label->kind + (label->version_1 ? 0 : VERSION_2), 1);
        bytes_put_uint(out, label->profile, 1);
        bytes_put_varint(out, label->segment);
        bytes_put_varint(out, label->range.from_ns);
        bytes_put_varint(out, range_length_ns(label->range));
        g_byte_array_append(out, payload->data, payload->len);
    }
}

static bool has_index(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ChunkFile) file = chunk_file_new(fd);
    uint64_t tail_offset;
    g_autoptr(GPtrArray) chunks = skim_file(file, (uint64_t)lseek(fd, 0, SEEK_END), &tail_offset);
    return chunks != NULL;
}

static bool has_every_kind(GBytes *recording)
{
    uint32_t kinds = 1;
    Cursor file = cursor_over(g_bytes_get_data(recording, NULL), g_bytes_get_size(recording));
    for (cursor_take(&file, FILE_HEADER_BYTES); cursor_left(&file) > 0;)
        kinds |= UINT32_C(1) << cursor_take(&file, chunk_measure(file.at))[CHUNK_MAGIC_BYTES];
    return kinds == (UINT32_C(2) << CHUNK_WATERMARK) - 1;
}

static void add_seeds(GPtrArray *seeds)
{
    g_autoptr(GBytes) recording = recording_seed(false);
    for (size_t action = 0; action < ACTION_COUNT; action++) {
        GByteArray *seed = g_byte_array_new();
        bytes_put_uint(seed, action, 1);
        if (!takes_folder(action))
            put_chunks(seed, recording, false, NULL);
        for (size_t i = 0; takes_folder(action) && i < G_N_ELEMENTS(folder_files); i++)
            put_chunks(seed, recording, false, folder_files[i]);
        /* A command that refuses its own seed would be fuzzed for nothing. */
        if (action < G_N_ELEMENTS(commands) &&
            !print(commands[action], write_input(action, cursor_over(seed->data, seed->len))))
            g_error("'%s' refuses the seed", commands[action]);
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(seed));
    }
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(VERSION_1_RECORDING, false, NULL);
    g_autoptr(GBytes) released = g_mapped_file_get_bytes(mapped);
    for (size_t action = 0; action < ACTION_COUNT; action++) {
        GByteArray *seed = g_byte_array_new();
        bytes_put_uint(seed, action, 1);
        /* A folder gets a file of each version. */
        put_chunks(seed, released, false, takes_folder(action) ? folder_files[0] : NULL);
        if (takes_folder(action))
            put_chunks(seed, recording, false, folder_files[1]);
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(seed));
    }
    g_autoptr(GBytes) indexed = recording_seed(true);
    g_assert_true(has_every_kind(indexed));
    for (size_t action = 0; action < INDEXED_COMMANDS; action++) {
        GByteArray *seed = g_byte_array_new();
        bytes_put_uint(seed, action, 1);
        put_chunks(seed, indexed, true, NULL);
        g_assert_true(has_index(write_input(action, cursor_over(seed->data, seed->len))));
        g_ptr_array_add(seeds, g_byte_array_free_to_bytes(seed));
    }
}

const FuzzTarget chunks_target = {"chunks", run, add_seeds};
