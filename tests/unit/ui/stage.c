#include "stage.h"

#include <stdio.h>

#include "check.h"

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

static void draw(Stage *stage)
{
    writer_flush(stage->script->writer);
    if (!stage->started)
        app_init(&stage->app, &stage->options);
    stage->started = true;
    stage->app.canvas.ascii = stage->options.ascii;
    canvas_reset(&stage->app.canvas, stage->width, stage->height);
    app_draw(&stage->app, stage->now_ns);
}

const char *stage_text(Stage *stage)
{
    draw(stage);
    g_string_truncate(stage->text, 0);
    for (int y = 0; y < stage->height; y++) {
        const Cell *row = canvas_row(&stage->app.canvas, y);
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
        app_input(&stage->app, &(Input){.key = key});
}

void stage_type(Stage *stage, const char *keys)
{
    for (; *keys != '\0'; keys++)
        stage_key(stage, (unsigned char)*keys, 1);
}

void stage_mouse(Stage *stage, MouseAction action, int x, int y)
{
    draw(stage);
    app_input(&stage->app, &(Input){INPUT_MOUSE, {action, x, y}});
}

void stage_check(Stage *stage, const char *pattern, bool wanted)
{
    const char *text = stage_text(stage);
    if ((bool)g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0) == wanted)
        return;
    fputs(text, stderr);
    fail_msg("the screen should %s /%s/", wanted ? "show" : "not show", pattern);
}
