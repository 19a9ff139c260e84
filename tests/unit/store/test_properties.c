/*
 * Seeded runs with every column and kind of profile, against the list of what was written. The
 * profiles that queries work out for the heap have the same tests in test_heap_ledger.c.
 */
#include <glib/gstdio.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "drilltop/query/cut.h"
#include "drilltop/query/tally.h"
#include "script.h"

#define SEEDS 4
#define TICKS 150
#define TICK_MS UINT64_C(1000) /* so that a run is longer than a slice that is copied at once */
#define PROCESSES 6
#define ROUNDS 6

enum {
    PLAIN,
    SPANNED,
    LABELLED,
    EXTREME,
    PROFILE_COUNT
};

enum {
    KIND,
    PATH,
    ID,
    PEER,
    ORIGIN
};

static const Profile PROFILES[] = {
    [SPANNED] = {"blocked", "context-switches", UNIT_NANOSECONDS},
    [LABELLED] = {"requests", "made up", UNIT_COUNT, 999,
                  .labels = {{"kind", LABEL_STRING, LABEL_FEW_VALUES},
                             {"path", LABEL_STRING},
                             {"id", LABEL_NUMBER},
                             {"peer", LABEL_TASK},
                             {"origin", LABEL_STACK}}},
    [EXTREME] = {"calls", "hooks", UNIT_COUNT, 0, true},
};
static const Module MODULES[] = {{1, MODULE_FILE, "/bin/\xff", "aa11"},
                                 {2, MODULE_KERNEL, "[kernel]", ""},
                                 {3, MODULE_JIT, "[jit]", ""}};
static const Metric METRICS[] = {{"cpu.busy", "Busy", "cpu", UNIT_PERCENT, 1},
                                 {"mem.used", "Used", "faults", UNIT_BYTES},
                                 {"sensor.a.b", "B", "cpu", UNIT_VOLTS, 3, 1, 2, 3}};

typedef struct {
    Script *script;
    GRand *random;
    Store *file;
    GString *written[PROFILE_COUNT];
    GString *usage;
    GString *losses;
    double values[G_N_ELEMENTS(METRICS)][TICKS];
} Trial;

static uint32_t below(const Trial *trial, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(trial->random, 0, (int32_t)limit);
}

/* Of any width up to `bits`, so that every length of varint occurs. */
static uint64_t any_width(const Trial *trial, uint32_t bits)
{
    const uint64_t all = (uint64_t)g_rand_int(trial->random) << 32 | g_rand_int(trial->random);
    return all >> (63 - below(trial, bits));
}

static Task process_task(uint32_t process)
{
    static const char *const names[PROCESSES] = {"a", "b) R 1\n(", "\x1b[31m", "", "é", "\xc3"};
    const char *name = names[process];
    return (Task){process + 1,
                  (int32_t)process + 1,
                  (int32_t)process + 100,
                  process + 1,
                  name,
                  name,
                  "/app",
                  "root",
                  "run --it"};
}

static void print_task(GString *out, const Task *task)
{
    g_string_append_printf(out, "%d %d %" PRIu64 " %s %s %s %s %s", task->pid, task->tid,
                           task->start_ns, task->process_name, task->thread_name, task->cgroup,
                           task->user, task->command);
}

static void print_sample(GString *out, const Sample *sample, const Task *task)
{
    g_string_append_printf(out, "\t%" PRIu64 " %" PRIu64 " %u %d %" PRIu64 " ", sample->time_ns,
                           sample->weight, sample->cpu, sample->thinned, sample->span_ns);
    print_task(out, task);
}

static void print_location(GString *out, const Module *module, uint64_t address, uint32_t line)
{
    g_string_append_printf(out, " %d%s%s+%" PRIx64 ":%u", module->kind, module->path,
                           module->build_id, address, line);
}

