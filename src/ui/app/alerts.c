#include "alerts.h"

#include "app.h"

#define MAX_LINES 100
#define SILENCE_NS (3 * NS_PER_S)

/* Takes ownership of the line. */
static void add_line(App *app, char *line)
{
    Alerts *alerts = &app->alerts;
    app_show_message(app, ROLE_WARNING, "%s", line);
    g_queue_push_head(&alerts->lines, line);
    if (alerts->lines.length > MAX_LINES)
        g_free(g_queue_pop_tail(&alerts->lines));
    alerts->unread++;
}

void alerts_check(App *app)
{
    GAsyncQueue *waiting = app->options->news;
    for (char *line; waiting != NULL && (line = g_async_queue_try_pop(waiting)) != NULL;)
        add_line(app, line);
}

void alerts_note_chunk(Alerts *alerts, const Chunk *chunk)
{
    alerts->last_chunk_ns = clock_now_ns();
    alerts->saw_end_chunk = alerts->saw_end_chunk || chunk_info(chunk)->kind == CHUNK_END;
}

void alerts_end_stream(App *app)
{
    if (store_complete(app->store))
        app_show_message(app, ROLE_TEXT, "The run has ended. w saves what came.");
    else
        add_line(app, g_strdup(app->alerts.saw_end_chunk
                                   ? "The stream was damaged on its way, as a terminal such as "
                                     "that of ssh -t does. w saves what came."
                                   : "The stream broke off: the connection or the recorder has "
                                     "gone. w saves what came."));
}

uint64_t alerts_silence_ns(App *app)
{
    const uint64_t last_chunk_ns = app->alerts.last_chunk_ns;
    if (app->options->live || !app->timeline.growing || last_chunk_ns == 0)
        return 0;
    const uint64_t overdue_ns =
        last_chunk_ns + MAX(SILENCE_NS, 2 * store_run(app->store)->interval_ns);
    app_wake_at(app, MAX(overdue_ns, app->now_ns + NS_PER_S));
    return app->now_ns >= overdue_ns ? app->now_ns - last_chunk_ns : 0;
}

void alerts_clear(Alerts *alerts)
{
    g_queue_clear_full(&alerts->lines, g_free);
}
