#include "drilltop/query/code_loader.h"

#include <inttypes.h>

#include "drilltop/base/lock.h"
#include "drilltop/symbol/extract.h"
#include "sources.h"

/* Past this many answers, all are forgotten at the next pause. No one view asks for as many. */
#define MAX_ENTRIES 4096
#define MAX_BINARIES 64 /* each holds a descriptor */
#define MAX_MODULES_SEARCHED 32
#define IDLE_NS (60 * NS_PER_S)
#define DOWNLOAD_POLL_US 20000

/* A question and its answer, which the reading thread owns until it is `done`. */
typedef struct {
    bool done;
    char *path; /* of the binary */
    char *build_id;
    AddressRange range;
    Graph *recorded; /* or NULL */
    CodeAnswer code;
    SourceWish wish;
    SourceAnswer source;
} Entry;

/* Counted, because the reading thread may outlive the owner. */
struct CodeLoader {
    GHashTable *entries;
    uint64_t asked_ns; /* 0 once all is forgotten */
    char **source_dirs;
    Symbolizer *symbolizer; /* like the next, the reading thread's while there is one */
    GHashTable *binaries;   /* build ids to Prospect */

    GMutex lock;
    GCond idle;
    GQueue waiting; /* the first is being read */
    uint64_t began_ns;
    int abandoned;
};

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->path);
    g_free(entry->build_id);
    g_free(entry->wish.path);
    g_clear_pointer(&entry->recorded, graph_unref);
    g_clear_pointer(&entry->code.graph, graph_unref);
    g_clear_pointer(&entry->source.text, source_unref);
    g_free(entry);
}

static void prospect_free(void *prospect)
{
    g_clear_pointer(&((Prospect *)prospect)->image, image_unref);
    g_free(prospect);
}

CodeLoader *code_loader_new(const SymbolOptions *symbols, const char *const *source_dirs)
{
    CodeLoader *library = g_atomic_rc_box_new0(CodeLoader);
    library->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    library->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, prospect_free);
    library->source_dirs = g_strdupv((char **)source_dirs);
    library->symbolizer = symbolizer_new(symbols);
    g_mutex_init(&library->lock);
    g_cond_init(&library->idle);
    return library;
}

static void clear(void *data)
{
    CodeLoader *library = data;
    g_hash_table_unref(library->entries);
    g_strfreev(library->source_dirs);
    symbolizer_free(library->symbolizer);
    g_hash_table_unref(library->binaries);
    g_mutex_clear(&library->lock);
    g_cond_clear(&library->idle);
}

void code_loader_free(CodeLoader *library)
{
    g_atomic_int_set(&library->abandoned, true);
    g_atomic_rc_box_release_full(library, clear);
}

/* The symbolizer knows a file by its image, so a new one would load the DWARF again. */
static const Prospect *find_binary(CodeLoader *library, const char *path, const char *build_id)
{
    Prospect *prospect = g_hash_table_lookup(library->binaries, build_id);
    while (prospect == NULL || (prospect->awaited && !g_atomic_int_get(&library->abandoned))) {
        if (prospect != NULL)
            g_usleep(DOWNLOAD_POLL_US);
        if (g_hash_table_size(library->binaries) >= MAX_BINARIES)
            g_hash_table_remove_all(library->binaries);
        prospect = g_new(Prospect, 1);
        *prospect =
            symbolizer_prospect(library->symbolizer, &(Module){0, MODULE_FILE, path, build_id});
        g_hash_table_replace(library->binaries, g_strdup(build_id), prospect);
    }
    return prospect;
}

static CodeAnswer read_code(CodeLoader *library, const Entry *entry)
{
    const Prospect *prospect = find_binary(library, entry->path, entry->build_id);
    const Code *known = entry->recorded != NULL ? entry->recorded->code : NULL;
    g_autoptr(Code) code =
        prospect->image != NULL && (known == NULL || prospect->has_source)
            ? extract_code(library->symbolizer, prospect->image, entry->range, known)
            : NULL;
    if (code != NULL)
        return (CodeAnswer){.graph = graph_new(code)};
    return (CodeAnswer){
        .lack = prospect->image != NULL
                    ? "The recording does not hold this code, and the file that is here holds no "
                      "x86-64 or arm64 code for it; put the binary itself back at its path."
                    : "The recording holds only the code of hot functions, and this binary is not "
                      "here; put the same build back at its path."};
}

