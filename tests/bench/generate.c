/*
 * Usage: generate FILE SAMPLES [CPUS]
 * Writes, through the real writer and recorder, what a busy server would record at the default
 * rate: eight processes of four programs, each with a call tree whose paths follow a power law.
 * Prints the variety of the stacks as JSON.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "drilltop/base/idmap.h"
#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"

#define PROGRAMS 4
#define PROCESSES 8
#define THREADS 16
#define FUNCTIONS 4000 /* in each program */
#define PATHS 100000   /* likewise */
#define TRUNK 24       /* the calls from the root down to where the work is */
#define FUNCTION_BYTES 1024
#define LEAF_ADDRESSES 24
#define MAX_DEPTH 96
#define FREQUENCY_HZ 99
#define OTHER_METRICS 100
#define INTERVAL_NS (250 * NS_PER_MS)
#define SEGMENT_BYTES (UINT64_C(8) << 20)
#define START_NS (1000 * NS_PER_S)
/* The variety of this many samples can be held against that of a real load. */
#define SURVEYED_SAMPLES 20000

typedef struct {
    uint32_t parent;
    uint16_t function;
    uint16_t depth;
} Path;

typedef struct {
    Module module;
    Path paths[PATHS];
} Program;

typedef struct {
    GRand *random;
    Writer *writer;
    Program programs[PROGRAMS];
    Task tasks[PROCESSES][THREADS];
    Location locations[MAX_DEPTH];
    IdMap stacks, paths;
    uint32_t hits[SURVEYED_SAMPLES + 1];
} Server;

/* From 0 to count - 1, with a chance that falls as the rank to the power of -exponent. */
static uint32_t pick_rank(GRand *random, uint32_t count, double exponent)
{
    const double rise = 1 - exponent;
    const double top = pow(count + 1.0, rise);
    return MIN((uint32_t)pow(1 + g_rand_double(random) * (top - 1), 1 / rise) - 1, count - 1);
}

/* Each path extends an earlier, hotter one. Like real code, it calls a few functions most. */
static void grow_program(GRand *random, Program *program, uint32_t number)
{
    program->module = (Module){number + 1, MODULE_FILE,
                               g_intern_string((char[]){'/', 'p', (char)('a' + number), '\0'}), ""};
    program->paths[0] = (Path){0, 0, 1};
    for (uint32_t id = 1; id < PATHS; id++) {
        uint32_t parent =
            id < TRUNK ? id - 1 : (uint32_t)g_rand_int_range(random, TRUNK - 4, (gint32)id);
        while (program->paths[parent].depth == MAX_DEPTH)
            parent = program->paths[parent].parent;
        program->paths[id] = (Path){parent, (uint16_t)pick_rank(random, FUNCTIONS, 0.9),
                                    (uint16_t)(program->paths[parent].depth + 1)};
    }
}

static void name_frame(FrameRef frame, G_GNUC_UNUSED const Stack *stack, uint32_t index, void *user)
{
    Server *server = user;
    const uint64_t address = server->locations[index].address;
    const uint32_t number = (uint32_t)(address / FUNCTION_BYTES);
    char function[64];
    char file[64];
    g_snprintf(function, sizeof function, "unit%u::handle_%x", number % 97, number * 2654435761U);
    g_snprintf(file, sizeof file, "/src/unit%u.cc", number % 97);
    const SourceFrame level = {function, file, (uint32_t)(address / 8 % 3000)};
    const Naming naming = {NAME_FOUND,     NULL,   (uint64_t)number * FUNCTION_BYTES,
                           FUNCTION_BYTES, &level, 1};
    writer_name_frame(server->writer, frame, &naming);
}

static void add_sample(Server *server, uint64_t time_ns, uint32_t cpu, bool survey)
{
    const uint32_t process = pick_rank(server->random, PROCESSES, 1.6);
    const Program *program = &server->programs[process % PROGRAMS];
    const uint32_t leaf = TRUNK + pick_rank(server->random, PATHS - TRUNK, 1.3);
    const uint32_t place = pick_rank(server->random, LEAF_ADDRESSES, 1.1);
    const Stack stack = {server->locations, program->paths[leaf].depth, false};
    uint64_t offset = (uint64_t)place * 8;
    for (uint32_t i = 0, at = leaf; i < stack.depth; i++, at = program->paths[at].parent) {
        const uint64_t function = program->paths[at].function;
        server->locations[i] = (Location){&program->module, function * FUNCTION_BYTES + offset};
        offset = FUNCTION_BYTES / 2 + function % 8 * 8;
    }
    const Task *task = &server->tasks[process][g_rand_int_range(server->random, 0, THREADS)];
    const Sample sample = {time_ns, NS_PER_S / FREQUENCY_HZ, cpu, .task = task, .stack = stack};
    writer_add_sample(server->writer, 0, &sample, name_frame, server);

    idmap_intern(&server->paths, leaf, process % PROGRAMS, 1);
    if (survey)
        server->hits[idmap_intern(&server->stacks, (uint64_t)leaf << 8 | place, process % PROGRAMS,
                                  server->stacks.count + 1)]++;
}

