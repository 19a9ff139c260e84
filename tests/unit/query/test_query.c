#include <inttypes.h>

#include "check.h"
#include "drilltop/query/annotation.h"
#include "drilltop/query/calltree.h"
#include "drilltop/query/hotspots.h"
#include "store/script.h"

static int make_run(void **state)
{
    Script *script = script_new(UINT64_C(1) << 20, 0);
    const Task server = script_task(10, "server");
    Task worker = server;
    worker.serial++;
    worker.tid = 11;
    worker.thread_name = "worker";
    Task reborn = script_task(10, "cron");
    reborn.start_ns = 2;
    reborn.cgroup = "/system.slice/cron";
    const struct {
        const Task *task;
        uint64_t weight;
        const char *stack;
    } samples[] = {
        {&server, 40, "main;walk;walk;walk;lib:copy"},
        {&server, 20, "main;walk;hash+mix"},
        {&worker, 15, "main;hash"},
        {&worker, 5, "…;lib:?"},
        {&reborn, 8, "main;lib:copy"},
        {&reborn, 2, "main"},
    };
    for (uint32_t i = 0; i < G_N_ELEMENTS(samples); i++)
        script_sample(script, (Sample){script_ns(i * 100), samples[i].weight, i % 2},
                      samples[i].task, samples[i].stack);
    writer_add_losses(script->writer, script->profile, script_ns(250), (Losses){3, 4});
    writer_flush(script->writer);
    *state = script;
    return 0;
}

static int free_run(void **state)
{
    script_free(*state);
    return 0;
}

static Tally *tally_of(const Script *script, TimeRange window, Filter filter)
{
    return tally_new(script->store, &(Query){store_profile(script->store, 0), window, filter});
}

static char *describe_rows(const Tally *tally, GroupBy group)
{
    g_autoptr(GArray) rows = hotspots_list(tally, group);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        g_string_append_printf(text, "%s=%" PRIu64 "/%" PRIu64 " ", row->name, row->self,
                               row->total);
    }
    return g_strchomp(g_string_free(text, FALSE));
}

static void assert_rows(const Tally *tally, GroupBy group, const char *expected)
{
    g_autofree char *text = describe_rows(tally, group);
    assert_string_equal(text, expected);
}

/* Frees the tree. Each node reads as its depth in dots, its name and its total. */
static void assert_tree(CallTree *tree, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t at = CALL_ROOT;
    do {
        const CallNode *node = &tree->nodes[at];
        g_string_append_printf(text, "%.*s%s=%" PRIu64 " ", (int)node->depth, "........",
                               node->name, node->total);
    } while ((at = calltree_next(tree, at, true)) != CALL_NONE);
    calltree_free(tree);
    assert_string_equal(g_strchomp(text->str), expected);
}

static void each_grouping_has_the_known_sums(void **state)
{
    g_autoptr(Tally) tally = tally_of(*state, TIME_RANGE_ALL, FILTER_NONE);
    assert_rows(tally, GROUP_FUNCTION,
                "copy=48/48 mix=20/20 hash=15/35 lib.so+0x1a40=5/5 main=2/85 walk=0/60 "
                "[truncated]=0/5");
    assert_rows(tally, GROUP_MODULE, "lib.so=53/53 app=37/85");
    assert_rows(tally, GROUP_PROCESS, "server=80/80 cron=10/10");
    assert_rows(tally, GROUP_THREAD, "server=60/60 worker=20/20 cron=10/10");
    assert_rows(tally, GROUP_CPU, "0=63/63 1=27/27");
    assert_rows(tally, GROUP_CGROUP, "/=80/80 /system.slice/cron=10/10");
}

static void a_tally_says_what_it_rests_on(void **state)
{
    g_autoptr(Tally) tally = tally_of(*state, TIME_RANGE_ALL, FILTER_NONE);
    assert_memory_equal(tally_totals(tally), (&(TallyTotals){90, 6, 1, {3, 4}}),
                        sizeof(TallyTotals));
    assert_true(tally_find_function(tally, "walk", NULL)->recursive);
    assert_false(tally_find_function(tally, "hash", "app")->recursive);
    assert_true(tally_find_function(tally, "mix", NULL)->inlined);
    assert_null(tally_find_function(tally, "hash", "lib.so"));
    const MissingNames *missing = tally_missing_names(tally, 0);
    assert_string_equal(missing->module, "lib.so");
    assert_int_equal(missing->weight, 5);
    assert_non_null(strstr(missing->advice, "--debug-dir"));
    assert_null(tally_missing_names(tally, 1));

    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
    assert_string_equal(g_array_index(rows, Hotspot, 0).task->process_name, "server");
    assert_true(g_array_index(rows, Hotspot, 0).shared);
    assert_false(g_array_index(rows, Hotspot, 1).shared);

    g_autoptr(Tally) window = tally_of(*state, script_range(100, 200), FILTER_NONE);
    assert_memory_equal(tally_totals(window), (&(TallyTotals){20, 1, 0, {0, 0}}),
                        sizeof(TallyTotals));
}

