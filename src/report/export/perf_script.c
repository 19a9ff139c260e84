/* Samples as `perf script` prints them, for Firefox Profiler, FlameScope and speedscope. */
#include <inttypes.h>

#include "drilltop/base/text.h"
#include "exporters.h"

typedef struct {
    FILE *file;
    const char *event;
    GString *scratch;
} Script;

static void put_frame(const Script *script, const Frame *frame)
{
    const char *path = frame->naming.module != NULL ? frame->naming.module : frame->module->path;
    g_autofree char *module = text_safe(path[0] != '\0' ? path : "[unknown]", false);
    for (uint32_t level = frame_level_count(frame); level-- > 0;) {
        g_autofree char *name =
            text_safe(frame_function_name(frame, level, script->scratch), false);
        fprintf(script->file, "\t%16" PRIx64 " %s (%s)\n", frame->address, name,
                level > 0 ? "inlined" : module);
    }
}

static void put_sample(const QuerySample *sample, void *user)
{
    const Script *script = user;
    const Task *task = sample->sample.task;
    g_autofree char *name = text_safe(task->thread_name, false);
    /* Readers take a line that starts with a space for a frame, and one with # for a comment. */
    const bool misleads = name[0] == '\0' || name[0] == ' ' || name[0] == '#';
    fprintf(script->file, "%s%s %d/%d ", misleads ? "_" : "", name, task->pid, task->tid);
    if (sample->sample.cpu != SAMPLE_NO_CPU)
        fprintf(script->file, "[%03u] ", sample->sample.cpu);
    fprintf(script->file, "%" PRIu64 ".%06" PRIu64 ": %" PRIu64 " %s:\n",
            sample->sample.time_ns / NS_PER_S, sample->sample.time_ns % NS_PER_S / NS_PER_US,
            sample->sample.weight, script->event);
    for (uint32_t i = 0; i < sample->depth; i++)
        put_frame(script, sample->frames[i]);
    fputc('\n', script->file);
}

void perf_script_write(FILE *file, const Export *export)
{
    const Window *window = export->window;
    g_autofree char *event =
        g_strdelimit(text_safe(window->query.profile->source, false), " ", '_');
    g_autoptr(GString) scratch = g_string_new(NULL);
    query_each_sample(window->store, &window->query, put_sample, &(Script){file, event, scratch});
}
