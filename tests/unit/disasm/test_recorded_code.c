/* Code on its way through chunks, history and saved files. */
#include <elf.h>
#include <unistd.h>

#include "../store/script.h"
#include "check.h"
#include "drilltop/disasm/graph.h"
#include "drilltop/query/save.h"
#include "store/format/code_chunk.h"

static const Module MODULE = {77, MODULE_FILE, "/bin/app", "abcd"};

/* A loop around a jump through a table and a call. */
static Code *sample_code(uint64_t start)
{
    Code *code = code_new(MODULE.build_id, EM_X86_64, start);
    g_byte_array_append(code->bytes, (const uint8_t *)"\xff\xe0\xe8\x00\x01\x00\x00\xeb\xf7", 9);
    const char *file = code_intern(code, "/src/a.c");
    const SourceFrame levels[] = {{code_intern(code, "outer"), file, 9},
                                  {code_intern(code, "inner"), file, 2}};
    g_array_append_vals(code->levels, levels, 2);
    g_array_append_vals(code->rows, &(CodeRow){2, 0, 2}, 1);
    g_array_append_vals(code->targets,
                        &(CodeTarget){start + 0x107, code_intern(code, "puts"), start + 0x100, 32},
                        1);
    g_array_append_vals(code->cases, &(uint32_t){2}, 1);
    g_array_append_vals(code->switches, &(CodeSwitch){0, 0, 1}, 1);
    g_array_append_vals(code->stamps, &(SourceStamp){file, 0xfeedface12345678, true}, 1);
    return code;
}

static void record_code(const Script *script, uint64_t start)
{
    g_autoptr(Code) code = sample_code(start);
    assert_true(writer_add_code(script->writer, code) > 0);
}

static bool holds_code(Store *store, uint64_t start)
{
    g_autoptr(Code) code = store_find_code(store, &MODULE, start);
    return code != NULL;
}

static void name_frame(FrameRef frame, G_GNUC_UNUSED const Stack *stack,
                       G_GNUC_UNUSED uint32_t index, void *writer)
{
    writer_name_frame(
        writer, frame,
        &(Naming){.state = NAME_STRIPPED, .function_start = 0x1000, .function_size = 9});
}

static void a_saved_stretch_keeps_the_code_of_its_own_functions(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(1 << 20, 0);
    record_code(script, 0x1000);
    record_code(script, 0x2000);
    const Task task = script_task(1, "app");
    writer_add_sample(script->writer, script->profile,
                      &(Sample){.time_ns = script_ns(5),
                                .weight = 1,
                                .task = &task,
                                .stack = {.locations = &(Location){&MODULE, 0x1002}, .depth = 1}},
                      name_frame, script->writer);
    writer_finish(script->writer, script_ns(10));
    g_autofree char *path = script_write_file(script);
    g_autoptr(Store) snapshot = store_snapshot(script->store);
    assert_true(store_save(snapshot, TIME_RANGE_ALL, path, true, NULL));
    g_autoptr(Store) saved = store_open(path, NULL);
    unlink(path);

    assert_false(holds_code(saved, 0x2000));
    g_autoptr(Code) code = store_find_code(saved, &MODULE, 0x1000);
    uint32_t count;
    const SourceFrame *levels = code_levels_at(code, 0x1003, &count);
    assert_int_equal(count, 2);
    assert_string_equal(levels[1].function, "inner");
    assert_int_equal(levels[1].line, 2);
    assert_null(code_levels_at(code, 0x1000, &count));
    assert_string_equal(code_target(code, 0x1107)->name, "puts");
    g_autoptr(Graph) graph = graph_new(code);
    assert_int_equal(g_array_index(graph->edges, Edge, 0).kind, EDGE_CASE);
    SourceStamp stamp;
    assert_true(store_find_stamp(saved, &MODULE, "/src/a.c", &stamp));
    assert_true(stamp.hash == 0xfeedface12345678 && stamp.newer_than_binary);
}

static void history_drops_the_oldest_code(G_GNUC_UNUSED void **state)
{
    g_autoptr(Script) script = script_new(1 << 20, 256 << 10);
    record_code(script, 16);
    assert_true(holds_code(script->store, 16));
    for (uint64_t i = 2; i <= 1000; i++)
        record_code(script, 16 * i);
    assert_false(holds_code(script->store, 16));
    assert_true(holds_code(script->store, 16000));
}

static void a_wrong_payload_is_refused_or_harmless(G_GNUC_UNUSED void **state)
{
    g_autoptr(Code) original = sample_code(0x1000);
    g_autoptr(Chunk) sound = code_encode(original);
    g_autoptr(GByteArray) payload = g_byte_array_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    int refused = 0;
    for (int round = 0; round < 5000; round++) {
        assert_true(chunk_decode(sound, payload));
        payload->data[g_rand_int(random) % payload->len] = (uint8_t)g_rand_int(random);
        g_autoptr(Chunk) chunk = chunk_encode(*chunk_info(sound), payload);
        g_autoptr(Code) code = code_decode(chunk, false);
        refused += code == NULL;
        if (code == NULL || !instructions_supported(code->machine))
            continue;
        g_autoptr(Graph) graph = graph_new(code);
        for (guint i = 0; i < graph->edges->len; i++)
            assert_in_range(g_array_index(graph->edges, Edge, i).to, 0, graph->blocks->len - 1);
    }
    assert_in_range(refused, 1, 4999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_stretch_keeps_the_code_of_its_own_functions),
        cmocka_unit_test(history_drops_the_oldest_code),
        cmocka_unit_test(a_wrong_payload_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