static void narrowing_to_a_row_keeps_its_weight(void **state)
{
    const GroupBy groups[] = {GROUP_FUNCTION, GROUP_MODULE, GROUP_PROCESS,
                              GROUP_THREAD,   GROUP_CPU,    GROUP_CGROUP};
    g_autoptr(Tally) tally = tally_of(*state, TIME_RANGE_ALL, FILTER_NONE);
    for (size_t each = 0; each < G_N_ELEMENTS(groups); each++) {
        const GroupBy group = groups[each];
        g_autoptr(GArray) rows = hotspots_list(tally, group);
        for (guint i = 0; i < rows->len; i++) {
            const Hotspot *row = &g_array_index(rows, Hotspot, i);
            Filter filter = FILTER_NONE;
            hotspot_narrow(row, group, &filter);
            g_autoptr(Tally) narrow = tally_of(*state, TIME_RANGE_ALL, filter);
            assert_int_equal(tally_totals(narrow)->weight,
                             row->function != NULL ? row->total : row->self);
        }
    }
    Filter by_name = FILTER_NONE;
    by_name.comm = "wor*";
    g_autoptr(Tally) workers = tally_of(*state, TIME_RANGE_ALL, by_name);
    assert_rows(workers, GROUP_THREAD, "worker=20/20");
}

static void trees_have_the_known_shapes(void **state)
{
    g_autoptr(Tally) tally = tally_of(*state, TIME_RANGE_ALL, FILTER_NONE);
    assert_tree(calltree_top_down(tally, false),
                "all=90 .main=85 ..walk=60 ...walk=40 ....walk=40 .....copy=40 ...hash=20 "
                "....mix=20 ..hash=15 ..copy=8 .[truncated]=5 ..lib.so+0x1a40=5");
    const Function *walk = tally_find_function(tally, "walk", NULL);
    assert_tree(calltree_callers(tally, walk), "walk=60 .walk=40 ..walk=40 ...main=40 .main=20");
    assert_tree(calltree_callees(tally, walk),
                "walk=60 .walk=40 ..walk=40 ...copy=40 .hash=20 ..mix=20");

    g_autoptr(Tally) late = tally_of(*state, script_range(200, 600), FILTER_NONE);
    assert_tree(calltree_top_down(late, true),
                "all=30 .server=20 ..main=15 ...hash=15 ..[truncated]=5 ...lib.so+0x1a40=5 "
                ".cron=10 ..main=10 ...copy=8");
    assert_tree(calltree_bottom_up(late, UINT32_MAX), "all=30 .hash=15 ..main=15 .copy=8 ..main=8 "
                                                      ".lib.so+0x1a40=5 ..[truncated]=5 .main=2");
}

static void the_critical_path_ends_where_the_time_is_spent(void **state)
{
    g_autoptr(Tally) tally = tally_of(*state, TIME_RANGE_ALL, FILTER_NONE);
    g_autoptr(CallTree) tree = calltree_top_down(tally, false);
    g_autoptr(GArray) path = calltree_critical_path(tree);
    const char *const expected[] = {"main", "walk", "walk", "walk", "copy"};
    assert_int_equal(path->len, G_N_ELEMENTS(expected));
    for (guint i = 0; i < path->len; i++)
        assert_string_equal(tree->nodes[g_array_index(path, uint32_t, i)].name, expected[i]);
}

static void a_function_goes_back_to_time(void **state)
{
    const Script *script = *state;
    Query query = {store_profile(script->store, 0), {0}, FILTER_NONE};
    query.filter.function = "hash";
    const uint64_t edges_ns[] = {script_ns(0), script_ns(100), script_ns(200), script_ns(900)};
    uint64_t weights[3];
    query_timeline(script->store, &query, edges_ns, 3, weights);
    assert_memory_equal(weights, ((uint64_t[]){0, 20, 15}), sizeof weights);
}

