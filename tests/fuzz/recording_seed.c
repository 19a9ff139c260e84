#include "recording_seed.h"

#include <elf.h>
#include <math.h>

#include "drilltop/model/data.h"
#include "drilltop/model/heap.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "known_profile.h"
#include "sandbox.h"
#include "store/format/page.h"

#define START_NS (1000 * NS_PER_S)
#define START_WALL_NS (INT64_C(1700000000) * (int64_t)NS_PER_S)
/* Long enough that the writer starts a second segment. */
#define INTERVAL_NS (20 * NS_PER_S)
#define INTERVALS 40
#define INDEXED_PAGES 10
#define BUNDLED_SEGMENTS 8
#define LEAF 0x1000

enum {
    CPU,
    FAULTS,
    BLOCKED,
    ALLOCATED,
    LIVE,
    PEAK,
};

static const struct {
    const char *name;
    Unit unit;
} profiles[] = {
    [CPU] = {"cpu", UNIT_NANOSECONDS},
    [FAULTS] = {"faults", UNIT_COUNT},
    [BLOCKED] = {"blocked", UNIT_NANOSECONDS},
    [ALLOCATED] = {"heap.allocated", UNIT_BYTES},
    [LIVE] = {"heap.live", UNIT_BYTES},
    [PEAK] = {"heap.peak", UNIT_BYTES},
    {"heap.allocations", UNIT_COUNT},
    {"heap.temporary", UNIT_COUNT},
    {"heap.leaked", UNIT_BYTES},
    {"heap.retained", UNIT_BYTES},
};
static const Metric busy = {"cpu.busy", "CPU", "cpu", UNIT_PERCENT, 1};
static const Metric heat = {"sensor.a.b", "Heat", "cpu", UNIT_CELSIUS, 0, 5, 80, 95};
static const Module app = {1, MODULE_FILE, "/bin/app", "aa11"};
static const Module kernel = {2, MODULE_KERNEL, "[kernel]", ""};
static const Task task = {1, 7, 8, START_NS, "app", "pool", "/web.service", "www", "app -v"};
static const Location locations[] = {
    {&kernel, 0xff00}, {&app, LEAF + 2}, {&app, 0x2000}, {&app, 0x4000}};
#define CODE_LOCATIONS 3 /* the last is a variable */
static const SourceFrame levels[] = {{"work", "/src/a.c", 9}, {"step", "/src/a.c", 2}};

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *writer)
{
    static const SourceFrame root = {"main", "/src/a.c", 20};
    static const SourceFrame variable = {"table"};
    static const Naming namings[G_N_ELEMENTS(locations)] = {
        {NAME_KERNEL_HIDDEN, "[ext4]"},
        {NAME_FOUND, NULL, LEAF, 9, levels, 2},
        {NAME_FOUND, NULL, 0x1ff0, 64, &root, 1},
        {NAME_FOUND, NULL, 0x4000, 4096, &variable, 1},
    };
    writer_name_frame(writer, frame, &namings[stack->locations + index - locations]);
}

static void add_profiles(Writer *writer)
{
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        Profile profile = known_profile(profiles[i].name, "made up", profiles[i].unit);
        profile.frequency_hz = i == CPU ? 99 : 0;
        profile.exact = i >= ALLOCATED;
        if (i == FAULTS)
            profile_add_data_labels(&profile, true);
        if (i == BLOCKED) {
            profile_add_label(&profile, &(ProfileLabel){"peer", LABEL_TASK});
            profile_add_label(&profile, &(ProfileLabel){"origin", LABEL_STACK});
        }
        writer_add_profile(writer, &profile);
    }
}

static void add_sample(Writer *writer, uint32_t profile, Sample sample, uint32_t depth)
{
    sample.task = &task;
    sample.stack = (Stack){locations + CODE_LOCATIONS - depth, depth, depth == 1};
    writer_add_sample(writer, profile, &sample, name_frame, writer);
}