static uint32_t line_of(uint64_t address)
{
    return (uint32_t)(address % 1000);
}

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *writer)
{
    const uint32_t line = line_of(stack->locations[index].address);
    g_autofree char *function = g_strdup_printf("f%u", line % 7);
    const SourceFrame levels[] = {{function, "a.c", 1}, {"inlined", "a.h", line}};
    writer_name_frame(writer, frame, &(Naming){NAME_FOUND, .frames = levels, .frame_count = 2});
}

static Sample random_sample(const Trial *trial, uint32_t profile, uint64_t tick)
{
    Sample sample = {script_ns(tick * TICK_MS) + below(trial, 1000 * TICK_MS) * NS_PER_US,
                     any_width(trial, 40), below(trial, 4), below(trial, 2) == 0};
    if (profile == SPANNED)
        sample.span_ns =
            MIN(below(trial, 5000000) * NS_PER_US, script_ns(TICKS * TICK_MS) - sample.time_ns);
    if (profile == EXTREME) {
        sample.weight = below(trial, 4) == 0 ? UINT64_MAX : any_width(trial, 64);
        sample.cpu = below(trial, 2) == 0 ? SAMPLE_NO_CPU : (uint32_t)any_width(trial, 32);
    }
    return sample;
}

#define MAX_DEPTH 6

/* Also prints it. */
static Stack random_stack(const Trial *trial, uint32_t profile, Location locations[MAX_DEPTH])
{
    const Stack stack = {locations, 1 + below(trial, MAX_DEPTH), below(trial, 9) == 0};
    GString *out = trial->written[profile];
    for (uint32_t i = 0; i < stack.depth; i++) {
        locations[i] = (Location){&MODULES[below(trial, G_N_ELEMENTS(MODULES))],
                                  any_width(trial, profile == EXTREME ? 64 : 5)};
        print_location(out, locations[i].module, locations[i].address,
                       line_of(locations[i].address));
    }
    g_string_append_printf(out, " %u %d", stack.depth, stack.truncated);
    return stack;
}

static void add_labelled(const Trial *trial, Sample sample)
{
    static const char *const KINDS[] = {"", "get", "\x1b[31m\xff"};
    g_autofree char *path = g_strdup_printf("/srv/%u", below(trial, 200));
    const Task peer = process_task(below(trial, PROCESSES));
    SampleLabel labels[] = {
        [KIND] = {"kind", .string = KINDS[below(trial, G_N_ELEMENTS(KINDS))]},
        [PATH] = {"path", .string = path},
        [ID] = {"id", .number = any_width(trial, 64)},
        [PEER] = {"peer", .task = below(trial, 4) > 0 ? &peer : NULL},
        [ORIGIN] = {"origin"},
    };
    GString *out = trial->written[LABELLED];
    g_string_append_printf(out, " %s %s %" PRIu64 " ", labels[KIND].string, path,
                           labels[ID].number);
    if (labels[PEER].task != NULL)
        print_task(out, &peer);
    Location locations[MAX_DEPTH];
    Stack origin;
    if (below(trial, 4) > 0) {
        origin = random_stack(trial, LABELLED, locations);
        labels[ORIGIN].stack = &origin;
    }
    sample.labels = labels;
    sample.label_count = G_N_ELEMENTS(labels);
    writer_add_sample(trial->script->writer, LABELLED, &sample, name_frame, trial->script->writer);
}

static void add_sample(const Trial *trial, uint32_t profile, uint64_t tick)
{
    Sample sample = random_sample(trial, profile, tick);
    const Task task = process_task(below(trial, PROCESSES));
    print_sample(trial->written[profile], &sample, &task);
    Location locations[MAX_DEPTH];
    sample.task = &task;
    sample.stack = random_stack(trial, profile, locations);
    if (profile == LABELLED)
        add_labelled(trial, sample);
    else
        writer_add_sample(trial->script->writer, profile, &sample, name_frame,
                          trial->script->writer);
}

static void print_usage(const Usage *usage, const Task *task, void *out)
{
    g_string_append_printf(out, "\n%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRIu64 " %u %u ",
                           usage->range.from_ns, usage->range.to_ns, usage->growth_bytes,
                           usage->rss_bytes, usage->threads, usage->flags);
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        g_string_append_printf(out, "%" PRIu64 " ", usage->amounts[i]);
    print_task(out, task);
}

