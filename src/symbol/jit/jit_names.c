#include "jit_names.h"

#include <unistd.h>

#include "drilltop/base/clock.h"
#include "jit_log.h"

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
    GHashTable *given;   /* from an address to the hash of the name that it was given */
    uint64_t lost_count; /* of watched code, when `given` was last checked */
};

JitNames *jit_names_new(Image *image)
{
    JitNames *names = g_new(JitNames, 1);
    *names = (JitNames){
        .image = image, .created_ns = clock_now_ns(), .given = g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        names->logs[i] = jit_log_new(sources[i].format);
    return names;
}

void jit_names_free(JitNames *names)
{
    if (names == NULL)
        return;
    /* From now on nothing would notice if the code behind the names that were given is replaced. */
    if (g_hash_table_size(names->given) > 0 || names->lost_count > 0)
        image_renew(names->image);
    g_hash_table_unref(names->given);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        jit_log_free(names->logs[i]);
    g_free(names);
}

size_t jit_names_size_bytes(const JitNames *names)
{
    size_t size_bytes = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        size_bytes += names->logs[i]->code->size_bytes;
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
        if (names->logs[i]->code->overflowed)
            image_add_notice(names->image, "a process's JIT map exceeds the memory allowed for it, "
                                           "so its oldest code has no names");
    }
    names->read_ns = clock_now_ns();
}

static bool find_and_watch(const JitNames *names, uint64_t address, Symbol *symbol)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        CodeMap *code = names->logs[i]->code;
        if (code_map_find(code, address, symbol)) {
            code_map_watch(code, address);
            return true;
        }
    }
    return false;
}

NextLookup jit_names_find(JitNames *names, uint64_t address, NamingBuilder *builder)
{
    catch_up(names);
    naming_reset(builder, NAME_NO_JIT_MAP);
    Symbol symbol;
    if (!find_and_watch(names, address, &symbol))
        return LOOKUP_RETRY;
    g_hash_table_insert(names->given, GSIZE_TO_POINTER(address),
                        GUINT_TO_POINTER(g_str_hash(symbol.name)));
    naming_set_function(builder, &symbol, symbol.name);
    return LOOKUP_NONE;
}

/* A map that was written anew still has most names where they were. */
static gboolean mark_if_reused(void *address, void *name_hash, void *user)
{
    const JitNames *names = user;
    Symbol symbol;
    const bool is_reused = !find_and_watch(names, GPOINTER_TO_SIZE(address), &symbol) ||
                           g_str_hash(symbol.name) != GPOINTER_TO_UINT(name_hash);
    if (is_reused)
        image_mark_reused(names->image, GPOINTER_TO_SIZE(address));
    return is_reused;
}

void jit_names_watch(JitNames *names, uint64_t now_ns)
{
    if (g_hash_table_size(names->given) > 0)
        catch_up(names);
    uint64_t lost_count = 0;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        lost_count += names->logs[i]->code->lost_watched;
    const uint64_t pause_ns =
        MIN(jit_names_size_bytes(names) * RENEWAL_NS_PER_BYTE, RENEWAL_MAX_NS);
    if (lost_count > 0 && now_ns >= names->created_ns + pause_ns)
        image_renew(names->image);
    else if (lost_count > names->lost_count)
        g_hash_table_foreach_remove(names->given, mark_if_reused, names);
    names->lost_count = lost_count;
}
