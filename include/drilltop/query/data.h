/*
 * Which data a query's samples touched, for profiles whose samples have a data address.
 *
 * A *survey* is the result for one view, such as objects, pages or strides. An *object* is what an
 * address belongs to: a variable, a heap block, a file or a stack. A *spot* is one row: an object
 * or a range of addresses. docs/reference/reports.md has the methods and their limits.
 */
#pragma once

#include "drilltop/model/data.h"
#include "drilltop/query/query.h"

#define LATENCY_BUCKETS 33

typedef enum {
    DATA_OBJECTS,
    DATA_PAGES,
    DATA_LINES,
    DATA_LATENCY,
    DATA_STRIDES,
    DATA_WORKING_SET,
    DATA_HEAT_MAP,
    DATA_VIEW_COUNT,
} DataView;

typedef struct {
    ObjectKind kind;
    const char *name;
    /* The binary of a global or of a block's allocator, a file's path, or else the process. */
    const char *module;
} DataObject;

/* The instruction that touched the data. */
typedef struct {
    const char *function;
    const char *module;
    const char *line; /* "main.c:42", or NULL */
    uint64_t address;
} DataSite;

typedef struct {
    int32_t pid;
    uint64_t start_ns;
    const char *name;
    uint32_t number; /* unique within the survey */
} DataProcess;

typedef struct {
    uint64_t weight;
    uint64_t samples;
    uint64_t timed_weight; /* of the samples that have a latency */
    double cycles;         /* their latencies, each times its weight */
} DataAmount;

/*
 * An object, or a range of one process's addresses. It names its heaviest object, process and
 * function.
 */
typedef struct {
    DataAmount amount;
    const DataObject *object;
    const DataProcess *process;
    bool shared; /* other processes have a part of it too */
    const char *function;
    uint64_t function_weight;
    uint64_t start; /* with `end`, 0 for an object */
    uint64_t end;
    uint32_t threads;
} DataSpot;

/* How the address moves between successive samples of one instruction in the same thread. */
typedef struct {
    const DataSite *site;
    const DataObject *object;
    DataAmount amount;
    uint64_t steps;
    uint64_t rising;
    uint64_t falling;
    uint64_t divisor_bytes; /* of all steps; 0 where there are too few to tell */
    int64_t stride_bytes;   /* the commonest step from one event to the next… */
    uint64_t stride_steps;  /* …and how many show it; 0 where that is not most of them */
} DataStride;

/* One time slice of the window. */
typedef struct {
    TimeRange range;
    DataAmount amount;
    uint64_t lines;
    uint64_t pages;
    uint64_t pages_so_far;    /* since the window began */
    uint64_t estimated_bytes; /* of the pages, scaled up for faults that were not sampled */
} DataSlice;

/* It owns all that it points to, but the profile. Only its view's parts are filled. */
typedef struct {
    DataView view;
    const Profile *profile;
    DataAmount total;                  /* of the samples that have an address */
    uint64_t addressless;              /* samples that have none */
    uint64_t kinds[ACCESS_KIND_COUNT]; /* samples */

    /* Heaviest first. In a heat map, by process and address. */
    GArray *spots;
    GArray *strides; /* heaviest first */
    GArray *slices;
    uint64_t *cells; /* a heat map's weights: for each spot, one for each slice */

    DataAmount levels[LEVEL_COUNT];
    /* Bucket n has the latencies of n bits, so bucket 0 has the samples without one. */
    DataAmount latencies[LATENCY_BUCKETS];
    uint64_t latency_levels[LATENCY_BUCKETS][LEVEL_COUNT];

    struct DataNames *names;
} DataSurvey;

/* The resolution of the working set and the heat map. Both are at least 1. */
typedef struct {
    uint32_t slices; /* of time */
    uint32_t bands;  /* of addresses, at most */
} DataGrid;

/* The query's profile if it has addresses in the window, or else the first that has; or NULL. */
const Profile *data_choose_profile(Store *store, const Query *query);

DataSurvey *data_survey_new(Store *store, const Query *query, DataView view, DataGrid grid);
void data_survey_free(DataSurvey *survey);

/* As --show spells it. */
const char *data_view_name(DataView view);

/* Which kind of samples it shows, and how many. For the caller to free, like the next. */
char *data_describe_samples(const DataSurvey *survey);
/* What the view can and cannot tell from such samples. */
char *data_describe_limits(const DataSurvey *survey);

/* The mean latency, or NaN. */
double data_mean_cycles(DataAmount amount);
/* The latencies of a bucket other than 0 are from this to before the next bucket's. */
uint64_t data_bucket_cycles(uint32_t bucket);
/* "+4096", "x 64" where only a divisor is known, or "?". */
ShortText data_stride_label(const DataStride *stride);
/* "rising", "falling", "fixed", "scattered" or "too few". */
const char *data_stride_pattern(const DataStride *stride);
/* The weight of a heat map's heaviest cell. */
uint64_t data_hottest_cell(const DataSurvey *survey);

/* Narrows `filter` to the spot's samples. It then borrows the survey's strings. */
void data_spot_narrow(const DataSpot *spot, Filter *filter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DataSurvey, data_survey_free)