/* A keyframe every 40 ticks, and between them a stretch for some of the processes. */
static void add_usage(const Trial *trial, uint64_t tick)
{
    const bool keyframe = tick % 40 == 0;
    for (uint32_t process = 0; process < PROCESSES; process++) {
        if (!keyframe && below(trial, 2) == 0)
            continue;
        Usage usage = {script_range(tick * TICK_MS, (tick + !keyframe) * TICK_MS),
                       .rss_bytes = (any_width(trial, 20) + 4096) * 1024,
                       .threads = 1 + below(trial, 99),
                       .flags = keyframe && process == 0 ? USAGE_KEYFRAME : 0};
        for (size_t i = 0; i < AMOUNT_COUNT && !keyframe; i++)
            usage.amounts[i] = any_width(trial, 40);
        usage.growth_bytes = keyframe ? 0 : ((int64_t)below(trial, 2000) - 1000) * 1024;
        const Task task = process_task(process);
        print_usage(&usage, &task, trial->usage);
        writer_add_usage(trial->script->writer, &usage, &task);
    }
}

static void print_loss(uint64_t time_ns, Losses losses, void *out)
{
    g_string_append_printf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", time_ns, losses.lost,
                           losses.throttled);
}

static void add_tick(Trial *trial, uint64_t tick)
{
    Writer *writer = trial->script->writer;
    add_usage(trial, tick);
    for (uint32_t count = below(trial, 16); count > 0; count--)
        add_sample(trial, below(trial, PROFILE_COUNT), tick);
    const uint64_t time_ns = script_ns(tick * TICK_MS + below(trial, TICK_MS));
    const Losses losses = {any_width(trial, 40), any_width(trial, 40)};
    print_loss(time_ns, losses, trial->losses);
    writer_add_losses(writer, PLAIN, time_ns, losses);
    if (below(trial, 20) == 0)
        writer_set_clock(writer, time_ns,
                         SCRIPT_WALL_NS + (int64_t)(below(trial, 99999) * NS_PER_S));

    Reading readings[G_N_ELEMENTS(METRICS)];
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        const double value = ((double)any_width(trial, 44) - 500) / pow(10, METRICS[i].decimals);
        trial->values[i][tick] = below(trial, 8) == 0 ? NAN : value;
        readings[i] = (Reading){&METRICS[i], trial->values[i][tick]};
    }
    writer_add_readings(writer, script_range(tick * TICK_MS, (tick + 1) * TICK_MS), readings,
                        G_N_ELEMENTS(readings));
    if (below(trial, 3) == 0)
        writer_flush(writer);
}

static Store *open_and_unlink(char *path)
{
    Store *store = store_open(path, NULL);
    assert_non_null(store);
    g_unlink(path);
    g_free(path);
    return store;
}

static int run_trials(void **state)
{
    Trial *trials = *state = g_new0(Trial, SEEDS);
    for (uint32_t seed = 0; seed < SEEDS; seed++) {
        Trial *trial = &trials[seed];
        /* Half of them have many segments. */
        trial->script = script_new(seed % 2 == 0 ? 1 : 64 << 20, 0);
        trial->random = g_rand_new_with_seed(seed);
        trial->usage = g_string_new(NULL);
        trial->losses = g_string_new(NULL);
        for (uint32_t profile = 0; profile < PROFILE_COUNT; profile++) {
            trial->written[profile] = g_string_new(NULL);
            if (profile != PLAIN)
                writer_add_profile(trial->script->writer, &PROFILES[profile]);
        }
        for (uint64_t tick = 0; tick < TICKS; tick++)
            add_tick(trial, tick);
        writer_finish(trial->script->writer, script_ns(TICKS * TICK_MS));
        trial->file = open_and_unlink(script_write_file(trial->script));
    }
    return 0;
}

