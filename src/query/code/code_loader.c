#include "drilltop/query/code_loader.h"

#include <inttypes.h>

#include "drilltop/base/lock.h"
#include "drilltop/symbol/extract.h"
#include "sources.h"

/* Past this many answers, the cache is emptied when the thread is idle. No view needs as many. */
#define MAX_REQUESTS 4096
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
    SourceRequest wanted_source;
    SourceAnswer source;
} LoadRequest;

/* Reference-counted, because the reading thread may outlive the owner. */
struct CodeLoader {
    GHashTable *requests;
    uint64_t asked_ns; /* 0 once all is forgotten */
    char **source_dirs;
    Symbolizer *symbolizer; /* with `binaries`, owned by the reading thread while it runs */
    GHashTable *binaries;   /* build ids to Prospect */

    GMutex lock;
    GCond idle;
    GQueue waiting; /* the first is being read */
    uint64_t began_ns;
    int abandoned;
};

static void request_free(void *data)
{
    LoadRequest *request = data;
    g_free(request->path);
    g_free(request->build_id);
    g_free(request->wanted_source.path);
    g_clear_pointer(&request->recorded, graph_unref);
    g_clear_pointer(&request->code.graph, graph_unref);
    g_clear_pointer(&request->source.text, source_unref);
    g_free(request);
}

static void module_files_free(void *files)
{
    g_clear_pointer(&((ModuleFiles *)files)->image, image_unref);
    g_free(files);
}

CodeLoader *code_loader_new(const SymbolOptions *symbols, const char *const *source_dirs)
{
    CodeLoader *loader = g_atomic_rc_box_new0(CodeLoader);
    loader->requests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, request_free);
    loader->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_files_free);
    loader->source_dirs = g_strdupv((char **)source_dirs);
    loader->symbolizer = symbolizer_new(symbols);
    g_mutex_init(&loader->lock);
    g_cond_init(&loader->idle);
    return loader;
}

static void clear(void *data)
{
    CodeLoader *loader = data;
    g_hash_table_unref(loader->requests);
    g_strfreev(loader->source_dirs);
    symbolizer_free(loader->symbolizer);
    g_hash_table_unref(loader->binaries);
    g_mutex_clear(&loader->lock);
    g_cond_clear(&loader->idle);
}

void code_loader_free(CodeLoader *loader)
{
    g_atomic_int_set(&loader->abandoned, true);
    g_atomic_rc_box_release_full(loader, clear);
}

/* The symbolizer knows a file by its image, so a new one would load the DWARF again. */
static const ModuleFiles *find_binary(CodeLoader *loader, const char *path, const char *build_id)
{
    ModuleFiles *files = g_hash_table_lookup(loader->binaries, build_id);
    while (files == NULL || (files->awaited && !g_atomic_int_get(&loader->abandoned))) {
        if (files != NULL)
            g_usleep(DOWNLOAD_POLL_US);
        if (g_hash_table_size(loader->binaries) >= MAX_BINARIES)
            g_hash_table_remove_all(loader->binaries);
        files = g_new(ModuleFiles, 1);
        *files =
            symbolizer_find_files(loader->symbolizer, &(Module){0, MODULE_FILE, path, build_id});
        g_hash_table_replace(loader->binaries, g_strdup(build_id), files);
    }
    return files;
}

static CodeAnswer read_code(CodeLoader *loader, const LoadRequest *request)
{
    const ModuleFiles *files = find_binary(loader, request->path, request->build_id);
    const Code *known = request->recorded != NULL ? request->recorded->code : NULL;
    g_autoptr(Code) code =
        files->image != NULL && (known == NULL || files->has_source)
            ? extract_code(loader->symbolizer, files->image, request->range, known)
            : NULL;
    if (code != NULL)
        return (CodeAnswer){.graph = graph_new(code)};
    return (CodeAnswer){
        .lack = files->image != NULL
                    ? "The recording does not hold this code, and the file that is here holds no "
                      "x86-64 or arm64 code for it; put the binary itself back at its path."
                    : "The recording holds only the code of hot functions, and this binary is not "
                      "here; put the same build back at its path."};
}

static void *serve_requests(void *data)
{
    CodeLoader *loader = data;
    g_mutex_lock(&loader->lock);
    for (LoadRequest *request; (request = g_queue_peek_head(&loader->waiting)) != NULL;) {
        loader->began_ns = clock_now_ns();
        g_mutex_unlock(&loader->lock);
        const bool wanted = !g_atomic_int_get(&loader->abandoned);
        if (wanted && request->wanted_source.path != NULL)
            request->source = sources_find(&request->wanted_source, loader->source_dirs);
        else if (wanted)
            request->code = read_code(loader, request);
        g_mutex_lock(&loader->lock);
        request->done = true;
        g_queue_pop_head(&loader->waiting);
    }
    g_cond_broadcast(&loader->idle);
    g_mutex_unlock(&loader->lock);
    g_atomic_rc_box_release_full(loader, clear);
    return NULL;
}

