#include "sample_excerpt.h"

#include "../filter/matcher.h"
#include "heap_excerpt.h"

/* A stack of the source, in the form that a writer takes. */
typedef struct {
    Location
        locations[STACK_MAX_DEPTH + 1]; /* first, so that copy_name() can cast to this struct */
    const Frame *frames[STACK_MAX_DEPTH + 1];
    Stack stack;
} CopiedStack;

struct SampleCopy {
    Store *store;
    Writer *writer;
    const Subset *subset;
    HeapExcerpt heap;
    GHashTable *functions; /* whose code has been looked for */

    uint32_t profile_id;
    Query query; /* the profile that is being copied, and the tests of its labels */
    Matcher matcher;
    TimeRange starts; /* the rows that start in it are copied */
    CopiedStack stacks[1 + PROFILE_MAX_LABELS];
};

static void copy_name(FrameRef ref, const Stack *stack, uint32_t index, void *user)
{
    const SampleCopy *copy = user;
    const Frame *frame = ((const CopiedStack *)stack->locations)->frames[index];
    writer_name_frame(copy->writer, ref, &frame->naming);
    const uint64_t start = frame->naming.function_start;
    if (frame->naming.function_size == 0 ||
        !g_hash_table_add(copy->functions, code_key(frame->module, start)))
        return;
    g_autoptr(Code) code = store_find_code(copy->store, frame->module, start);
    if (code != NULL)
        writer_add_code(copy->writer, code);
}

static void begin_dictionary(const Dictionary *dictionary, void *user)
{
    SampleCopy *copy = user;
    matcher_begin(&copy->matcher, dictionary);
    if (copy->query.profile->total != TOTAL_SUM)
        entry_reader_begin(&copy->heap.reader, copy->query.profile, dictionary);
}

static const Stack *read_stack(const Dictionary *dictionary, uint64_t node, CopiedStack *copied)
{
    const StackNode *nodes = dictionary_stacks(dictionary);
    uint32_t depth = 0;
    for (; node != STACK_ROOT && node != STACK_TRUNCATED; node = nodes[node].parent) {
        const Frame *frame = dictionary_frame(dictionary, nodes[node].frame);
        copied->frames[depth] = frame;
        copied->locations[depth++] = (Location){frame->module, frame->address};
    }
    copied->stack = (Stack){copied->locations, depth, node == STACK_TRUNCATED};
    return &copied->stack;
}

static const Task *task_at(const SampleCopy *copy, uint64_t id)
{
    return dictionary_task(copy->matcher.dictionary, (uint32_t)id);
}

static bool wants_task(const SampleCopy *copy, uint64_t id)
{
    return copy->subset == NULL || copy->subset->has_task(task_at(copy, id), copy->subset->user);
}

static bool wants_sample(const SampleCopy *copy, const SampleBlock *block, size_t index)
{
    return wants_task(copy, block->task[index]) && matcher_labels_fit(&copy->matcher, block, index);
}

/*
 * Reads a sample's labels, and returns their number. A cut to some processes must reveal nothing of
 * others, so a task label that names another is dropped, and with it the sample's stack labels.
 */
static uint32_t read_labels(SampleCopy *copy, const SampleBlock *block, size_t index,
                            SampleLabel *labels)
{
    const Profile *profile = copy->query.profile;
    const Dictionary *dictionary = copy->matcher.dictionary;
    bool names_others = false;
    for (uint32_t i = 0; profile_label(profile, i) != NULL; i++)
        names_others |= profile->labels[i].type == LABEL_TASK && block->labels[i][index] != 0 &&
                        !wants_task(copy, block->labels[i][index]);
    uint32_t count = 0;
    for (uint32_t i = 0; profile_label(profile, i) != NULL; i++) {
        const ProfileLabel *label = &profile->labels[i];
        const uint64_t value = block->labels[i][index];
        if (value == 0)
            continue;
        if (label->type == LABEL_STRING)
            labels[count++] =
                (SampleLabel){label->name, .string = dictionary_string(dictionary, value)};
        else if (label->type == LABEL_NUMBER)
            labels[count++] = (SampleLabel){label->name, .number = value};
        else if (label->type == LABEL_TASK && wants_task(copy, value))
            labels[count++] = (SampleLabel){label->name, .task = task_at(copy, value)};
        else if (label->type == LABEL_STACK && !names_others)
            labels[count++] = (SampleLabel){
                label->name, .stack = read_stack(dictionary, value, &copy->stacks[1 + i])};
    }
    return count;
}