static int free_trials(void **state)
{
    for (Trial *trial = *state; trial < (Trial *)*state + SEEDS; trial++) {
        script_free(trial->script);
        store_free(trial->file);
        g_rand_free(trial->random);
        g_string_free(trial->usage, true);
        g_string_free(trial->losses, true);
        for (uint32_t profile = 0; profile < PROFILE_COUNT; profile++)
            g_string_free(trial->written[profile], true);
    }
    g_free(*state);
    return 0;
}

typedef struct {
    GString *out;
    TimeRange window;
    int32_t pid;
    bool labelled;
    const Dictionary *dictionary;
} Dump;

static void begin_dump(const Dictionary *dictionary, void *dump)
{
    ((Dump *)dump)->dictionary = dictionary;
}

static void print_frame(GString *out, const Frame *frame)
{
    assert_int_equal(frame->naming.frame_count, 2);
    print_location(out, frame->module, frame->address, frame->naming.frames[1].line);
}

static void dump_stack(const Dump *dump, uint64_t node)
{
    const StackNode *nodes = dictionary_stacks(dump->dictionary);
    uint32_t depth = 0;
    for (; node >= STACK_FIRST; node = nodes[node].parent, depth++)
        print_frame(dump->out, dictionary_frame(dump->dictionary, nodes[node].frame));
    g_string_append_printf(dump->out, " %u %d", depth, node == STACK_TRUNCATED);
}

static void dump_labels(const Dump *dump, const uint64_t *const *labels, size_t index)
{
    g_string_append_printf(
        dump->out, " %s %s %" PRIu64 " ", dictionary_string(dump->dictionary, labels[KIND][index]),
        dictionary_string(dump->dictionary, labels[PATH][index]), labels[ID][index]);
    if (labels[PEER][index] != 0) {
        const Task *peer = dictionary_task(dump->dictionary, (uint32_t)labels[PEER][index]);
        /* A cut to one process tells nothing of another. */
        if (dump->pid != FILTER_ANY && peer->pid != dump->pid)
            return;
        print_task(dump->out, peer);
    }
    if (labels[ORIGIN][index] != 0)
        dump_stack(dump, labels[ORIGIN][index]);
}

static void dump_block(const SampleBlock *block, void *user)
{
    const Dump *dump = user;
    for (size_t i = 0; i < block->count; i++) {
        const Sample sample = sample_at(block, i);
        const Task *task = dictionary_task(dump->dictionary, (uint32_t)block->task[i]);
        if (!range_contains(dump->window, sample.time_ns) ||
            (dump->pid != FILTER_ANY && task->pid != dump->pid))
            continue;
        print_sample(dump->out, &sample, task);
        dump_stack(dump, block->stack[i]);
        if (dump->labelled)
            dump_labels(dump, block->labels, i);
    }
}

static char *dump_rows(Store *store, uint32_t profile, TimeRange window, int32_t pid)
{
    Dump dump = {g_string_new(NULL), window, pid, profile == LABELLED};
    store_scan(store, store_profile(store, profile), window,
               &(SampleVisitor){begin_dump, dump_block, NULL}, &dump);
    return g_string_free(dump.out, false);
}

static void assert_holds_what_was_written(const Trial *trial, Store *store)
{
    for (uint32_t profile = 0; profile < PROFILE_COUNT; profile++) {
        g_autofree char *rows = dump_rows(store, profile, TIME_RANGE_ALL, FILTER_ANY);
        assert_string_equal(rows, trial->written[profile]->str);
    }
    g_autoptr(GString) usage = g_string_new(NULL);
    store_each_usage(store, TIME_RANGE_ALL, print_usage, usage);
    assert_string_equal(usage->str, trial->usage->str);
    g_autoptr(GString) losses = g_string_new(NULL);
    store_each_loss(store, store_profile(store, PLAIN), TIME_RANGE_ALL, print_loss, losses);
    assert_string_equal(losses->str, trial->losses->str);
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        double values[TICKS];
        store_values(store, METRICS[i].name, 0, TICKS, values);
        for (size_t tick = 0; tick < TICKS; tick++)
            assert_true(isnan(trial->values[i][tick]) ? isnan(values[tick])
                                                      : values[tick] == trial->values[i][tick]);
    }
}

