#include "reading.h"

#define PATIENCE_NS (15 * NS_PER_MS)
#define POLL_NS (50 * NS_PER_MS)

bool reading_finishes_soon(App *app)
{
    return code_loader_wait(app->library, PATIENCE_NS);
}

bool reading_is_over(App *app)
{
    app_wake_at(app, app->now_ns + POLL_NS);
    return code_loader_wait(app->library, 0);
}

void reading_draw_progress(App *app, Rect *area)
{
    g_autofree char *progress = code_loader_progress(app->library);
    if (progress == NULL)
        return;
    Rect line = rect_take_bottom(area, 1);
    canvas_printf(&app->canvas, &line, ROLE_ACCENT, " %s", progress);
}