static void *read_entries(void *data)
{
    CodeLoader *library = data;
    g_mutex_lock(&library->lock);
    for (Entry *entry; (entry = g_queue_peek_head(&library->waiting)) != NULL;) {
        library->began_ns = clock_now_ns();
        g_mutex_unlock(&library->lock);
        const bool wanted = !g_atomic_int_get(&library->abandoned);
        if (wanted && entry->wish.path != NULL)
            entry->source = sources_find(&entry->wish, library->source_dirs);
        else if (wanted)
            entry->code = read_code(library, entry);
        g_mutex_lock(&library->lock);
        entry->done = true;
        g_queue_pop_head(&library->waiting);
    }
    g_cond_broadcast(&library->idle);
    g_mutex_unlock(&library->lock);
    g_atomic_rc_box_release_full(library, clear);
    return NULL;
}

/* Takes over the key. Call it, and look at entries, with the lock held. */
static Entry *find_entry(CodeLoader *library, char *key)
{
    if (g_hash_table_size(library->entries) > MAX_ENTRIES && g_queue_is_empty(&library->waiting))
        g_hash_table_remove_all(library->entries);
    library->asked_ns = clock_now_ns();
    Entry *entry = g_hash_table_lookup(library->entries, key);
    if (entry == NULL)
        g_hash_table_insert(library->entries, key, entry = g_new0(Entry, 1));
    else
        g_free(key);
    return entry;
}

static void submit(CodeLoader *library, Entry *entry)
{
    g_queue_push_tail(&library->waiting, entry);
    if (library->waiting.length > 1)
        return;
    library->began_ns = clock_now_ns();
    g_thread_unref(g_thread_new("drilltop-code", read_entries, g_atomic_rc_box_acquire(library)));
}

/* Why this machine's files cannot help, or NULL where they may. */
static const char *rule_out_binary(const Routine *routine)
{
    if (routine->module.kind == MODULE_KERNEL)
        return "The kernel's code is not read, so only its sampled addresses are known.";
    if (routine->module.kind != MODULE_FILE && routine->module.kind != MODULE_VDSO)
        return "Code that is in no file is not read, so only its sampled addresses are known.";
    if (routine->size_bytes == 0)
        return "No symbol or unwind table says where this function begins and ends.";
    if (routine->size_bytes > CODE_MAX_BYTES)
        return "Functions of more than 512 KiB are not disassembled.";
    if (routine->module.build_id[0] == '\0')
        return "The recording holds only the code of hot functions, and this binary has no build "
               "id to know it by; link it with -Wl,--build-id.";
    return NULL;
}

static Graph *find_recorded(Store *store, const Routine *routine)
{
    g_autoptr(Code) code = store_find_code(store, &routine->module, routine->start);
    return code != NULL && code->bytes->len == routine->size_bytes &&
                   instructions_supported(code->machine)
               ? graph_new(code)
               : NULL;
}

CodeAnswer code_loader_code(CodeLoader *library, Store *store, const Routine *routine)
{
    LOCK_SCOPE(&library->lock);
    Entry *entry = find_entry(library, code_key(&routine->module, routine->start));
    const bool is_new = entry->path == NULL;
    /* In a live run, the code may have arrived since it was last asked for. */
    if (entry->recorded == NULL && (is_new || (entry->done && entry->code.graph == NULL)))
        entry->recorded = find_recorded(store, routine);
    if (is_new) {
        entry->path = g_strdup(routine->module.path);
        entry->build_id = g_strdup(routine->module.build_id);
        entry->range = (AddressRange){routine->start, routine->start + routine->size_bytes};
        entry->code.lack = rule_out_binary(routine);
        entry->done = entry->code.lack != NULL ||
                      (entry->recorded != NULL && entry->recorded->code->rows->len > 0);
        if (!entry->done)
            submit(library, entry);
    }
    CodeAnswer answer = entry->done ? entry->code : (CodeAnswer){NULL, "Reading the code.", true};
    if (answer.graph == NULL)
        answer.graph = entry->recorded;
    if (answer.graph != NULL)
        answer = (CodeAnswer){graph_ref(answer.graph), NULL, answer.pending};
    return answer;
}

