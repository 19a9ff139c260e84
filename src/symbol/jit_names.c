#include "jit_names.h"

#include <unistd.h>

#include "drilltop/base/clock.h"
#include "jit.h"

/* Addresses come in bursts, and one look at the files serves a whole burst. */
#define RECHECK_NS (2 * NS_PER_MS)
/* A renewal reads the files and stores the stacks again, so a large map is renewed less often. */
#define RENEWAL_NS_PER_BYTE (10 * NS_PER_US)
#define RENEWAL_MAX_NS (60 * NS_PER_S)

/* The map goes first: runtimes write it line by line, but hold a jitdump back in a buffer. */
static const struct {
    JitFormat format;
    int (*open)(Image *image);
} sources[] = {{JIT_PERF_MAP, image_open_perf_map}, {JIT_DUMP, image_open_jitdump}};

#define SOURCE_COUNT G_N_ELEMENTS(sources)

struct JitNames {
    Image *image;
    JitLog *logs[SOURCE_COUNT];
    uint64_t created_ns;
    uint64_t read_ns;
    bool gave_names;
};

JitNames *jit_names_new(Image *image)
{
    JitNames *names = g_new(JitNames, 1);
    *names = (JitNames){.image = image, .created_ns = clock_now_ns()};
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        names->logs[i] = jit_log_new(sources[i].format);
    return names;
}

void jit_names_free(JitNames *names)
{
    for (size_t i = 0; names != NULL && i < SOURCE_COUNT; i++)
        jit_log_free(names->logs[i]);
    g_free(names);
}

size_t jit_names_size_bytes(const JitNames *names)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        size_bytes += code_map_size_bytes(jit_log_code(names->logs[i]));
    return size_bytes;
}

static void catch_up(JitNames *names)
{
    if (clock_now_ns() - names->read_ns < RECHECK_NS)
        return;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const int fd = sources[i].open(names->image);
        if (fd >= 0) {
            jit_log_read(names->logs[i], fd);
            close(fd);
        }
        if (code_map_overflowed(jit_log_code(names->logs[i])))
            image_add_notice(names->image, "a process's JIT map exceeds the memory allowed for it, "
                                           "so its oldest code has no names");
    }
    names->read_ns = clock_now_ns();
}

Outlook jit_names_find(JitNames *names, uint64_t address, Answer *answer)
{
    catch_up(names);
    answer_reset(answer, NAME_NO_JIT_MAP);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        CodeMap *code = jit_log_code(names->logs[i]);
        Symbol symbol;
        if (code_map_find(code, address, &symbol)) {
            code_map_watch(code, address);
            names->gave_names = true;
            answer_set_function(answer, &symbol, symbol.name);
            return OUTLOOK_FINAL;
        }
    }
    return OUTLOOK_RETRY;
}

void jit_names_watch(JitNames *names, uint64_t now_ns)
{
    const uint64_t pause_ns =
        MIN(jit_names_size_bytes(names) * RENEWAL_NS_PER_BYTE, RENEWAL_MAX_NS);
    if (!names->gave_names || now_ns < names->created_ns + pause_ns)
        return;
    catch_up(names);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (code_map_lost_watched(jit_log_code(names->logs[i])))
            image_renew(names->image);
    }
}
