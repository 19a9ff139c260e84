#include "drilltop/query/resymbolize.h"

#include <gelf.h>

#include "drilltop/store/names.h"
#include "drilltop/symbol/symbolizer.h"

#define DOWNLOAD_POLL_US 20000
#define FEW_WITHOUT_LINE 2

struct Resymbolizer {
    Store *store; /* a snapshot, where it has a thread */
    TimeRange range;
    Symbolizer *symbolizer;
    Channel *channel;
    GThread *thread;
    int abandoned;
    GHashTable
        *files_by_module; /* "BUILD_ID PATH" to Prospect, since segments repeat their modules */
    GPtrArray *notices;   /* or NULL */
    NameBatch *batch;
    bool *gains; /* by frame, while it tries a rollup dictionary; else NULL */
};

/* One module's frames in one segment. */
typedef struct {
    GArray *frames;
    uint32_t with_line; /* how many others have a line */
    bool was_read;      /* so its addresses are the ELF file's own */
} ModuleFrames;

static bool is_abandoned(const Resymbolizer *resymbolizer)
{
    return g_atomic_int_get(&resymbolizer->abandoned);
}

static void module_files_free(void *data)
{
    ModuleFiles *files = data;
    image_unref(files->image);
    g_free(files);
}

static void module_frames_free(void *data)
{
    ModuleFrames *found = data;
    g_array_unref(found->frames);
    g_free(found);
}

/* Maps each Module that can be recognised again to a Survey. */
static GHashTable *group_by_module(const Dictionary *dictionary)
{
    GHashTable *modules = g_hash_table_new_full(NULL, NULL, NULL, module_frames_free);
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        const Module *module = frame->module;
        if ((module->kind != MODULE_FILE && module->kind != MODULE_VDSO) ||
            module->build_id[0] == '\0')
            continue;
        ModuleFrames *found = g_hash_table_lookup(modules, module);
        if (found == NULL) {
            found = g_new0(ModuleFrames, 1);
            found->frames = g_array_new(false, false, sizeof id);
            g_hash_table_insert(modules, (void *)module, found);
        }
        found->with_line += naming_has_line(&frame->naming);
        found->was_read |= naming_was_looked_up(&frame->naming);
        const bool is_stub = frame->naming.frame_count > 0 &&
                             g_str_has_suffix(frame->naming.frames[0].function, "@plt");
        if (!naming_has_line(&frame->naming) && !is_stub)
            g_array_append_val(found->frames, id);
    }
    return modules;
}

/* Remembers what it finds, unless a download may change that. */
static const ModuleFiles *files_of(Resymbolizer *resymbolizer, const Module *module)
{
    g_autofree char *key = g_strconcat(module->build_id, " ", module->path, NULL);
    ModuleFiles *files = g_hash_table_lookup(resymbolizer->files_by_module, key);
    if (files != NULL && !files->awaited)
        return files;
    files = g_new(ModuleFiles, 1);
    *files = symbolizer_find_files(resymbolizer->symbolizer, module);
    /* An image may hold a descriptor, and a recording may name thousands. */
    if (g_hash_table_size(resymbolizer->files_by_module) >= 128)
        g_hash_table_remove_all(resymbolizer->files_by_module);
    g_hash_table_replace(resymbolizer->files_by_module, g_steal_pointer(&key), files);
    return files;
}

/*
 * Where a file was never read, its addresses are offsets into it, unless it went out of reach
 * between sampling and naming. Fails where those two readings lead to different code.
 */
static bool place_in_binary(const ElfFile *binary, uint64_t *address)
{
    uint64_t as_offset = 0;
    uint64_t as_address = 0;
    GElf_Phdr segment;
    for (int i = 0; binary != NULL && gelf_getphdr(binary->elf, i, &segment) != NULL; i++) {
        if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0)
            continue;
        if (*address - segment.p_offset < segment.p_filesz)
            as_offset = *address - segment.p_offset + segment.p_vaddr;
        if (*address - segment.p_vaddr < segment.p_filesz)
            as_address = *address;
    }
    *address = MAX(as_offset, as_address);
    return *address != 0 && (as_offset == 0 || as_address == 0 || as_offset == as_address);
}

/*
 * Whether the recorder had the module's DWARF. A few addresses without a line are normal, and not
 * worth loading it again for. If more lack one, the recorder may have run out of memory or time.
 */
static bool had_dwarf(const ModuleFrames *found)
{
    return found->with_line > 0 && found->frames->len <= FEW_WITHOUT_LINE + found->with_line / 16;
}

static bool can_gain(const Naming *old, const ModuleFrames *found, const ModuleFiles *files)
{
    if (!naming_was_looked_up(old))
        return true;
    return !had_dwarf(found) &&
           (files->has_source || (files->has_symbols && old->state == NAME_STRIPPED));
}

static bool is_better(const Naming *fresh, const Naming *old)
{
    if (fresh->state == NAME_FOUND)
        return old->state != NAME_FOUND || naming_has_line(fresh);
    return fresh->state == NAME_STRIPPED && !naming_was_looked_up(old);
}

static void deliver(Resymbolizer *resymbolizer)
{
    if (resymbolizer->batch == NULL)
        return;
    g_autoptr(Chunk) chunk =
        chunk_compress(name_batch_finish(g_steal_pointer(&resymbolizer->batch)));
    channel_push(chunk, resymbolizer->channel);
}

