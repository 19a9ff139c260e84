/* What a view asks for: a profile, a window and a filter. */
#pragma once

#include "drilltop/store/store.h"

#define FILTER_ANY (-1)

#define FILTER_MAX_LABELS 16

/* The name that a row has for the samples without the label that they are grouped by. */
#define NO_LABEL_VALUE "[none]"

/* A test of one label's value. No sample of a profile that lacks the label passes it. */
typedef struct {
    const char *label;
    /* The value as label_value_text() spells it; or NULL for a number from `from` to before `to`.
     */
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

/* Replaces all that the filter asks of a frame. */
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

/* The matching weight between each of `count` + 1 rising edges and the next; ignores the window. */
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
/* How many functions the frame shows as, inlined ones included: at least one. */
uint32_t frame_level_count(const Frame *frame);
/* The function at `level`, 0 being outermost; or "lib.so+0x1a40", which is built in `scratch`. */
const char *frame_function_name(const Frame *frame, uint32_t level, GString *scratch);
/* The same for its line: "/src/main.c:42", or "function:?" where there is none. */
const char *frame_line_name(const Frame *frame, uint32_t level, GString *scratch);

/* The length of a name without what tells it from its namesakes: "(int)", " (a.c)", " #2". */
size_t function_plain_length(const char *name);
/* Whether `wanted` is the whole name, or that plain part of it. */
bool function_answers_to(const char *name, const char *wanted);
/* Whether `wanted` is a module's name, or an end of its path such as "a/plugin.so". */
bool module_answers_to(const char *name, const char *path, const char *wanted);

typedef struct {
    char text[128];
} LineText;

/* "main.c:42", without the file's folder. */
LineText line_text(const char *file, uint32_t line);
