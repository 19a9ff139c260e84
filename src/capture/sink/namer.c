#include "namer.h"

#include <stdatomic.h>

#include "drilltop/base/lock.h"
#include "drilltop/base/memory_limit.h"

/* When a queue is full, its oldest frame is dropped and keeps whatever name it has so far. */
#define MAX_QUEUED_BYTES (24 << 20) /* of frames that wait for names, and again for lines */
#define QUEUE_MEMORY_DIVISOR 24
#define MAX_TO_RETRY 32768
/* Past this many AddressCounts, the oldest is dropped: the naming thread has had no time for it. */
#define MAX_UNREVIEWED 8

#define LONGEST_RETRY_ROUNDS 32

struct Namer {
    Symbolizer *symbolizer;
    Writer *writer;
    GThread *thread;

    GMutex lock;
    GCond changed;
    GCond emptied;
    GQueue waiting;
    GQueue unreviewed;
    bool stopping;
    uint64_t refine_ns; /* for how long to go on once stopping */

    GQueue to_refine; /* from here on, only the naming thread uses them */
    GQueue to_retry;
    uint64_t served_ns; /* the frames of samples from before this have had their first naming */
    HotCode *hot_code;
    atomic_bool warned_unrefined;
    atomic_bool warned_unretried;
    atomic_bool warned_unnamed; /* set by the sinks' threads */
};

static NameRequest *pop(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link != NULL ? link->data : NULL;
}

static void request_free(NameRequest *request)
{
    g_clear_pointer(&request->image, image_unref);
    g_free(request->symbol);
    g_free(request);
}

static guint max_queued(void)
{
    return (guint)(memory_share(MAX_QUEUED_BYTES, QUEUE_MEMORY_DIVISOR) / sizeof(NameRequest));
}

/* False if the oldest request had to go. */
static bool push_bounded(GQueue *queue, NameRequest *request, guint limit)
{
    g_queue_push_tail_link(queue, &request->link);
    if (queue->length <= limit)
        return true;
    request_free(pop(queue));
    return false;
}

/* Many frames in a row reach a limit, and the writer's own check for repeats is slower. */
static void warn_once(Namer *namer, atomic_bool *warned, const char *text)
{
    if (!atomic_exchange(warned, true))
        writer_add_notice(namer->writer, &(Notice){text, true});
}

/* Whether a lookup is worth writing. A name that was found stays, even if its file is gone. */
static bool is_worth_writing(NameState before, NameState now, NextLookup next)
{
    if (before == NAME_FOUND)
        return now == NAME_FOUND && next != LOOKUP_RETRY;
    return now != before;
}

/* Takes over the request. */
static void name_frame(Namer *namer, NameRequest *request)
{
    Naming naming;
    const NextLookup next = symbolizer_name(namer->symbolizer, request->image, request->address,
                                            request->detail, &naming);
    if (request->position == FRAMES_AT_ENTRY)
        naming.frame_count = MIN(naming.frame_count, 1);
    if (is_worth_writing(request->state, naming.state, next)) {
        writer_name_frame(namer->writer, request->frame, &naming);
        request->state = naming.state;
    }

    for (char *text; (text = symbolizer_take_notice(namer->symbolizer)) != NULL; g_free(text))
        writer_add_notice(namer->writer, &(Notice){text, true});

    if (next == LOOKUP_REFINE) {
        request->detail = DETAIL_SOURCE;
        request->named_ns = namer->served_ns;
        if (!push_bounded(&namer->to_refine, request, max_queued()))
            warn_once(namer, &namer->warned_unrefined,
                      "Too many addresses waited for lines, so some have none; a report adds them "
                      "where the binaries are at hand");
    } else if (next == LOOKUP_RETRY && !request->last_try) {
        if (!push_bounded(&namer->to_retry, request, MAX_TO_RETRY))
            warn_once(namer, &namer->warned_unretried,
                      "Too many addresses waited for a JIT map or a download, so the oldest stay "
                      "without names");
    } else {
        request_free(request);
    }
}

static void serve(Namer *namer, NameRequest *request)
{
    if (request->image != NULL) {
        name_frame(namer, request);
        return;
    }
    symbolizer_add_kernel_symbol(namer->symbolizer, request->address, request->symbol_bytes,
                                 request->symbol);
    request_free(request);
}

/* Each frame is tried after 1, 2, 4… rounds, and a last time when its process has gone. */
static void retry(Namer *namer, bool everything)
{
    for (guint left = namer->to_retry.length; left > 0; left--) {
        NameRequest *request = pop(&namer->to_retry);
        const uint32_t age = ++request->age_rounds;
        request->last_try = age > LONGEST_RETRY_ROUNDS && image_is_retired(request->image);
        if (everything || request->last_try || (age & (age - 1)) == 0 ||
            age % LONGEST_RETRY_ROUNDS == 0)
            name_frame(namer, request);
        else
            g_queue_push_tail_link(&namer->to_retry, &request->link);
    }
}