/* `heap` is NULL unless the row is an entry of the heap. */
static void write_row(SampleCopy *copy, const SampleBlock *block, size_t index, const HeapRow *heap)
{
    SampleLabel labels[PROFILE_MAX_LABELS + 2];
    Sample sample = heap != NULL ? heap->sample : sample_at(block, index);
    sample.task = task_at(copy, block->task[index]);
    sample.labels = labels;
    if (heap == NULL || heap->entry != ENTRY_LATER_RELEASE) {
        sample.stack = *read_stack(copy->matcher.dictionary, block->stack[index], &copy->stacks[0]);
        sample.label_count = read_labels(copy, block, index, labels);
    }
    /* Of two labels with one name, the later holds. */
    if (heap != NULL) {
        labels[sample.label_count++] =
            (SampleLabel){ENTRY_LABEL, .string = ENTRY_NAMES[heap->entry]};
        labels[sample.label_count++] = (SampleLabel){COHORT_LABEL, .number = heap->cohort};
    }
    writer_add_sample(copy->writer, copy->profile_id, &sample, copy_name, copy);
}

static void copy_block(const SampleBlock *block, void *user)
{
    SampleCopy *copy = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!range_contains(copy->starts, block->time_ns[i]))
            continue;
        const bool wanted = wants_sample(copy, block, i);
        HeapRow rows[HEAP_EXCERPT_MAX_ROWS];
        if (copy->query.profile->total != TOTAL_SUM) {
            const size_t count = heap_excerpt_rows(&copy->heap, block, i, wanted, rows);
            for (size_t row = 0; row < count; row++)
                write_row(copy, block, i, &rows[row]);
        } else if (wanted) {
            write_row(copy, block, i, NULL);
        }
    }
}

static void copy_loss(uint64_t time_ns, Losses losses, void *user)
{
    const SampleCopy *copy = user;
    writer_add_losses(copy->writer, copy->profile_id, time_ns, losses);
}

void sample_copy_slice(SampleCopy *copy, TimeRange slice)
{
    for (copy->profile_id = 0;
         (copy->query.profile = store_profile(copy->store, copy->profile_id)) != NULL;
         copy->profile_id++) {
        TimeRange scanned = copy->starts = slice;
        if (copy->query.profile->total != TOTAL_SUM) {
            /* The first slice also takes what was allocated before it. No span may be cut. */
            copy->starts.from_ns = slice.from_ns == copy->heap.range.from_ns ? 0 : slice.from_ns;
            scanned =
                (TimeRange){copy->starts.from_ns - MIN(copy->starts.from_ns, HEAP_MAX_SPAN_NS),
                            slice.to_ns + HEAP_MAX_SPAN_NS};
        }
        store_scan(copy->store, copy->query.profile, scanned,
                   &(SampleVisitor){begin_dictionary, copy_block}, copy);
        store_each_loss(copy->store, copy->query.profile, slice, copy_loss, copy);
    }
}

static void note_cohorts(const SampleBlock *block, void *user)
{
    SampleCopy *copy = user;
    for (size_t i = 0; i < block->count; i++)
        heap_excerpt_note(&copy->heap, block, i, wants_sample(copy, block, i));
}

SampleCopy *sample_copy_new(Store *store, const Excerpt *excerpt, TimeRange range, Writer *writer)
{
    SampleCopy *copy = g_new0(SampleCopy, 1);
    copy->store = store;
    copy->writer = writer;
    copy->subset = excerpt->subset;
    copy->heap =
        heap_excerpt_start(store, range, excerpt->subset != NULL || excerpt->label_count > 0);
    copy->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    copy->query = (Query){entries_of_cohorts(store), TIME_RANGE_ALL, FILTER_NONE};
    copy->query.filter.with_idle = true;
    for (uint32_t i = 0; i < excerpt->label_count; i++)
        filter_add_label(&copy->query.filter, excerpt->labels[i]);
    copy->matcher.query = &copy->query;
    store_scan(store, copy->query.profile, TIME_RANGE_ALL,
               &(SampleVisitor){begin_dictionary, note_cohorts}, copy);
    return copy;
}

void sample_copy_free(SampleCopy *copy)
{
    matcher_clear(&copy->matcher);
    heap_excerpt_clear(&copy->heap);
    g_hash_table_unref(copy->functions);
    g_free(copy);
}
