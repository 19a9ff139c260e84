#include "stage.h"

#include <stdio.h>

#include "check.h"
#include "drilltop/model/data.h"
#include "drilltop/model/heap.h"
#include "known_profile.h"
#include "ui/views/views.h"

#define LATE_NS (150 * NS_PER_US)

static const Metric busy = {"cpu.busy", "CPU busy", "cpu", UNIT_PERCENT, 1, 0, 0, 0};

Stage *stage_new(int width, int height)
{
    g_setenv("TZ", "UTC", TRUE);
    Stage *stage = g_new0(Stage, 1);
    stage->script = script_new(64 << 20, 0);
    stage->options = (UiOptions){.store = stage->script->store, .command_output_fd = -1};
    stage->width = width;
    stage->height = height;
    stage->now_ns = clock_now_ns();
    stage->patience = STAGE_PATIENT;
    stage->text = g_string_new(NULL);
    return stage;
}

void stage_free(Stage *stage)
{
    if (stage->started)
        app_clear(&stage->app);
    script_free(stage->script);
    g_string_free(stage->text, TRUE);
    g_free(stage);
}

void stage_poll(Stage *stage, const Reading *readings, size_t count)
{
    TimeRange interval = script_range(stage->polled_ms, stage->polled_ms + STAGE_INTERVAL_MS);
    interval.from_ns += stage->polled_ms > 0 ? LATE_NS : 0;
    interval.to_ns += LATE_NS;
    writer_add_readings(stage->script->writer, interval, readings, count);
    stage->polled_ms += STAGE_INTERVAL_MS;
}

void stage_busy(Stage *stage, uint64_t to_ms, double percent)
{
    while (stage->polled_ms < to_ms)
        stage_poll(stage, &(Reading){&busy, percent}, 1);
}

void stage_run(Stage *stage, uint64_t from_ms, uint64_t to_ms, int32_t pid, const char *process,
               const char *folded)
{
    const Task task = script_task(pid, process);
    for (uint64_t ms = from_ms + 5; ms < to_ms; ms += 10)
        script_sample(stage->script, (Sample){script_ns(ms), 10 * NS_PER_MS, (uint32_t)pid % 2},
                      &task, folded);
}

void stage_hot_cpu(Stage *stage, uint64_t to_ms, uint32_t cpu_count, uint32_t hot)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    g_autofree Metric *metrics = g_new(Metric, cpu_count);
    g_autofree Reading *readings = g_new(Reading, cpu_count + 1);
    double sum = 0;
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
        g_autofree char *text = g_strdup_printf("cpu.%u.busy", cpu);
        const char *name = g_string_chunk_insert(names, text);
        metrics[cpu] = (Metric){name, name, "cpu", UNIT_PERCENT, 0, 0, 0, 0};
        readings[cpu] = (Reading){&metrics[cpu], cpu == hot || hot == STAGE_ALL_CPUS ? 100 : 2};
        sum += readings[cpu].value;
    }
    readings[cpu_count] = (Reading){&busy, sum / cpu_count};
    while (stage->polled_ms < to_ms)
        stage_poll(stage, readings, cpu_count + 1);
}

/* A sample each 100 ms, at rising addresses. */
static void add_profile(Stage *stage, Profile profile, bool exact, const char *folded)
{
    const Task task = script_task(7, "steady");
    profile.exact = exact;
    stage->script->profile = writer_add_profile(stage->script->writer, &profile);
    for (uint64_t ms = 50; ms < 20000; ms += 100) {
        const SampleLabel labels[] = {
            {"fault", .string = "minor"},
            {ADDRESS_LABEL, .number = 0x10000000 + ms / 100 * 4096},
            {ACCESS_LABEL, .string = ACCESS_NAMES[ACCESS_FAULT]},
            {REGION_LABEL, .string = REGION_NAMES[OBJECT_HEAP]},
            {SIZE_LABEL, .number = 4096},
            {COHORT_LABEL, .number = ms},
        };
        const Sample sample = {script_ns(ms), profile.unit == UNIT_BYTES ? 4096 : 1,
                               .labels = labels, G_N_ELEMENTS(labels)};
        script_sample(stage->script, sample, &task, folded);
    }
}

