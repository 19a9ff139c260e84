/*
 * The query module answers questions about a store. The screen and the reports both get their
 * figures here, so they always agree.
 *
 * A *query* selects samples: one profile, a window of time, and a filter. Nearly every answer
 * starts from the samples that a query selects, and the result owns its strings, so it outlives the
 * store's data. The folders in src/query:
 * - filter/ decides whether a sample matches, and names frames and label values.
 * - scan/ reads the samples of a window from the store.
 * - profile/ adds them up by function, process or label (tally.h).
 * - code/ adds them up by address, and lays that over source and instructions (sites.h).
 * - data/ adds them up by the data that they touched (data.h).
 * - processes/ builds the process table from the processes' usage (processes.h).
 * - changes/ finds spikes and compares windows (spikes.h, diff.h).
 * - explain/ picks the profile and the processes that explain a metric (select.h, leaders.h).
 * - cut/ saves a window as a recording of its own (save.h).
 */
#pragma once

#include "drilltop/store/store.h"

#define FILTER_ANY (-1)

#define FILTER_MAX_LABELS 16

/* The name that a row has for the samples without the label that they are grouped by. */
#define NO_LABEL_VALUE "[none]"

/* A test of one label's value. If the profile lacks the label, no sample passes. */
typedef struct {
    const char *label;
    /* The value as label_value_text() spells it. NULL tests for `from` <= number < `to`. */
    const char *text;
    bool is_glob; /* for a task, a glob also tries the name of its process */
    uint64_t from;
    uint64_t to;
    int32_t tid; /* where not 0, a task has to be this thread */
} LabelFilter;

/* A sample has to meet every part that is set. Strings are borrowed, and NULL is any. */
typedef struct {
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint64_t process_start_ns;   /* with pid, picks one of the processes that had it; 0 is any */
    const char *process;         /* the process's name, exactly */
    const char *comm;            /* a glob over the process's or the thread's name */
    const char *cgroup;          /* the cgroup's path, exactly */
    const char *module;          /* the leaf's module, by name */
    const char *function;        /* a function anywhere in the stack, by name… */
    const char *function_module; /* …and, where set, in this module */
    /* Like `function`, these are anywhere in the stack, and all that are set hold for one frame. */
    const char *line; /* as frame_line_name() spells it */
    uint64_t code_start;
    uint64_t code_end;         /* the frame's address is from the start to before this; 0 is any */
    const char *object;        /* the data that was touched, as a DataObject has its name… */
    const char *object_module; /* …and, where set, its module */
    LabelFilter labels[FILTER_MAX_LABELS];
    uint32_t label_count;
    bool with_idle; /* keeps the samples that IDLE_LABEL would leave out */
} Filter;

#define FILTER_NONE ((Filter){.pid = FILTER_ANY, .tid = FILTER_ANY, .cpu = FILTER_ANY})

/* Selects the stacks that contain the function, and drops any test of a line or an address. */
static inline void filter_by_function(Filter *filter, const char *function, const char *module)
{
    filter->function = function;
    filter->function_module = module;
    filter->line = NULL;
    filter->code_start = filter->code_end = 0;
}

bool label_filter_equal(const LabelFilter *a, const LabelFilter *b);
/* Adds the test, unless it is there already. Where the list is full, it replaces the last one. */
void filter_add_label(Filter *filter, LabelFilter test);

typedef struct {
    const Profile *profile;
    TimeRange window;
    Filter filter;
    const ProfilePart *part; /* one of the profile's, or NULL for all of it */
    const char *group_label; /* the label that GROUP_LABEL groups by */
} Query;

/*
 * Sums the matching weight in `count` buckets, which lie between `count` + 1 rising edges. The
 * query's own window is ignored.
 */
void query_timeline(Store *store, const Query *query, const uint64_t *edges_ns, size_t count,
                    uint64_t *weights);

/* One sample, with its stack's frames leaf first. A truncated stack ends in "[truncated]". */
typedef struct {
    Sample sample; /* without its stack and labels */
    const Frame *const *frames;
    uint32_t depth;
    const Dictionary *dictionary;
    uint64_t labels[PROFILE_MAX_LABELS]; /* as a SampleBlock has them */
} QuerySample;

/*
 * A label's value as people read it and as --where takes it: a thread's name for a task, the leaf's
 * function for a stack, and NO_LABEL_VALUE for none. It may be built in `scratch`.
 */
const char *label_value_text(const ProfileLabel *label, const Dictionary *dictionary,
                             uint64_t value, GString *scratch);

/* Visits the matching samples one by one, for exports that keep addresses or times. */
void query_each_sample(Store *store, const Query *query,
                       void (*visit)(const QuerySample *sample, void *user), void *user);

/* The name of the frame's module. */
const char *frame_module_name(const Frame *frame);
/* A frame has one *level* for its function and one for each function inlined at its address. */
uint32_t frame_level_count(const Frame *frame);
/* The source position at `level`; zeros where the frame has no name. */
SourceFrame frame_source(const Frame *frame, uint32_t level);
/* The function at `level`, 0 being outermost; or "lib.so+0x1a40", which is built in `scratch`. */
const char *frame_function_name(const Frame *frame, uint32_t level, GString *scratch);
/* The same for its line: "/src/main.c:42", or "function:?" where there is none. */
const char *frame_line_name(const Frame *frame, uint32_t level, GString *scratch);

/*
 * The length of a function's name without the suffix that tells it from others of the same name:
 * "(int)", " (a.c)" or " #2".
 */
size_t function_plain_length(const char *name);
/* Whether `wanted` is the name, with or without that suffix. */
bool function_name_matches(const char *name, const char *wanted);
/* Whether `wanted` is a module's name, or an end of its path such as "a/plugin.so". */
bool module_name_matches(const char *name, const char *path, const char *wanted);

typedef struct {
    char text[128];
} LineText;

/* "main.c:42", without the file's folder. */
LineText line_text(const char *file, uint32_t line);
