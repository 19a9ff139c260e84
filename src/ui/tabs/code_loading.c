#include "code_loading.h"

#define PATIENCE_NS (15 * NS_PER_MS)
#define POLL_NS (50 * NS_PER_MS)

bool code_loading_finishes_soon(App *app)
{
    return code_loader_wait(app->code_loader, PATIENCE_NS);
}

bool code_loading_is_over(App *app)
{
    app_wake_at(app, app->now_ns + POLL_NS);
    return code_loader_wait(app->code_loader, 0);
}

void code_loading_draw_progress(App *app, Rect *area)
{
    g_autofree char *progress = code_loader_progress(app->code_loader);
    if (progress == NULL)
        return;
    Rect line = rect_take_bottom(area, 1);
    canvas_printf(&app->canvas, &line, ROLE_ACCENT, " %s", progress);
}
