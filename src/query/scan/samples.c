/* The queries that keep each sample's time. */
#include "drilltop/query/query.h"

#include "../filter/matcher.h"
#include "heap_balance.h"
#include "scan.h"

void query_scan(Store *store, const Query *query, const SampleVisitor *visitor, void *user)
{
    if (query->profile != NULL && query->profile->total != TOTAL_SUM)
        heap_scan_balance(store, query->profile, query->window, visitor, user);
    else
        store_scan(store, query->profile, query->window, visitor, user);
}

typedef struct {
    Matcher matcher;
    const uint64_t *edges_ns;
    uint64_t *weights;
    size_t bucket;
} Timeline;

static void begin_timeline(const Dictionary *dictionary, void *user)
{
    matcher_begin(&((Timeline *)user)->matcher, dictionary);
}

/* The store has cut the span to the timeline, so it ends by the last edge. */
static void spread(const Timeline *timeline, Sample sample)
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
    Timeline *timeline = user;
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
    Timeline timeline = {{&whole}, edges_ns, weights, 0};
    const SampleVisitor visitor = {begin_timeline, add_to_timeline,
                                   .ignores_stacks = matcher_ignores_stacks(query)};
    query_scan(store, &whole, &visitor, &timeline);
    matcher_clear(&timeline.matcher);
}

typedef struct {
    Matcher matcher;
    void (*visit)(const QuerySample *sample, void *user);
    void *user;
    const Frame **frames;
} Listing;

static void begin_listing(const Dictionary *dictionary, void *user)
{
    matcher_begin(&((Listing *)user)->matcher, dictionary);
}

static void list_block(const SampleBlock *block, void *user)
{
    const Listing *listing = user;
    const Dictionary *dictionary = listing->matcher.dictionary;
    const StackNode *nodes = dictionary_stacks(dictionary);
    for (size_t i = 0; i < block->count; i++) {
        if (!matcher_accepts(&listing->matcher, block, i))
            continue;
        QuerySample sample = {sample_at(block, i), listing->frames, 0, dictionary};
        sample.sample.task = dictionary_task(dictionary, (uint32_t)block->task[i]);
        for (size_t label = 0; label < PROFILE_MAX_LABELS; label++)
            sample.labels[label] = block->labels[label][i];
        for (uint64_t node = block->stack[i]; node != STACK_ROOT; node = nodes[node].parent)
            listing->frames[sample.depth++] = dictionary_frame(dictionary, nodes[node].frame);
        listing->visit(&sample, listing->user);
    }
}

void query_each_sample(Store *store, const Query *query,
                       void (*visit)(const QuerySample *sample, void *user), void *user)
{
    g_autofree const Frame **frames = g_new(const Frame *, STACK_MAX_DEPTH + 1);
    Listing listing = {{query}, visit, user, frames};
    const SampleVisitor visitor = {begin_listing, list_block, NULL};
    query_scan(store, query, &visitor, &listing);
    matcher_clear(&listing.matcher);
}