/* Returns false where it has to be tried again after a download. */
static bool resymbolize_module(Resymbolizer *resymbolizer, const Dictionary *dictionary,
                               const Module *module, const ModuleFrames *found)
{
    if (found->frames->len == 0)
        return true;
    const ModuleFiles *files = files_of(resymbolizer, module);
    if (files->awaited || files->image == NULL)
        return !files->awaited;
    g_autoptr(ElfFile) binary = found->was_read ? NULL : image_open_elf(files->image);
    for (uint32_t i = 0; i < found->frames->len && !is_abandoned(resymbolizer); i++) {
        const uint32_t id = g_array_index(found->frames, uint32_t, i);
        const Frame *frame = dictionary_frame(dictionary, id);
        uint64_t address = frame->address;
        if (!can_gain(&frame->naming, found, files) ||
            (!found->was_read && !place_in_binary(binary, &address)))
            continue;
        Naming naming;
        if (symbolizer_name(resymbolizer->symbolizer, files->image, address, DETAIL_SOURCE,
                            &naming) == LOOKUP_RETRY)
            return false;
        /* Names at file offsets would pass for names at addresses the next time round. */
        if (!is_better(&naming, &frame->naming) ||
            (address != frame->address && naming.state != NAME_FOUND))
            continue;
        if (resymbolizer->gains != NULL) {
            resymbolizer->gains[id] = true;
            continue;
        }
        if (resymbolizer->batch == NULL)
            resymbolizer->batch = name_batch_new(dictionary_segment(dictionary));
        if (!name_batch_add(resymbolizer->batch, id, &naming))
            deliver(resymbolizer);
    }
    return true;
}

static bool resymbolize_segment(const Dictionary *dictionary, void *user)
{
    Resymbolizer *resymbolizer = user;
    g_autoptr(GHashTable) modules = group_by_module(dictionary);
    while (g_hash_table_size(modules) > 0 && !is_abandoned(resymbolizer)) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, modules);
        for (void *module = NULL, *found = NULL; g_hash_table_iter_next(&each, &module, &found);) {
            if (is_abandoned(resymbolizer) ||
                resymbolize_module(resymbolizer, dictionary, module, found))
                g_hash_table_iter_remove(&each);
        }
        deliver(resymbolizer);
        if (g_hash_table_size(modules) > 0)
            g_usleep(DOWNLOAD_POLL_US);
    }
    return !is_abandoned(resymbolizer);
}

/*
 * A rollup dictionary has one address of each function. Trying that one shows whether the
 * function's other addresses can get better names.
 */
static bool try_rollup_dictionary(const Dictionary *rollup_dictionary, bool *gains, void *user)
{
    Resymbolizer *resymbolizer = user;
    resymbolizer->gains = gains;
    resymbolize_segment(rollup_dictionary, resymbolizer);
    resymbolizer->gains = NULL;
    return memchr(gains, true, dictionary_frame_count(rollup_dictionary)) != NULL;
}

static void resymbolize_range(Resymbolizer *resymbolizer)
{
    store_each_dictionary(resymbolizer->store, resymbolizer->range,
                          &(DictionaryVisitor){resymbolize_segment, try_rollup_dictionary},
                          resymbolizer);
    for (char *text; resymbolizer->notices != NULL &&
                     (text = symbolizer_take_notice(resymbolizer->symbolizer)) != NULL;)
        g_ptr_array_add(resymbolizer->notices, text);
    /* A replay keeps its resymbolizer for as long as it runs, but need not keep the DWARF. */
    g_clear_pointer(&resymbolizer->files_by_module, g_hash_table_unref);
    g_clear_pointer(&resymbolizer->symbolizer, symbolizer_free);
}

static void *work(void *data)
{
    Resymbolizer *resymbolizer = data;
    resymbolize_range(resymbolizer);
    g_clear_pointer(&resymbolizer->store, store_free);
    channel_close(resymbolizer->channel);
    return NULL;
}

static Resymbolizer *resymbolizer_new(Store *store, TimeRange range, const SymbolOptions *options)
{
    Resymbolizer *resymbolizer = g_new0(Resymbolizer, 1);
    resymbolizer->store = store;
    resymbolizer->range = range;
    resymbolizer->symbolizer = symbolizer_new(options);
    resymbolizer->channel = channel_new(SIZE_MAX);
    resymbolizer->files_by_module =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_files_free);
    return resymbolizer;
}

Resymbolizer *resymbolizer_start(const Store *store, TimeRange range, const SymbolOptions *options)
{
    Resymbolizer *resymbolizer = resymbolizer_new(store_snapshot(store), range, options);
    resymbolizer->thread = g_thread_new("resymbolize", work, resymbolizer);
    return resymbolizer;
}

Channel *resymbolizer_channel(const Resymbolizer *resymbolizer)
{
    return resymbolizer->channel;
}

void resymbolizer_apply(Store *store, TimeRange range, const SymbolOptions *options,
                        GPtrArray *notices)
{
    g_autoptr(Resymbolizer) resymbolizer = resymbolizer_new(store, range, options);
    resymbolizer->notices = notices;
    resymbolize_range(resymbolizer);
    for (Chunk *chunk = NULL; (chunk = channel_pop(resymbolizer->channel)) != NULL;
         chunk_unref(chunk))
        store_add_chunk(store, chunk);
}

void resymbolizer_free(Resymbolizer *resymbolizer)
{
    if (resymbolizer == NULL)
        return;
    g_atomic_int_set(&resymbolizer->abandoned, true);
    g_clear_pointer(&resymbolizer->thread, g_thread_join);
    channel_free(resymbolizer->channel);
    g_free(resymbolizer);
}
