/* The views of data on made-up loads, whose truth is known. */
#include <glib/gstdio.h>

#include "check.h"
#include "drilltop/query/data.h"
#include "drilltop/query/save.h"
#include "drilltop/query/tally.h"
#include "store/script.h"

#define SMALL_SEGMENTS 1
#define ARRAY UINT64_C(0x7f0000000000)
#define TABLE UINT64_C(0x550000000000)
#define ELEMENT_BYTES 24
#define COUNT 1000

static const Module APP = {1000, MODULE_FILE, "/bin/app", ""};

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *writer)
{
    const SourceFrame name = {stack->locations[index].address == 1 ? "probe" : "table", NULL, 0};
    writer_name_frame(writer, frame, &(Naming){NAME_FOUND, .frames = &name, .frame_count = 1});
}

#define LOAD_LABELS(address, level, region, cycles)                                            \
    {ADDRESS_LABEL, .number = (address)}, {ACCESS_LABEL, .string = ACCESS_NAMES[ACCESS_LOAD]}, \
        {LEVEL_LABEL, .string = LEVEL_NAMES[level]},                                           \
        {REGION_LABEL, .string = REGION_NAMES[region]},                                        \
    {                                                                                          \
        LATENCY_LABEL, .number = (cycles)                                                      \
    }

/* For a second `scan` climbs an array in L1; then `probe` jumps about a global table in RAM. */
static Script *two_phases(void)
{
    Profile loads = {"mem-loads", "mem-loads", UNIT_COUNT};
    profile_add_data_labels(&loads, true);
    Script *script = script_new_of(&loads, SMALL_SEGMENTS, 0);
    const Task task = script_task(7, "app");
    GRand *random = g_rand_new_with_seed(1);
    uint64_t address = ARRAY;
    for (uint64_t ms = 0; ms < COUNT; ms++) {
        address += (uint64_t)g_rand_int_range(random, 1, 20) * ELEMENT_BYTES;
        const SampleLabel labels[] = {LOAD_LABELS(address, LEVEL_L1, OBJECT_HEAP, 5)};
        script_sample(script, (Sample){script_ns(ms), 100, .labels = labels, G_N_ELEMENTS(labels)},
                      &task, "main;scan");
    }
    for (uint64_t ms = 0; ms < COUNT; ms++) {
        const uint64_t offset = (uint64_t)g_rand_int_range(random, 0, 2048) * 8;
        const Stack object = {&(Location){&APP, 0x4000 + offset}, 1};
        const SampleLabel labels[] = {LOAD_LABELS(TABLE + offset, LEVEL_RAM, OBJECT_GLOBAL, 300),
                                      {OBJECT_LABEL, .stack = &object}};
        const Sample sample = {
            script_ns(COUNT + ms), 300, .task = &task, .stack = {&(Location){&APP, 1}, 1}, labels,
            G_N_ELEMENTS(labels)};
        writer_add_sample(script->writer, script->profile, &sample, name_frame, script->writer);
    }
    g_rand_free(random);
    writer_finish(script->writer, script_ns(COUNT + COUNT));
    return script;
}

static Query everything(const Store *store)
{
    return (Query){store_profile(store, 0), TIME_RANGE_ALL, FILTER_NONE};
}

static DataSurvey *survey_of(Store *store, DataView view)
{
    const Query query = everything(store);
    return data_survey_new(store, &query, view, (DataGrid){2, 8});
}

static void objects_survive_saving_and_lead_to_code(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = two_phases();
    g_autofree char *path = script_write_file(script);
    assert_true(store_save(script->store, TIME_RANGE_ALL, path, true, NULL));
    g_autoptr(Store) store = store_open(path, NULL);
    g_unlink(path);

    g_autoptr(DataSurvey) survey = survey_of(store, DATA_OBJECTS);
    assert_int_equal(survey->spots->len, 2);
    const DataSpot *table = &g_array_index(survey->spots, DataSpot, 0);
    assert_string_equal(table->object->name, "table");
    assert_string_equal(table->function, "probe");
    assert_int_equal(table->amount.weight, 300 * COUNT);
    assert_int_equal((int)data_mean_cycles(table->amount), 300);

    Query query = everything(store);
    data_spot_narrow(table, &query.filter);
    g_autoptr(Tally) tally = tally_new(store, &query);
    assert_int_equal(tally_totals(tally)->samples, COUNT);
    assert_null(tally_find_function(tally, "scan", NULL));
}

static void latencies_fall_in_their_buckets(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = two_phases();
    g_autoptr(DataSurvey) survey = survey_of(script->store, DATA_LATENCY);
    assert_int_equal(data_bucket_cycles(9), 256);
    assert_int_equal(survey->latency_levels[9][LEVEL_RAM], 300 * COUNT);
    assert_int_equal(survey->latency_levels[3][LEVEL_L1], 100 * COUNT);

    Query query = everything(script->store);
    filter_add_label(&query.filter, (LabelFilter){LATENCY_LABEL, .from = 4, .to = 8});
    filter_add_label(&query.filter, (LabelFilter){LEVEL_LABEL, LEVEL_NAMES[LEVEL_L1]});
    g_autoptr(Tally) tally = tally_new(script->store, &query);
    assert_int_equal(tally_totals(tally)->weight, 100 * COUNT);
}

static void sampled_loads_give_a_divisor_and_no_stride(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = two_phases();
    g_autoptr(DataSurvey) survey = survey_of(script->store, DATA_STRIDES);
    const DataStride *probe = &g_array_index(survey->strides, DataStride, 0);
    const DataStride *scan = probe + 1;
    assert_string_equal(data_stride_label(scan).text, "n x 24");
    assert_string_equal(data_stride_pattern(scan), "rising");
    assert_string_equal(data_stride_label(probe).text, "n x 8");
    assert_string_equal(data_stride_pattern(probe), "scattered");
}

static void time_is_sliced(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = two_phases();
    g_autoptr(DataSurvey) set = survey_of(script->store, DATA_WORKING_SET);
    const DataSlice *slices = (const void *)set->slices->data;
    assert_int_equal(slices[1].pages, 4);
    assert_int_equal(slices[1].pages_so_far, slices[0].pages + 4);

    g_autoptr(DataSurvey) map = survey_of(script->store, DATA_HEAT_MAP);
    assert_in_range(map->spots->len, 2, 8);
    for (size_t i = 0; i < map->spots->len; i++) {
        const DataSpot *band = &g_array_index(map->spots, DataSpot, i);
        assert_int_equal(map->cells[2 * i + (band->start < ARRAY)], band->amount.weight);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_survive_saving_and_lead_to_code),
        cmocka_unit_test(latencies_fall_in_their_buckets),
        cmocka_unit_test(sampled_loads_give_a_divisor_and_no_stride),
        cmocka_unit_test(time_is_sliced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