static void the_codec_round_trips(void **state)
{
    for (const Trial *trial = *state; trial < (Trial *)*state + SEEDS; trial++) {
        assert_holds_what_was_written(trial, trial->script->store);
        assert_holds_what_was_written(trial, trial->file);
    }
}

static TimeRange random_window(const Trial *trial)
{
    const uint32_t length_us = TICKS * TICK_MS * 1000;
    const uint32_t from_us = below(trial, length_us - 1);
    const uint32_t to_us = from_us + 1 + below(trial, length_us - from_us);
    return (TimeRange){SCRIPT_START_NS + from_us * NS_PER_US, SCRIPT_START_NS + to_us * NS_PER_US};
}

/* What has to add up over windows: for each process, its weights and its usage; then losses. */
typedef struct {
    uint64_t weights[PROCESSES][EXTREME];
    uint64_t amounts[PROCESSES][AMOUNT_COUNT];
    uint64_t all_weights[EXTREME];
    uint64_t lost, throttled;
} Figures;

typedef struct {
    Figures *figures;
    TimeRange window;
} UsageSum;

static void sum_usage(const Usage *usage, const Task *task, void *user)
{
    const UsageSum *sum = user;
    Usage part = *usage;
    if (!usage_cut(&part, sum->window))
        return;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        sum->figures->amounts[task->pid - 1][i] += part.amounts[i];
}

static uint64_t weight_of(Store *store, uint32_t profile, TimeRange window, int32_t pid)
{
    Query query = {store_profile(store, profile), window, FILTER_NONE};
    query.filter.pid = pid;
    g_autoptr(Tally) tally = tally_new(store, &query);
    return tally_totals(tally)->weight;
}

static void add_figures(Figures *figures, Store *store, TimeRange window)
{
    for (uint32_t profile = 0; profile < EXTREME; profile++) {
        figures->all_weights[profile] += weight_of(store, profile, window, FILTER_ANY);
        for (int32_t pid = 1; pid <= PROCESSES; pid++)
            figures->weights[pid - 1][profile] += weight_of(store, profile, window, pid);
    }
    store_each_usage(store, window, sum_usage, &(UsageSum){figures, window});
    const Losses losses = store_losses(store, store_profile(store, PLAIN), window);
    figures->lost += losses.lost;
    figures->throttled += losses.throttled;
}

static void adjacent_windows_add_up_to_their_union(void **state)
{
    for (const Trial *trial = *state; trial < (Trial *)*state + SEEDS; trial++) {
        for (size_t round = 0; round < ROUNDS; round++) {
            const TimeRange whole = round == 0 ? store_span(trial->file) : random_window(trial);
            const uint64_t edge_ns =
                whole.from_ns + any_width(trial, 64) % MAX(range_length_ns(whole), 1);
            Figures parts = {0};
            Figures both = {0};
            add_figures(&parts, trial->file, (TimeRange){whole.from_ns, edge_ns});
            add_figures(&parts, trial->file, (TimeRange){edge_ns, whole.to_ns});
            add_figures(&both, trial->file, whole);
            assert_true(both.lost > 0 || range_length_ns(whole) < 2 * TICK_MS * NS_PER_MS);
            assert_memory_equal(&parts, &both, sizeof both);
        }
    }
}

static void assert_same_metrics(const Store *store, const Store *other, TimeRange window)
{
    const uint64_t edges_ns[] = {window.from_ns, window.to_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        Summary summary;
        Summary others;
        store_summarize(store, METRICS[i].name, edges_ns, 1, &summary);
        store_summarize(other, METRICS[i].name, edges_ns, 1, &others);
        assert_true(isnan(summary.mean)
                        ? isnan(others.mean)
                        : summary.min == others.min && summary.max == others.max &&
                              fabs(summary.mean - others.mean) <= fabs(summary.mean) * 1e-9);
    }
    for (uint64_t time_ns = window.from_ns; time_ns < window.to_ns; time_ns += 70 * NS_PER_MS)
        assert_int_equal(store_wall_ns(store, time_ns), store_wall_ns(other, time_ns));
}

