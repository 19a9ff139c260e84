#include "matcher.h"

#include <string.h>

#include "drilltop/base/idmap.h"
#include "drilltop/base/text.h"
#include "labels.h"

#define MAX_PREFIXES 64

static bool same_or_any(const char *wanted, const char *name)
{
    return wanted == NULL || strcmp(wanted, name) == 0;
}

/* A name is its own pattern even where it holds brackets or backslashes. */
static bool fits_glob(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || text_matches_glob(name, pattern);
}

/* /proc rounds a start down to a tick, and a FORK record comes a little after it. */
static bool same_start(uint64_t wanted_ns, uint64_t start_ns)
{
    return wanted_ns == 0 || MAX(wanted_ns, start_ns) - MIN(wanted_ns, start_ns) < 50 * NS_PER_MS;
}

bool matcher_task_fits(const Filter *filter, const Task *task)
{
    return (filter->pid == FILTER_ANY || filter->pid == task->pid) &&
           (filter->tid == FILTER_ANY || filter->tid == task->tid) &&
           same_start(filter->process_start_ns, task->start_ns) &&
           same_or_any(filter->process, task->process_name) &&
           (filter->comm == NULL || fits_glob(filter->comm, task->process_name) ||
            fits_glob(filter->comm, task->thread_name)) &&
           same_or_any(filter->cgroup, task->cgroup);
}

static uint8_t *judge_tasks(const Filter *filter, const Dictionary *dictionary)
{
    const uint32_t count = dictionary_task_count(dictionary);
    uint8_t *verdicts = g_new(uint8_t, count);
    bool all = true;
    for (uint32_t id = 0; id < count; id++) {
        verdicts[id] = matcher_task_fits(filter, dictionary_task(dictionary, id));
        all = all && verdicts[id];
    }
    if (all)
        g_clear_pointer(&verdicts, g_free);
    return verdicts;
}

static bool tests_only_rolled_up_labels(const Query *query)
{
    for (uint32_t i = 0; i < query->filter.label_count; i++)
        if (!label_is_rolled_up(query->profile, query->filter.labels[i].label))
            return false;
    return query->filter.object == NULL && label_is_rolled_up(query->profile, IDLE_LABEL) &&
           (query->part == NULL || label_is_rolled_up(query->profile, query->part->label));
}

bool matcher_fits_rollups(const Query *query)
{
    const Filter *filter = &query->filter;
    return query->profile != NULL && filter->tid == FILTER_ANY && filter->cpu == FILTER_ANY &&
           filter->line == NULL && filter->code_end == 0 && tests_only_rolled_up_labels(query);
}

bool matcher_fits_rollup_dictionary(const Filter *filter, const Dictionary *rollup_dictionary)
{
    g_auto(IdMap) verdicts = {0};
    for (uint32_t id = 0; filter->comm != NULL && id < dictionary_task_count(rollup_dictionary);
         id++) {
        const Task *task = dictionary_task(rollup_dictionary, id);
        const uint64_t life = task->start_ns ^ (uint64_t)g_str_hash(task->process_name) << 32 ^
                              g_str_hash(task->cgroup);
        const uint32_t verdict = 1U + matcher_task_fits(filter, task);
        if (idmap_intern(&verdicts, life, (uint32_t)task->pid, verdict) != verdict)
            return false;
    }
    return true;
}

static bool wants_frame(const Filter *filter)
{
    return filter->function != NULL || filter->line != NULL || filter->code_end != 0;
}

static const char *kernel_prefixes(const Query *query)
{
    return query->part != NULL ? query->part->kernel_prefixes : NULL;
}

static bool wants_stacks(const Query *query)
{
    return wants_frame(&query->filter) || query->filter.module != NULL ||
           kernel_prefixes(query) != NULL;
}

bool matcher_ignores_stacks(const Query *query)
{
    return query->profile != NULL && !wants_stacks(query) && tests_only_rolled_up_labels(query);
}

static bool is_in_module(const char *wanted, const Frame *frame)
{
    return wanted == NULL ||
           module_name_matches(frame_module_name(frame), frame->module->path, wanted);
}

/*
 * With a module, the filter came from a table row and is exact. A typed name may lack its suffix.
 */
