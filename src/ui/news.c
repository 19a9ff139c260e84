#include "news.h"

#include "app.h"

#define MAX_LINES 100
#define SILENCE_NS (3 * NS_PER_S)

/* Takes over the line. */
static void add_line(App *app, char *line)
{
    News *news = &app->news;
    app_say(app, ROLE_WARNING, "%s", line);
    g_queue_push_head(&news->lines, line);
    if (news->lines.length > MAX_LINES)
        g_free(g_queue_pop_tail(&news->lines));
    news->unread++;
}

void news_check(App *app)
{
    GAsyncQueue *waiting = app->options->news;
    for (char *line; waiting != NULL && (line = g_async_queue_try_pop(waiting)) != NULL;)
        add_line(app, line);
}

void news_note_chunk(News *news, const Chunk *chunk)
{
    news->heard_ns = clock_now_ns();
    news->heard_end = news->heard_end || chunk_info(chunk)->kind == CHUNK_END;
}

void news_end_stream(App *app)
{
    if (store_complete(app->store))
        app_say(app, ROLE_TEXT, "The run has ended. w saves what came.");
    else
        add_line(app, g_strdup(app->news.heard_end
                                   ? "The stream was damaged on its way, as a terminal such as "
                                     "that of ssh -t does. w saves what came."
                                   : "The stream broke off: the connection or the recorder has "
                                     "gone. w saves what came."));
}

uint64_t news_silence_ns(App *app)
{
    const uint64_t heard_ns = app->news.heard_ns;
    if (app->options->live || !app->timeline.growing || heard_ns == 0)
        return 0;
    const uint64_t overdue_ns = heard_ns + MAX(SILENCE_NS, 2 * store_run(app->store)->interval_ns);
    app_wake_at(app, MAX(overdue_ns, app->now_ns + NS_PER_S));
    return app->now_ns >= overdue_ns ? app->now_ns - heard_ns : 0;
}

void news_clear(News *news)
{
    g_queue_clear_full(&news->lines, g_free);
}