static void a_span_is_cut_to_the_window(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(UINT64_C(1) << 20, 0);
    const Task task = script_task(1, "app");
    const Sample wait = {
        .time_ns = script_ns(1000), .weight = 900, .span_ns = 3 * NS_PER_S, .thinned = true};
    script_sample(script, wait, &task, "main;wait");
    writer_flush(script->writer);

    Query query = {store_profile(script->store, 0), script_range(2000, 2500), FILTER_NONE};
    g_autoptr(Tally) inside = tally_new(script->store, &query);
    assert_rows(inside, GROUP_FUNCTION, "wait=150/150 main=0/150");
    assert_int_equal(tally_totals(inside)->thinned, 1);
    const uint64_t edges_ns[] = {script_ns(0), script_ns(1500), script_ns(2000), script_ns(3000)};
    uint64_t weights[3];
    query_timeline(script->store, &query, edges_ns, 3, weights);
    assert_memory_equal(weights, ((uint64_t[]){150, 150, 300}), sizeof weights);

    filter_add_label(&query.filter, (LabelFilter){"absent", "*", true});
    g_autoptr(Tally) filtered = tally_new(script->store, &query);
    assert_int_equal(tally_totals(filtered)->samples, 0);
}

static void add_rows(GHashTable *sums, const Script *script, TimeRange window, int64_t sign)
{
    g_autoptr(Tally) tally = tally_of(script, window, FILTER_NONE);
    g_autoptr(GArray) rows = hotspots_list(tally, GROUP_FUNCTION);
    for (guint i = 0; i < rows->len; i++) {
        const Hotspot *row = &g_array_index(rows, Hotspot, i);
        const int64_t both = (int64_t)(row->self << 32 | row->total);
        const intptr_t sum = (intptr_t)g_hash_table_lookup(sums, row->name) + sign * both;
        g_hash_table_insert(sums, g_strdup(row->name), (gpointer)sum);
    }
}

static void adjacent_windows_add_up_across_segments(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(1, 0);
    GRand *random = g_rand_new_with_seed(5);
    for (uint64_t ms = 0; ms < 4000; ms++) {
        g_autoptr(GString) stack = g_string_new("main");
        for (int32_t depth = g_rand_int_range(random, 0, 9); depth > 0; depth--)
            g_string_append_printf(stack, ";f%d", g_rand_int_range(random, 0, 12));
        const Task task = script_task(g_rand_int_range(random, 1, 9), "app");
        script_sample(script, (Sample){script_ns(ms), 1 + ms % 7, 0}, &task, stack->str);
    }
    writer_flush(script->writer);
    for (size_t round = 0; round < 10; round++) {
        const uint64_t middle = (uint64_t)g_rand_int_range(random, 100, 3900);
        g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        add_rows(sums, script, script_range(50, middle), 1);
        add_rows(sums, script, script_range(middle, 3950), 1);
        add_rows(sums, script, script_range(50, 3950), -1);
        assert_int_equal(g_hash_table_size(sums), 13);
        g_autoptr(GList) values = g_hash_table_get_values(sums);
        for (const GList *value = values; value != NULL; value = value->next)
            assert_null(value->data);
    }
    g_rand_free(random);
}

static void a_stack_past_the_limit_is_truncated_at_its_root(void **state G_GNUC_UNUSED)
{
    g_autoptr(Script) script = script_new(UINT64_C(1) << 20, 0);
    g_autoptr(GString) stack = g_string_new("main");
    for (size_t i = 0; i < STACK_MAX_DEPTH; i++)
        g_string_append(stack, ";dive");
    const Task task = script_task(1, "app");
    script_sample(script, (Sample){script_ns(0), 3, 0}, &task, stack->str);
    writer_flush(script->writer);
    g_autoptr(Tally) tally = tally_of(script, TIME_RANGE_ALL, FILTER_NONE);
    assert_rows(tally, GROUP_FUNCTION, "dive=3/3 [truncated]=0/3");
    assert_int_equal(tally_totals(tally)->truncated, 1);
}

static void skid_follows_the_description_and_not_the_name(void **state G_GNUC_UNUSED)
{
    assert_non_null(annotation_skid(&(Profile){"heap-walks", "cycles"}));
    assert_null(annotation_skid(&(Profile){"stalls", "schedstat"}));
    assert_null(annotation_skid(&(Profile){"entries", "uprobe", .traits = PROFILE_COUNTS_CALLS}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_grouping_has_the_known_sums),
        cmocka_unit_test(a_tally_says_what_it_rests_on),
        cmocka_unit_test(narrowing_to_a_row_keeps_its_weight),
        cmocka_unit_test(trees_have_the_known_shapes),
        cmocka_unit_test(the_critical_path_ends_where_the_time_is_spent),
        cmocka_unit_test(a_function_goes_back_to_time),
        cmocka_unit_test(a_span_is_cut_to_the_window),
        cmocka_unit_test(skid_follows_the_description_and_not_the_name),
        cmocka_unit_test(adjacent_windows_add_up_across_segments),
        cmocka_unit_test(a_stack_past_the_limit_is_truncated_at_its_root),
    };
    return cmocka_run_group_tests(tests, make_run, free_run);
}