static bool is_function(const Filter *filter, const char *name)
{
    if (filter->function == NULL || filter->function_module != NULL)
        return same_or_any(filter->function, name);
    return function_name_matches(name, filter->function);
}

static bool frame_shows_function(const Filter *filter, const Frame *frame, GString *scratch)
{
    if (!is_in_module(filter->function_module, frame) ||
        (filter->code_end != 0 &&
         (frame->address < filter->code_start || frame->address >= filter->code_end)))
        return false;
    for (uint32_t level = 0; level < frame_level_count(frame); level++) {
        if (is_function(filter, frame_function_name(frame, level, scratch)) &&
            (filter->line == NULL ||
             strcmp(filter->line, frame_line_name(frame, level, scratch)) == 0))
            return true;
    }
    return false;
}

static bool is_kernel_function(const Frame *frame, char *const *prefixes, GString *scratch)
{
    if (frame->module->kind != MODULE_KERNEL)
        return false;
    const char *name = frame_function_name(frame, 0, scratch);
    while (*prefixes != NULL && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static uint8_t *judge_stacks(const Query *query, const Dictionary *dictionary, GString *scratch)
{
    enum {
        HAS_FUNCTION = 1,
        IN_MODULE = 2,
        IN_PART = 4
    };
    const uint32_t frame_count = dictionary_frame_count(dictionary);
    const Filter *filter = &query->filter;
    g_auto(GStrv) prefixes = kernel_prefixes(query) != NULL
                                 ? g_strsplit(kernel_prefixes(query), " ", MAX_PREFIXES)
                                 : NULL;
    g_autofree uint8_t *frames = g_new0(uint8_t, frame_count);
    for (uint32_t id = 0; id < frame_count; id++) {
        const Frame *frame = dictionary_frame(dictionary, id);
        if (!wants_frame(filter) || frame_shows_function(filter, frame, scratch))
            frames[id] |= HAS_FUNCTION;
        if (is_in_module(filter->module, frame))
            frames[id] |= IN_MODULE;
        if (prefixes == NULL || is_kernel_function(frame, prefixes, scratch))
            frames[id] |= IN_PART;
    }

    /* A stack inherits HAS_FUNCTION and IN_PART from its caller. IN_MODULE is the leaf's alone. */
    const uint32_t count = dictionary_stack_count(dictionary);
    const StackNode *nodes = dictionary_stacks(dictionary);
    uint8_t *verdicts = g_new0(uint8_t, count);
    for (uint32_t id = STACK_ROOT + 1; id < count; id++)
        verdicts[id] =
            frames[nodes[id].frame] | (verdicts[nodes[id].parent] & (HAS_FUNCTION | IN_PART));
    for (uint32_t id = 0; id < count; id++)
        verdicts[id] = verdicts[id] == (HAS_FUNCTION | IN_MODULE | IN_PART);
    return verdicts;
}

/* A glob never matches a sample that lacks the label. */
static bool value_fits(const Matcher *matcher, const LabelTest *test, uint64_t value)
{
    const LabelFilter *filter = test->filter;
    const ProfileLabel *label = &matcher->query->profile->labels[test->label];
    const char *text = label_value_text(label, matcher->dictionary, value, matcher->scratch);
    const Task *task =
        label->type == LABEL_TASK ? dictionary_task(matcher->dictionary, (uint32_t)value) : NULL;
    if (!filter->is_glob || value == 0)
        return g_strcmp0(filter->text, text) == 0 &&
               (filter->tid == 0 || (task != NULL && task->tid == filter->tid));
    return fits_glob(filter->text, text) ||
           (task != NULL && fits_glob(filter->text, task->process_name));
}

static bool number_fits(const Matcher *matcher, const LabelTest *test, uint64_t number)
{
    const LabelFilter *filter = test->filter;
    return test->label >= 0 &&
           (filter->text != NULL ? value_fits(matcher, test, number)
                                 : number >= filter->from && number < filter->to);
}

static bool object_fits(const Matcher *matcher, const SampleBlock *block, size_t index)
{
    const Filter *filter = &matcher->query->filter;
    const DataObject object = data_read_object(&matcher->data, block, index, matcher->scratch);
    return sample_label(block, matcher->data.address, index) != 0 &&
           strcmp(object.name, filter->object) == 0 &&
           same_or_any(filter->object_module, object.module);
}

bool matcher_labels_fit(const Matcher *matcher, const SampleBlock *block, size_t index)
{
    for (uint32_t i = 0; i < matcher->test_count; i++) {
        const LabelTest *test = &matcher->tests[i];
        const uint64_t value = sample_label(block, test->label, index);
        if (test->verdicts != NULL ? !test->verdicts[value] : !number_fits(matcher, test, value))
            return false;
    }
    return matcher->query->filter.object == NULL || object_fits(matcher, block, index);
}

static void add_filter_test(Matcher *matcher, const LabelFilter *filter)
{
    const Profile *profile = matcher->query->profile;
    const Dictionary *dictionary = matcher->dictionary;
    LabelTest *test = &matcher->tests[matcher->test_count++];
    *test = (LabelTest){profile_find_label(profile, filter->label), NULL, filter};
    const LabelType type = test->label >= 0 ? profile->labels[test->label].type : LABEL_NUMBER;
    const uint32_t count = type == LABEL_STRING  ? dictionary_string_count(dictionary)
                           : type == LABEL_TASK  ? dictionary_task_count(dictionary)
                           : type == LABEL_STACK ? dictionary_stack_count(dictionary)
                                                 : 0;
    test->verdicts = g_new(uint8_t, count);
    for (uint32_t id = 0; id < count; id++)
        test->verdicts[id] = value_fits(matcher, test, id);
}

/* Takes the samples whose string label is among `values`; or, if `negated`, all others. */
static void add_string_test(Matcher *matcher, const char *name, const char *const *values,
                            uint8_t count, bool negated)
{
    const int32_t label = profile_find_typed_label(matcher->query->profile, name, LABEL_STRING);
    if (label < 0 && negated)
        return;
    uint8_t *verdicts = labels_index_strings(matcher->dictionary, values, count, count);
    for (uint32_t id = 0; id < dictionary_string_count(matcher->dictionary); id++)
        verdicts[id] = (verdicts[id] < count) != negated;
    matcher->tests[matcher->test_count++] = (LabelTest){label, verdicts};
}

static void add_label_tests(Matcher *matcher)
{
    const Filter *filter = &matcher->query->filter;
    const ProfilePart *part = matcher->query->part;
    bool with_idle = filter->with_idle || (part != NULL && part->with_idle);
    for (uint32_t i = 0; i < filter->label_count; i++) {
        add_filter_test(matcher, &filter->labels[i]);
        with_idle |= strcmp(filter->labels[i].label, IDLE_LABEL) == 0;
    }
    if (part != NULL && part->label != NULL)
        add_string_test(matcher, part->label, &part->value, 1, part->negated);
    const bool process_chosen = filter->pid != FILTER_ANY || filter->tid != FILTER_ANY ||
                                filter->process != NULL || filter->comm != NULL;
    if (!with_idle)
        add_string_test(matcher, IDLE_LABEL, (const char *const[]){IDLE_POOL, IDLE_THREAD},
                        process_chosen ? 1 : 2, true);
}

void matcher_begin(Matcher *matcher, const Dictionary *dictionary)
{
    matcher_clear(matcher);
    const Query *query = matcher->query;
    matcher->dictionary = dictionary;
    matcher->scratch = g_string_new(NULL);
    matcher->tasks = judge_tasks(&query->filter, dictionary);
    if (wants_stacks(query))
        matcher->stacks = judge_stacks(query, dictionary, matcher->scratch);
    add_label_tests(matcher);
    if (query->filter.object != NULL)
        data_reader_begin(&matcher->data, query->profile, dictionary);
    matcher->tests_labels = matcher->test_count > 0 || query->filter.object != NULL;
    matcher->takes_all = query->filter.cpu == FILTER_ANY && matcher->tasks == NULL &&
                         matcher->stacks == NULL && !matcher->tests_labels;
}

void matcher_clear(Matcher *matcher)
{
    g_free(matcher->tasks);
    g_free(matcher->stacks);
    for (uint32_t i = 0; i < matcher->test_count; i++)
        g_free(matcher->tests[i].verdicts);
    data_reader_clear(&matcher->data);
    if (matcher->scratch != NULL)
        g_string_free(matcher->scratch, true);
    *matcher = (Matcher){matcher->query};
}