/* The live store is asked as it grows, so that whatever it caches has to be kept up to date. */
static void live_and_replay_agree(void **state)
{
    for (const Trial *trial = *state; trial < (Trial *)*state + SEEDS; trial++) {
        g_autoptr(Store) live = store_new(64 << 20);
        const GPtrArray *chunks = trial->script->chunks;
        for (guint i = 0; i < chunks->len; i++) {
            store_add_chunk(live, chunks->pdata[i]);
            if (below(trial, 40) == 0)
                add_figures(&(Figures){0}, live, TIME_RANGE_ALL);
        }
        for (size_t round = 0; round < ROUNDS; round++) {
            const TimeRange window = round == 0 ? store_span(live) : random_window(trial);
            Figures seen = {0};
            Figures replayed = {0};
            add_figures(&seen, live, window);
            add_figures(&replayed, trial->file, window);
            assert_memory_equal(&seen, &replayed, sizeof seen);
            assert_same_metrics(live, trial->file, window);
        }
    }
}

static int compare_rows(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A cut has chunks of its own, so its rows may come in another order. */
static void assert_same_rows(const char *dump, const char *other_dump)
{
    g_auto(GStrv) rows = g_strsplit(dump, "\t", -1);
    g_auto(GStrv) others = g_strsplit(other_dump, "\t", -1);
    const size_t count = g_strv_length(rows);
    assert_int_equal(count, g_strv_length(others));
    qsort(rows, count, sizeof *rows, compare_rows);
    qsort(others, count, sizeof *others, compare_rows);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(rows[i], others[i]);
}

static void assert_cut_agrees(const Trial *trial, TimeRange window, int32_t pid)
{
    char *path = script_write_file(trial->script);
    assert_true(cut_save(trial->file, &(Cut){window, &pid, pid != FILTER_ANY}, path, true, NULL));
    g_autoptr(Store) cut = open_and_unlink(path);
    assert_true(store_complete(cut));
    const TimeRange span = store_span(cut);
    assert_memory_equal(&span, &window, sizeof span);
    assert_same_metrics(cut, trial->file, window);

    Figures expected = {0};
    Figures found = {0};
    add_figures(&expected, trial->file, window);
    add_figures(&found, cut, TIME_RANGE_ALL);
    for (int32_t other = 1; other <= PROCESSES && pid != FILTER_ANY; other++) {
        if (other == pid) {
            memcpy(expected.all_weights, expected.weights[pid - 1], sizeof expected.all_weights);
        } else {
            memset(expected.weights[other - 1], 0, sizeof expected.weights[0]);
            memset(expected.amounts[other - 1], 0, sizeof expected.amounts[0]);
        }
    }
    assert_memory_equal(&found, &expected, sizeof found);
    /* A span may be split in two, which its sums have shown to do no harm. */
    for (uint32_t profile = 0; profile < PROFILE_COUNT; profile++) {
        g_autofree char *source_rows = dump_rows(trial->file, profile, window, pid);
        g_autofree char *cut_rows = dump_rows(cut, profile, TIME_RANGE_ALL, FILTER_ANY);
        if (profile != SPANNED)
            assert_same_rows(cut_rows, source_rows);
    }
}

static void a_cut_agrees_with_its_source(void **state)
{
    for (const Trial *trial = *state; trial < (Trial *)*state + SEEDS; trial++)
        for (int32_t round = 0; round < ROUNDS; round++)
            assert_cut_agrees(trial, round < 2 ? store_span(trial->file) : random_window(trial),
                              round % 2 == 0 ? FILTER_ANY : 1 + (int32_t)below(trial, PROCESSES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_codec_round_trips),
        cmocka_unit_test(adjacent_windows_add_up_to_their_union),
        cmocka_unit_test(live_and_replay_agree),
        cmocka_unit_test(a_cut_agrees_with_its_source),
    };
    return cmocka_run_group_tests(tests, run_trials, free_trials);
}