static bool find_stamp(Store *store, const Routine *routine, const Code *code, const char *path,
                       SourceStamp *stamp)
{
    if (store_find_stamp(store, &routine->module, path, stamp))
        return true;
    for (guint i = 0; code != NULL && i < code->stamps->len; i++) {
        if (strcmp(g_array_index(code->stamps, SourceStamp, i).path, path) == 0) {
            *stamp = g_array_index(code->stamps, SourceStamp, i);
            return true;
        }
    }
    return false;
}

SourceAnswer code_loader_source(CodeLoader *library, Store *store, const Routine *routine,
                                const Code *code, const char *path)
{
    SourceStamp stamp = {0};
    const bool has_hash = find_stamp(store, routine, code, path, &stamp);
    LOCK_SCOPE(&library->lock);
    Entry *entry = find_entry(library, g_strdup_printf("source %" PRIx64 " %d %s", stamp.hash,
                                                       stamp.newer_than_binary, path));
    if (entry->wish.path == NULL) {
        entry->wish = (SourceWish){g_strdup(path), has_hash, stamp.hash, stamp.newer_than_binary,
                                   store_run(store)->start_wall_ns};
        submit(library, entry);
    }
    if (!entry->done)
        return (SourceAnswer){.state = SOURCE_PENDING};
    if (entry->source.text != NULL)
        source_ref(entry->source.text);
    return entry->source;
}

bool code_loader_wait(CodeLoader *library, uint64_t timeout_ns)
{
    const gint64 until_us = g_get_monotonic_time() + (gint64)(timeout_ns / NS_PER_US);
    LOCK_SCOPE(&library->lock);
    while (!g_queue_is_empty(&library->waiting))
        if (!g_cond_wait_until(&library->idle, &library->lock, until_us))
            return false;
    return true;
}

void code_loader_tidy(CodeLoader *library, uint64_t now_ns)
{
    if (library->asked_ns == 0 || now_ns < library->asked_ns + IDLE_NS ||
        !code_loader_wait(library, 0))
        return;
    library->asked_ns = 0;
    g_hash_table_remove_all(library->entries);
    g_hash_table_remove_all(library->binaries);
    symbolizer_tidy(library->symbolizer, UINT64_MAX);
}

char *code_loader_progress(CodeLoader *library)
{
    LOCK_SCOPE(&library->lock);
    const Entry *entry = g_queue_peek_head(&library->waiting);
    if (entry == NULL)
        return NULL;
    g_autofree char *name = g_path_get_basename(entry->path ? entry->path : entry->wish.path);
    return g_strdup_printf(
        "Reading %s%s: %.1f s, %u to go", entry->path != NULL ? "the code and DWARF of " : "", name,
        (double)(clock_now_ns() - library->began_ns) / (double)NS_PER_S, library->waiting.length);
}

bool code_loader_look_up(CodeLoader *library, const Sites *sites, const char *name,
                         Routine *routine)
{
    code_loader_wait(library, UINT64_MAX);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->routines->len && g_hash_table_size(seen) < MAX_MODULES_SEARCHED;
         i++) {
        const Routine *sampled = sites->routines->pdata[i];
        const Module *module = &sampled->module;
        if (module->kind != MODULE_FILE || !g_hash_table_add(seen, (void *)module->build_id))
            continue;
        Image *image = find_binary(library, module->path, module->build_id)->image;
        AddressRange range;
        if (image != NULL && symbolizer_find_function(library->symbolizer, image, name, &range)) {
            *routine = (Routine){*module, sampled->module_name, name, range.start,
                                 .size_bytes = range.end - range.start};
            return true;
        }
    }
    return false;
}