/* Takes what is waiting. Sleeps until `until_ns` if there is none. False once it should stop. */
static bool take_waiting(Namer *namer, GQueue *taken, uint64_t until_ns)
{
    LOCK_SCOPE(&namer->lock);
    if (g_queue_is_empty(&namer->waiting) && !namer->stopping && until_ns > 0)
        g_cond_wait_until(&namer->changed, &namer->lock, (gint64)(until_ns / NS_PER_US) + 1);
    *taken = namer->waiting;
    g_queue_init(&namer->waiting);
    g_cond_signal(&namer->emptied);
    return !namer->stopping;
}

static void review_counts(Namer *namer)
{
    g_mutex_lock(&namer->lock);
    GQueue taken = namer->unreviewed;
    g_queue_init(&namer->unreviewed);
    g_mutex_unlock(&namer->lock);
    for (AddressCounts *sampled; (sampled = g_queue_pop_head(&taken)) != NULL;
         address_counts_free(sampled))
        hot_code_review(namer->hot_code, sampled);
}

static bool has_spare_work(const Namer *namer)
{
    return namer->to_refine.length > 0 || hot_code_has_work(namer->hot_code);
}

static void do_spare_work(Namer *namer)
{
    if (namer->to_refine.length > 0)
        name_frame(namer, pop(&namer->to_refine));
    else
        hot_code_work(namer->hot_code);
}

/* Frames that wait for a retry do not count: their JIT map or debug file may never come. */
static void report_progress(Namer *namer)
{
    const NameRequest *oldest = g_queue_peek_head(&namer->to_refine);
    writer_report_named(namer->writer, oldest != NULL ? oldest->named_ns : namer->served_ns);
}

static void *run(void *user)
{
    Namer *namer = user;
    uint64_t next_round_ns = clock_now_ns() + NS_PER_S;
    for (bool running = true; running;) {
        /* Read first: collectors submit their frames before they report. */
        const uint64_t collected_ns = writer_collected_ns(namer->writer);
        GQueue taken;
        running = take_waiting(namer, &taken, has_spare_work(namer) ? 0 : next_round_ns);
        for (NameRequest *request; (request = pop(&taken)) != NULL;)
            serve(namer, request);
        namer->served_ns = collected_ns;
        report_progress(namer);
        review_counts(namer);
        if (running && has_spare_work(namer))
            do_spare_work(namer);
        if (clock_now_ns() >= next_round_ns) {
            retry(namer, false);
            symbolizer_tidy(namer->symbolizer, clock_now_ns());
            next_round_ns = clock_now_ns() + NS_PER_S;
        }
    }
    retry(namer, true);
    const uint64_t deadline_ns = clock_now_ns() + namer->refine_ns;
    while (has_spare_work(namer) && clock_now_ns() < deadline_ns)
        do_spare_work(namer);
    return NULL;
}

Namer *namer_start(Symbolizer *symbolizer, Writer *writer)
{
    Namer *namer = g_new0(Namer, 1);
    namer->symbolizer = symbolizer;
    symbolizer_set_collecting(symbolizer);
    namer->writer = writer;
    namer->hot_code = hot_code_new(symbolizer, writer);
    g_mutex_init(&namer->lock);
    g_cond_init(&namer->changed);
    g_cond_init(&namer->emptied);
    namer->thread = g_thread_new("drilltop-name", run, namer);
    return namer;
}

void namer_stop(Namer *namer, uint64_t refine_ns)
{
    g_mutex_lock(&namer->lock);
    namer->stopping = true;
    namer->refine_ns = refine_ns;
    g_cond_signal(&namer->changed);
    g_mutex_unlock(&namer->lock);
    g_thread_join(namer->thread);

    for (NameRequest *request;
         (request = pop(&namer->to_refine)) != NULL || (request = pop(&namer->to_retry)) != NULL;)
        request_free(request);
    hot_code_free(namer->hot_code);
    symbolizer_free(namer->symbolizer);
    g_cond_clear(&namer->changed);
    g_cond_clear(&namer->emptied);
    g_mutex_clear(&namer->lock);
    g_free(namer);
}

Symbolizer *namer_symbolizer(const Namer *namer)
{
    return namer->symbolizer;
}

void namer_submit_counts(Namer *namer, AddressCounts *counts)
{
    LOCK_SCOPE(&namer->lock);
    g_queue_push_tail(&namer->unreviewed, counts);
    if (namer->unreviewed.length > MAX_UNREVIEWED)
        address_counts_free(g_queue_pop_head(&namer->unreviewed));
}

void namer_submit(Namer *namer, GQueue *requests)
{
    if (g_queue_is_empty(requests))
        return;
    bool kept_all = true;
    g_mutex_lock(&namer->lock);
    for (NameRequest *request; (request = pop(requests)) != NULL;)
        kept_all &= push_bounded(&namer->waiting, request, max_queued());
    g_mutex_unlock(&namer->lock);
    g_cond_signal(&namer->changed);
    if (!kept_all)
        warn_once(
            namer, &namer->warned_unnamed,
            "Too many addresses waited for names, so some have none; a report adds them where "
            "the binaries are at hand");
}

void namer_wait_for_room(Namer *namer)
{
    LOCK_SCOPE(&namer->lock);
    while (namer->waiting.length > max_queued() / 4)
        g_cond_wait(&namer->emptied, &namer->lock);
}
