/* Recordings of this very program, made with less than its names. */
#include "check.h"

#include <link.h>

#include "drilltop/image/image.h"
#include "drilltop/query/resymbolize.h"
#include "drilltop/query/tally.h"
#include "drilltop/store/writer.h"
#include "store/indexing/index_writer.h"

#define HOUR_NS (3600 * NS_PER_S)

typedef struct {
    Writer *writer;
    const Naming *namings;
} Recording;

static bool add_to_store(Chunk *chunk, void *user)
{
    store_add_chunk(user, chunk);
    return true;
}

static bool add_to_index_writer(Chunk *chunk, void *user)
{
    index_writer_add(user, chunk);
    return true;
}

static void name_as_recorded(FrameRef frame, G_GNUC_UNUSED const Stack *stack, uint32_t index,
                             void *user)
{
    const Recording *recording = user;
    if (recording->namings[index].state != NAME_PENDING)
        writer_name_frame(recording->writer, frame, &recording->namings[index]);
}

static bool list_names(const Dictionary *dictionary, void *user)
{
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++) {
        const Naming *naming = &dictionary_frame(dictionary, id)->naming;
        g_string_append_printf(user, "<%s>",
                               naming->frame_count > 0 ? naming->frames[0].function : "");
    }
    return true;
}

/*
 * Records two addresses of add_to_store with these namings, in each of two summed segments, and
 * checks them after renaming. Returns whether the sums are still in use.
 */
static bool expect(const char *build_id, const Naming namings[2], const char *expected)
{
    g_autoptr(Image) image = image_new_from_path("/proc/self/exe", NULL);
    Module module = *image_module(image);
    if (build_id != NULL)
        module.build_id = build_id;
    const uint64_t address = (uintptr_t)add_to_store - _r_debug.r_map->l_addr;
    const Location locations[] = {{&module, address}, {&module, address + 1}};

    g_autoptr(Store) store = store_new(0);
    const Run run = {.host = "",
                     .kernel = "",
                     .arch = "",
                     .scope = "",
                     .cpu_count = 1,
                     .interval_ns = NS_PER_S,
                     .start_ns = NS_PER_S};
    const Task task = {.serial = 1, .process_name = "", .thread_name = "", .cgroup = ""};
    g_autoptr(IndexWriter) index_writer = index_writer_new(add_to_store, store);
    g_autoptr(Writer) writer = writer_new(&run, 1 << 20, add_to_index_writer, index_writer);
    const uint32_t cpu = writer_add_profile(writer, &(Profile){.name = "cpu", .source = "cycles"});
    for (uint64_t hours = 1; hours <= 2; hours++) {
        writer_add_sample(writer, cpu,
                          &(Sample){.time_ns = hours * HOUR_NS,
                                    .weight = 1,
                                    .task = &task,
                                    .stack = {.locations = locations, .depth = 2}},
                          name_as_recorded, &(Recording){writer, namings});
        writer_flush(writer);
    }
    writer_finish(writer, 3 * HOUR_NS);

    resymbolizer_free(resymbolizer_start(store, TIME_RANGE_ALL,
                                         &(SymbolOptions){0})); /* abandoning one does no harm */
    resymbolizer_apply(store, TIME_RANGE_ALL, &(SymbolOptions){0}, NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    store_each_dictionary(store, TIME_RANGE_ALL, &(DictionaryVisitor){list_names}, names);
    g_autofree char *twice = g_strconcat(expected, expected, NULL);
    assert_string_equal(names->str, twice);
    g_autoptr(Tally) tally =
        tally_new(store, &(Query){store_find_profile(store, NULL), TIME_RANGE_ALL, FILTER_NONE});
    assert_int_equal(tally_find_function(tally, "add_to_store", NULL) != NULL,
                     strstr(expected, "add_to_store") != NULL);
    return !tally_serves(tally, GROUP_THREAD);
}

static void missing_names_are_found(G_GNUC_UNUSED void **state)
{
    const Naming namings[] = {{.state = NAME_STRIPPED}, {.state = NAME_PENDING}};
    assert_false(expect(NULL, namings, "<add_to_store><add_to_store>"));
}

static void a_file_of_another_build_or_of_none_is_not_used(G_GNUC_UNUSED void **state)
{
    const Naming namings[] = {{.state = NAME_STRIPPED}, {.state = NAME_STRIPPED}};
    expect("0123456789abcdef", namings, "<><>");
    expect("../../etc", namings, "<><>");
    expect("", namings, "<><>");
}

static void a_module_recorded_with_its_dwarf_is_left_alone(G_GNUC_UNUSED void **state)
{
    const Naming with_line = {
        .state = NAME_FOUND, .frames = &(SourceFrame){"recorded", "a.c", 1}, .frame_count = 1};
    const Naming without = {
        .state = NAME_FOUND, .frames = &(SourceFrame){"recorded", NULL, 0}, .frame_count = 1};
    assert_true(expect(NULL, (const Naming[]){with_line, without}, "<recorded><recorded>"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_names_are_found),
        cmocka_unit_test(a_file_of_another_build_or_of_none_is_not_used),
        cmocka_unit_test(a_module_recorded_with_its_dwarf_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