static void add_samples(Writer *writer, uint64_t time_ns)
{
    for (uint32_t depth = 1; depth <= 3; depth++)
        add_sample(writer, CPU, (Sample){time_ns + depth * NS_PER_MS, NS_PER_S, depth}, depth);
    const Stack object = {locations + CODE_LOCATIONS, 1};
    for (uint64_t i = 0; i < 3; i++) {
        const SampleLabel labels[] = {
            {"fault", .string = "minor"},       {ADDRESS_LABEL, .number = 0x4000 + 64 * i},
            {ACCESS_LABEL, .string = "load"},   {LEVEL_LABEL, .string = "L2"},
            {REGION_LABEL, .string = "global"}, {LATENCY_LABEL, .number = 40},
            {OBJECT_LABEL, .stack = &object},
        };
        add_sample(writer, FAULTS,
                   (Sample){time_ns + i * NS_PER_MS, 1, .labels = labels, G_N_ELEMENTS(labels)}, 2);
    }
    const SampleLabel wait[] = {{"reason", .string = "disk"},
                                {"peer", .task = &task},
                                {"origin", .stack = &(Stack){locations + 1, 2}}};
    add_sample(writer, BLOCKED,
               (Sample){time_ns, NS_PER_S, .span_ns = NS_PER_S, .labels = wait, G_N_ELEMENTS(wait)},
               3);
    /* An allocation has the first two, and its release all three. */
    const SampleLabel block[] = {{SIZE_LABEL, .number = 64},
                                 {COHORT_LABEL, .number = time_ns},
                                 {ENTRY_LABEL, .string = ENTRY_NAMES[ENTRY_RELEASE]}};
    add_sample(writer, ALLOCATED, (Sample){time_ns, 64, .labels = block, 2}, 2);
    add_sample(writer, LIVE, (Sample){time_ns, 64, .labels = block, 2}, 2);
    add_sample(writer, LIVE, (Sample){time_ns + NS_PER_S, 16, .labels = block, 3}, 0);
    const SampleLabel peak[] = {{ENTRY_LABEL, .string = ENTRY_NAMES[ENTRY_PEAK]},
                                {PEAK_LABEL, .number = 96}};
    add_sample(writer, PEAK, (Sample){time_ns, .span_ns = NS_PER_S, .labels = peak, 2}, 0);
    writer_add_losses(writer, CPU, time_ns, (Losses){2, 1});
    writer_add_usage(writer, &(Usage){{time_ns, time_ns}, .flags = USAGE_KEYFRAME}, &task);
    writer_add_usage(
        writer, &(Usage){{time_ns, time_ns + NS_PER_S}, {9, 8, 7, 6, 5}, 4096, 8192, 2}, &task);
}

/* A loop around a jump through a table and a call. */
static void add_code(Writer *writer)
{
    g_autoptr(Code) code = code_new(app.build_id, EM_X86_64, LEAF);
    g_byte_array_append(code->bytes, (const uint8_t *)"\xff\xe0\xe8\x00\x01\x00\x00\xeb\xf7", 9);
    g_array_append_vals(code->levels, levels, G_N_ELEMENTS(levels));
    g_array_append_vals(code->rows, &(CodeRow){2, 0, G_N_ELEMENTS(levels)}, 1);
    g_array_append_vals(code->targets, &(CodeTarget){LEAF + 0x107, "puts", LEAF + 0x100, 32}, 1);
    g_array_append_vals(code->cases, &(uint32_t){2}, 1);
    g_array_append_vals(code->switches, &(CodeSwitch){0, 0, 1}, 1);
    g_array_append_vals(code->stamps, &(SourceStamp){levels[0].file, 1, true}, 1);
    writer_add_code(writer, code);
}

/* They make merged rollups, and scatter the page that is open so that it gets a copy. */
static void add_segments(Writer *writer, uint64_t time_ns)
{
    while (writer_segment(writer) < BUNDLED_SEGMENTS) {
        add_sample(writer, CPU, (Sample){time_ns, NS_PER_MS}, 2);
        writer_start_afresh(writer);
        writer_flush(writer);
    }
}

/* Pages of metrics are what brings on an index in the fewest bytes. Returns when they end. */
static uint64_t add_pages(Writer *writer, uint64_t time_ns)
{
    for (uint32_t row = 1; row <= INDEXED_PAGES * PAGE_ROWS; row++, time_ns++) {
        writer_add_readings(writer, (TimeRange){time_ns, time_ns + 1}, &(Reading){&busy, 3}, 1);
        if (row % PAGE_ROWS == 0)
            writer_flush(writer);
    }
    return time_ns;
}

GBytes *recording_seed(bool indexed)
{
    const Run run = {"box", "6.1", "x86_64", "system", 4, INTERVAL_NS, START_NS, START_WALL_NS};
    Recorder *recorder = recorder_open(sandbox_path("seed"), true, NULL);
    Writer *writer = writer_new(&run, 1 << 20, recorder_push_waiting, recorder);
    add_profiles(writer);
    writer_add_notice(writer, &(Notice){"No PMU.", false});
    for (uint64_t i = 0; i < INTERVALS; i++) {
        const uint64_t time_ns = START_NS + i * INTERVAL_NS;
        const bool spike = i == 20 || i == 35;
        const Reading readings[] = {{&busy, spike ? 99 : 3}, {&heat, i % 7 == 0 ? NAN : 50}};
        writer_add_readings(writer, (TimeRange){time_ns, time_ns + INTERVAL_NS}, readings, 2);
        if (spike)
            add_samples(writer, time_ns);
        if (i == 32) {
            writer_set_clock(writer, time_ns, START_WALL_NS);
            writer_flush(writer);
        }
    }
    add_code(writer);
    writer_report_progress(writer, writer_add_collector(writer), START_NS + INTERVAL_NS);
    writer_report_named(writer, START_NS + INTERVAL_NS);
    writer_flush(writer);
    const uint64_t end_ns = START_NS + INTERVALS * INTERVAL_NS;
    if (indexed)
        add_segments(writer, end_ns - NS_PER_S);
    writer_finish(writer, indexed ? add_pages(writer, end_ns) : end_ns);
    writer_free(writer);
    g_assert_true(recorder_close(recorder, NULL));

    char *bytes;
    gsize size_bytes;
    g_assert_true(g_file_get_contents(sandbox_path("seed"), &bytes, &size_bytes, NULL));
    return g_bytes_new_take(bytes, size_bytes);
}
