#include "script.h"

#include <inttypes.h>
#include <unistd.h>

#include "check.h"
#include "drilltop/query/query.h"
#include "drilltop/store/recorder.h"
#include "known_profile.h"

static const Module APP = {1, MODULE_FILE, "/bin/app", "aa11"};
static const Module LIB = {2, MODULE_FILE, "/lib/lib.so", "bb22"};

static bool collect(Chunk *chunk, void *user)
{
    Script *script = user;
    if (script->refusing)
        return false;
    store_add_chunk(script->store, chunk);
    g_ptr_array_add(script->chunks, chunk_ref(chunk));
    return true;
}

Script *script_new_of(const Profile *profile, uint64_t segment_bytes, uint64_t history_bytes)
{
    const Run run = {"db-3", "6.1",           "x86_64",        "system",
                     4,      250 * NS_PER_MS, SCRIPT_START_NS, SCRIPT_WALL_NS};
    Script *script = g_new0(Script, 1);
    script->store = store_new(history_bytes);
    script->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_unref);
    script->symbols = g_ptr_array_new_with_free_func(g_free);
    script->writer = writer_new(&run, segment_bytes, collect, script);
    script->profile = writer_add_profile(script->writer, profile);
    return script;
}

Script *script_new(uint64_t segment_bytes, uint64_t history_bytes)
{
    Profile cpu = known_profile("cpu", "cpu-clock", UNIT_NANOSECONDS);
    cpu.frequency_hz = 99;
    return script_new_of(&cpu, segment_bytes, history_bytes);
}

void script_free(Script *script)
{
    writer_free(script->writer);
    store_free(script->store);
    g_ptr_array_unref(script->chunks);
    g_ptr_array_unref(script->symbols);
    g_free(script);
}

uint64_t script_ns(uint64_t since_start_ms)
{
    return SCRIPT_START_NS + since_start_ms * NS_PER_MS;
}

TimeRange script_range(uint64_t from_ms, uint64_t to_ms)
{
    return (TimeRange){script_ns(from_ms), script_ns(to_ms)};
}

Task script_task(int32_t pid, const char *name)
{
    return (Task){(uint64_t)pid << 32 | g_str_hash(name), pid, pid, 1, name, name, "/"};
}

static void name_frame(FrameRef frame, const Stack *stack, uint32_t index, void *user)
{
    const Script *script = user;
    const uint64_t address = stack->locations[index].address;
    const char *text = g_ptr_array_index(script->symbols, address);
    g_auto(GStrv) functions = g_strsplit(g_str_has_prefix(text, "lib:") ? text + 4 : text, "+", -1);
    SourceFrame levels[NAMING_MAX_FRAMES];
    Naming naming = {.state = NAME_STRIPPED, .function_start = 0x1a40, .function_size = 16};
    if (strcmp(functions[0], "?") != 0) {
        naming = (Naming){.state = NAME_FOUND, .frames = levels};
        for (; functions[naming.frame_count] != NULL; naming.frame_count++)
            levels[naming.frame_count] = (SourceFrame){functions[naming.frame_count], "app.c", 7};
    }
    writer_name_frame(script->writer, frame, &naming);
}

void script_sample(Script *script, Sample sample, const Task *task, const char *folded)
{
    const bool truncated = g_str_has_prefix(folded, "…;");
    g_auto(GStrv) frames = g_strsplit(truncated ? folded + strlen("…;") : folded, ";", -1);
    const uint32_t depth = g_strv_length(frames);
    g_autofree Location *locations = g_new(Location, depth);
    for (uint32_t i = 0; i < depth; i++) {
        guint address = script->symbols->len;
        if (!g_ptr_array_find_with_equal_func(script->symbols, frames[i], g_str_equal, &address))
            g_ptr_array_add(script->symbols, g_strdup(frames[i]));
        locations[depth - 1 - i] =
            (Location){g_str_has_prefix(frames[i], "lib:") ? &LIB : &APP, address};
    }
    sample.task = task;
    sample.stack = (Stack){locations, depth, truncated};
    writer_add_sample(script->writer, script->profile, &sample, name_frame, script);
}

char *script_write_file(const Script *script)
{
    char *path = NULL;
    close(g_file_open_tmp("drilltop-test-XXXXXX", &path, NULL));
    Recorder *recorder = recorder_open(path, true, NULL);
    assert_non_null(recorder);
    for (guint i = 0; i < script->chunks->len; i++)
        recorder_push_waiting(g_ptr_array_index(script->chunks, i), recorder);
    assert_true(recorder_close(recorder, NULL));
    return path;
}

static void dump_sample(const QuerySample *sample, void *out)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_string_append_printf(out, "%" PRIu64 " %d %u %" PRIu64 " ",
                           (sample->sample.time_ns - SCRIPT_START_NS) / NS_PER_US,
                           sample->sample.task->pid, sample->sample.cpu, sample->sample.weight);
    for (uint32_t i = sample->depth; i-- > 0;) {
        for (uint32_t level = 0; level < frame_level_count(sample->frames[i]); level++)
            g_string_append_printf(out, "%s;",
                                   frame_function_name(sample->frames[i], level, scratch));
    }
    g_string_append_c(out, '\n');
}

char *script_dump(Store *store, TimeRange window)
{
    GString *out = g_string_new(NULL);
    const Query query = {store_find_profile(store, NULL), window, FILTER_NONE};
    query_each_sample(store, &query, dump_sample, out);
    return g_string_free(out, FALSE);
}
