/* The queries that need single samples: timelines, and exports. */
#include "drilltop/query/query.h"

#include "../filter/matcher.h"
#include "scan.h"

/* For a visitor whose state starts with its Matcher. */
static void begin_matching(const Dictionary *dictionary, void *matcher)
{
    matcher_begin(matcher, dictionary);
}

typedef struct {
    Matcher matcher;
    const uint64_t *edges_ns;
    uint64_t *weights;
    size_t bucket;
} TimelineBuilder;

/* The store has cut the span to the timeline, so it ends by the last edge. */
static void spread(const TimelineBuilder *timeline, Sample sample)
{
    const uint64_t *edges_ns = timeline->edges_ns;
    const TimeRange span = {sample.time_ns, sample.time_ns + sample.span_ns};
    if (span.to_ns <= edges_ns[timeline->bucket + 1]) {
        timeline->weights[timeline->bucket] += sample.weight;
        return;
    }
    for (size_t i = timeline->bucket; edges_ns[i] < span.to_ns; i++)
        timeline->weights[i] +=
            range_share(span, (TimeRange){edges_ns[i], edges_ns[i + 1]}, sample.weight);
}

static void add_to_timeline(const SampleBlock *block, void *user)
{
    TimelineBuilder *timeline = user;
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&timeline->matcher, block, i))
            continue;
        /* Samples are nearly in order, so the bucket is the last one or close to it. */
        while (block->time_ns[i] < timeline->edges_ns[timeline->bucket])
            timeline->bucket--;
        while (block->time_ns[i] >= timeline->edges_ns[timeline->bucket + 1])
            timeline->bucket++;
        spread(timeline, sample_at(block, i));
    }
}

void query_timeline(Store *store, const Query *query, const uint64_t *edges_ns, size_t count,
                    uint64_t *weights)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = 0;
    Query whole = *query;
    whole.window = (TimeRange){edges_ns[0], edges_ns[count]};
    TimelineBuilder timeline = {{&whole}, edges_ns, weights, 0};
    const SampleVisitor visitor = {begin_matching, add_to_timeline,
                                   .ignores_stacks = matcher_ignores_stacks(query)};
    query_scan(store, &whole, &visitor, &timeline);
    matcher_clear(&timeline.matcher);
}

typedef struct {
    Matcher matcher;
    void (*visit)(const QuerySample *sample, void *user);
    void *user;
    const Frame **frames;
} SampleLister;

static void list_block(const SampleBlock *block, void *user)
{
    const SampleLister *lister = user;
    const Dictionary *dictionary = lister->matcher.dictionary;
    const StackNode *nodes = dictionary_stacks(dictionary);
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&lister->matcher, block, i))
            continue;
        QuerySample sample = {sample_at(block, i), lister->frames, 0, dictionary};
        sample.sample.task = dictionary_task(dictionary, (uint32_t)block->task[i]);
        for (size_t label = 0; label < PROFILE_MAX_LABELS; label++)
            sample.labels[label] = block->labels[label][i];
        for (uint64_t node = block->stack[i]; node != STACK_ROOT; node = nodes[node].parent)
            lister->frames[sample.depth++] = dictionary_frame(dictionary, nodes[node].frame);
        lister->visit(&sample, lister->user);
    }
}

void query_each_sample(Store *store, const Query *query,
                       void (*visit)(const QuerySample *sample, void *user), void *user)
{
    g_autofree const Frame **frames = g_new(const Frame *, STACK_MAX_DEPTH + 1);
    SampleLister lister = {{query}, visit, user, frames};
    const SampleVisitor visitor = {begin_matching, list_block, NULL};
    query_scan(store, query, &visitor, &lister);
    matcher_clear(&lister.matcher);
}