/* The total, each CPU, and others of which half never change. */
static void add_readings(Server *server, TimeRange interval, const GArray *metrics, uint32_t cpus)
{
    g_autofree Reading *readings = g_new(Reading, metrics->len);
    for (guint i = 0; i < metrics->len; i++) {
        const bool moves = i <= cpus || i % 2 == 0;
        readings[i] = (Reading){&g_array_index(metrics, Metric, i),
                                moves ? g_rand_int_range(server->random, 22, 26) * 4 : 0};
    }
    writer_add_readings(server->writer, interval, readings, metrics->len);
}

static GArray *list_metrics(uint32_t cpus)
{
    GArray *metrics = g_array_new(false, false, sizeof(Metric));
    for (uint32_t i = 0; i <= cpus + OTHER_METRICS; i++) {
        g_autofree char *name = i == 0      ? g_strdup("cpu.busy")
                                : i <= cpus ? g_strdup_printf("cpu.%u.busy", i - 1)
                                            : g_strdup_printf("other.%u", i - cpus);
        const Metric metric = {.name = g_intern_string(name),
                               .title = i == 0 ? "CPU busy" : g_intern_string(name),
                               .profile = "cpu",
                               .unit = UNIT_PERCENT,
                               .decimals = 1,
                               .low = 0,
                               .high = 100,
                               .critical = NAN};
        g_array_append_val(metrics, metric);
    }
    return metrics;
}

static void start_server(Server *server)
{
    server->random = g_rand_new_with_seed(1);
    for (uint32_t i = 0; i < PROGRAMS; i++)
        grow_program(server->random, &server->programs[i], i);
    for (int32_t i = 0; i < PROCESSES * THREADS; i++) {
        const char *name = module_name(&server->programs[i / THREADS % PROGRAMS].module);
        server->tasks[i / THREADS][i % THREADS] = (Task){(uint64_t)i + 1,
                                                         1000 + i / THREADS * THREADS,
                                                         1000 + i,
                                                         START_NS / 2,
                                                         name,
                                                         name,
                                                         "/system.slice/app.service"};
    }
}

static void print_variety(const Server *server)
{
    double entropy_bits = 0;
    for (uint32_t id = 1; id <= server->stacks.count; id++) {
        const double share = server->hits[id] / (double)SURVEYED_SAMPLES;
        entropy_bits -= share * log2(share);
    }
    printf("{\"surveyed\": %d, \"stacks\": %u, \"entropy_bits\": %.1f, \"paths\": %u}\n",
           SURVEYED_SAMPLES, server->stacks.count, entropy_bits, server->paths.count);
}

int main(int argc, char **argv)
{
    g_assert(argc >= 3);
    const uint64_t samples = g_ascii_strtoull(argv[2], NULL, 10);
    const uint32_t cpus = argc > 3 ? (uint32_t)g_ascii_strtoull(argv[3], NULL, 10) : 64;
    g_autoptr(GError) error = NULL;
    Recorder *recorder = recorder_open(argv[1], true, &error);
    g_assert_no_error(error);

    g_autofree Server *server = g_new0(Server, 1);
    start_server(server);
    const Run run = {.host = "generated",
                     .kernel = "",
                     .arch = "x86_64",
                     .scope = "",
                     .cpu_count = cpus,
                     .interval_ns = INTERVAL_NS,
                     .start_ns = START_NS,
                     .start_wall_ns = INT64_C(1700000000) * (int64_t)NS_PER_S};
    g_autoptr(Writer) writer = writer_new(&run, SEGMENT_BYTES, recorder_push_waiting, recorder);
    server->writer = writer;
    writer_add_profile(writer, &(Profile){.name = "cpu",
                                          .source = "cpu-clock",
                                          .unit = UNIT_NANOSECONDS,
                                          .frequency_hz = FREQUENCY_HZ,
                                          .traits = PROFILE_ON_CPU});
    g_autoptr(GArray) metrics = list_metrics(cpus);

    const uint64_t gap_ns = NS_PER_S / FREQUENCY_HZ / cpus;
    uint64_t polled_ns = START_NS;
    for (uint64_t i = 0; i < samples; i++) {
        const uint64_t time_ns = START_NS + i * gap_ns + g_rand_int(server->random) % 20000;
        add_sample(server, time_ns, (uint32_t)(i % cpus), i < SURVEYED_SAMPLES);
        if (time_ns < polled_ns + INTERVAL_NS && i + 1 < samples)
            continue;
        add_readings(server, (TimeRange){polled_ns, polled_ns + INTERVAL_NS}, metrics, cpus);
        polled_ns += INTERVAL_NS;
        if (polled_ns % NS_PER_S == 0)
            writer_flush(writer);
    }
    writer_finish(writer, polled_ns);
    recorder_close(recorder, &error);
    g_assert_no_error(error);
    print_variety(server);
    return EXIT_SUCCESS;
}
