/* All that is missing, reduced or damaged, in full, and where the data comes from. */
#include "../widgets/captions.h"
#include "pager.h"

static void add_message(Pager *pager, Canvas *canvas, Role role, const char *text)
{
    pager_add_line(pager);
    pager_add_paragraph(pager, canvas, role, text);
}

static void draw(View *view, App *app, Rect area)
{
    Pager *pager = view->state;
    Canvas *canvas = &app->canvas;
    pager_begin(pager, canvas, area, "Messages");
    const Recorder *recorder = app->options->recorder;
    if (recorder != NULL && recorder_failure(recorder) != NULL)
        add_message(pager, canvas, ROLE_DANGER, recorder_failure(recorder));
    if (recorder != NULL && recorder_loss(recorder) != NULL)
        add_message(pager, canvas, ROLE_DANGER, recorder_loss(recorder));
    for (const GList *line = app->alerts.lines.head; line != NULL; line = line->next)
        add_message(pager, canvas, ROLE_WARNING, line->data);
    app->alerts.unread = 0;
    const Notice *notice = NULL;
    for (app->notices_read = 0; (notice = store_notice(app->store, app->notices_read)) != NULL;
         app->notices_read++)
        add_message(pager, canvas, notice->warning ? ROLE_WARNING : ROLE_TEXT, notice->text);
    if (pager->line_count == 0)
        add_message(pager, canvas, ROLE_TEXT, "Nothing is missing or reduced.");

    const Run *run = store_run(app->store);
    if (run->interval_ns > 0) {
        g_autofree char *about = g_strdup_printf(
            "%s, Linux %s, %s, %u CPUs. Counters every %s since %s. Profiles cover: %s.", run->host,
            run->kernel, run->arch, run->cpu_count, caption_duration(run->interval_ns).text,
            caption_date(app->store, run->start_ns, "%F %T").text, run->scope);
        add_message(pager, canvas, ROLE_FAINT, about);
    }
    pager_end(pager, canvas);
}

const ViewClass notices_view = {
    .opened_by = REQUEST_NOTICES,
    .state_bytes = sizeof(Pager),
    .frees_mouse = true,
    .draw = draw,
    .request = pager_request,
    .hints = pager_hints,
};
