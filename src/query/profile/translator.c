#include "translator.h"

#include "advice.h"

Translator translator_start(Tally *tally)
{
    return (Translator){tally, .missing = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                        .scratch = g_string_new(NULL), .modules = module_names_new(tally->strings),
                        .levels = g_array_new(FALSE, TRUE, sizeof(uint32_t))};
}

void translator_finish(Translator *translator)
{
    const Tally *tally = translator->tally;
    for (guint i = 0; i < translator->missing->len; i++) {
        const uint32_t missing = g_array_index(translator->missing, uint32_t, i);
        if (missing != 0)
            g_array_index(tally->missing, MissingNames, missing - 1).weight +=
                g_array_index(tally->function_sums, FunctionSums, i).self.weight;
    }
    for (guint i = 0; i < tally->functions->len; i++) {
        Function *function = g_ptr_array_index(tally->functions, i);
        function->module_path = function->module;
        function->module = module_names_shorten(translator->modules, function->module);
    }
    for (guint i = 0; i < tally->missing->len; i++) {
        MissingNames *missing = &g_array_index(tally->missing, MissingNames, i);
        missing->module = module_names_shorten(translator->modules, missing->module);
    }
    module_names_free(translator->modules);
    idmap_clear(&translator->function_ids);
    idmap_clear(&translator->missing_ids);
    g_array_unref(translator->missing);
    g_array_unref(translator->levels);
    g_string_free(translator->scratch, TRUE);
}

/* Frames come in runs of one module, which saves hashing its path. */
static const char *keep_module(Translator *translator, const Frame *frame)
{
    if (frame->naming.module != NULL)
        return tally_keep(translator->tally, frame->naming.module);
    if (frame->module != translator->last_module) {
        translator->last_module = frame->module;
        translator->last_path = module_names_add(translator->modules, frame->module);
    }
    return translator->last_path;
}

void translator_begin(Translator *translator, const Dictionary *dictionary)
{
    translator->dictionary = dictionary;
    translator->frames = g_new0(FrameMemo, dictionary_frame_count(dictionary));
    g_array_set_size(translator->levels, 1);
    /* Modules that the query leaves out count too, so that a filter changes no module's name. */
    translator->last_module = NULL;
    for (uint32_t id = FRAME_FIRST; id < dictionary_frame_count(dictionary); id++)
        keep_module(translator, dictionary_frame(dictionary, id));
}

void translator_end(Translator *translator)
{
    idmap_clear(&translator->known_frames);
    g_free(translator->frames);
}

static Function *function_at(const Translator *translator, uint32_t index)
{
    return g_ptr_array_index(translator->tally->functions, index);
}

static uint32_t find_function(Translator *translator, const char *name, const char *module,
                              const Frame *frame)
{
    GPtrArray *functions = translator->tally->functions;
    const uint32_t module_id = idmap_number(&translator->function_ids, (uintptr_t)module, 0);
    const uint32_t id =
        idmap_intern(&translator->function_ids, (uintptr_t)name, module_id, functions->len + 1);
    if (id > functions->len) {
        const Function function = {name, module, module_frame_kind(frame->module), functions->len,
                                   .inlined = true};
        g_ptr_array_add(functions, g_memdup2(&function, sizeof function));
        g_array_set_size(translator->missing, id);
        g_array_set_size(translator->tally->function_sums, id);
    }
    return id - 1;
}

static uint32_t find_line(Translator *translator, const Frame *frame, uint32_t level,
                          const char *function, const char *module)
{
    const char *name =
        tally_keep(translator->tally, frame_line_name(frame, level, translator->scratch));
    Function *line = function_at(translator, find_function(translator, name, module, frame));
    const SourceFrame place = frame_source(frame, level);
    line->place = (SourceFrame){.function = function};
    if (place.file != NULL && place.line != 0)
        line->place =
            (SourceFrame){function, tally_keep(translator->tally, place.file), place.line};
    return line->index;
}

static uint32_t find_missing(Translator *translator, const Frame *frame, const char *module)
{
    GArray *missing = translator->tally->missing;
    const uint32_t id = idmap_intern(&translator->missing_ids, (uintptr_t)module,
                                     frame->naming.state, missing->len + 1);
    if (id > missing->len) {
        g_autofree char *advice = advice_for_missing_name(frame);
        g_array_append_vals(missing,
                            &(MissingNames){module, tally_keep(translator->tally, advice), 0}, 1);
    }
    return id;
}

static uint32_t name_level(Translator *translator, const Frame *frame, uint32_t level)
{
    const char *module = keep_module(translator, frame);
    const char *name =
        tally_keep(translator->tally, frame_function_name(frame, level, translator->scratch));
    const uint32_t function = translator->tally->by_line
                                  ? find_line(translator, frame, level, name, module)
                                  : find_function(translator, name, module, frame);
    if (frame->naming.frame_count == 0)
        g_array_index(translator->missing, uint32_t, function) =
            find_missing(translator, frame, module);
    return function;
}

static uint32_t translate_level(Translator *translator, const Frame *frame, uint32_t level)
{
    /* Frames of one function mostly share its name's pointer, which saves hashing the text. */
    const Naming *naming = &frame->naming;
    if (translator->tally->by_line || naming->module != NULL ||
        (naming->frame_count == 0 && naming->function_size == 0))
        return name_level(translator, frame, level);
    const uint64_t name_key = naming->frame_count > 0 ? (uintptr_t)naming->frames[level].function
                                                      : ~naming->function_start;
    const uint32_t module_key = (uint32_t)frame->module->serial << 1 | (naming->frame_count > 0);
    uint32_t known = idmap_find(&translator->known_frames, name_key, module_key);
    if (known == 0)
        known = idmap_intern(&translator->known_frames, name_key, module_key,
                             name_level(translator, frame, level) + 1);
    return known - 1;
}

static void translate_frame(Translator *translator, uint32_t id)
{
    const Frame *frame = dictionary_frame(translator->dictionary, id);
    const uint32_t count = frame_level_count(frame);
    const uint32_t outermost = translate_level(translator, frame, 0);
    function_at(translator, outermost)->inlined = false;
    translator->frames[id] = (FrameMemo){outermost + 1, count > 1 ? translator->levels->len : 0};
    for (uint32_t level = 1; level < count; level++)
        g_array_append_vals(translator->levels,
                            &(uint32_t){translate_level(translator, frame, level) + 1}, 1);
    if (count > 1)
        g_array_append_vals(translator->levels, &(uint32_t){0}, 1);
}

static inline FrameMemo memo_of(Translator *translator, uint32_t frame)
{
    if (translator->frames[frame].function == 0)
        translate_frame(translator, frame);
    return translator->frames[frame];
}

/* It moves when another frame is translated. */
static inline const uint32_t *inlined_in(const Translator *translator, FrameMemo memo)
{
    return &g_array_index(translator->levels, uint32_t, memo.inlined);
}

uint32_t translator_innermost(Translator *translator, uint32_t frame)
{
    const FrameMemo memo = memo_of(translator, frame);
    uint32_t innermost = memo.function;
    for (const uint32_t *level = inlined_in(translator, memo); *level != 0; level++)
        innermost = *level;
    return innermost - 1;
}

uint32_t translator_descend(Translator *translator, uint32_t call, uint32_t frame)
{
    Trie *trie = &translator->tally->trie;
    const FrameMemo memo = memo_of(translator, frame);
    call = trie_child(trie, call, memo.function - 1);
    for (const uint32_t *level = inlined_in(translator, memo); *level != 0; level++)
        call = trie_child(trie, call, *level - 1);
    return call;
}