/* Takes over the key. Call it, and look at entries, with the lock held. */
static LoadRequest *find_request(CodeLoader *loader, char *key)
{
    if (g_hash_table_size(loader->requests) > MAX_REQUESTS && g_queue_is_empty(&loader->waiting))
        g_hash_table_remove_all(loader->requests);
    loader->asked_ns = clock_now_ns();
    LoadRequest *request = g_hash_table_lookup(loader->requests, key);
    if (request == NULL)
        g_hash_table_insert(loader->requests, key, request = g_new0(LoadRequest, 1));
    else
        g_free(key);
    return request;
}

static void submit(CodeLoader *loader, LoadRequest *request)
{
    g_queue_push_tail(&loader->waiting, request);
    if (loader->waiting.length > 1)
        return;
    loader->began_ns = clock_now_ns();
    g_thread_unref(g_thread_new("drilltop-code", serve_requests, g_atomic_rc_box_acquire(loader)));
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

CodeAnswer code_loader_code(CodeLoader *loader, Store *store, const Routine *routine)
{
    LOCK_SCOPE(&loader->lock);
    LoadRequest *request = find_request(loader, code_key(&routine->module, routine->start));
    const bool is_new = request->path == NULL;
    /* In a live run, the code may have arrived since it was last asked for. */
    if (request->recorded == NULL && (is_new || (request->done && request->code.graph == NULL)))
        request->recorded = find_recorded(store, routine);
    if (is_new) {
        request->path = g_strdup(routine->module.path);
        request->build_id = g_strdup(routine->module.build_id);
        request->range = (AddressRange){routine->start, routine->start + routine->size_bytes};
        request->code.lack = rule_out_binary(routine);
        request->done = request->code.lack != NULL ||
                        (request->recorded != NULL && request->recorded->code->rows->len > 0);
        if (!request->done)
            submit(loader, request);
    }
    CodeAnswer answer =
        request->done ? request->code : (CodeAnswer){NULL, "Reading the code.", true};
    if (answer.graph == NULL)
        answer.graph = request->recorded;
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

SourceAnswer code_loader_source(CodeLoader *loader, Store *store, const Routine *routine,
                                const Code *code, const char *path)
{
    SourceStamp stamp = {0};
    const bool has_hash = find_stamp(store, routine, code, path, &stamp);
    LOCK_SCOPE(&loader->lock);
    LoadRequest *request =
        find_request(loader, g_strdup_printf("source %" PRIx64 " %d %s", stamp.hash,
                                             stamp.newer_than_binary, path));
    if (request->wanted_source.path == NULL) {
        request->wanted_source =
            (SourceRequest){g_strdup(path), has_hash, stamp.hash, stamp.newer_than_binary,
                            store_run(store)->start_wall_ns};
        submit(loader, request);
    }
    if (!request->done)
        return (SourceAnswer){.state = SOURCE_PENDING};
    if (request->source.text != NULL)
        source_ref(request->source.text);
    return request->source;
}

bool code_loader_wait(CodeLoader *loader, uint64_t timeout_ns)
{
    const gint64 until_us = g_get_monotonic_time() + (gint64)(timeout_ns / NS_PER_US);
    LOCK_SCOPE(&loader->lock);
    while (!g_queue_is_empty(&loader->waiting))
        if (!g_cond_wait_until(&loader->idle, &loader->lock, until_us))
            return false;
    return true;
}

void code_loader_tidy(CodeLoader *loader, uint64_t now_ns)
{
    if (loader->asked_ns == 0 || now_ns < loader->asked_ns + IDLE_NS ||
        !code_loader_wait(loader, 0))
        return;
    loader->asked_ns = 0;
    g_hash_table_remove_all(loader->requests);
    g_hash_table_remove_all(loader->binaries);
    symbolizer_tidy(loader->symbolizer, UINT64_MAX);
}

char *code_loader_progress(CodeLoader *loader)
{
    LOCK_SCOPE(&loader->lock);
    const LoadRequest *request = g_queue_peek_head(&loader->waiting);
    if (request == NULL)
        return NULL;
    g_autofree char *name =
        g_path_get_basename(request->path ? request->path : request->wanted_source.path);
    return g_strdup_printf("Reading %s%s: %.1f s, %u to go",
                           request->path != NULL ? "the code and DWARF of " : "", name,
                           (double)(clock_now_ns() - loader->began_ns) / (double)NS_PER_S,
                           loader->waiting.length);
}

bool code_loader_look_up(CodeLoader *loader, const Sites *sites, const char *name, Routine *routine)
{
    code_loader_wait(loader, UINT64_MAX);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sites->routines->len && g_hash_table_size(seen) < MAX_MODULES_SEARCHED;
         i++) {
        const Routine *sampled = sites->routines->pdata[i];
        const Module *module = &sampled->module;
        if (module->kind != MODULE_FILE || !g_hash_table_add(seen, (void *)module->build_id))
            continue;
        Image *image = find_binary(loader, module->path, module->build_id)->image;
        AddressRange range;
        if (image != NULL && symbolizer_find_function(loader->symbolizer, image, name, &range)) {
            *routine = (Routine){*module, sampled->module_name, name, range.start,
                                 .size_bytes = range.end - range.start};
            return true;
        }
    }
    return false;
}
