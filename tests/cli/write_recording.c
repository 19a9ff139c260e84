/*
 * Writes the recording that standard input describes to standard output, so that tests of the
 * reading commands know every answer exactly. tests/cli/synthetic.py writes the description: a line
 * for each call of the writer, with tabs between fields and octal escapes inside them. With an
 * argument it adds the run to that folder instead.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drilltop/store/recorder.h"
#include "drilltop/store/writer.h"
#include "known_profile.h"

#define START_NS (1000 * NS_PER_S)

typedef struct {
    Writer *writer;
    GHashTable *modules; /* by path */
    char **leaf_frame;   /* the last field of the sample that is being added */
    SampleLabel label;   /* a string label for the samples that follow, once it has a name */
} Script;

static uint64_t number(const char *text)
{
    return g_ascii_strtoull(text, NULL, 10);
}

static uint64_t time_at(const char *text)
{
    return START_NS + number(text);
}

/* A frame is MODULE, then its function and those inlined into it, all joined by \1. */
static void name_frame(FrameRef frame, G_GNUC_UNUSED const Stack *stack, uint32_t index, void *user)
{
    const Script *script = user;
    g_auto(GStrv) parts = g_strsplit(*(script->leaf_frame - index), "\1", -1);
    SourceFrame functions[NAMING_MAX_FRAMES];
    Naming naming = {.state = parts[1] != NULL ? NAME_FOUND : NAME_STRIPPED, .frames = functions};
    for (; parts[naming.frame_count + 1] != NULL; naming.frame_count++)
        functions[naming.frame_count] = (SourceFrame){parts[naming.frame_count + 1], "app.c", 7};
    writer_name_frame(script->writer, frame, &naming);
}

static Location locate(const Script *script, const char *frame)
{
    g_autofree char *path = g_strndup(frame, strcspn(frame, "\1"));
    Module *module = g_hash_table_lookup(script->modules, path);
    if (module == NULL) {
        module = g_new(Module, 1);
        *module = (Module){g_hash_table_size(script->modules) + 1, MODULE_FILE, path, ""};
        g_hash_table_insert(script->modules, g_steal_pointer(&path), module);
    }
    return (Location){module, g_str_hash(frame)};
}

static void add_sample(Script *script, char **fields)
{
    enum {
        PROFILE,
        TIME,
        WEIGHT,
        CPU,
        PID,
        TID,
        PROCESS,
        THREAD,
        CGROUP,
        TRUNCATED,
        ROOT_FRAME
    };
    const uint32_t depth = g_strv_length(fields + ROOT_FRAME);
    g_autofree Location *locations = g_new(Location, depth);
    script->leaf_frame = fields + ROOT_FRAME + depth - 1;
    for (uint32_t i = 0; i < depth; i++)
        locations[i] = locate(script, *(script->leaf_frame - i));
    const Task task = {.serial = number(fields[TID]),
                       .pid = (int32_t)number(fields[PID]),
                       .tid = (int32_t)number(fields[TID]),
                       .start_ns = START_NS,
                       .process_name = fields[PROCESS],
                       .thread_name = fields[THREAD],
                       .cgroup = fields[CGROUP]};
    const Sample sample = {time_at(fields[TIME]),
                           number(fields[WEIGHT]),
                           (uint32_t)number(fields[CPU]),
                           .task = &task,
                           .stack = {locations, depth, number(fields[TRUNCATED]) != 0},
                           .labels = &script->label,
                           .label_count = script->label.name != NULL};
    writer_add_sample(script->writer, (uint32_t)number(fields[PROFILE]), &sample, name_frame,
                      script);
}

/* FROM, TO, then a name and a value for each metric. */
static void add_readings(Writer *writer, char **fields)
{
    const size_t count = g_strv_length(fields + 2) / 2;
    g_autofree Metric *metrics = g_new(Metric, count);
    g_autofree Reading *readings = g_new(Reading, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = fields[2 + 2 * i];
        metrics[i] = (Metric){name, name, "cpu", UNIT_PERCENT, .decimals = 2};
        readings[i] = (Reading){&metrics[i], g_ascii_strtod(fields[3 + 2 * i], NULL)};
    }
    writer_add_readings(writer, (TimeRange){time_at(fields[0]), time_at(fields[1])}, readings,
                        count);
}

/* FROM, TO, PID, PROCESS, bytes WRITTEN and GROWTH. */
static void add_usage(Writer *writer, char **fields)
{
    const int32_t pid = (int32_t)number(fields[2]);
    const Task task = {.serial = (uint64_t)pid,
                       .pid = pid,
                       .tid = pid,
                       .start_ns = START_NS,
                       .process_name = fields[3],
                       .thread_name = fields[3],
                       .cgroup = "/"};
    const Usage usage = {{time_at(fields[0]), time_at(fields[1])},
                         {[AMOUNT_WRITTEN_BYTES] = number(fields[4])},
                         .growth_bytes = (int64_t)number(fields[5]),
                         .threads = 1};
    writer_add_usage(writer, &usage, &task);
}

static void follow(Script *script, Recorder *recorder, const char *verb, char **fields)
{
    if (strcmp(verb, "run") == 0) {
        const Run run = {fields[0], "6.1",
                         "x86_64",  "system",
                         2,         number(fields[1]),
                         START_NS,  (int64_t)number(fields[2])};
        script->writer = writer_new(&run, number(fields[3]), recorder_push_waiting, recorder);
    } else if (strcmp(verb, "profile") == 0) {
        Profile profile = known_profile(fields[0], fields[1], unit_from_name(fields[2]));
        profile.frequency_hz = 99;
        writer_add_profile(script->writer, &profile);
    } else if (strcmp(verb, "readings") == 0) {
        add_readings(script->writer, fields);
    } else if (strcmp(verb, "sample") == 0) {
        add_sample(script, fields);
    } else if (strcmp(verb, "label") == 0) {
        script->label =
            (SampleLabel){g_intern_string(fields[0]), .string = g_intern_string(fields[1])};
    } else if (strcmp(verb, "usage") == 0) {
        add_usage(script->writer, fields);
    } else if (strcmp(verb, "notice") == 0) {
        writer_add_notice(script->writer, &(Notice){fields[0], true});
    } else if (strcmp(verb, "losses") == 0) {
        writer_add_losses(script->writer, 0, time_at(fields[0]),
                          (Losses){number(fields[1]), number(fields[2])});
    } else if (strcmp(verb, "clock") == 0) {
        writer_set_clock(script->writer, time_at(fields[0]), (int64_t)number(fields[1]));
    } else if (strcmp(verb, "finish") == 0) {
        writer_finish(script->writer, time_at(fields[0]));
    } else {
        g_error("unknown verb %s", verb);
    }
}

int main(int argc, char **argv)
{
    const FolderOptions unlimited = {UINT64_MAX, 3600 * NS_PER_S, NULL};
    Recorder *recorder = argc > 1 ? recorder_open_folder(argv[1], &unlimited, NULL)
                                  : recorder_open("-", false, NULL);
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Script script = {.modules = modules};
    g_autofree char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
        for (char **field = fields; *field != NULL; field++) {
            g_autofree char *escaped = *field;
            *field = g_strcompress(escaped);
        }
        if (fields[0] != NULL)
            follow(&script, recorder, fields[0], fields + 1);
    }
    writer_free(script.writer);
    return recorder_close(recorder, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
}