static void add_usage(Stage *stage, int32_t pid, const char *name, TimeRange range)
{
    const Task task = script_task(pid, name);
    const Usage usage = {range, {range_length_ns(range)}, .rss_bytes = 8 << 20, .threads = 1};
    writer_add_usage(stage->script->writer, &usage, &task);
}

Stage *stage_with_everything(int width, int height)
{
    static const char *const heap_profiles[] = {
        "heap.allocated", "heap.allocations", "heap.temporary", "heap.peak",
        "heap.retained",  "heap.live",        "heap.leaked",
    };
    Stage *stage = stage_new(width, height);
    stage_hot_cpu(stage, 5000, 16, 1);
    stage_hot_cpu(stage, 6000, 16, STAGE_ALL_CPUS);
    stage_hot_cpu(stage, 12000, 16, 1);
    stage_hot_cpu(stage, 14000, 16, STAGE_ALL_CPUS);
    stage_hot_cpu(stage, 20000, 16, 1);
    stage_run(stage, 0, 20000, 7, "steady", "main;walk;walk;tick");
    stage_run(stage, 5000, 6000, 8, "first", "main;parse;lib:?");
    writer_flush(stage->script->writer);
    stage_run(stage, 12000, 14000, 9, "second", "main;compress+step");
    add_usage(stage, 7, "steady", script_range(0, 20000));
    add_usage(stage, 9, "second", script_range(12000, 14000));
    add_profile(stage, known_profile("faults", "page-faults", UNIT_COUNT), false, "main;grow");
    for (size_t i = 0; i < G_N_ELEMENTS(heap_profiles); i++)
        add_profile(
            stage,
            known_profile(heap_profiles[i], "malloc", i == 1 || i == 2 ? UNIT_COUNT : UNIT_BYTES),
            true, "main;hoard");
    add_profile(stage, known_profile("calls", "calls", UNIT_COUNT), true, "main;counted");
    writer_add_notice(stage->script->writer, &(Notice){"Kernel stacks are hidden.", true});
    return stage;
}

static bool out_of_time(void *user)
{
    Stage *stage = user;
    if (stage->patience == 0)
        return true;
    stage->patience -= stage->patience != STAGE_PATIENT;
    return false;
}

static void draw(Stage *stage)
{
    writer_flush(stage->script->writer);
    if (!stage->started)
        app_init(&stage->app, &stage->options, ALL_VIEWS);
    stage->started = true;
    stage->app.out_of_time = out_of_time;
    stage->app.out_of_time_user = stage;
    stage->app.canvas.ascii = stage->options.ascii;
    canvas_reset(&stage->app.canvas, stage->width, stage->height);
    app_draw(&stage->app, stage->now_ns);
}

const char *stage_text(Stage *stage)
{
    draw(stage);
    g_string_truncate(stage->text, 0);
    for (int y = 0; y < stage->height; y++) {
        const ScreenCell *row = canvas_row(&stage->app.canvas, y);
        for (int x = 0; x < stage->width; x++)
            if (row[x].glyph != GLYPH_TAIL)
                g_string_append_unichar(stage->text, row[x].glyph);
        g_string_append_c(stage->text, '\n');
    }
    return stage->text->str;
}

void stage_key(Stage *stage, int key, int times)
{
    draw(stage);
    for (int i = 0; i < times; i++)
        app_input(&stage->app, &(InputEvent){.key = key});
}

void stage_type(Stage *stage, const char *keys)
{
    for (; *keys != '\0'; keys++)
        stage_key(stage, (unsigned char)*keys, 1);
}

void stage_mouse(Stage *stage, MouseAction action, int x, int y)
{
    draw(stage);
    app_input(&stage->app, &(InputEvent){INPUT_MOUSE, {action, x, y}});
}

void stage_check(Stage *stage, const char *pattern, bool wanted)
{
    const char *text = stage_text(stage);
    if ((bool)g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0) == wanted)
        return;
    fputs(text, stderr);
    fail_msg("the screen should %s /%s/", wanted ? "show" : "not show", pattern);
}
